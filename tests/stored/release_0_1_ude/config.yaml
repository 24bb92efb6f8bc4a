env:
  id: CartPole-v1
  kwargs: {}
  copies: 4
steps: 40
seeds: [0]
curiosity:
- name: ude
  label: null
  weight: 0.1
  predictor:
    name: value
    hidden: [4]
    bias: true
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    gamma: 0.9
  scale: peak
  timing: recomputed
  floor: 0.001
  signed: false
  spread: deviation
  mode: learned
  estimator:
    hidden: [4]
    bias: true
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
domain_weight: 1.0
checkpoint_every: 50000
evaluation: {every: 10000, episodes: 1, max_steps: 1000}
log: {every: 1000, tensorboard_seeds: 0, trace: false}
agent: neural
controller:
  hidden: [4]
  bias: true
  zero_output: true
  optimiser: adam
  learning_rate: 0.001
  max_grad_norm: 10.0
  gamma: 0.99
  curiosity_gamma: null
  batch_size: 64
  train_every: 4
  warmup: 20
  replay_size: 100000
  target_every: 500
  double: true
  dueling: false
  n_step: 3
  loss: squared
  bootstrap: own
  epsilon: {start: 1.0, end: 0.05, steps: 10000}
device: cpu
precision: float32
execution: eager
threads: 1
