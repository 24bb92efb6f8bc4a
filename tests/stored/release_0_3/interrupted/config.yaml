env:
  id: deepcurio/NoisyRooms-v0
  kwargs: {rooms: 1, room_size: 3, tv_size: 2}
  copies: 2
  workers: 0
  time_limit: 7
  action_repeat: 1
  pixels: false
  wrappers: []
  resize: null
  greyscale: false
  noisy_tv: null
  frame_stack: 1
  clip_rewards: false
steps: 80
seeds: [0, 1]
curiosity:
- name: count
  label: null
  weight: 0.1
  predictor:
    name: counter
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [64, 64]
    bias: true
    layer_norm: null
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    capacity: 64
    resolution: 0.1
    mode: state
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  mode: lifelong
- name: count
  label: episodic_count
  weight: 0.1
  predictor:
    name: none
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [64, 64]
    bias: true
    layer_norm: null
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  memory: 8
  resolution: 0.1
  mode: episodic
  first_visit: false
- name: model_error
  label: icm
  weight: 0.1
  predictor:
    name: forward_model
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: null
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    features: inverse
    feature_size: 4
    inverse_share: 0.8
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
- name: e3b
  label: null
  weight: 0.1
  predictor:
    name: forward_model
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: null
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    features: inverse
    feature_size: 4
    inverse_share: 1.0
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  ridge: 0.1
- name: model_error
  label: rnd
  weight: 0.1
  predictor:
    name: distillation
    encoder: {name: auto, convolutions: null, embedding: 16}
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
- name: disagreement
  label: null
  weight: 0.1
  predictor:
    name: ensemble
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [2]
    bias: true
    layer_norm: null
    zero_output: false
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    features: auto
    feature_size: 64
    inverse_share: 0.8
    members: 2
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
- name: learning_progress
  label: null
  weight: 0.1
  predictor:
    name: value
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: null
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    gamma: 0.9
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  mode: windowed
  context: action
  regions: {features: auto, feature_size: 32, capacity: 64, split_after: 250}
  smoothing: 25
  offset: 15
  error: squared
- name: ude
  label: null
  weight: 0.1
  predictor:
    name: value
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: null
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    gamma: 0.9
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  floor: 0.001
  signed: false
  spread: deviation
  mode: learned
  estimator:
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: null
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
- name: surprise
  label: null
  weight: 0.1
  predictor:
    name: event_model
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [64, 64]
    bias: true
    layer_norm: null
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    given: nothing
    events: 16
    resolution: 0.1
    mode: counts
    prior: 1.0
    capacity: 131071
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
domain_weight: 1.0
checkpoint_every: 30
init_from: null
evaluation: {every: 20, episodes: 1, max_steps: 1000}
log: {every: 20, inspect_every: 40, tensorboard_seeds: 0, trace: false}
agent: neural
controller:
  encoder: {name: auto, convolutions: null, embedding: 2}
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
  warmup: 10
  replay_size: 40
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
