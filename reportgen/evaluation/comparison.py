"""Paired comparison of two detectors on the same test rows."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.metrics.binary import compute_binary_metrics
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.drift import DetectorDrift
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.intervals import SIGNIFICANCE_LEVEL
from reportgen.metrics.multiclass import compute_confusion_costs
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import compute_paired_margin, estimate_rate
from reportgen.metrics.samples import Samples, ScoredSamples
from reportgen.schema.comparison import DetectorComparison, DetectorPerformance
from reportgen.schema.metrics import ComparisonVerdict, ConfidenceInterval

VERDICT_PRECEDENCE: tuple[ComparisonVerdict, ...] = ("worse", "better", "same")


class ScoredDetector(NamedTuple):
    """A detector's rates on the test rows, and the policy that it runs under."""

    curve: OperatingCurve
    policy: DecisionPolicy

    @property
    def samples(self) -> ScoredSamples:
        return self.curve.sweep.samples


class _CostBreakdown(NamedTuple):
    performance: DetectorPerformance
    observed_cost: float  # On these rows alone, without drift or production rows.
    row_costs: np.ndarray  # Each row's influence on it; shape (n_samples,).
    unobserved_cost: float = 0  # Of an error on one unobserved cluster of each class, in quadrature.
    is_measured_on_production: bool = False


def compare_detectors(
    context: EvaluationContext,
    candidate: ScoredDetector,
    reference: ScoredDetector,
    reference_columns: Collection[str] | None = None,
) -> DetectorComparison:
    """Compare the cost of `candidate` with that of `reference`, which holds other scores for the same rows.

    `reference` pays the licenses among `reference_columns`; by default, those of `candidate`.
    If both the confusion cost and the alert cost apply, each is tested one-sided at half of
    `SIGNIFICANCE_LEVEL`, and the comparison that is least favourable to `candidate` is returned.
    """
    pairs: list[tuple[_CostBreakdown, _CostBreakdown]] = []
    candidate_alerts = reference_alerts = None
    if context.data.has_attacks:
        reference_context = context if reference_columns is None else context.with_licenses(reference_columns)
        candidate_alerts = _evaluate_alerts(context, candidate)
        reference_alerts = _evaluate_alerts(reference_context, reference)
        pairs.append((candidate_alerts, reference_alerts))
    if candidate.samples.predicted_class is not None and reference.samples.predicted_class is not None:
        candidate_classes = _evaluate_classes(context, candidate.samples, candidate_alerts)
        pairs.insert(0, (candidate_classes, _evaluate_classes(context, reference.samples, reference_alerts)))
    is_identical = candidate.policy == reference.policy and np.array_equal(
        candidate.samples.score, reference.samples.score, equal_nan=True
    )
    comparisons = [
        _compare_costs(candidate.samples, *pair, context.confidence, is_identical) for pair in pairs
    ]

    def compute_sort_key(comparison: DetectorComparison) -> tuple[bool, int]:
        exceeds_margin = comparison.difference.value > context.gate_margin * comparison.reference.cost
        return not exceeds_margin, VERDICT_PRECEDENCE.index(comparison.verdict)

    return min(comparisons, key=compute_sort_key)


def _compare_costs(
    samples: Samples,
    candidate_costs: _CostBreakdown,
    reference_costs: _CostBreakdown,
    confidence: float,
    is_identical: bool,
) -> DetectorComparison:
    candidate, reference = candidate_costs.performance, reference_costs.performance
    row_differences = candidate_costs.row_costs - reference_costs.row_costs
    # One miss can outweigh every observed difference, so few disagreements do not mean a small variance.
    unobserved = 0 if is_identical else candidate_costs.unobserved_cost

    def build_interval(value: float, level: float, extra_margin: float = 0) -> ConfidenceInterval:
        margin = compute_paired_margin(samples, row_differences, confidence=level, unobserved=unobserved)
        margin = float(np.hypot(margin, extra_margin))
        return ConfidenceInterval(value=value, low=value - margin, high=value + margin)

    difference = build_interval(
        candidate_costs.observed_cost - reference_costs.observed_cost, 1 - SIGNIFICANCE_LEVEL
    )
    # Forecasts are not comparable if production rows measured only one of them.
    is_comparable = candidate_costs.is_measured_on_production == reference_costs.is_measured_on_production
    saving = reference.cost - candidate.cost if is_comparable else -difference.value
    # The forecast, which includes drift and production rows, must agree with the paired test.
    verdict: ComparisonVerdict = "same"
    if difference.low > 0 > saving:
        verdict = "worse"
    elif difference.high < 0 < saving:
        verdict = "better"
    elif is_comparable and candidate.accuracy is None and candidate.daily and reference.daily:
        if candidate.daily.cost.low > reference.daily.cost.high:
            verdict = "worse"
        elif candidate.daily.cost.high < reference.daily.cost.low:
            verdict = "better"
    return DetectorComparison(
        rows=len(samples),
        candidate=candidate,
        reference=reference,
        difference=difference,
        # The range also spans the observed saving, where the forecast departs from it.
        saving=build_interval(saving, confidence, extra_margin=saving + difference.value),
        verdict=verdict,
    )


def _evaluate_alerts(context: EvaluationContext, detector: ScoredDetector) -> _CostBreakdown:
    curve, policy, scenario = *detector, context.scenario
    daily = Forecaster(curve, policy, context.confidence).predict_day(scenario)
    performance = DetectorPerformance(
        metrics=compute_binary_metrics(detector.samples, policy, context.confidence),
        daily=daily if context.has_workload else None,
        accuracy=None,
        cost=daily.cost.value,
    )
    observed = replace(curve, drift=DetectorDrift(), production=None)
    cost = float(scenario.evaluate_policy(observed, policy).cost)
    row_costs, unobserved_cost = (
        scenario.compute_row_costs(observed, policy),
        scenario.compute_unobserved_cost(curve),
    )
    return _CostBreakdown(performance, cost, row_costs, unobserved_cost, curve.production is not None)


def _evaluate_classes(
    context: EvaluationContext, samples: ScoredSamples, alerts: _CostBreakdown | None
) -> _CostBreakdown:
    """Return the confusion cost of `samples`, with the binary metrics and forecast of `alerts`, if any."""
    row_costs = compute_confusion_costs(context, samples)
    performance = DetectorPerformance(
        metrics=alerts.performance.metrics if alerts else None,
        daily=alerts.performance.daily if alerts else None,
        accuracy=estimate_rate(samples, samples.is_correct, confidence=context.confidence),
        cost=float(row_costs.sum()),
    )
    return _CostBreakdown(performance, performance.cost, row_costs)
