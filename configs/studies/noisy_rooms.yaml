# Who explores nine rooms, and who is held by the TV? Each module has only its name, and all else its default.
# After 48,000 steps, which are 12,000 for each of the four copies, the room below the first changes.
base:
  env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 3, room_size: 9, changes_at: 12000}}
  steps: 56000
  evaluation: {episodes: 0}
  log: {every: 2000, inspect_every: 8000, tensorboard_seeds: 0}
seeds: 16
score: env/coverage
variants:
  # A term of weight 0 steers nothing. It gives these controls a world model, and so a survey error.
  no curiosity: {curiosity: &watcher [{name: model_error, weight: 0}]}
  optimism: {curiosity: *watcher, controller.initial_value: 1}
  constant: {curiosity: [{name: constant, center: false}, {name: model_error, weight: 0}]}
  shuffled progress: {curiosity: {name: learning_progress, shuffle: true}}
  model error: {curiosity: model_error}
  learning progress: {curiosity: learning_progress}
  UDE: {curiosity: ude}
  # The one variant with a setting of its own.
  slow estimator: {curiosity: {name: learning_progress, estimator: {learning_rate: 1e-4}}}
