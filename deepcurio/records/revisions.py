"""Which of our parts a release has changed, so that seeds from before and after it are never pooled."""

from gymnasium.envs.registration import EnvSpec

from deepcurio.settings.config import AnyConfig

REVISIONS = {
    "count": 2,
    "counter": 2,
    "event_model": 2,
    "noveld": 2,
    "env.time_limit": 2,
    "env.wrappers": 2,
    "ale_py": 2,
    "minigrid": 2,
}
"""Raise a part's number when it computes or logs something else under the same settings. Others are at 1."""


def revisions(config: AnyConfig, spec: EnvSpec) -> dict[str, int]:
    """The entries of `REVISIONS` that concern this run."""
    used = {f"{config.agent} agent", str(spec.entry_point).replace(":", ".").partition(".")[0]}
    used |= {f"env.{key}" for key, value in config.env if value}
    used |= {name for term in config.curiosity for name in (term.name, term.predictor.name)}
    if config.agent == "neural":
        used.add(config.controller.name)
    return {name: number for name, number in REVISIONS.items() if name in used}
