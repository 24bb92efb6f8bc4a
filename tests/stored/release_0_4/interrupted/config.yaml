env:
  id: FrozenLake-v1
  kwargs: {}
  copies: 2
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
steps: 60
seeds: [0]
curiosity:
- name: count
  label: null
  weight: 0.1
  predictor: {name: counter, capacity: 64, resolution: 0.1, mode: state}
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  mode: lifelong
- name: uncertainty
  label: null
  weight: 0.1
  predictor: {name: event_model, given: nothing, events: 16, resolution: 0.1, 
      mode: counts, prior: 1.0, capacity: 131071}
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
- name: model_error
  label: null
  weight: 0.1
  predictor:
    name: forward_model
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: auto
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    features: auto
    feature_size: 64
    inputs: features
    inverse_share: 0.8
    forward_loss: sum
    feature_norm: false
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: episodic_count
  shuffle: false
- name: e3b
  label: null
  weight: 0.1
  predictor:
    name: forward_model
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: auto
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    features: inverse
    feature_size: 4
    inputs: features
    inverse_share: 1.0
    forward_loss: sum
    feature_norm: true
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  ridge: 0.1
- name: ngu
  label: null
  weight: 0.1
  predictor:
    name: forward_model
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: auto
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    features: inverse
    feature_size: 4
    inputs: features
    inverse_share: 1.0
    forward_loss: sum
    feature_norm: false
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  neighbours: 10
  memory: 1024
  kernel_width: 0.0001
  cluster_distance: 0.008
- name: noveld
  label: null
  weight: 0.1
  predictor:
    name: distillation
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: auto
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    feature_size: 4
    whiten: true
    mode: state
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  memory: 1024
  resolution: 0.1
  alpha: 0.5
- name: learning_progress
  label: null
  weight: 0.1
  predictor:
    name: forward_model
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [4]
    bias: true
    layer_norm: auto
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
    learn_from: replay
    lag: 1000
    features: auto
    feature_size: 64
    inputs: features
    inverse_share: 0.8
    forward_loss: sum
    feature_norm: false
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  estimator:
    encoder: {name: auto, convolutions: null, embedding: 16}
    hidden: [32]
    bias: true
    layer_norm: auto
    zero_output: true
    optimiser: adam
    learning_rate: 0.001
    max_grad_norm: 10.0
  mode: expected
  margin: 4.0
  noise_cost: 0.02
- name: count
  label: episodic_count
  weight: 0.0
  predictor: {name: none}
  scale: peak
  timing: recomputed
  delay: 0
  look_ahead: false
  times: null
  shuffle: false
  memory: 1024
  resolution: 0.1
  mode: episodic
  first_visit: false
domain_weight: 1.0
checkpoint_every: 50000
init_from: null
evaluation: {every: 20, episodes: 1, max_steps: null, policy: no_circles}
log: {every: 10, inspect_every: 10000, tensorboard_seeds: 0, trace: false}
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
  warmup: 10
  replay_size: 40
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
