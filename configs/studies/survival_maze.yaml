# Which of the tabular methods, times an episode's first visit, lead a recurrent agent through ObstructedMaze?
base: minigrid/explore
seeds: [10, 11, 12, 13, 14]
score: train/return
stack: 1
environments:
  ObstructedMaze-2Dlh:
    env.id: MiniGrid-ObstructedMaze-2Dlh-v0
    steps: 3200000
    evaluation.episodes: 0
    curiosity:
      - &term
        scale: running
        timing: stored
        times: {name: episodic_count, label: first_visit, first_visit: true, scale: running}
        predictor:
          name: forward_model
          inputs: observation
          features: random
          feature_size: 32
          <<: &network {encoder: {convolutions: [], embedding: 4}, hidden: [128], learning_rate: 3e-4}
variants:
  - first visit alone: {curiosity: [{name: episodic_count, first_visit: true, scale: running}]}
  - _tabular_methods.yaml
  - TD error: {curiosity: [{<<: *term, name: td_error, predictor: {<<: *network, name: value}}]}
    prediction change: {curiosity: {name: learning_progress, mode: change, predictor.lag: 40000}}
tune:
  seeds: 2
  grid: {curiosity.weight: [0.002, 0.005, 0.012]}
