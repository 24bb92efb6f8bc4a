"""Environments whose rules serve NumPy and torch alike. Importing this registers them under `deepcurio/`."""

from .contextual_bandit import ContextualBandit
from .curiosity_bandit import CuriosityBandit
from .deep_sea import DeepSea
from .drifter_distractor import DrifterDistractor
from .flatten_action import FlattenAction
from .noisy_rooms import NoisyRooms
from .noisy_tv import NoisyTV
from .registration import register
from .rules import Rules

__all__ = ["FlattenAction", "NoisyTV", "Rules", "register"]

for _rules in (CuriosityBandit, ContextualBandit, DrifterDistractor, DeepSea):
    register(f"deepcurio/{_rules.__name__}-v0", _rules)
register("deepcurio/NoisyRooms-v0", NoisyRooms, max_episode_steps=200)
register("deepcurio/NoisyRoomsPixels-v0", NoisyRooms, max_episode_steps=200, kwargs={"observation": "pixels"})
