env:
  id: deepcurio/NoisyRoomsPixels-v0
  kwargs: {rooms: 1, room_size: 3}
  copies: 1
  workers: 0
  time_limit: 5
  action_repeat: 1
  pixels: false
  wrappers: []
  resize: [8, 8]
  greyscale: true
  noisy_tv: null
  frame_stack: 2
  clip_rewards: false
steps: 24
seeds: [0]
curiosity:
- name: model_error
  label: rnd
  weight: 0.1
  predictor:
    name: distillation
    encoder:
      name: auto
      convolutions:
      - [2, 3, 2]
      embedding: 16
    hidden: [4]
    bias: true
    layer_norm: null
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    feature_size: 4
    mode: state
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
domain_weight: 1.0
checkpoint_every: 50000
init_from: null
evaluation: {every: 10000, episodes: 1, max_steps: 1000}
log: {every: 8, inspect_every: 10000, tensorboard_seeds: 0, trace: false}
agent: neural
controller:
  encoder:
    name: auto
    convolutions:
    - [2, 3, 2]
    embedding: 16
  hidden: [4]
  bias: true
  layer_norm: null
  zero_output: true
  optimiser: adam
  learning_rate: 0.001
  max_grad_norm: 10.0
  gamma: 0.99
  curiosity_gamma: null
  curiosity_continues: false
  initial_value: 0.0
  action_gap: 0.0
  batch_size: 4
  train_every: 4
  warmup: 8
  replay_size: 16
  recency: 1.0
  target_every: 500
  double: true
  dueling: false
  n_step: 3
  loss: squared
  bootstrap: own
  epsilon: {start: 1.0, end: 0.05, steps: 10000}
shaping: null
device: cpu
precision: float32
execution: eager
threads: 1
