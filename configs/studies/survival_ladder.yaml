# From the table to a DQN on the Curiosity Bandit, one change at a time. Each step keeps those before it.
base:
  env: {id: deepcurio/CuriosityBandit-v0}
  steps: 20000
  domain_weight: 0
  curiosity: {weight: 1, predictor: {name: value}}
  evaluation: {episodes: 0}
  log: {trace: true, tensorboard_seeds: 0}
seeds: 32
score: actions/2
environments:
  absolute error: {curiosity.name: absolute_error}
  TD error: {curiosity.name: td_error}
  learning progress:
    curiosity: {name: learning_progress, mode: windowed, context: shared, error: absolute, smoothing: 0, offset: 1}
  UDE:
    curiosity:
      name: ude
      mode: windowed
      context: shared
      signed: true
      spread: variance
      mean_horizon: 100
      variance_horizon: 1e9
variants:
  table: {agent: tabular}
  hidden layers: &layers
    curiosity:
      scale: none
      timing: stored
      predictor: &network {hidden: [16, 16], layer_norm: null, optimiser: sgd, learning_rate: 0.1, gamma: 0.9}
    controller:
      <<: *network
      epsilon: 0.1
      replay_size: 1
      batch_size: 1
      n_step: 1
      train_every: 1
      target_every: 1
      warmup: 0
  Adam: &adam
    <<: *layers
    curiosity.predictor: {optimiser: adam, learning_rate: 1e-3}
    controller.optimiser: adam
    controller.learning_rate: 1e-3
  replay: &replay {<<: *adam, controller.replay_size: 1000, controller.batch_size: 16}
  recomputed reward: {<<: *replay, curiosity.timing: recomputed}
