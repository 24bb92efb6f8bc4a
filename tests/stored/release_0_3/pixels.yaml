env: {id: deepcurio/NoisyRoomsPixels-v0, kwargs: {rooms: 1, room_size: 3}, copies: 1, time_limit: 5, resize: 8, greyscale: true, frame_stack: 2}
steps: 24
curiosity: {name: rnd, predictor: {hidden: [4], feature_size: 4, encoder: {convolutions: [[2, 3, 2]]}}}
controller: {hidden: [4], warmup: 8, replay_size: 16, batch_size: 4, encoder: {convolutions: [[2, 3, 2]]}}
evaluation: {episodes: 1}
log: {every: 8, tensorboard_seeds: 0}
execution: eager
