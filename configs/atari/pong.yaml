# DQN wins at Atari's Pong, with sticky actions and the small network of Mnih et al. 2013.
env: {id: ALE/Pong-v5, copies: 8}
steps: 1200000
controller:
  encoder: {convolutions: [[16, 8, 4], [32, 4, 2]]}
  hidden: [256]
  dueling: true
  learning_rate: 2.5e-4
  batch_size: 32
  train_every: 4
  warmup: 10000
  replay_size: 200000
  target_every: 2000
  loss: huber
  epsilon: {end: 0.01, steps: 100000}
checkpoint_every: 100000
evaluation: {every: 200000, episodes: 5}
log: {every: 20000, inspect_every: 200000}
