# Weight change, on a learner that adapts its step size, finds the drifter among the noise.
env: {id: deepcurio/DrifterDistractor-v0}
steps: 50000
seeds: 32
domain_weight: 0
curiosity:
  name: weight_change
  center: false
  scale: running
  predictor:
    name: value
    gamma: 0  # So that it predicts the reward.
    hidden: []
    bias: false
    optimiser: autostep
    learning_rate: 0.1
    max_grad_norm: null
    learn_from: stream
controller:
  hidden: [16, 16]
  layer_norm: null
  gamma: 0
  epsilon: 0.1
  replay_size: 1000
  batch_size: 16
  n_step: 1
  warmup: 100
evaluation: {episodes: 0}
