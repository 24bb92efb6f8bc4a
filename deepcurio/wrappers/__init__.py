"""Curiosity for other people's trainers. `vector` and `sb3` have the wrappers for many copies."""

from deepcurio.wrappers.single import CuriosityBonus

__all__ = ["CuriosityBonus"]
