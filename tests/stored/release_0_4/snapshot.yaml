env: {id: "corridor:Corridor-v0", copies: 2, wrappers: ["gymnasium.wrappers:NormalizeObservation"]}
steps: 3000
controller: {hidden: [4], warmup: 100, replay_size: 32, batch_size: 4, train_every: 200}
evaluation: {episodes: 1}
log: {tensorboard_seeds: 0}
execution: eager
