# Which of the tabular methods, as DQNs, explore nine rooms with a noisy TV? Curiosity alone steers.
base:
  env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 3, room_size: 9}, copies: 16}
  steps: 48000
  domain_weight: 0
  curiosity: {weight: 1, timing: stored, predictor: {name: forward_model, hidden: [32]}}
  controller:
    hidden: [64]
    gamma: 0.93
    learning_rate: 3e-3
    epsilon: 0.3
    replay_size: 16000
    batch_size: 32
    n_step: 1
    train_every: 16
    target_every: 64
    warmup: 200
  execution: compiled
  evaluation: {episodes: 0}
  log: {every: 2400, tensorboard_seeds: 0}
seeds: 16
score: env/coverage
variants: [_controls.yaml, _tabular_methods.yaml, _deep_methods.yaml]
tune:
  seeds: 16
  grid: {curiosity.predictor.learning_rate: &rates [3e-5, 3e-4, 3e-3, 3e-2, 0.3]}
  variants:
    no curiosity: &plain {controller.learning_rate: *rates, curiosity.predictor.learning_rate: null}
    constant: *plain
