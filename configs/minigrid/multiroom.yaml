# A bonus for each view's first visit in an episode leads through six rooms.
env: {id: MiniGrid-MultiRoom-N4-S5-v0, copies: 32}
steps: 1000000
seeds: 5
curiosity: {name: episodic_count, center: false, first_visit: true, weight: {start: 0.02, end: 0.005, steps: 400000}}
controller:
  encoder: flat
  hidden: [128, 128]
  dueling: true
  gamma: 0.98
  curiosity_gamma: 0.9
  action_gap: 0.7
  n_step: 5
  learning_rate: 5e-4
  batch_size: 1024
  train_every: 32
  target_every: 2000
  replay_size: 200000
  epsilon: {steps: 20000}
checkpoint_every: 500000
evaluation: {every: 250000, episodes: 30, max_steps: 120, policy: no_circles}
log: {every: 25000, inspect_every: 250000}
