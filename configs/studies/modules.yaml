# Five modules beside one DQN, in three environments, over 32 seeds.
base:
  env: {copies: 16}
  steps: 24000
  curiosity: {predictor: {name: forward_model, hidden: [32]}}
  controller:
    hidden: [32]
    learning_rate: 5e-3
    batch_size: 32
    train_every: 16
    n_step: 1
    warmup: 200
    target_every: 100
    replay_size: 24000
    epsilon: {steps: 2000}
  evaluation: {every: 6000}
  log: {every: 1200, tensorboard_seeds: 0}
seeds: 32
environments:
  CartPole: CartPole-v1
  Deep Sea 10:
    env: {id: deepcurio/DeepSea-v0, kwargs: {size: 10}}
  Noisy rooms:
    env.id: deepcurio/NoisyRooms-v0
    score: env/coverage
variants:
  absolute error: {curiosity.name: absolute_error}
  TD error: {curiosity.name: td_error, curiosity.predictor.name: value}
  learning progress: {curiosity.name: learning_progress}
  UDE: {curiosity.name: ude}
  model error: {curiosity.name: model_error}
