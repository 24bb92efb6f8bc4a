# Variants that the survival studies share: the two usual baselines of deep exploration.
model error: {curiosity.name: model_error}
RND: {curiosity: {name: rnd, predictor.name: distillation}}
