"""Refuses a setting that the other settings, or the task, leave without effect."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from torch import nn

from deepcurio.agents.single_seed import Agent
from deepcurio.errors import ConfigError
from deepcurio.networks.hashing import Hash
from deepcurio.networks.heads import NetworkOptions
from deepcurio.networks.perception import Perception
from deepcurio.networks.random_features import RandomFeatures
from deepcurio.options import Options, section
from deepcurio.predictors.event_model import CountedEvents, LearnedEvents
from deepcurio.predictors.forward_model import ForwardModel
from deepcurio.rewards.curiosity import Curiosity
from deepcurio.rewards.signal_source import SignalSource
from deepcurio.rewards.term import Term

_RAW = "the features are the raw observation. Set `features: random`"


class Unused(NamedTuple):
    keys: Iterable[str]
    why: str
    """The cause, and what would make the keys count."""


def refuse_unused_options(agent: Agent) -> None:
    """A saved config lists every key, so one that is at its default passes."""
    refuse_unused_in_terms(agent.curiosity)
    if agent.shaping and not agent.shaping.source:
        why = "the potential is a function. Set `potential: value`"
        _refuse("shaping", agent.shaping.options, [Unused(["predictor"], why)], {})


def refuse_unused_in_terms(curiosity: Curiosity) -> None:
    for at, term in enumerate(curiosity.terms):
        path = f"curiosity.{at}" if len(curiosity.terms) > 1 else "curiosity"
        source, usual = curiosity.source_of(at), section(term.options.part.default_predictor)
        _refuse(f"{path}.predictor", source.options, _in_predictor(source), usual)
        if _is_shipped(term.module):
            _refuse(path, term.options, _in_module(term), {})


def _refuse(path: str, options: Options, unused: Iterable[Unused], usual: dict[str, Any]) -> None:
    """`usual` are the settings that a module gives its predictor unasked. `null` sets nothing either."""
    fields, values = type(options).model_fields, options.model_dump()
    for keys, why in unused:
        for key in [key for key in keys if key in fields and values[key] is not None]:
            default = fields[key].get_default(call_default_factory=True)
            unset = [
                type(options).model_validate(values | {key: x}) for x in (default, usual.get(key, default))
            ]
            if values[key] not in [each.model_dump()[key] for each in unset]:
                raise ConfigError(f"{path}.{key}", f"this would change nothing, since {why}, or remove it.")


def _in_predictor(source: SignalSource) -> Iterator[Unused]:
    predictor = source.predictor
    if "lagged_error" not in source.needs:
        yield Unused(
            ["lag"], "no term reads the slow copy. Use learning_progress with `mode: lagged` or `change`"
        )
    if not predictor.trained:
        yield Unused(["learn_from"], "the predictor is not trained. Choose one that is")
    if not _is_shipped(predictor):
        return
    yield from _in_hash(predictor)
    if isinstance(perception := getattr(predictor, "perception", None), Perception):
        layers = [] if predictor.trained else NetworkOptions.model_fields
        if not isinstance(perception.features, RandomFeatures):
            yield Unused(["feature_size", *layers], _RAW)
        elif not predictor.trained:
            yield Unused(["zero_output"], "random features never start at zero. Leave it at its default")
    if isinstance(predictor, ForwardModel) and predictor.kind != "inverse":
        why = "there is no inverse model. Set `features: inverse`"
        yield Unused(["inverse_share", "forward_loss", "feature_norm"], why)
        yield Unused(["feature_size", "inputs"] * (predictor.kind == "raw"), _RAW)
    if isinstance(predictor, CountedEvents | LearnedEvents) and not predictor.given:
        why = "the model is one number for each event. Set `given: state_action`"
        yield Unused(["capacity", *NetworkOptions.model_fields], why)


def _in_module(term: Term) -> Iterator[Unused]:
    yield from _in_hash(term.module)
    if getattr(term.module, "regions", ...) is None:
        yield Unused(["regions"], "the context is no region. Set `context: region`")


def _in_hash(part: nn.Module) -> Iterator[Unused]:
    if not any(isinstance(each, Hash) and each.rounds for each in part.modules()):
        yield Unused(["resolution"], "the observation holds no real numbers. Use it on a task that has some")


def _is_shipped(part: nn.Module) -> bool:
    """A user's own class may read any key, also one that it inherits."""
    return type(part).__module__.startswith("deepcurio.")
