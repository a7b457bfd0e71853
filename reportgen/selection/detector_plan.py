"""What the validation rows propose for the existing detectors: which to retire, and their combination."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from reportgen.metrics.combination import apply_combination, fit_combination
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.detector_sets import DetectorColumn, get_detector_columns
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.rates import compute_paired_margin
from reportgen.metrics.retirement import RetirementPricer
from reportgen.metrics.samples import Prediction, Samples
from reportgen.schema.detectors import DetectorPlan, TrainedCombination
from reportgen.selection.constraints import ConstraintLimits
from reportgen.selection.threshold import ThresholdOptimizer


class _PricedCombination(NamedTuple):
    combination: TrainedCombination
    cost: float
    row_costs: np.ndarray


def plan_detectors(
    context: EvaluationContext, cases: Samples, limits: ConstraintLimits, sole_threshold: float | None
) -> DetectorPlan | None:
    """Return the plan for the validation `cases`; None without `data.score`.

    `sole_threshold` applies if `data.score` is one column; several columns have their own.
    """
    existing = context.data.existing_detector
    if existing is None or not context.data.has_attacks:
        return None
    thresholds = [member.threshold for member in existing.members] or [sole_threshold]
    is_priced = context.data.sampling_jump is None
    order, needed = _order_retirements(context, cases, thresholds) if is_priced else ([], [])
    columns = get_detector_columns(context.licenses, cases, thresholds)
    return DetectorPlan(
        thresholds=thresholds,
        retirement_order=order,
        needed_at_other_threshold=needed,
        combination=_select_combination(context, cases, limits, columns, order) if existing.members else None,
    )


def _order_retirements(
    context: EvaluationContext, cases: Samples, thresholds: list[float | None]
) -> tuple[list[str], list[str]]:
    """Drop one detector at a time, the most certain saving first, so that one of two duplicates remains.

    Returns `DetectorPlan.retirement_order` and `DetectorPlan.needed_at_other_threshold`.
    """
    pricer, names = RetirementPricer(context, cases, thresholds), list(context.licenses)
    kept, order, needed = set(range(len(names))), list[str](), list[str]()
    while True:
        effects = {
            index: pricer.estimate_effect(index, kept, pricer.corrected_confidence)
            for index in kept
            if names[index] not in needed
        }
        # A feature goes last, since it may have to stay. Among equals, the first listed stays.
        ranking = [
            (names[index] not in context.data.features, effect.saving.low, index)
            for index, effect in effects.items()
            if effect.is_estimated_saving and not pricer.violates_recall_floor(index, kept)
        ]
        if not ranking:
            return order, needed
        index = max(ranking)[-1]
        # Without a trained model, the run recommends the cheapest threshold instead of today's.
        if not context.has_trained_candidates and (
            _compute_lowest_cost(context, cases, pricer, kept)
            < _compute_lowest_cost(context, cases, pricer, kept - {index})
        ):
            needed.append(names[index])
        else:
            kept.remove(index)
            order.append(names[index])


def _compute_lowest_cost(
    context: EvaluationContext, cases: Samples, pricer: RetirementPricer, kept: Collection[int]
) -> float:
    """Return the cost of the `kept` detectors with their licenses, at their cheapest joint threshold."""
    names = [name for index, name in enumerate(context.licenses) if index in kept]
    alert_counts = pricer.count_alerts(kept)
    scores = np.where(alert_counts > 0, alert_counts, np.nan)  # Reviewing every item is no use of a detector.
    if kept and not cases.member_scores:
        scores = cases.column_scores[0]
    curve = OperatingCurve.from_samples(cases.with_prediction(Prediction(scores)))
    scenario = context.with_licenses(names).scenario
    return float(scenario.compute_outcome(curve.rates).cost.min())


def _select_combination(
    context: EvaluationContext,
    cases: Samples,
    limits: ConstraintLimits,
    columns: Mapping[str, DetectorColumn],
    retirement_order: list[str],
) -> TrainedCombination:
    """Combine all `columns`, less each of `retirement_order` whose removal is not significantly costlier."""
    best = _price_combination(context, cases, limits, columns)
    for name in retirement_order:
        if not (others := {other: column for other, column in columns.items() if other != name}):
            break
        reduced = _price_combination(context, cases, limits, others)
        margin = compute_paired_margin(
            cases,
            reduced.row_costs - best.row_costs,
            confidence=1 - (1 - context.confidence) / len(context.licenses),
        )
        if reduced.cost - best.cost <= margin:
            best, columns = reduced, others
    return best.combination


def _price_combination(
    context: EvaluationContext,
    cases: Samples,
    limits: ConstraintLimits,
    columns: Mapping[str, DetectorColumn],
) -> _PricedCombination:
    combination, scenario = fit_combination(cases, columns), context.with_licenses(columns).scenario
    scored = cases.with_prediction(Prediction(apply_combination(combination, columns)))
    curve = OperatingCurve.from_samples(scored, has_probabilities=True)
    result = ThresholdOptimizer(curve).find_cheapest(scenario, limits)
    return _PricedCombination(
        combination.model_copy(update={"threshold": result.policy.threshold}),
        result.cost,
        scenario.compute_row_costs(curve, result.policy),
    )
