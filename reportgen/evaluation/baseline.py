"""This run's detector against the baseline, and both against the baseline's own test."""

import numpy as np

from reportgen.evaluation.comparison import ScoredDetector, compare_detectors
from reportgen.metrics.cases import aggregate_cases, get_case_indices
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.intervals import subtract_intervals
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.samples import BaselinePredictions, Prediction, ScoredSamples
from reportgen.schema.comparison import (
    BaselineResult,
    BaselineRunSummary,
    DetectorComparison,
    DetectorPerformance,
)
from reportgen.schema.metrics import ConfidenceInterval


def compare_with_baseline(
    context: EvaluationContext,
    rows: ScoredSamples,
    policy: DecisionPolicy,
    run: BaselineRunSummary | None,
    predictions: BaselinePredictions | None,
    incumbent: DetectorComparison | None = None,
) -> BaselineResult:
    """Compare this run's detector with that of `run`, on the test `rows` of cases that the latter never saw.

    `incumbent` adds the existing detector to those on offer.
    """
    not_compared = BaselineResult(reference_run=run, comparison=None, decayed=None)
    if run is None or predictions is None:
        return not_compared
    case_indices = get_case_indices(rows)
    is_compared = np.bincount(case_indices, ~predictions.is_unseen)[case_indices] == 0
    compared_rows, is_kept = rows.select(is_compared), is_compared[predictions.is_unseen]
    score, predicted_class = predictions.prediction
    prediction = Prediction(score[is_kept], None if predicted_class is None else predicted_class[is_kept])
    candidate = _build_detector(compared_rows, policy)
    is_attack = candidate.samples.is_attack
    if not is_attack.any() or (context.data.has_attacks and is_attack.all()):
        return not_compared
    reference_policy = DecisionPolicy(run.threshold, run.block_threshold)
    reference = _build_detector(compared_rows.with_prediction(prediction), reference_policy)
    comparison = compare_detectors(context, candidate, reference, run.input_columns)
    on_offer = [comparison.candidate, comparison.reference, *([incumbent.reference] if incumbent else [])]
    return BaselineResult(
        reference_run=run,
        comparison=comparison,
        decayed=_has_decayed(run, comparison.reference),
        regression=_measure_regression(context, run, on_offer, candidate.curve.sweep.mean_loss),
    )


def _build_detector(rows: ScoredSamples, policy: DecisionPolicy) -> ScoredDetector:
    curve = OperatingCurve.from_samples(aggregate_cases(rows))
    return ScoredDetector(curve.with_block_threshold(policy.block_threshold), policy)


def _get_rates(
    performance: DetectorPerformance,
) -> tuple[ConfidenceInterval | None, ConfidenceInterval | None]:
    """Return recall and the false-positive rate."""
    return (performance.metrics.recall, performance.metrics.fpr) if performance.metrics else (None, None)


def _has_decayed(run: BaselineRunSummary, today: DetectorPerformance) -> bool | None:
    """Return whether a rate of the baseline is significantly worse `today` than in its own test."""
    recall, fpr = _get_rates(today)
    pairs = ((run.recall, recall), (fpr, run.fpr), (run.accuracy, today.accuracy))
    losses = [subtract_intervals(first, second) for first, second in pairs if first and second]
    return any(loss.low > 0 for loss in losses) if losses else None


def _measure_regression(
    context: EvaluationContext, run: BaselineRunSummary, on_offer: list[DetectorPerformance], mean_loss: float
) -> ConfidenceInterval | None:
    """Price every detector's rates in today's scenario, so that a change of prices is no regression."""
    stored = _price_rates(context, run.recall, run.fpr, run.accuracy, mean_loss)
    costs = [_price_rates(context, *_get_rates(one), one.accuracy, mean_loss) for one in on_offer]
    best = min(filter(None, costs), key=lambda cost: cost.value, default=None)
    return subtract_intervals(best, stored, 1 + context.gate_margin) if best and stored else None


def _price_rates(
    context: EvaluationContext,
    recall: ConfidenceInterval | None,
    fpr: ConfidenceInterval | None,
    accuracy: ConfidenceInterval | None,
    mean_loss: float,
) -> ConfidenceInterval | None:
    """Return the cost if every flagged item is reviewed; where no class is benign, the error rate."""
    one = ConfidenceInterval(value=1, low=1, high=1)
    if recall is None or fpr is None:
        return accuracy and subtract_intervals(one, accuracy)
    scenario = context.scenario
    miss_cost = scenario.attack_volume * (mean_loss * scenario.miss_cost - scenario.review_cost)
    false_alarm_cost = scenario.benign_volume * (scenario.review_cost + scenario.false_alarm_cost)
    base_cost = scenario.attack_volume * scenario.review_cost + max(miss_cost, 0)
    benign_term = ConfidenceInterval(**{end: base_cost + rate * false_alarm_cost for end, rate in fpr})
    return subtract_intervals(benign_term, recall, max(miss_cost, 0))
