env:
  id: FrozenLake-v1
  kwargs: {}
  copies: 1
  workers: 0
  time_limit: null
  action_repeat: 1
  pixels: false
  wrappers: []
  resize: null
  greyscale: false
  noisy_tv: null
  frame_stack: 1
  clip_rewards: false
  exact_inputs: true
steps: 24
seeds: [0]
curiosity:
- name: step_bonus:StepCount
  label: step_count
  weight: 0.1
  predictor: {name: none}
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
domain_weight: 1.0
checkpoint_every: 50000
init_from: null
evaluation: {every: 10000, episodes: 1, max_steps: null, policy: no_circles}
log: {every: 8, inspect_every: 10000, tensorboard_seeds: 0, trace: false}
agent: neural
controller:
  encoder: {name: auto, convolutions: null, embedding: 16}
  hidden: [4]
  bias: true
  layer_norm: auto
  zero_output: true
  optimiser: adam
  learning_rate: 0.001
  max_grad_norm: 10.0
  gamma: 0.99
  name: dqn
  curiosity_gamma: null
  curiosity_continues: false
  initial_value: 0.0
  action_gap: 0.0
  dueling: false
  bootstrap: own
  epsilon: {start: 1.0, end: 0.05, steps: 10000}
  batch_size: 4
  train_every: 4
  warmup: 8
  replay_size: 16
  recency: 1.0
  target_every: 500
  double: true
  n_step: 3
  loss: squared
shaping: null
device: cpu
precision: float32
execution: eager
threads: 1
