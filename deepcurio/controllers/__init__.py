"""Controllers choose actions and learn from rewards, a file each. They never see a predictor or a module."""

from deepcurio.controllers.base import Controller

__all__ = ["Controller"]
