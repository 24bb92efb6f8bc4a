# Q(λ) swings the arm up within the 500,000 steps of CleanRL's PQN.
env: {id: Acrobot-v1}
steps: 500000
seeds: 10
controller:
  name: pqn
  epochs: 4
  reward_scale: 0.1
  learning_rate: {start: 1e-3, end: 1e-4, steps: 400000}
  epsilon: {end: 0.02, steps: 250000}
checkpoint_every: 500000
evaluation: {every: 100000, episodes: 10}
log: {every: 10000, inspect_every: 100000}
