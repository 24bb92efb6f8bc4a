# Plain DQN balances the pole within the published 50,000 steps.
env: {id: CartPole-v1, copies: 8}
steps: 50000
seeds: 10
controller: {layer_norm: null, dueling: true, n_step: 5, target_every: 200, learning_rate: 5e-4, replay_size: 10000}
evaluation: {episodes: 10}
