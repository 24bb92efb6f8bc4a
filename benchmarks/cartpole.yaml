# The work that both sides do: vanilla DQN, as Stable-Baselines3 has it, with an update per 4 steps.
env: {id: CartPole-v1, copies: 4}
steps: 50000
device: cpu
controller:
  hidden: [64, 64]
  layer_norm: false
  zero_output: false
  learning_rate: 1e-3
  batch_size: 32
  replay_size: 100000
  warmup: 1000
  train_every: 4
  target_every: 500
  double: false
  n_step: 1
  loss: huber
  epsilon: {steps: 10000}
evaluation: {episodes: 0}
