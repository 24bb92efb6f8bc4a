env:
  id: Bandit-v0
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
steps: 8
seeds: [0]
curiosity: []
domain_weight: 1.0
checkpoint_every: 50000
init_from: null
evaluation: {every: 10000, episodes: 5, max_steps: null, policy: no_circles}
log: {every: 1000, inspect_every: 10000, tensorboard_seeds: 0, trace: false}
agent: tabular
controller:
  gamma: 0.9
  learning_rate: 0.1
  epsilon: {start: 0.1, end: 0.1, steps: 0}
device: cpu
