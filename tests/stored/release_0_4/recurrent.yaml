env: {id: deepcurio/NoisyRooms-v0, kwargs: {rooms: 1, room_size: 3, tv_size: 2}, copies: 2, time_limit: 7}
steps: 48
seeds: 2
curiosity:
  - {name: episodic_count, first_visit: true}
  - {name: rnd, predictor: {hidden: [4], feature_size: 4}}
controller: {name: pqn, hidden: [4], recurrent: 4, rollout: 4, minibatches: 2, encoder: {embedding: 2}}
evaluation: {episodes: 1}
log: {every: 16, tensorboard_seeds: 0}
execution: eager
