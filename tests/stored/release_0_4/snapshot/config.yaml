env:
  id: corridor:Corridor-v0
  kwargs: {}
  copies: 2
  workers: 0
  time_limit: null
  action_repeat: 1
  pixels: false
  wrappers:
  - name: gymnasium.wrappers:NormalizeObservation
    kwargs: {}
  resize: null
  greyscale: false
  noisy_tv: null
  frame_stack: 1
  clip_rewards: false
  exact_inputs: true
steps: 3000
seeds: [0]
curiosity: []
domain_weight: 1.0
checkpoint_every: 50000
init_from: null
evaluation: {every: 10000, episodes: 1, max_steps: null, policy: no_circles}
log: {every: 1000, inspect_every: 10000, tensorboard_seeds: 0, trace: false}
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
  train_every: 200
  warmup: 100
  replay_size: 32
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
