# Do the tabular methods, as a bonus for a DQN, lead to a far reward? The score is the evaluation return.
base:
  curiosity: {timing: stored, predictor: {name: forward_model, hidden: [32]}}
  controller: {learning_rate: 3e-3, epsilon: 0.05, batch_size: 32, train_every: 8, warmup: 200}
  execution: compiled
  log: {tensorboard_seeds: 0}
seeds: 16
environments:
  Deep Sea:
    env: {id: deepcurio/DeepSea-v0, copies: 8}
    steps: 48000
    controller: {hidden: [32], n_step: 1, target_every: 32}
    evaluation: {every: 800, episodes: 1}
  MountainCar:
    env: {id: MountainCar-v0, copies: 8}
    steps: 48000
    controller: {target_every: 200}
    evaluation: {every: 4800, episodes: 2}
variants: [_controls.yaml, _tabular_methods.yaml, _deep_methods.yaml]
tune:
  seeds: 16
  grid: {curiosity.weight: [0.003, 0.03, 0.3, 3, 30]}
  variants:
    no curiosity: {controller.epsilon: [0, 0.01, 0.05, 0.3, 0.6]}
