"""One detector's operating curves on the validation and test rows."""

from dataclasses import replace
from typing import NamedTuple

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.drift import estimate_drift
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.production import ProductionScores
from reportgen.metrics.samples import ScoredSamples


class SplitCurves(NamedTuple):
    """One detector on the validation and test rows."""

    validation: OperatingCurve
    test: OperatingCurve


def build_split_curves(
    context: EvaluationContext,
    validation: ScoredSamples,
    test: ScoredSamples,
    policy: DecisionPolicy,
    production: ProductionScores | None,
    has_probabilities: bool = False,
) -> SplitCurves:
    """Drift is measured once, under `policy`, so that a threshold has the same forecast in every table."""
    validation_curve = OperatingCurve.from_samples(validation, has_probabilities=has_probabilities)
    test_curve = OperatingCurve.from_samples(
        test,
        has_probabilities=has_probabilities,
        production=production,
        prevalence=context.scenario.prevalence,
    )
    return SplitCurves(
        validation_curve.with_block_threshold(policy.block_threshold),
        replace(
            test_curve,
            block_threshold=policy.block_threshold,
            drift=estimate_drift(validation, test, policy, is_known=bool(context.data.drifted_columns)),
        ),
    )
