# Signed TD error: a DQN with hidden layers, Adam and replay.
env: {id: deepcurio/CuriosityBandit-v0}
steps: 20000
seeds: 200
domain_weight: 0
curiosity:
  name: td_error
  center: false
  weight: 1
  predictor: {name: value, hidden: [16, 16], layer_norm: null}
controller:
  hidden: [16, 16]
  layer_norm: null
  gamma: 0.9
  epsilon: 0.1
  replay_size: 1000
  batch_size: 16
  n_step: 1
  train_every: 1
  target_every: 100
  warmup: 100
log: {trace: true}
