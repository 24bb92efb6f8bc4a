# Does ICM see more of nine rooms than the controls? The TV is off.
base:
  env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 3, room_size: 9, tv: false}, copies: 16}
  steps: 48000
  controller: {train_every: 16, batch_size: 128}
  execution: compiled
  evaluation: {episodes: 0}
  log: {every: 2400, tensorboard_seeds: 0}
seeds: 16
stack: 4
score: env/coverage
variants:
  no curiosity: {}
  optimism: {controller.initial_value: 1}
  shuffled ICM: {curiosity: {name: icm, shuffle: true}}
  ICM: {curiosity: icm}
tune:
  grid: {controller.gamma: [0.9, 0.97, 0.99]}
