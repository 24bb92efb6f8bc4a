# Unexpected Demon Error: the neural agent, set to repeat the exact one step for step.
env: {id: deepcurio/CuriosityBandit-v0}
steps: 20000
seeds: 8
precision: float64
domain_weight: 0
curiosity:
  name: ude
  mode: windowed
  weight: 1
  context: shared
  signed: true
  spread: variance
  mean_horizon: 100
  variance_horizon: 1e9
  scale: none
  predictor:
    name: value
    <<: &table
      hidden: []
      bias: false
      optimiser: sgd
      learning_rate: 0.1
      max_grad_norm: null
      gamma: 0.9
controller:
  <<: *table
  epsilon: 0.1
  replay_size: 1
  batch_size: 1
  n_step: 1
  train_every: 1
  target_every: 1
  warmup: 0
log: {trace: true}
