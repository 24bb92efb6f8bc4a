# No curiosity, tuned for the median step of the first goal.
env: {id: MountainCar-v0, copies: 1}
steps: 5000
seeds: 16
controller:
  hidden: [64]
  layer_norm: null
  batch_size: 32
  train_every: 1
  warmup: 0
  target_every: 1
  n_step: 5
  epsilon: 0
evaluation: {episodes: 0}
