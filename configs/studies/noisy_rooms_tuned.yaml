# Learning progress and its two best controls in studies/noisy_rooms, each with the best of four controllers.
base:
  env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 3, room_size: 9}}
  steps: 48000
  evaluation: {episodes: 0}
  log: {every: 2000, tensorboard_seeds: 0}
seeds: 16
stack: 8
score: env/coverage
variants:
  optimism: {controller.initial_value: 1}
  shuffled progress: {curiosity: {name: learning_progress, shuffle: true}}
  learning progress: {curiosity: learning_progress}
tune:
  seeds: 8
  grid: {controller.gamma: [0.95, 0.99], controller.learning_rate: [1e-3, 3e-3]}
