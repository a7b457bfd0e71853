"""Evaluates a frozen detector on new rows, and compares the result with its original test."""

from dataclasses import replace
from datetime import datetime

from reportgen.evaluation.evaluator import evaluate_scores
from reportgen.evaluation.gate import EXCLUDED_RISE, add_original_test_condition
from reportgen.evaluation.priced_slices import price_slices
from reportgen.metrics.binary import compute_binary_metrics
from reportgen.metrics.cases import aggregate_cases
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.intervals import subtract_intervals
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.production import ProductionPredictions
from reportgen.metrics.rates import RateEstimator, estimate_rate
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.comparison import Recommendation
from reportgen.schema.evaluation import EvaluationResult, TrendVerdict
from reportgen.schema.metrics import ZERO_INTERVAL, ConfidenceInterval
from reportgen.schema.monitoring import OriginalTestComparison, PerformanceChange
from reportgen.schema.selection import SelectionResult


def evaluate_frozen_scores(
    context: EvaluationContext,
    selection: SelectionResult,
    validation_rows: ScoredSamples,
    original_rows: ScoredSamples,
    test_rows: ScoredSamples,
    now: datetime,
    production: ProductionPredictions | None = None,
) -> tuple[EvaluationResult, OriginalTestComparison]:
    """Apply `evaluate_scores` to `test_rows`, with the original test, `original_rows`, as the baseline.

    An evaluation replaces no detector, so its recommendation is always the evaluated one.
    """
    policy = DecisionPolicy.from_choice(selection.choice)
    plain_context = replace(context, has_baseline_gate=False)
    result = evaluate_scores(plain_context, selection, validation_rows, test_rows, now, production=production)
    comparison = compare_with_original_test(context, original_rows, test_rows, policy)
    gate, daily = result.gate, result.daily
    if context.has_baseline_gate:
        gate = add_original_test_condition(gate, result.test, comparison, context.gate_margin)
    if daily and result.recommendation.detector == "existing":  # Its slices are those of that detector.
        priced_slices = price_slices(
            context, test_rows, _build_curve(aggregate_cases(test_rows), policy), policy
        )
        daily = daily.model_copy(update={"priced_slices": priced_slices})
    recommendation = Recommendation(detector="candidate", reason="only_detector")
    return result.model_copy(
        update={"gate": gate, "daily": daily, "recommendation": recommendation}
    ), comparison


def compare_with_original_test(
    context: EvaluationContext, original_rows: ScoredSamples, test_rows: ScoredSamples, policy: DecisionPolicy
) -> OriginalTestComparison:
    """Compare two independent tests of one detector under `policy`, both in the scenario of `context`."""
    original, test = aggregate_cases(original_rows), aggregate_cases(test_rows)
    before, after = (_measure_figures(context, samples, policy) for samples in (original, test))
    changes = {key: compare_figures(before[key], after[key], context.gate_margin) for key in after}
    if context.data.sampling_jump is not None:  # The rates of such a table are not those of production.
        changes = {key: one.model_copy(update={"verdict": "inconclusive"}) for key, one in changes.items()}
    cost = changes.get("cost") or changes["class_cost"]
    verdict = cost.verdict
    is_worse = {key: change.verdict == "worse" for key, change in changes.items()}
    if is_worse.get("class_cost") or (
        verdict != "better" and (is_worse.get("misses") or is_worse.get("alerts"))
    ):
        verdict = "worse"
    confidence, is_multiclass = context.confidence, original.class_index is not None
    return OriginalTestComparison(
        verdict=verdict,
        cost=cost,
        **{key: changes.get(key) for key in ("misses", "alerts", "false_alarms", "class_cost")},
        original_metrics=compute_binary_metrics(original, policy, confidence)
        if context.data.has_attacks
        else None,
        original_accuracy=estimate_rate(original, original.is_correct, confidence=confidence)
        if is_multiclass
        else None,
    )


def compare_figures(
    before: ConfidenceInterval, after: ConfidenceInterval, margin: float
) -> PerformanceChange:
    """Judge two independent estimates of a figure for which lower is better. `margin` is a relative rise."""
    change = subtract_intervals(after, before)
    # An original test without errors understates the figure, so a doubling is measured from above it. More
    # rows cannot reduce its noise, so a higher estimate within its range may pass, on a stricter bound.
    is_within_margin = change.value <= margin * before.value
    reference = (before.value + before.high) / 2 if is_within_margin else before.value
    is_rise_excluded = change.high <= max(EXCLUDED_RISE, 2 * margin) * reference
    verdict: TrendVerdict = "same"
    if subtract_intervals(after, before, 1 + margin).low > 0:
        verdict = "worse"
    elif change.high < 0:
        verdict = "better"
    elif after.value > (1 + margin) * before.high or not is_rise_excluded:
        verdict = "inconclusive"
    return PerformanceChange(before=before, after=after, change=change, verdict=verdict)


def _build_curve(samples: ScoredSamples, policy: DecisionPolicy) -> OperatingCurve:
    return OperatingCurve.from_samples(samples).with_block_threshold(policy.block_threshold)


def _measure_figures(
    context: EvaluationContext, samples: ScoredSamples, policy: DecisionPolicy
) -> dict[str, ConfidenceInterval]:
    figures = {}
    if context.data.has_attacks:
        # Both tests are priced at one attack share, so its uncertainty is no part of their difference.
        scenario = replace(context.scenario, prevalence_bounds=())
        day = Forecaster(_build_curve(samples, policy), policy, context.confidence).predict_day(scenario)
        figures = {key: getattr(day, key) for key in ("cost", "misses", "alerts", "false_alarms")}
    if samples.class_index is not None:
        figures["class_cost"] = _estimate_class_cost(context, samples)
    return figures


def _estimate_class_cost(context: EvaluationContext, samples: ScoredSamples) -> ConfidenceInterval:
    """Return the confusion cost per row: the error rate's interval, scaled by the mean cost of an error."""
    costs = context.class_costs[samples.class_index, samples.predicted_class]
    is_costly, weights = costs > 0, samples.get_weights()
    rate = RateEstimator(samples).estimate_rate(is_costly, context.confidence) or ZERO_INTERVAL
    if not is_costly.any():
        return ConfidenceInterval(value=0, low=0, high=rate.high * float(context.class_costs.max()))
    mean_cost, mean_square = (float(weights @ values / (weights @ is_costly)) for values in (costs, costs**2))
    spread = mean_square**0.5  # Unequal costs add variance, as in a compound Poisson sum.
    value = rate.value * mean_cost
    return ConfidenceInterval(
        value=value,
        low=max(value - (rate.value - rate.low) * spread, 0),
        high=value + (rate.high - rate.value) * spread,
    )
