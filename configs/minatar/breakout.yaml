# Plain DQN on the Breakout of MinAtar.
env: {id: MinAtar/Breakout-v0}
steps: 500000
seeds: 3
controller:
  hidden: [128]
  learning_rate: 5e-4
  batch_size: 32
  warmup: 5000
  target_every: 1000
  epsilon: {end: 0.01, steps: 100000}
evaluation: {every: 100000}
log: {every: 10000}
