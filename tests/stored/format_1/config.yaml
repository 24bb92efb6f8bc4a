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
  frame_stack: 2
  clip_rewards: false
steps: 80
seeds: [0, 1]
curiosity:
- name: model_error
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
    features: auto
    feature_size: 64
    inverse_share: 0.8
  scale: peak
  timing: recomputed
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
  floor: 0.001
  signed: false
  spread: deviation
  mode: windowed
  context: action
  mean_horizon: 10
  variance_horizon: 1000
domain_weight: 1.0
checkpoint_every: 30
init_from: null
evaluation: {every: 20, episodes: 1, max_steps: 5}
log: {every: 20, inspect_every: 40, tensorboard_seeds: 0, trace: true}
agent: neural
controller:
  encoder: {name: auto, convolutions: null, embedding: 16}
  hidden: [4]
  bias: true
  layer_norm: null
  zero_output: true
  optimiser: adam
  learning_rate: 0.001
  max_grad_norm: 10.0
  gamma: 0.99
  curiosity_gamma: null
  batch_size: 4
  train_every: 4
  warmup: 10
  replay_size: 40
  target_every: 14
  double: true
  dueling: false
  n_step: 3
  loss: squared
  bootstrap: own
  epsilon: {start: 1.0, end: 0.05, steps: 10000}
device: cpu
precision: float64
execution: traced
threads: 1
