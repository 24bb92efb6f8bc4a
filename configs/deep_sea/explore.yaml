# RND with look-ahead finds the treasure. For size N, set env.kwargs.size, and steps to N × the episodes.
env: {id: deepcurio/DeepSea-v0, kwargs: {size: 14}, copies: 1}
steps: 14000
seeds: 5
curiosity:
  name: rnd
  look_ahead: true
  weight: 1
  predictor: {hidden: [32], feature_size: 8, learning_rate: 2e-2}
controller:
  hidden: [32]
  gamma: 0.999
  curiosity_scale: 1  # The bonus decays by a factor of 1,000, and must stay above the optimizer's noise.
  learning_rate: 3e-3
  batch_size: 128
  epsilon: 0
  train_every: 1
  target_every: 4
  warmup: 100
  n_step: 1
  replay_size: 50000
  recency: 2
