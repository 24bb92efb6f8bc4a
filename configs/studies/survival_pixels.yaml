# The same question from pixels, in four rooms. The forward model predicts random features of the next frame.
base:
  env: {id: deepcurio/NoisyRoomsPixels-v0, kwargs: {room_size: 11, tile: 1}, copies: 16}
  steps: 16000
  domain_weight: 0
  curiosity:
    weight: 1
    timing: stored
    predictor: {name: forward_model, hidden: [32], encoder: &encoder {convolutions: [[8, 4, 3]]}}
  controller:
    encoder: *encoder
    hidden: [32]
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
  precision: float32
  evaluation: {episodes: 0}
  log: {every: 800, tensorboard_seeds: 0}
seeds: 8
score: env/coverage
variants: [_controls.yaml, _tabular_methods.yaml, _deep_methods.yaml]
tune:
  seeds: 8
  grid: {curiosity.predictor.learning_rate: &rates [3e-5, 3e-4, 3e-3, 3e-2, 0.3]}
  variants:
    no curiosity: &plain {controller.learning_rate: *rates, curiosity.predictor.learning_rate: null}
    constant: *plain
