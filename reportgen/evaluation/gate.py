"""The [gate] conditions, evaluated on test rows with one-sided confidence bounds."""

from datetime import UTC, datetime, timedelta

from scipy.special import ndtri

from reportgen.evaluation.comparison import ScoredDetector
from reportgen.metrics.binary import compute_binary_metrics
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.intervals import SIGNIFICANCE_LEVEL
from reportgen.metrics.multiclass import build_multiclass_report, compute_balanced_accuracy
from reportgen.schema.comparison import (
    BaselineResult,
    DetectorComparison,
    GateCondition,
    GateResult,
    GateStatus,
)
from reportgen.schema.evaluation import PerformanceSummary, TrendVerdict
from reportgen.schema.metrics import ConfidenceInterval
from reportgen.schema.monitoring import OriginalTestComparison

STATUS_PRECEDENCE: tuple[GateStatus, ...] = ("failed", "undecided", "passed")
STATUS_BY_VERDICT: dict[TrendVerdict, GateStatus] = {
    "better": "passed",
    "same": "passed",
    "inconclusive": "undecided",
    "worse": "failed",
}
# A pass needs a one-sided 95% bound that excludes this relative rise in cost, or twice gate.margin if larger.
EXCLUDED_RISE = 1.0
# Where the baseline makes almost no errors, it suffices to exclude the loss of this fraction of the attacks.
EXCLUDED_MISS_RATE = 0.02
BOUND_TO_MARGIN_RATIO = float(ndtri(0.95) / ndtri(1 - SIGNIFICANCE_LEVEL / 2))


def evaluate_gate(
    context: EvaluationContext,
    detector: ScoredDetector,
    performance: PerformanceSummary,
    baseline: BaselineResult | None,
    now: datetime,
) -> GateResult:
    """Evaluate `context.gate_limits` and, if `baseline` is given, `no_worse_than`.

    `now` is the reference time for `max_data_age_days`. No gate passes a detector that may be guessing.
    """
    intervals = _compute_intervals(context, detector, now) if context.gate_limits else {}
    conditions = [
        _evaluate_limit(key, limit, intervals.get(key)) for key, limit in context.gate_limits.items()
    ]
    if baseline is not None:
        total_loss = (
            context.scenario.attack_volume * context.scenario.miss_cost * detector.curve.sweep.mean_loss
        )
        conditions.append(_evaluate_baseline(baseline, context.gate_margin, total_loss))
    return _combine_conditions(conditions, performance)


def add_original_test_condition(
    gate: GateResult, performance: PerformanceSummary, comparison: OriginalTestComparison, margin: float
) -> GateResult:
    """Return `gate` with `no_worse_than`, whose limit and estimate are rises over the original cost."""
    costs = [cost for cost in (comparison.cost, comparison.class_cost) if cost is not None]
    cost = min(costs, key=lambda cost: STATUS_PRECEDENCE.index(STATUS_BY_VERDICT[cost.verdict]))
    status = STATUS_BY_VERDICT[cost.verdict]
    limits = [condition for condition in gate.conditions if condition.key != "better_than_chance"]
    return _combine_conditions(
        [*limits, _build_condition("no_worse_than", margin * cost.before.value, cost.change, status)],
        performance,
    )


def _combine_conditions(conditions: list[GateCondition], performance: PerformanceSummary) -> GateResult:
    if conditions and not performance.better_than_chance:
        chance_status: GateStatus = "undecided" if performance.has_too_few_rows else "failed"
        conditions.append(_build_condition("better_than_chance", None, None, chance_status))
    statuses = {condition.status for condition in conditions} | {"passed"}
    status = next(status for status in STATUS_PRECEDENCE if status in statuses)
    return GateResult(status=status, conditions=conditions)


def _compute_intervals(
    context: EvaluationContext, detector: ScoredDetector, now: datetime
) -> dict[str, ConfidenceInterval | None]:
    """Return the measured value for each key of [gate] that the test rows can measure."""
    confidence = 2 * context.confidence - 1  # Each end is then a one-sided bound at the job's level.
    test, is_representative = detector.samples, context.data.sampling_jump is None
    intervals: dict[str, ConfidenceInterval | None] = {}
    if context.data.has_attacks and is_representative:
        metrics = compute_binary_metrics(test, detector.policy, confidence)
        daily = Forecaster(*detector, confidence).predict_day(context.scenario)
        intervals |= {
            "min_recall": metrics.recall,
            "max_fpr": metrics.fpr,
            "min_accuracy": metrics.accuracy,
            "max_alerts_per_day": daily.alerts,
            "max_misses_per_day": daily.misses,
            "max_cost_per_day": daily.cost,
        }
    if test.class_index is not None and is_representative:
        report = build_multiclass_report(context, test, majority_class=0, confidence=confidence)
        intervals["min_accuracy"] = report.accuracy
        intervals.setdefault("min_recall", compute_balanced_accuracy(report))
    if newest_date := context.data.newest_date:
        days = (now - newest_date.replace(tzinfo=newest_date.tzinfo or UTC)) / timedelta(days=1)
        intervals["max_data_age_days"] = ConfidenceInterval(value=days, low=days, high=days)
    return intervals


def _evaluate_limit(key: str, limit: float, interval: ConfidenceInterval | None) -> GateCondition:
    if interval is None:
        return _build_condition(key, limit, None, "undecided")
    if key.startswith("min_"):
        has_passed, has_failed = interval.low >= limit, interval.high < limit
    else:
        has_passed, has_failed = interval.high <= limit, interval.low > limit
    return _build_condition(
        key, limit, interval, "passed" if has_passed else "failed" if has_failed else "undecided"
    )


def _evaluate_baseline(baseline: BaselineResult, margin: float, total_loss: float) -> GateCondition:
    """The condition's limit and estimate are rises in cost over the baseline on the same rows.

    `total_loss` is the cost of missing every attack.
    """
    comparison = baseline.comparison
    if comparison is None:
        return _build_condition(
            "no_worse_than", None, None, "undecided" if baseline.reference_run else "passed"
        )
    has_regressed = baseline.regression is not None and baseline.regression.low > 0
    status = "failed" if has_regressed else _evaluate_cost_rise(comparison, margin, total_loss)
    return _build_condition(
        "no_worse_than", margin * comparison.reference.cost, comparison.difference, status
    )


def _evaluate_cost_rise(comparison: DetectorComparison, margin: float, total_loss: float) -> GateStatus:
    rise, reference_cost = comparison.difference, comparison.reference.cost
    if rise.value > margin * reference_cost:
        return "failed" if comparison.verdict == "worse" else "undecided"
    bound = rise.value + BOUND_TO_MARGIN_RATIO * (rise.high - rise.value)
    excluded_loss = EXCLUDED_MISS_RATE * total_loss if comparison.reference.accuracy is None else 0
    return (
        "passed"
        if bound <= max(max(EXCLUDED_RISE, 2 * margin) * reference_cost, excluded_loss)
        else "undecided"
    )


def _build_condition(
    key: str, limit: float | None, interval: ConfidenceInterval | None, status: GateStatus
) -> GateCondition:
    estimate, low, high = (interval.value, interval.low, interval.high) if interval else (None, None, None)
    return GateCondition(key=key, limit=limit, estimate=estimate, low=low, high=high, status=status)
