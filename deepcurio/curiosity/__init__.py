"""Curiosity modules turn a predictor's errors into reward, a file each. They never see a controller."""

from deepcurio.curiosity.base import CuriosityModule

__all__ = ["CuriosityModule"]
