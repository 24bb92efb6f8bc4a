env: {id: FrozenLake-v1, copies: 2}
steps: 60
curiosity:
  - {name: count, predictor: {capacity: 64}}
  - {name: uncertainty, predictor: {events: 16}}
  - {name: model_error, predictor: {hidden: [4]}, times: {name: episodic_count}}
  - {name: e3b, predictor: {hidden: [4], feature_size: 4}}
  - {name: ngu, predictor: {hidden: [4], feature_size: 4}}
  - {name: noveld, predictor: {hidden: [4], feature_size: 4}}
  - {name: learning_progress, predictor: {hidden: [4]}}
controller: {hidden: [4], warmup: 10, replay_size: 40, batch_size: 4}
evaluation: {every: 20, episodes: 1}
log: {every: 10, tensorboard_seeds: 0}
execution: eager
