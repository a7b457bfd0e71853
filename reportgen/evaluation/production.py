"""Whether unlabelled production rows raise as many alerts as the labelled test rows predict."""

from dataclasses import replace

import numpy as np

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.intervals import SIGNIFICANCE_LEVEL, subtract_intervals
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.schema.metrics import ConfidenceInterval
from reportgen.schema.workload import ProductionSummary


def summarize_production(
    context: EvaluationContext, curve: OperatingCurve, policy: DecisionPolicy
) -> ProductionSummary | None:
    """Compare the two rates of flagged items under `policy`; None without production rows or alerts."""
    production = curve.production
    if production is None or policy.threshold is None:
        return None
    moments = production.build_moments(production.count_flagged(np.array([policy.threshold]))[0])
    labelled_curve = replace(curve, production=None, block_threshold=None)
    one_item = replace(context.scenario, volume=1, shift_count=None)

    def predict_rate(confidence: float) -> ConfidenceInterval:
        return Forecaster(labelled_curve, policy, confidence).predict_day(one_item).alerts

    test_level = 1 - SIGNIFICANCE_LEVEL
    difference = subtract_intervals(moments.compute_interval(test_level), predict_rate(test_level))
    return ProductionSummary(
        items=production.item_count,
        flagged_rate=moments.compute_interval(context.confidence),
        labelled_flagged_rate=predict_rate(context.confidence),
        verdict="higher" if difference.low > 0 else "lower" if difference.high < 0 else "same",
    )
