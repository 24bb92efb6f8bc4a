# Of a faint, a middling and a loud screen of noise, the Wundt curve prefers the middling one.
env: {id: deepcurio/NoisyRooms-v0, kwargs: {room_size: 5, tv_size: 32, stimuli: [0.03, 0.2, 0.8]}, copies: 16}
steps: 24000
seeds: 16
domain_weight: 0
curiosity: {name: wundt, center: false, weight: 1, predictor: {activity_threshold: 0.95}}
controller: {layer_norm: null, gamma: 0.95, epsilon: {end: 0.1, steps: 8000}, train_every: 16, target_every: 64, n_step: 1, replay_size: 16000}
evaluation: {episodes: 0}
