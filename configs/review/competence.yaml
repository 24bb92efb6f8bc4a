# The agent sets itself rows and columns to reach. Some are soon mastered, and some are locked away.
env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 3, tv: false, tv_size: 1, locked: true}, copies: 16}
steps: 32000
seeds: 16
domain_weight: 0
curiosity: {name: competence_progress, weight: 1, window: 10, patience: 40, random_goals: 0.1, predictor: {layer_norm: null}}
controller: {hidden: [], epsilon: 0.1, train_every: 16, n_step: 1, replay_size: 32000}
evaluation: {episodes: 0}
log: {trace: true}
