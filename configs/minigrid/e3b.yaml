# E3B leads a recurrent agent through MultiRoom's six rooms.
env: {id: MiniGrid-MultiRoom-N4-S5-v0, copies: 64, levels: 4096, mission: false}
steps: 400000
domain_weight: 2
curiosity:
  name: e3b
  center: false
  weight: 0.01
  scale: running
  timing: stored
  # An episode's views soon span 32 features, and a new view then earns little more than an old one.
  predictor: {feature_size: 128, encoder: {convolutions: [], embedding: 4}, hidden: [128], learning_rate: 1e-4}
controller:
  name: pqn
  encoder: {convolutions: [], embedding: 8}
  hidden: [128, 128]
  recurrent: 128
  dueling: true
  gamma: 0.97
  action_gap: 0.5
  reward_scale: 30
  temperature: 0.003
  epsilon: {end: 0.01, steps: 100000}
evaluation: {every: 400000, episodes: 50, policy: no_circles}
log: {every: 20000, inspect_every: 400000}
