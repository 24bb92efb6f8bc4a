# RND with look-ahead seeks what is new, and a penalty on a world model's error keeps it from the TV.
env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 3, room_size: 9}, copies: 16}
steps: 80000
seeds: 16
domain_weight: 0
curiosity:
  - name: rnd
    look_ahead: true
    weight: 1
    scale: running
    center: false
    predictor: {hidden: [64], feature_size: 16, learning_rate: 3e-3, layer_norm: null, whiten: false}
  - {name: model_error, weight: -1.5, center: false, predictor: {hidden: [64], learning_rate: 3e-3, layer_norm: null}}
controller:
  layer_norm: null
  gamma: 0.97
  curiosity_continues: true
  learning_rate: 2e-3
  epsilon: 0.1
  train_every: 16
  target_every: 64
  warmup: 200
  n_step: 1
  replay_size: 64000
  recency: 2
evaluation: {episodes: 0}
log: {every: 2000, tensorboard_seeds: 0}
