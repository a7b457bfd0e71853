"""Constructs predictors. Each predictor's module, and its library, is imported on first use."""

from reportgen.models.predictors.base import Predictor
from reportgen.models.validation import State
lazy from reportgen.models.predictors.conversion import UnsupportedEstimatorError, convert_estimator
lazy from reportgen.models.predictors.estimator import EstimatorPredictor
lazy from reportgen.models.predictors.kernel_svm import KernelSvmPredictor
lazy from reportgen.models.predictors.lightgbm_text import LightGbmPredictor
lazy from reportgen.models.predictors.linear import LinearPredictor
lazy from reportgen.models.predictors.naive_bayes import NaiveBayesPredictor
lazy from reportgen.models.predictors.neighbors import NeighborsPredictor
lazy from reportgen.models.predictors.trees import TreeEnsemblePredictor
lazy from reportgen.models.predictors.xgboost_json import XgboostPredictor
lazy from reportgen.models.registry import Estimator


def load_predictor(state: State, feature_count: int, class_count: int) -> Predictor:
    """Validate `state`, and return the predictor named by its `type`."""
    arguments = state, feature_count, class_count
    match state["type"]:
        case "linear":
            return LinearPredictor(*arguments)
        case "naive_bayes":
            return NaiveBayesPredictor(*arguments)
        case "trees":
            return TreeEnsemblePredictor(*arguments)
        case "neighbors":
            return NeighborsPredictor(*arguments)
        case "kernel_svm":
            return KernelSvmPredictor(*arguments)
        case "lightgbm":
            return LightGbmPredictor(*arguments)
        case "xgboost":
            return XgboostPredictor(*arguments)
        case "estimator":
            return EstimatorPredictor.from_state(*arguments)
    raise ValueError(f"unknown predictor type {state['type']!r}")


def create_predictor(
    estimator: Estimator, feature_count: int, class_count: int, *, allow_estimator: bool = False
) -> Predictor:
    """Return the predictor of the fitted `estimator`, built exactly as it will be after loading.

    An estimator without a built-in predictor raises ValueError, unless `allow_estimator` is set.
    """
    try:
        state = convert_estimator(estimator)
    except UnsupportedEstimatorError:
        if not allow_estimator:
            raise
        return EstimatorPredictor(estimator, class_count)
    if state["type"] == "lightgbm":
        return LightGbmPredictor(state, feature_count, class_count, is_fresh=True)
    return load_predictor(state, feature_count, class_count)
