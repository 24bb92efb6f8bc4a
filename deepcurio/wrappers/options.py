"""A wrapper's keywords and terms."""

from collections.abc import Iterable
from typing import Any, Literal

from deepcurio.errors import ConfigError
from deepcurio.options import Count, NonNegative, Options, Whole, dotted
from deepcurio.rewards.term_list import parse_terms
from deepcurio.rewards.term_options import TermOptions

FREE = {"label", "weight", "timing", "look_ahead", "learn_from", "learning_rate", "max_grad_norm", "lag"}
FREE |= {"memory"}  # It sizes episodic memory, which is not loaded.
"""The settings that may differ between saving a state and loading it."""


class WrapperOptions(Options):
    seed: Whole = 0
    """It decides the first weights and every draw, as a run's seed does."""
    domain_weight: NonNegative = 1.0
    """The share of the environment's own reward in what is paid. 0 is pure curiosity."""
    batch_size: Count | None = None
    """Predictors wait for so many steps, of all copies together, and learn from them in one update.
    With `null` or `learn_from: stream`, they learn after every step."""
    execution: Literal["compiled", "traced", "eager"] = "compiled"
    """`traced` starts at once, and is slower. `eager` is slower still, and lets you debug."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """`bfloat16` is for the hidden layers. It is faster on pictures, if the processor has it."""
    device: str = "cpu"
    """`cpu`, `cuda` or `cuda:N`. `auto` takes a GPU if there is one."""

    @classmethod
    def _remedy(cls, key: str) -> str:
        if key in TermOptions.model_fields:
            return f"It belongs in the term, as in {{'name': 'rnd', '{key}': ...}}."
        return super()._remedy(key)


def wrapper_terms(terms: Any, batches: bool) -> tuple[TermOptions, ...]:
    """A wrapper never knows a′, and has no replay: without `batches`, predictors learn on the stream."""

    def adapted(term: TermOptions) -> TermOptions:
        changes = {"bootstrap": "expected"} if term.predictor.name == "value" else {}
        changes |= {"learn_from": "stream"} if term.predictor.part.trained and not batches else {}
        return term.model_copy(update={"predictor": term.predictor.model_copy(update=changes)})

    if not (parsed := parse_terms(terms)):
        raise ConfigError("curiosity", "there is no term, so nothing would be paid. Name one, such as 'rnd'.")
    return tuple(map(adapted, parsed))


def binding_settings(terms: tuple[TermOptions, ...]) -> dict[str, Any]:
    """Those that give a saved state its meaning, by their dotted keys."""
    return _drop_free_settings(dotted({"curiosity": [term.model_dump(mode="json") for term in terms]}))


def check_same_settings(saved: dict[str, Any], ours: dict[str, Any]) -> None:
    saved = _drop_free_settings(saved.items())
    for key in [key for key in ours | saved if ours.get(key) != saved.get(key)]:
        cause = f"it was saved as {saved.get(key, 'unset')}, and is {ours.get(key, 'unset')} here."
        raise ConfigError(key, f"{cause} Give the wrapper the terms that were saved.")


def _drop_free_settings(settings: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Drop the `FREE` keys, and `center` where it is off: `null`, `false` and no key then compare equal."""
    return {
        key: value
        for key, value in settings
        if not FREE.intersection(key.split(".")) and (value is True or not key.endswith(".center"))
    }
