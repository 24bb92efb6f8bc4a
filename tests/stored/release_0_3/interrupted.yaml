env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 1, room_size: 3, tv_size: 2}, copies: 2, time_limit: 7}
steps: 80
seeds: 2
curiosity:
  - {name: count, predictor: {capacity: 64}}
  - {name: episodic_count, memory: 8}
  - {name: icm, predictor: {hidden: [4], feature_size: 4}}
  - {name: e3b, predictor: {hidden: [4], feature_size: 4}}
  - {name: rnd, predictor: {hidden: [4], feature_size: 4}}
  - {name: disagreement, predictor: {hidden: [2], members: 2}}
  - {name: learning_progress, predictor: {hidden: [4]}}
  - {name: ude, mode: learned, estimator: {hidden: [4]}, predictor: {hidden: [4]}}
  - {name: surprise, predictor: {events: 16}}
controller: {hidden: [4], warmup: 10, replay_size: 40, batch_size: 4, encoder: {embedding: 2}}
checkpoint_every: 30
evaluation: {every: 20, episodes: 1}
log: {every: 20, inspect_every: 40, tensorboard_seeds: 0}
execution: eager
