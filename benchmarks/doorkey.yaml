# Vanilla DQN on the one-hot codes of MiniGrid's view, with an update per 4 steps.
env: {id: MiniGrid-DoorKey-8x8-v0, copies: 4}
steps: 12000
device: cpu
execution: compiled
controller:
  encoder: flat
  hidden: [64, 64]
  layer_norm: false
  zero_output: false
  batch_size: 32
  double: false
  n_step: 1
  loss: huber
evaluation: {episodes: 0}
