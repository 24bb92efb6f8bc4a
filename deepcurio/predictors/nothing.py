from deepcurio import options
from deepcurio.predictors.base import Predictor
from deepcurio.transition import Signals, Task, Transition


class Nothing(Predictor):
    """Predicts nothing and costs nothing, for the modules that read no signal."""

    name = "none"
    supplies = frozenset()
    trained = False
    Options = options.Options

    def __init__(self, options: options.Options, task: Task) -> None:
        super().__init__()

    def forward(self, step: Transition) -> Signals:
        return {}
