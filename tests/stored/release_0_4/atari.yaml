env: {id: ALE/Breakout-v5, copies: 1, resize: 8, frame_stack: 1, time_limit: 150}
steps: 4600
controller: {hidden: [4], warmup: 100, replay_size: 16, batch_size: 4, train_every: 500, encoder: {convolutions: [[2, 3, 2]]}}
evaluation: {episodes: 0}
log: {tensorboard_seeds: 0}
precision: float32
execution: eager
