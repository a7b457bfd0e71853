"""Predictors: the scoring function of each model, built from plain arrays or a library's stable format."""

lazy from reportgen.models.predictors.base import Predictor
lazy from reportgen.models.predictors.factory import create_predictor, load_predictor

__all__ = ["Predictor", "create_predictor", "load_predictor"]
