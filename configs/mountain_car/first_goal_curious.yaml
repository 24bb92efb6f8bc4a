# Pure curiosity, tuned for the median step of the first goal.
env: {id: MountainCar-v0, copies: 1}
steps: 5000
seeds: 16
domain_weight: 0
curiosity:
  name: absolute_error
  center: false
  predictor: {name: forward_model, learning_rate: 1e-5, layer_norm: null}
  weight: 10
  scale: running
controller:
  layer_norm: null
  learning_rate: 1e-2
  batch_size: 32
  train_every: 1
  warmup: 0
  target_every: 50
  n_step: 1
  epsilon: 0.1
evaluation: {episodes: 0}
