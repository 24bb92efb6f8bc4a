# Curiosity alone plays MinAtar's Breakout. It sees no reward, but a lost ball ends the bonus.
env: {id: MinAtar/Breakout-v0, copies: 32}
steps: 500000
seeds: 3
domain_weight: 0
curiosity:
  name: model_error
  center: false
  weight: 1
  scale: running
  timing: stored
  predictor: {features: random, feature_size: 32, inputs: observation, encoder: flat, hidden: [64]}
controller:
  name: pqn
  hidden: [128]
  dueling: true
  gamma: 0.95
  rollout: 16
  learning_rate: {start: 1e-3, end: 2e-4, steps: 1000000}
  epsilon: {end: 0.01, steps: 100000}
checkpoint_every: 500000
evaluation: {every: 500000}
log: {every: 50000, inspect_every: 500000}
