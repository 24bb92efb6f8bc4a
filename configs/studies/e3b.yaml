# Does E3B beat no curiosity, and a bonus without meaning, on MultiRoom?
base: minigrid/e3b
seeds: 5
stack: 1
variants:
  no curiosity: {curiosity: null}
  constant: {curiosity: [{name: constant, center: false}]}
  E3B: {}
tune:
  seeds: 1
  grid: {curiosity.weight: [0.003, 0.01, 0.03]}
  variants:
    no curiosity: {controller.temperature: [0.001, 0.003, 0.03]}
