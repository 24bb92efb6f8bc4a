# Learning progress: the exact agent of the paper.
env: {id: deepcurio/CuriosityBandit-v0}
steps: 20000
seeds: 200
agent: tabular
curiosity: learning_progress
log: {trace: true}
