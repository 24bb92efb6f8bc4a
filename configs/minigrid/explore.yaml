# A recurrent agent solves MiniGrid's hard tasks. It is paid on the first visit to a view in each episode,
# for how far its world model has lately changed its mind there, and for the model's error.
env: {id: MiniGrid-KeyCorridorS3R3-v0, copies: 64, levels: 4096, mission: false}
steps: 1000000
domain_weight: 2
curiosity:
  - name: learning_progress
    mode: change
    weight: 0.003
    scale: running
    timing: stored
    times: first_visit
    predictor: &world_model
      name: forward_model
      inputs: observation
      features: random
      feature_size: 32
      encoder: {convolutions: [], embedding: 4}
      hidden: [128]
      learning_rate: 3e-4
      lag: 40000
  - name: model_error
    weight: 0.002
    scale: running
    timing: stored
    times: first_visit
    predictor: *world_model
  # Scaled too, so that a first visit pays more in a task that has few of them.
  - {name: episodic_count, label: first_visit, first_visit: true, scale: running, weight: 0}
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
  learning_rate: {start: 1e-3, end: 3e-4, steps: 4000000}
checkpoint_every: 1000000
evaluation: {every: 10000000, episodes: 50}
log: {every: 100000, inspect_every: 1000000}
