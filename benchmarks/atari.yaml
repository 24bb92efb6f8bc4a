# Vanilla DQN on Atari with the network of Mnih et al. 2015, and an update per 4 steps.
env: {id: ALE/Breakout-v5, copies: 4}
steps: 3000
device: cpu
execution: compiled
controller:
  hidden: [512]
  layer_norm: false
  zero_output: false
  learning_rate: 1e-4
  batch_size: 32
  replay_size: 100000
  warmup: 100
  train_every: 4
  target_every: 1000
  double: false
  n_step: 1
  loss: huber
  epsilon: {steps: 1000}
evaluation: {episodes: 0}
