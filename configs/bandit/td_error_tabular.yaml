# Signed TD error: the exact agent of the paper.
env: {id: deepcurio/CuriosityBandit-v0}
steps: 20000
seeds: 200
agent: tabular
curiosity: td_error
log: {trace: true}
