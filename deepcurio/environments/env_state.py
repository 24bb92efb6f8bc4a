"""Saves and loads the state of one environment with all its wrappers."""

from typing import Any

import gymnasium
import numpy as np

from deepcurio.environments.library_state import (
    AttributeState,
    Stateful,
    find_library_state,
    is_complete_mid_episode,
)
from deepcurio.environments.wrapper_chain import layers


class EnvState:
    """`unsupported` names the classes whose state is unknown. It must be empty for `state_dict`.

    Unless `mid_episode` is true, the state is complete only between an episode's last step and `reset`.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        self.mid_episode = is_complete_mid_episode(env.unwrapped)
        self.unsupported: list[str] = []
        self.components: dict[str, Stateful] = {}
        if isinstance(env.unwrapped.np_random, np.random.Generator):  # Old code may assign a `RandomState`.
            self.components["np_random"] = AttributeState(env.unwrapped, ["np_random.bit_generator.state"])
        for layer in reversed([*layers(env)]):
            name = type(layer).__name__
            component = layer if isinstance(layer, Stateful) else find_library_state(layer)
            if component is None:
                self.unsupported.append(name)
            elif not isinstance(component, AttributeState) or component.paths:
                self.components[f"{name}.{len(self.components)}"] = component

    def state_dict(self) -> dict[str, Any]:
        return {name: component.state_dict() for name, component in self.components.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, component in reversed(self.components.items()):  # `np_random` last: a layer may reseed it.
            component.load_state_dict(state[name])
