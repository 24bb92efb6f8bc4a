"""`state_dict` and `load_state_dict` for the classes of Gymnasium, MiniGrid, MinAtar and ALE.

Each entry was checked against the library's source. A subclass is never covered by its base's entry.
"""

from operator import attrgetter
from typing import Any, Protocol, runtime_checkable

from deepcurio_envs.registration import OneCopy


@runtime_checkable
class Stateful(Protocol):
    def state_dict(self) -> Any: ...

    def load_state_dict(self, state: Any, /) -> None: ...


_RESET_CLEARS_STATE = "gymnasium.envs.classic_control.", "gymnasium.envs.toy_text.", "minigrid.envs."
"""Modules whose environments carry only `np_random` from one episode to the next."""
_WRAPPER_PACKAGES = "gymnasium.", "minigrid.", "deepcurio_envs."
_STATELESS_WRAPPERS = {
    *("Wrapper", "OrderEnforcing", "PassiveEnvChecker", "RepeatAction", "DiscretizeAction", "FlattenAction"),
    *("FilterObservation", "FlattenObservation", "GrayscaleObservation", "ResizeObservation", "ClipReward"),
    *("ReshapeObservation", "RescaleObservation", "DtypeObservation", "DiscretizeObservation"),
    *("AddRenderObservation", "ImgObsWrapper", "OneHotPartialObsWrapper", "RGBImgObsWrapper"),
    *("RGBImgPartialObsWrapper", "FullyObsWrapper", "DictObservationSpaceWrapper", "FlatObsWrapper"),
    *("ViewSizeWrapper", "SymbolicObsWrapper", "StochasticActionWrapper", "NoDeath", "MoveActionWrapper"),
}
_FUNCTION_WRAPPERS = {"TransformObservation", "TransformReward"}
"""Stateless only with a `func` of ours: a user's may be a closure over mutable state."""
_WRAPPER_ATTRIBUTES = {
    "TimeLimit": ["_elapsed_steps"],
    "FrameStackObservation": ["obs_queue"],
    "DelayObservation": ["observation_queue"],
    "TimeAwareObservation": ["timesteps"],
    "MaxAndSkipObservation": ["_obs_buffer"],
    "AtariPreprocessing": [],  # Saved only before a reset, which overwrites its buffers.
    "StickyAction": ["is_sticky_actions", "repeats_taken", "last_action", "num_repeats"],
    "NormalizeObservation": ["obs_rms.mean", "obs_rms.var", "obs_rms.count"],
    "NormalizeReward": ["return_rms.mean", "return_rms.var", "return_rms.count", "discounted_reward"],
    "NoisyTV": ["screen.np_random.bit_generator.state"],
    "ActionBonus": ["counts"],
    "PositionBonus": ["counts"],
    "ReseedWrapper": ["seed_idx"],
    "DirectionObsWrapper": ["goal_position"],
}


class AttributeState:
    """The attributes of `owner` at the dotted `paths`."""

    def __init__(self, owner: Any, paths: list[str]) -> None:
        self.owner, self.paths = owner, paths

    def state_dict(self) -> dict[str, Any]:
        return {path: attrgetter(path)(self.owner) for path in self.paths}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for path in self.paths:
            parent, _, name = path.rpartition(".")
            setattr(attrgetter(parent)(self.owner) if parent else self.owner, name, state[path])


class _MinAtarState:
    """`reset` keeps the generator and `last_action`, which a sticky action repeats."""

    def __init__(self, env: Any) -> None:
        self.game = env.game

    def state_dict(self) -> dict[str, Any]:
        return {"random": self.game.random.get_state(), "last_action": self.game.last_action}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.game.random.set_state(state["random"])
        self.game.last_action = state["last_action"]


class _EmulatorState:
    """ALE's state lacks the sticky action, so it is complete only before a reset, which clears that."""

    def __init__(self, env: Any) -> None:
        self.ale = env.ale

    def state_dict(self) -> dict[str, Any]:
        return {"emulator": self.ale.cloneState(include_rng=True).serialize()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        from ale_py import ALEState

        self.ale.restoreState(ALEState(state["emulator"]))


class _RulesState:
    def __init__(self, env: OneCopy) -> None:
        self.env = env

    def state_dict(self) -> dict[str, Any]:
        return self.env.copies.saved()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.env.copies.load(state)


def find_library_state(layer: Any) -> Stateful | None:
    """The state of one wrapper or unwrapped environment, or None if its class is not known."""
    module, name = type(layer).__module__, type(layer).__name__
    if type(layer) is OneCopy:
        return _RulesState(layer)
    if (module, name) == ("minatar.gym", "BaseEnv"):
        return _MinAtarState(layer)
    if (module, name) == ("ale_py.env", "AtariEnv"):
        return _EmulatorState(layer)
    if _is_internal(type(layer)) or module.startswith(_RESET_CLEARS_STATE):
        return AttributeState(layer, [])
    if not module.startswith(_WRAPPER_PACKAGES):
        return None
    if name in _STATELESS_WRAPPERS or (name in _FUNCTION_WRAPPERS and _is_internal(layer.func)):
        return AttributeState(layer, [])
    return AttributeState(layer, _WRAPPER_ATTRIBUTES[name]) if name in _WRAPPER_ATTRIBUTES else None


def is_complete_mid_episode(env: Any) -> bool:
    """Whether the state of an unwrapped environment includes its current episode."""
    return isinstance(env, Stateful | OneCopy)


def _is_internal(definition: Any) -> bool:
    """A wrapper in this package must be stateless, or define `state_dict` and `load_state_dict`."""
    return str(getattr(definition, "__module__", "")).startswith("deepcurio.environments.")
