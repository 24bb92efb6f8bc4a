# Five modules watch one random walk through the noisy rooms. The report shows how far they agree.
base:
  env: {id: deepcurio/NoisyRooms-v0}
  steps: 10000
  controller: {epsilon: 1}
  log: {trace: true}
  curiosity:
    - {name: model_error, weight: 0}
    - {name: absolute_error, weight: 0, predictor: forward_model}
    - {name: learning_progress, weight: 0, label: expected progress}
    - {name: learning_progress, weight: 0, label: lagged progress, mode: lagged}
    - {name: ude, weight: 0}
seeds: 8
score: env/coverage
variants:
  random walk: {}
