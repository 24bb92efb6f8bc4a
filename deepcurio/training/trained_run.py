"""A run folder together with the agents that it trained. Torch is imported only when they are asked for."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from deepcurio.analysis import run as files

if TYPE_CHECKING:
    import gymnasium
    import pandas as pd
    from numpy.typing import ArrayLike

    from deepcurio.predictors import Predictor
    from deepcurio.training.playback import Playback
    from deepcurio.training.policy import Policy


class TrainedRun(files.Run):
    """These methods import the code that `config.yaml` names. `seed=None` is the first sound seed."""

    def make_env(self, seed: int | None = None) -> "gymnasium.Env":
        """One copy of the environment, with this seed's trained wrappers: it gives what its policy takes."""
        return self._playback().make_env(seed)

    def policy(self, seed: int | None = None) -> "Policy":
        """From an observation to the greedy action, or from a batch of them to an array."""
        return self._playback().policy(seed)

    def predictor(self, seed: int | None = None, label: str | None = None) -> "Predictor":
        """The trained predictor of the term with this label, or of the first term."""
        return self._playback().predictor(seed, label)

    def score(
        self,
        obs: "ArrayLike",
        action: "ArrayLike",
        next_obs: "ArrayLike",
        *,
        reward: "ArrayLike" = 0,
        terminated: "ArrayLike" = False,
        truncated: "ArrayLike" = False,
        next_action: "ArrayLike | None" = None,
        seed: int | None = None,
    ) -> "pd.DataFrame":
        """A row for each transition, with each term's error and rewards. Nothing learns from them.

        They count as one copy's steps, in order. `next_action` is the greedy one unless it is given.
        """
        ends = {"terminated": terminated, "truncated": truncated}
        return self._playback().score(
            seed, next_action, obs=obs, action=action, reward=reward, next_obs=next_obs, **ends
        )

    def evaluate(self, episodes: int = 20, max_steps: int | None = None) -> "pd.DataFrame":
        """Fresh greedy episodes of every seed, as `seed,return,length`."""
        return self._playback().evaluate(episodes, max_steps)

    def record(self, seed: int | None = None, max_steps: int | None = None) -> Path:
        """Save a greedy episode as a GIF in the run's folder, and return its path."""
        return self._playback(rendering=True).record(seed, max_steps)

    def _playback(self, rendering: bool = False) -> "Playback":
        from deepcurio.training.playback import Playback

        return Playback(self, rendering)


def load_run(path: str | PathLike[str]) -> TrainedRun:
    return TrainedRun(files.load_run(path).path)
