# Vanilla DQN on MinAtar as published: 16 filters, 128 hidden units, and an update per frame.
env: {id: MinAtar/Breakout-v0, copies: 4}
steps: 6000
device: cpu
execution: compiled
controller:
  hidden: [128]
  layer_norm: false
  zero_output: false
  learning_rate: 2.5e-4
  batch_size: 32
  replay_size: 100000
  warmup: 200
  train_every: 1
  target_every: 1000
  double: false
  n_step: 1
  loss: huber
  epsilon: {steps: 2000}
evaluation: {episodes: 0}
