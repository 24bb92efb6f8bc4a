"""A predictor together with its learner: where a term's signals come from."""

import copy
from typing import Any

from torch import Tensor, nn
from torch.func import vmap

from deepcurio.draws import reset_call_indices
from deepcurio.errors import ConfigError
from deepcurio.networks.learner import Learner, LearnerOptions, Loss
from deepcurio.predictors.base import Predictor
from deepcurio.transition import Logs, Signals, Transition


class SignalSource(nn.Module):
    """`needs` are the signals that its terms read. Of those that a learner adds, only these are computed."""

    def __init__(self, predictor: Predictor, options: Any, needs: frozenset[str]) -> None:
        super().__init__()
        self.options, self.needs, self.components = (
            options,
            set(needs) - predictor.supplies,
            predictor.components,
        )
        learning = options if predictor.trained else LearnerOptions()
        self.learner = Learner(predictor, learning, slow="lagged_error" in self.needs)
        self.previous = (
            copy.deepcopy(predictor) if self.needs & {"previous_loss", "previous_entropy"} else None
        )
        self.learns = predictor.trained and bool(self.learner.sizes)

    @property
    def predictor(self) -> Any:
        return self.learner.network

    @property
    def versions(self) -> list[Any]:
        """The predictor, and its lagged and previous copies where a term needs them."""
        versions = self.predictor, getattr(self.learner, "slow", None), self.previous
        return [version for version in versions if version is not None]

    def begin(self) -> None:
        for predictor in self.versions:
            predictor.begin()

    def observe(self, step: Transition) -> Signals:
        """The signals of a step as it happens."""
        for predictor in self.versions:
            predictor.note(step)
        signals = self(step)
        for predictor in self.versions:
            predictor.absorb(step)
        return signals

    def forward(self, step: Transition) -> Signals:
        signals = self.predictor(step)
        _check_signals(self.predictor, signals, len(step.action))
        if "loss" in self.needs:
            signals["loss"] = self._losses(signals)
        if "lagged_error" in self.needs:
            signals["lagged_error"] = self.learner.slow(step)["error"]
        if "weight_change" in self.needs:
            signals["weight_change"] = vmap(self._weight_change)(step)
        if self.previous is not None:
            before = self.previous(step)
            signals |= {
                f"previous_{name}": x for name, x in (before | {"loss": self._losses(before)}).items()
            }
        return signals

    def foresee(self, obs: Tensor) -> Signals:
        return self.predictor.foresee(obs)

    def learn(self, step: Transition, elapsed: int) -> Logs:
        """One update, `elapsed` environment steps after the last."""
        reset_call_indices(self)  # The samples of the update must not depend on which terms were scored.
        if self.previous is not None:
            for kept, weight in zip(self.previous.parameters(), self.predictor.parameters(), strict=True):
                kept.copy_(weight)
        logs = self.learner.update(_loss_on(step))
        if "lagged_error" in self.needs:
            self.learner.follow(1 - (1 - 1 / self.options.lag) ** elapsed)
        return logs

    def _losses(self, signals: Signals) -> Tensor:
        """The predictor's loss on each transition alone."""
        return vmap(self.predictor.loss)({name: x[:, None] for name, x in signals.items()})

    def _weight_change(self, one: Transition) -> Tensor:
        """The L1 length of the update that this transition alone would cause."""
        _, (change, _) = self.learner.propose(_loss_on(Transition(*(field[None] for field in one))))
        return change.abs().sum()


def _check_signals(predictor: Any, signals: Any, batch: int) -> None:
    """Signals beyond those that it `supplies` are allowed, since its own loss may need them."""
    where = f"{type(predictor).__name__}.forward"
    if not isinstance(signals, dict):
        raise ConfigError(where, 'it must return its signals by name. Write `return {"error": ...}`.')
    if missing := ", ".join(sorted(predictor.supplies - signals.keys())):
        cause = f"`supplies` names {missing}, but it returns {', '.join(signals) or 'nothing'}."
        raise ConfigError(where, f"{cause} Return that too, or set `supplies` to what it returns.")
    for name in sorted(predictor.supplies):
        shape, least = list(getattr(signals[name], "shape", ())), 2 if name == "error" else 1
        if len(shape) < least or shape[0] != batch:
            wanted = "[batch, components]" if name == "error" else "[batch, ...]"
            cause = f"for a batch of {batch}, its {name} has the shape {shape}."
            raise ConfigError(where, f"{cause} Return a tensor of the shape {wanted}.")


def _loss_on(step: Transition) -> Loss:
    def loss(predictor: Any) -> tuple[Tensor, Logs]:
        signals = predictor(step)
        return predictor.loss(signals), {
            f"{name}_loss": x for name, x in predictor.loss_parts(signals).items()
        }

    return loss
