# DQN on Atari's Breakout, with the network of Mnih et al. 2015. Its replay takes 7.1 GB.
env: {id: ALE/Breakout-v5}
steps: 1e7
controller:
  hidden: [512]
  learning_rate: 1e-4
  batch_size: 32
  warmup: 20000
  replay_size: 1e6
  target_every: 8000
  loss: huber
  epsilon: {end: 0.01, steps: 250000}
evaluation: {every: 250000, max_steps: 27000}
log: {every: 10000, inspect_every: 100000}
