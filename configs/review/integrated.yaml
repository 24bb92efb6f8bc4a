# The review's integrated model: a growing novelty detector, habituation to its nodes, and DQN on that reward.
env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 3, room_size: 9, tv: false, changes_at: 3000}, copies: 16}
steps: 64000
seeds: 16
domain_weight: 0
curiosity:
  name: habituation
  center: false
  weight: 1
  scale: running
  predictor: {name: gwr, activity_threshold: 0.7}
controller:
  layer_norm: null
  gamma: 0.97
  curiosity_continues: true
  learning_rate: 2e-3
  epsilon: 0.3
  train_every: 16
  target_every: 64
  warmup: 200
  n_step: 1
  replay_size: 16000
evaluation: {episodes: 0}
log: {every: 2000}
