"""Looks at what one seed's networks have learned. Nothing here changes the agent."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from deepcurio.agents.single_seed import Agent
from deepcurio.networks.dead_units import dead_share
from deepcurio.networks.learner import Learner
from deepcurio.transition import Logs, Transition

SHOWN = 4
PROBED = 256


def surveyed_errors(
    agent: Agent, obs: Tensor, action: Tensor, reward: Tensor, next_obs: Tensor, terminated: Tensor
) -> Logs:
    """Each predictor's mean squared error on these transitions, `[batch]`, with the a′ of evaluation."""
    next_action, reward = agent.controller.evaluate(next_obs).argmax(-1), reward.to(agent.value.dtype)
    step = Transition(obs, action, reward, next_obs, next_action, terminated, torch.zeros_like(terminated))
    return {
        f"curiosity/{label}/survey_error": source.predictor(step)["error"].square().mean(-1)
        for label, source in agent.curiosity.labelled_sources.items()
        if "error" in source.options.part.supplies
    }


def dead_units(agent: Agent) -> Logs:
    """For each trained network, the share of its ReLUs that fire on none of the steps that are recalled."""
    copies = len(agent.obs)
    if (step := agent.controller.recall(copies * -(-PROBED // copies))) is None:
        return {}
    shares = {name: dead_share(*probe) for name, probe in _probes(agent, step).items()}
    return {f"{name}_dead_units": share for name, share in shares.items() if share is not None}


def _probes(agent: Agent, step: Transition) -> dict[str, tuple[nn.Module, Callable[[], object]]]:
    """By their names in the logs, the parts that are trained, and a call that runs each on `step`."""
    probes: dict[str, tuple[nn.Module, Callable[[], object]]] = {}
    for name, child in agent.controller.named_children():
        if isinstance(child, Learner):
            probes[f"controller/{name}"] = child, partial(agent.controller.act, step.obs)
    curiosity = agent.curiosity
    sources = {f"curiosity/{label}/predictor": x for label, x in curiosity.labelled_sources.items()}
    if agent.shaping and agent.shaping.source:
        sources["controller/potential"] = agent.shaping.source
    for name, source in sources.items():
        probes[name] = source.learner, partial(source.predictor, step)
    for at, (label, term) in enumerate(zip(curiosity.roles.labels, curiosity.terms, strict=True)):
        if any(isinstance(part, Learner) for part in term.module.modules()):
            inputs = step, curiosity.source_of(at)(step), torch.zeros_like(step.reward)
            probes[f"curiosity/{label}/module"] = term.module, partial(term.module, *inputs)
    return probes


def imagined_frames(agent: Agent) -> Logs:
    """For a few recalled steps: the frame, the true next one, and a world model's prediction of it."""
    if (step := agent.controller.recall(SHOWN)) is None:
        return {}
    signals = {label: source.predictor(step) for label, source in agent.curiosity.labelled_sources.items()}
    return {
        f"curiosity/{label}/prediction_sheet": s["frames"] for label, s in signals.items() if "frames" in s
    }
