# Variants that the survival studies share: rewards that say nothing about a step.
no curiosity: {curiosity: null, domain_weight: 1}
constant: {curiosity: [{name: constant, weight: 1, center: false, timing: stored}]}
shuffled: {curiosity: {name: model_error, shuffle: true}}
