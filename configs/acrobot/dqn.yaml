# Plain DQN swings up within the published 100,000 steps.
env: {id: Acrobot-v1}
steps: 100000
seeds: 10
controller: {layer_norm: null, dueling: true, n_step: 5, target_every: 200}
evaluation: {episodes: 10}
