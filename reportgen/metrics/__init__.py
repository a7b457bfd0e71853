"""Rates, confidence intervals and costs of scored samples. Pure arithmetic: no tables, models or files."""

lazy from reportgen.metrics.binary import compute_binary_metrics
lazy from reportgen.metrics.confusion import ThresholdSweep
lazy from reportgen.metrics.context import EvaluationContext
lazy from reportgen.metrics.costs import Scenario
lazy from reportgen.metrics.forecast import Forecaster
lazy from reportgen.metrics.operating_curve import OperatingCurve
lazy from reportgen.metrics.policy import DecisionPolicy
lazy from reportgen.metrics.rates import estimate_rate
lazy from reportgen.metrics.samples import Prediction, Samples, ScoredSamples

__all__ = [
    "DecisionPolicy",
    "EvaluationContext",
    "Forecaster",
    "OperatingCurve",
    "Prediction",
    "Samples",
    "Scenario",
    "ScoredSamples",
    "ThresholdSweep",
    "compute_binary_metrics",
    "estimate_rate",
]
