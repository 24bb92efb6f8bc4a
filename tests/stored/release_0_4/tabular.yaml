agent: tabular
env: {id: FrozenLake-v1}
steps: 40
curiosity: absolute_error
evaluation: {episodes: 1}
log: {every: 20, tensorboard_seeds: 0}
