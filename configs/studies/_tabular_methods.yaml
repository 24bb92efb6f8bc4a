# Variants that the survival studies share: Ady and Pilarski's four methods, and the default modes of two.
absolute error: {curiosity.name: absolute_error}
TD error: {curiosity: {name: td_error, predictor.name: value}}
windowed progress: {curiosity: {name: learning_progress, mode: windowed}}
windowed UDE: {curiosity: {name: ude, mode: windowed}}
expected progress: {curiosity: {name: learning_progress, mode: expected}}
instant UDE: {curiosity: {name: ude, mode: instant}}
