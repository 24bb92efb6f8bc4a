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
  exact_inputs: true
steps: 48
seeds: [0, 1]
curiosity:
- name: count
  label: episodic_count
  weight: 0.1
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
  first_visit: true
- name: model_error
  label: rnd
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
domain_weight: 1.0
checkpoint_every: 50000
init_from: null
evaluation: {every: 10000, episodes: 1, max_steps: null, policy: no_circles}
log: {every: 16, inspect_every: 10000, tensorboard_seeds: 0, trace: false}
agent: neural
controller:
  encoder: {name: auto, convolutions: null, embedding: 2}
  hidden: [4]
  bias: true
  layer_norm: auto
  zero_output: true
  optimiser: adam
  learning_rate: {start: 0.001, end: 0.001, steps: 0}
  max_grad_norm: 10.0
  gamma: 0.99
  name: pqn
  curiosity_gamma: null
  curiosity_continues: false
  initial_value: 0.0
  action_gap: 0.0
  dueling: false
  bootstrap: joint
  epsilon: {start: 1.0, end: 0.05, steps: 10000}
  rollout: 4
  epochs: 2
  minibatches: 2
  trace_decay: 0.7
  recurrent: 4
  temperature: 0.0
  one_value: true
  reward_scale: 1.0
shaping: null
device: cpu
precision: float32
execution: eager
threads: 1
