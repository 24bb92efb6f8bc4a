"""The list of terms in a config: its forms, the terms' labels, and what each term is for."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, SerializeAsAny

from deepcurio.errors import ConfigError
from deepcurio.options import Options, section, validated
from deepcurio.rewards.pairings import pairings
from deepcurio.rewards.presets import PRESETS
from deepcurio.rewards.term_options import BaseTerm, TermOptions
from deepcurio.transition import Task
from deepcurio.values import to_builtin_containers


def _with_factors(terms: Sequence[Any]) -> list[Any]:
    """A `times` that is no label in the list is a term of its own. It joins the list, and only watches."""
    sections = [section(term) if isinstance(term, str | Mapping | Options) else {} for term in terms]
    names = [each.get("label") or each.get("name") for each in sections]
    found = list(terms)
    for at, term in enumerate(sections):
        if isinstance(factor := term.get("times"), Mapping) or (
            isinstance(factor, str) and factor not in names
        ):
            factor = {"weight": 0} | section(factor)
            label = factor.get("label") or factor.get("name")
            names.append(f"{label}_factor_{at}" if label in names else label)
            found[at] = term | {"times": names[-1]}
            found.append(factor | {"label": names[-1]})
    return found


def labels(terms: tuple[BaseTerm, ...]) -> list[str]:
    """Each term's name in the logs. Terms with the same name are numbered by their place in the list."""
    names = [term.label or term.name for term in terms]
    return [name if names.count(name) == 1 else f"{name}_{place}" for place, name in enumerate(names)]


def as_term_list(terms: Any) -> Any:
    """A config may give no term, one term or a list."""
    if terms is None or terms == {}:
        return ()
    if isinstance(terms, type):
        raise ValueError(f"should name a class as text, as in '{terms.__module__}:{terms.__name__}'")
    terms = (terms,) if isinstance(terms, str | Mapping | Options) else terms
    return _with_factors(terms) if isinstance(terms, list | tuple) else terms


def _check_factors(terms: tuple[TermOptions, ...]) -> tuple[TermOptions, ...]:
    by_label = dict(zip(labels(terms), terms, strict=True))
    for term in terms:
        if term.times and (term.times not in by_label or by_label[term.times].times):
            cause = f"{term.times!r} must be one other term, which is not itself a product."
            raise ConfigError("times", f"{cause} Give that term a label of its own.")
    return terms


Terms = Annotated[
    tuple[Annotated[SerializeAsAny[TermOptions], BeforeValidator(TermOptions.parse)], ...],
    BeforeValidator(as_term_list),
    AfterValidator(_check_factors),
]


def resolve_centering(terms: tuple[TermOptions, ...]) -> tuple[TermOptions, ...]:
    """Replace `center: null` by a run's default. The zero of a factor is a gate, and must stay 0."""
    factors = Roles.of(terms).factors.values()

    def resolve_term(index: int, term: TermOptions) -> TermOptions:
        default = term.scale != "none" and index not in factors and not term.part.steers
        values = dict(term) | {"center": default if term.center is None else term.center}
        return term.model_construct(term.model_fields_set, **values)  # A default must not count as explicit.

    return tuple(resolve_term(index, term) for index, term in enumerate(terms))


class _CuriositySection(Options):
    curiosity: Terms


def parse_terms(terms: Any) -> tuple[TermOptions, ...]:
    """From what a config takes as `curiosity`."""
    if isinstance(terms, tuple) and all(isinstance(term, TermOptions) for term in terms):
        return terms
    return validated(_CuriositySection, {"curiosity": to_builtin_containers(terms)}).curiosity


def check_vector_actions(terms: tuple[TermOptions, ...], task: Task) -> None:
    for term in [term for term in terms if term.predictor.part.needs_discrete_actions]:
        fitting = {each.module.name for each in pairings() if not each.predictor.needs_discrete_actions}
        if term.name in fitting:
            remedy = "Leave out `look_ahead` and the predictor's `mode`, or take its default predictor."
        else:
            remedy = f"These modules work there: {', '.join(sorted({*fitting, *PRESETS}))}."
        cause = f"{term.name} on {term.predictor.name} needs Discrete actions, and gets {task.action_vector}."
        raise ConfigError("curiosity", f"{cause} {remedy}")


class Roles(NamedTuple):
    """What each term is for. Terms are given by their places in the list."""

    labels: list[str]
    paying: list[int]
    steering: list[int]
    """Those whose modules guide the actions themselves."""
    factors: dict[int, int]
    """For each term with `times`, the term that multiplies it."""
    stored: list[int]
    """Those that store a number with each step: the paying ones, and their factors."""

    @classmethod
    def of(cls, terms: tuple[TermOptions, ...]) -> Roles:
        names = labels(terms)
        factors = {at: names.index(term.times) for at, term in enumerate(terms) if term.times}
        paying = [at for at, term in enumerate(terms) if term.weight and not term.part.steers]
        steering = [at for at, term in enumerate(terms) if term.weight and term.part.steers]
        stored = sorted({*paying, *(factors[at] for at in paying if at in factors)})
        return cls(names, paying, steering, factors, stored)
