"""Predictors learn to predict, and supply each transition's error. They never see a curiosity module."""

from deepcurio.predictors.base import Predictor

__all__ = ["Predictor"]
