# Plain DQN reaches the goal within the published 120,000 steps.
env: {id: MountainCar-v0, copies: 8}
steps: 120000
seeds: 10
controller:
  layer_norm: null
  zero_output: false
  learning_rate: 2e-3
  replay_size: 30000
  target_every: 1000
  n_step: 5
  epsilon: 0.01
evaluation: {episodes: 10}
