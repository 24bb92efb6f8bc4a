# Pure curiosity from a world model's error, in rooms with a noisy TV.
env: {id: deepcurio/NoisyRooms-v0}
steps: 30000
seeds: 8
domain_weight: 0
curiosity: {name: model_error, weight: 1}
