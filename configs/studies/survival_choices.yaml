# What the other survival studies hold fixed, varied one at a time and without tuning.
base:
  curiosity: {timing: stored, predictor: {name: forward_model, hidden: [32]}}
  controller: {learning_rate: 3e-3, batch_size: 32, n_step: 1, warmup: 200}
  log: {tensorboard_seeds: 0}
seeds: 16
environments:
  rooms: &rooms
    env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 3, room_size: 9}, copies: 16}
    steps: 48000
    domain_weight: 0
    curiosity: {weight: 1, predictor.learning_rate: 3e-3}
    controller: {hidden: [64], gamma: 0.93, epsilon: 0.3, replay_size: 16000, train_every: 16, target_every: 64}
    evaluation.episodes: 0
    log.every: 2400
    score: env/coverage
  rooms, recomputed: {<<: *rooms, curiosity.timing: recomputed}
  rooms, running scale: {<<: *rooms, curiosity.scale: running}
  sea: &sea
    env: {id: deepcurio/DeepSea-v0, copies: 8}
    steps: 16000
    curiosity.weight: 0.3
    controller: {hidden: [32], epsilon: 0.05, train_every: 8, target_every: 32}
    evaluation: {every: 800, episodes: 1}
  sea, recomputed: {<<: *sea, curiosity.timing: recomputed}
  sea, curiosity continues: {<<: *sea, controller.curiosity_continues: true}
  sea, value predictor: {<<: *sea, curiosity.predictor.name: value}
variants:
  expected progress: {curiosity.name: learning_progress}
  instant UDE: {curiosity.name: ude}
  model error: {curiosity.name: model_error}
  RND: {curiosity: {name: rnd, predictor.name: distillation}}
  RND, look-ahead: {curiosity: {name: rnd, predictor.name: distillation, timing: recomputed, look_ahead: true}}
