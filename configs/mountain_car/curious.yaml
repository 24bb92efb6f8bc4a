# A world model's error leads the car to the goal, and the domain value then learns the way.
env: {id: MountainCar-v0}
steps: 40000
seeds: 4
curiosity: {name: absolute_error, center: false, predictor: {name: forward_model, layer_norm: null}, weight: 1}
controller: {layer_norm: null, learning_rate: 2e-3, warmup: 200, target_every: 200, epsilon: 0.02}
