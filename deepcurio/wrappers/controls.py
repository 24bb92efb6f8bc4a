"""The members that all wrappers have."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor

from deepcurio.errors import ConfigError
from deepcurio.storage.files import save_arrays
from deepcurio.wrappers.bonus import Bonus


class BonusControls:
    _bonus: Bonus

    @property
    def frozen(self) -> bool:
        return self._bonus.frozen

    def freeze(self, frozen: bool = True) -> None:
        """Keep computing the bonus, but update only episodic memory, until `freeze(False)`.

        A frozen step raises `ConfigError` if the wrapper has neither trained nor loaded a trained state.
        """
        self._bonus.frozen = bool(frozen)

    def state_dict(self) -> dict[str, Tensor]:
        """A copy of all that the curiosity has learned and remembers."""
        return self._bonus.state_dict()

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Load a state from any wrapper, with any `num_envs`. Current episodes keep their memory."""
        self._bonus.load_state_dict(state)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the state as NumPy's .npz, under exactly this name."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        save_arrays(Path(path), {name: tensor.numpy() for name, tensor in self.state_dict().items()})

    def load(self, path: str | PathLike[str]) -> None:
        try:
            with Path(path).open("rb") as file, np.load(file) as arrays:
                state = {name: torch.from_numpy(array) for name, array in arrays.items()}
        except ValueError, TypeError, EOFError, BadZipFile:
            raise ConfigError(
                str(path), "this is not a whole file that `save` wrote. Give one that is."
            ) from None
        self.load_state_dict(state)
