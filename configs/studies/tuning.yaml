# Each method picks its best of three candidates on tuning seeds, and is then judged on fresh ones.
base:
  env: {id: deepcurio/NoisyRooms-v0}
  steps: 10000
seeds: 16
score: env/coverage
variants:
  no curiosity: {}
  model error: {curiosity: model_error}
tune:
  seeds: 8
  grid: {curiosity.weight: [0.01, 0.1, 1]}
  variants:
    no curiosity: {controller.epsilon.end: [0.05, 0.3, 1]}
