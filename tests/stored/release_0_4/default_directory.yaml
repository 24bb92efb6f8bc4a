env: {id: FrozenLake-v1, copies: 1}
steps: 16
curiosity: {name: count, predictor: {capacity: 64}}
controller: {hidden: [4], warmup: 8, replay_size: 16, batch_size: 4}
evaluation: {episodes: 1}
log: {every: 8, tensorboard_seeds: 0}
execution: eager
