"""Tries one seed's agent on synthetic steps, so that a part's faults show before anything is written."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice

from torch import nn

from deepcurio.agents.all_seeds import NeuralAgents
from deepcurio.agents.single_seed import Agent
from deepcurio.agents.synthetic_steps import synthetic_steps
from deepcurio.errors import ConfigError
from deepcurio.networks.learner import Learner
from deepcurio.settings.config import Config
from deepcurio.stacking.host_draws import refusing_host_draws
from deepcurio.stacking.seed_stack import SeedStack
from deepcurio.stacking.unstackable import check_repeatable, refusing_changed_attributes
from deepcurio.transition import Task

STEPS = 2


def has_users_code(module: nn.Module) -> bool:
    packages = {type(part).__module__.partition(".")[0] for part in module.modules()}
    shaping = getattr(module, "shaping", None)
    return bool(packages - {"deepcurio", "torch"} or (shaping and not shaping.source))


def check_users_code(config: Config, task: Task) -> None:
    """Refuse what would run without an error, and not do what it says."""
    single = _one_seed(config)
    check_repeatable(*(Agent(single, task, single.seeds[0]) for _ in range(2)))
    agents = NeuralAgents(single, task)
    with watching(agents.stack):
        _rehearse(agents, single, task)


@contextmanager
def watching(stack: SeedStack) -> Iterator[None]:
    """The block must train every parameter, and draw no random number from outside torch."""
    writes = stack.writes()
    with refusing_host_draws():
        yield
    _check_trained(stack.template, {name for name, count in stack.writes().items() if count == writes[name]})


def check_runs(config: Config, task: Task) -> None:
    """Let the parts raise what they raise as plain Python."""
    single = _one_seed(config)
    _rehearse(NeuralAgents(single, task), single, task)


def _one_seed(config: Config) -> Config:
    return config.model_copy(update={"seeds": config.seeds[:1], "device": "cpu"})


def _rehearse(agents: NeuralAgents, config: Config, task: Task) -> None:
    steps = list(islice(synthetic_steps(task, 1, varied=False), STEPS))
    observe = agents.prepare("eager")["observe"]
    with nullcontext() if config.execution == "eager" else refusing_changed_attributes(agents.stack.template):
        agents.begin(steps[0].obs)
        for step in steps:
            observe(*step)
            for routine in agents.routines.values():
                routine()


def _check_trained(agent: nn.Module, unwritten: set[str]) -> None:
    """A learner's slow copy is exempt: it is there to lag."""
    learners = {f"{name}." for name, part in agent.named_modules() if isinstance(part, Learner)}
    slow = tuple(f"{name}slow." for name in learners)
    for name, weight in agent.named_parameters():
        if weight.requires_grad and name in unwritten and not name.startswith(slow):
            raise ConfigError(
                _as_written(agent, name),
                "nothing trains this parameter. To train it, wrap its network in a Learner and call `learn` "
                "in `note`, as docs/extending.md shows; in a predictor, leave `trained` true. To keep it as "
                "it starts, call `.requires_grad_(False)` on it.",
            )


def _as_written(agent: nn.Module, name: str) -> str:
    """`curiosity.terms.0.module.layer.weight` → `MyModule.layer.weight`."""
    path = name.split(".")
    for depth in range(1, len(path)):
        kind = type(agent.get_submodule(".".join(path[:depth])))
        if kind.__module__.partition(".")[0] not in ("deepcurio", "torch"):
            return ".".join([kind.__name__, *path[depth:]])
    return name
