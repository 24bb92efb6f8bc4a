"""The `env` section of a config."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from deepcurio.options import Count, Kwargs, Options, Whole

Side = Annotated[Count, Field(le=4096)]

PLAIN = {"action_repeat": 1, "greyscale": False, "frame_stack": 1, "clip_rewards": False}
"""What `null` stands for, except on Atari."""


class WrapperOptions(Options):
    shorthand = "name"
    name: str
    kwargs: Kwargs = Field(default={})


class NoisyTVOptions(Options):
    size: Side = 8
    idle: int | None = None


def _listed(data: Any) -> Any:
    return data if isinstance(data, list | tuple) else () if data is None else (data,)


def _square(data: Any) -> Any:
    return (data, data) if isinstance(data, int) else data


def _switch(data: Any) -> Any:
    return {} if data is True else None if data is False else data


class EnvOptions(Options):
    id: str
    """Any Gymnasium id with discrete actions. `my_file:MyEnv-v0` imports `my_file` first."""
    kwargs: Kwargs = Field(default={})
    """Passed to `gymnasium.make`."""
    # Saved only if it is set, so that runs from before it existed have the same settings.
    levels: Annotated[Count, Field(le=100_000)] | None = Field(default=None, exclude_if=lambda n: n is None)
    """Train on the levels that so many seeds make, and evaluate on others. With `null`, all are fresh."""
    compare_levels: bool = Field(default=True, exclude_if=bool)
    """Evaluation skips levels that equal one in the pool. With `false`, which runs of release 0.4.0 have,
    only the seeds differ, except in MiniGrid's own tasks."""
    mission: bool | None = None
    """Show MiniGrid's mission and direction if the mission has placeholders. `false` shows only the view.
    `null` is `true`, unless each placeholder has a single value, as in ObstructedMaze."""
    copies: Annotated[Count, Field(le=1024)] | None = None
    """Parallel copies per seed. `null` takes 4, or 32 with `pqn`; and 1 on the bandits, whose clock is
    the step count."""
    workers: Annotated[Whole, Field(le=256)] = 0
    """Processes that share the copies of a slow Python environment. On Atari, threads; 0 takes `threads`."""
    time_limit: Count | None = None
    """Steps after which an episode is cut, in place of the environment's own limit."""
    action_repeat: Annotated[Count, Field(le=1000)] | None = None
    """One step repeats its action this often, and sums the rewards. `null` takes 1, or 4 on Atari."""
    pixels: bool = False
    """Observe the rendered frames."""
    wrappers: Annotated[tuple[WrapperOptions, ...], BeforeValidator(_listed)] = ()
    """Gymnasium wrappers, innermost first: `my_file:MyWrapper`, or a mapping with `name` and `kwargs`."""
    resize: Annotated[tuple[Side, Side] | None, BeforeValidator(_square)] = None
    """The height and width of images, or one number for both. `null` keeps them, or takes 84 on Atari."""
    greyscale: bool | None = None
    """Drop the colour of images. `null` does so on Atari."""
    noisy_tv: Annotated[NoisyTVOptions | None, BeforeValidator(_switch)] = None
    """`true`, or a mapping with `size` and `idle`, adds an action that shows noise."""
    frame_stack: Annotated[Count, Field(le=100)] | None = None
    """How many of the last observations the agent sees. `null` takes 1, or 4 on Atari."""
    clip_rewards: bool | None = None
    """The agent gets rewards clipped to ±1; the logs never do. `null` clips on Atari."""
    exact_inputs: bool = True
    """Keep large whole numbers apart, and scale MiniGrid's one-hot or flattened codes by their true bounds.
    Networks that were trained by release 0.3.0 need `false`."""

    def with_defaults(self, **defaults: Any) -> EnvOptions:
        """A copy in which these values replace `null`."""
        return self.model_copy(update={k: v for k, v in defaults.items() if getattr(self, k) is None})
