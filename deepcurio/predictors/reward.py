from deepcurio.networks.heads import action_values, value_taken
from deepcurio.predictors.base import Predictor, PredictorOptions
from deepcurio.transition import Signals, Task, Transition


class Reward(Predictor):
    """error = r − r̂(s, a). Siddique et al. 2017, Eq. 8. On a bandit, this is the whole world model."""

    name = "reward"
    supplies = frozenset({"error", "scalar_error", "prediction"})

    def __init__(self, options: PredictorOptions, task: Task) -> None:
        super().__init__()
        self.model = action_values(task, options)

    def forward(self, step: Transition) -> Signals:
        prediction = value_taken(self.model, step.obs, step.action)
        error = step.reward - prediction
        return {"error": error[:, None], "scalar_error": error, "prediction": prediction}
