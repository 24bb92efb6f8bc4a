# Q-learning on the domain reward: the exact agent of the paper.
env: {id: deepcurio/CuriosityBandit-v0}
steps: 20000
seeds: 200
agent: tabular
curiosity:
  name: td_error
  weight: 0  # Only watches, for the plot of sample and predicted value.
log: {trace: true}
