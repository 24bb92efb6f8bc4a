# Paid for what is probable, the agent stays by its start.
env: {id: deepcurio/NoisyRooms-v0, kwargs: {room_size: 5, tv: false}, copies: 16}
steps: 16000
seeds: 16
domain_weight: 0
curiosity: {name: familiarity, center: false, weight: 1}
controller: {layer_norm: null, gamma: 0.95, epsilon: {end: 0.1, steps: 8000}, train_every: 16, target_every: 64, n_step: 1, replay_size: 16000}
evaluation: {episodes: 0}
