# Which of the tabular methods, as DQNs, find the arm that has something to learn? Curiosity alone steers.
base:
  steps: 12600
  domain_weight: 0
  curiosity: {weight: 1, timing: stored, predictor: {name: reward, hidden: [16, 16]}}
  controller:
    hidden: [16, 16]
    gamma: 0
    epsilon: 0.1
    replay_size: 500
    batch_size: 16
    n_step: 1
    train_every: 2
    warmup: 100
  execution: compiled
  evaluation: {episodes: 0}
  log: {every: 420, tensorboard_seeds: 0}
seeds: 16
score: actions/2  # The sine, or the drifter. The last tenth of a run is one period of the sine.
environments:
  bandit: &bandit {env: {id: deepcurio/CuriosityBandit-v0, kwargs: {frequency: 0.005}}}
  bandit, predictor on the stream: {<<: *bandit, curiosity.predictor.learn_from: stream}
  contextual bandit: {env: {id: deepcurio/ContextualBandit-v0, kwargs: {frequency: 0.005}}}
  Drifter-Distractor: deepcurio/DrifterDistractor-v0
variants:
  - _controls.yaml
  - _tabular_methods.yaml
  - _deep_methods.yaml
  - TD error: {curiosity.predictor.name: reward}
tune:
  seeds: 16
  grid: {curiosity.predictor.learning_rate: &rates [3e-5, 3e-4, 3e-3, 3e-2, 0.3]}
  variants:
    no curiosity: &plain {controller.learning_rate: *rates, curiosity.predictor.learning_rate: null}
    constant: *plain
