"""The typed settings of a run."""

from os import PathLike
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, model_validator

from deepcurio.controllers.base import Controller, NamedController
from deepcurio.environments.options import EnvOptions
from deepcurio.errors import ConfigError
from deepcurio.options import Count, NonNegative, Options, Whole
from deepcurio.rewards.shaping import ShapingOptions
from deepcurio.rewards.term_list import Terms, as_term_list, resolve_centering
from deepcurio.rewards.term_options import BaseTerm
from deepcurio.settings.tabular_options import TabularController, TabularTerm

MOST_SEEDS = 10_000


def _count_to_list(seeds: Any) -> Any:
    seeds = seeds.tolist() if isinstance(seeds, np.ndarray) else seeds
    if isinstance(seeds, list | tuple | range):
        return seeds
    seeds = int(seeds) if isinstance(seeds, str) and seeds.isdecimal() else seeds
    if isinstance(seeds, bool) or seeds not in range(1, MOST_SEEDS + 1):
        raise ValueError(f"Input should be a count from 1 to {MOST_SEEDS}, or a list such as [0, 7]")
    return range(int(seeds))


Seeds = Annotated[
    tuple[Whole, ...], Field(min_length=1, max_length=MOST_SEEDS), BeforeValidator(_count_to_list)
]


class EvaluationOptions(Options):
    every: Count = 10_000
    """Steps between evaluations. There is also one at the end."""
    episodes: Annotated[Whole, Field(le=1000)] = 5
    """Episodes per seed; 0 turns evaluation off."""
    max_steps: Count | None = None
    """An episode is cut at this length. `null` plays [whole episodes](environments.md#evaluation)."""
    policy: Literal["greedy", "no_circles", "training"] = "greedy"
    """Plain greedy; greedy with [cycle masking](environments.md#circles); or the training policy."""
    ties: Literal["first", "random"] = "first"
    """Which of equal actions a greedy policy takes. With `random`, an untrained agent acts at random."""


class LogOptions(Options):
    every: Count = 1000
    """Steps between rows of `metrics.csv` and points in TensorBoard."""
    inspect_every: Count = 10_000
    """Steps between maps, predicted frames and survey errors. They are also taken at the end."""
    tensorboard_seeds: Whole = 32
    """How many seeds get curves of their own, beside the mean over all."""
    trace: bool = False
    """Keep every step's action, reward, errors and curiosity rewards."""


class InitFrom(Options):
    shorthand = "run"
    run: Annotated[str, BeforeValidator(lambda path: str(path) if isinstance(path, PathLike) else path)]
    parts: tuple[
        Literal["controller", "domain_value", "curiosity_value", "predictors", "modules", "replay"], ...
    ] = ()


class BaseConfig(Options):
    """What a run says under either kind of agent."""

    env: EnvOptions
    steps: Count
    """Environment steps per seed, rounded up to a multiple of `env.copies`."""
    seeds: Seeds = (0,)
    """A count, for 0, 1, 2, …, or a list."""
    curiosity: tuple[BaseTerm, ...] = ()  # Before `domain_weight`, whose tabular default reads it.
    domain_weight: NonNegative = 1.0
    """The share of the domain's value in acting. 0 is pure curiosity."""
    checkpoint_every: Count = 50_000
    """Steps between checkpoints. There is also one at the end, and on Ctrl-C or SIGTERM."""
    init_from: InitFrom | None = None
    """A run to [start from](runs.md#starting-from-another-run), or a mapping with `run` and `parts`."""
    evaluation: EvaluationOptions = EvaluationOptions()
    log: LogOptions = LogOptions()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ConfigError("seeds", "a seed is listed twice, and would count twice. Remove the repeat.")
        if not self.value_weights:
            remedy = "Raise it, or add a curiosity term whose weight is not 0."
            raise ConfigError("domain_weight", f"it is 0 and no term pays, so nothing steers. {remedy}")
        return self

    @property
    def value_weights(self) -> dict[str, float]:
        """The values that steer, with their shares in acting. A value of weight 0 is not built."""
        weights = {"domain": self.domain_weight, "curiosity": sum(abs(t.weight) for t in self.curiosity)}
        return {name: weight for name, weight in weights.items() if weight}


class Config(BaseConfig):
    """A run of the neural agent."""

    agent: Literal["neural"] = "neural"
    """`neural`, or `tabular` for the exact agent."""
    curiosity: Annotated[Terms, AfterValidator(resolve_centering)] = ()
    """No term, one term, or a list of terms. A term may be just a module's name."""
    controller: Annotated[SerializeAsAny[NamedController], BeforeValidator(NamedController.parse)] = (
        NamedController.parse({})
    )
    """A name, or a mapping with `name` and the controller's keys. The default is `dqn`."""
    shaping: ShapingOptions | None = None
    """[Shapes](review.md#shaping) the domain's reward: a potential, or a mapping with the keys below."""
    device: str = "auto"
    """`cpu`, `cuda` or `cuda:N`. `auto` takes a GPU if there is one."""
    precision: Literal["auto", "bfloat16", "float32", "float64"] = "auto"
    """`bfloat16` is float32 except in the controller's hidden layers. `auto` takes it on pictures,
    if the processor has it."""
    execution: Literal["auto", "compiled", "traced", "eager"] = "auto"
    """`auto` compiles a long run and only traces a short one. `eager` is slow, and lets you debug."""
    threads: Annotated[Count, Field(le=1024)] | None = None
    """CPU threads for torch. `null` takes all cores if the update is large enough to gain, or else 1."""

    @model_validator(mode="after")
    def _check_shaping(self) -> Self:
        if self.shaping and not self.domain_weight:
            raise ConfigError("shaping", "it acts on the domain's value, and domain_weight is 0. Raise that.")
        return self

    @model_validator(mode="after")
    def _check_guidance(self) -> Self:
        for term in self.curiosity:
            if term.weight and (term.look_ahead or term.part.steers) and not self.controller.part.guided:
                feature = "look_ahead" if term.look_ahead else term.name
                cause = f"{feature} needs a controller that is `guided`, and {self.controller.name} is not."
                raise ConfigError("curiosity", f"{cause} Do without it, or use dqn or pqn.")
        return self

    @model_validator(mode="after")
    def _validate_evaluation_policy(self) -> Self:
        if self.evaluation.policy != "training":
            return self
        if self.controller.part.compute_action_probabilities is Controller.compute_action_probabilities:
            cause = f"'training' needs `compute_action_probabilities`, which {self.controller.name} lacks."
            raise ConfigError("evaluation.policy", f"{cause} Define that method, or set 'greedy'.")
        for term in self.curiosity:
            if term.weight and term.part.steers:
                cause = f"'training' is undefined with {term.name}, which selects goals only while it trains."
                raise ConfigError("evaluation.policy", f"{cause} Set 'greedy'.")
        return self


class TabularConfig(BaseConfig):
    """A run of the exact agent. Its defaults are the paper's constants."""

    agent: Literal["tabular"] = "tabular"
    curiosity: Annotated[
        tuple[Annotated[SerializeAsAny[TabularTerm], BeforeValidator(TabularTerm.parse)], ...],
        BeforeValidator(as_term_list),
    ] = ()
    domain_weight: NonNegative = Field(
        default_factory=lambda config: 0.0 if any(term.weight for term in config["curiosity"]) else 1.0
    )
    """As in the paper, 0 if a term pays and otherwise 1."""
    controller: TabularController = TabularController()
    device: Literal["auto", "cpu"] = "cpu"
    """The tables are always in main memory."""

    @model_validator(mode="after")
    def _check_copies(self) -> Self:
        if self.env.copies not in (None, 1):
            raise ConfigError("env.copies", "the tabular agent learns from one copy. Set it to 1.")
        return self


AnyConfig = Config | TabularConfig
