# Q(λ) on the Breakout of MinAtar.
env: {id: MinAtar/Breakout-v0, copies: 32}
steps: 1300000
seeds: 3
controller:
  name: pqn
  hidden: [128]
  dueling: true
  reward_scale: 0.3
  trace_decay: 0.3
  rollout: 16
  learning_rate: {start: 1e-3, end: 2e-4, steps: 1300000}
  epsilon: {end: 0.01, steps: 100000}
checkpoint_every: 500000
evaluation: {every: 1300000}
log: {every: 50000, inspect_every: 500000}
