"""Builds the selection result: the model, class weight and threshold, with their validation summary."""

import numpy as np

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.curves import build_performance_curve
from reportgen.metrics.multiclass import compute_macro_averages, find_majority_class
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import NEVER_ALERT, DecisionPolicy
from reportgen.metrics.production import ProductionPredictions
from reportgen.metrics.samples import ValidationPredictions
from reportgen.schema.selection import (
    BlockingStatus,
    CandidateSummary,
    ConstraintResult,
    DetectorChoice,
    SelectionResult,
    ValidationSummary,
)
from reportgen.selection.blocking import plan_blocking, select_blocking
from reportgen.selection.candidate import CandidateResult
from reportgen.selection.constraints import CONFLICT, STATUS_ORDER, get_worst_status
from reportgen.selection.detector_plan import plan_detectors
from reportgen.selection.operating_points import evaluate_incumbent, get_recall_floor, select_options
from reportgen.selection.ranking import evaluate_curve, rank_finalists, screen_candidates
from reportgen.selection.sensitivity import compute_sensitivity
from reportgen.selection.staffing import plan_teams
from reportgen.selection.strategy import SelectionStrategy

TABLE_ROWS_PER_DEVELOPMENT_ROW = 1.25  # For a test fraction of 0.2.


def select_detector(
    context: EvaluationContext, predictions: ValidationPredictions, strategy: SelectionStrategy
) -> SelectionResult:
    """Choose a finalist of `predictions` and its threshold by `strategy`. No test row is used.

    Production rows and blocking refine the thresholds of the chosen candidate, but not the ranking.
    """
    screened = screen_candidates(context, predictions, strategy)
    finalists = rank_finalists(context, predictions, strategy)
    chosen_index, chosen = next(iter(finalists.items()))
    if predictions.production:
        curve = OperatingCurve.from_samples(
            chosen.samples,
            has_probabilities=chosen.fit.has_probabilities,
            production=predictions.production.detector,
            prevalence=context.scenario.prevalence,
        )
        chosen = evaluate_curve(context, strategy, chosen.fit, chosen.limits, curve)
    chosen, blocking_status = select_blocking(chosen)
    sweep, has_attacks = chosen.sweep, context.data.has_attacks
    choice = _build_choice(chosen, strategy, blocking_status, predictions.production)
    validation = ValidationSummary(
        method="folds" if predictions.has_folds else "holdout",
        cost_unit="day" if context.has_daily_scenario and not chosen.is_multiclass else "row",
        attacks=sweep.attack_count,
        benign=sweep.benign_count,
        screening_rows=int(predictions.is_screened.sum()),
        candidates=[
            _summarize_candidate(screened[index], finalists.get(index), screened[chosen_index], strategy)
            if index in screened
            else CandidateSummary(**entry.fit.model_dump())
            for index, entry in enumerate(predictions.candidates)
        ],
        majority_class_cost=_compute_majority_class_cost(screened[chosen_index]),
        selection_reason=strategy.get_selection_reason(
            list((finalists if len(finalists) > 1 else screened).values())
        ),
        roc_auc=sweep.roc_auc if has_attacks else None,
        curve=build_performance_curve(chosen.curve, context.scenario) if has_attacks else None,
        mean_loss=context.scenario.miss_cost * sweep.mean_loss if has_attacks else None,
    )
    sensitivity = (
        compute_sensitivity(chosen, DecisionPolicy.from_choice(choice)) if context.has_workload else None
    )
    return SelectionResult(validation=validation, choice=choice, sensitivity=sensitivity)


def _evaluate_constraints(candidate: CandidateResult, strategy: SelectionStrategy) -> list[ConstraintResult]:
    data = candidate.context.data
    if not data.has_attacks:
        return []
    # An external test set yields no validation rows, and its labels must not affect the choice.
    factor = 1 if data.split == "given" else TABLE_ROWS_PER_DEVELOPMENT_ROW
    labelled_counts = round(data.development.attacks * factor), round(data.development.benign * factor)
    index = strategy.select_final_threshold(candidate).threshold_index
    return candidate.constraint_evaluator.evaluate_constraints(index, labelled_counts)


def _build_choice(
    candidate: CandidateResult,
    strategy: SelectionStrategy,
    blocking_status: BlockingStatus,
    production: ProductionPredictions | None,
) -> DetectorChoice:
    context, evaluator = candidate.context, candidate.constraint_evaluator
    has_attacks, final = context.data.has_attacks, strategy.select_final_threshold(candidate)
    constraints = _evaluate_constraints(candidate, strategy)
    incumbent = evaluate_incumbent(candidate, production.existing if production else None)
    status = get_worst_status(constraints)
    options = select_options(candidate, final.policy, incumbent) if has_attacks else {}
    floor_shifts, teams = None, []
    if context.has_workload:
        floor_shifts = evaluator.compute_shift_bound(candidate.sweep.find_index(options["floor"]))
        teams = plan_teams(candidate, final.policy, options["cheapest"])
    return DetectorChoice(
        model=candidate.fit.model,
        weight=candidate.fit.weight,
        threshold=final.policy.threshold,
        block_threshold=candidate.curve.block_threshold,
        blocking_status=blocking_status,
        blocking_plan=plan_blocking(candidate) if context.has_workload and blocking_status != "on" else None,
        status=status,
        constraints=constraints,
        conflict=final.relaxed_constraint_count == CONFLICT and evaluator.is_recall_attainable,
        alpha=candidate.limits.alpha or 0,
        cost=candidate.cost if candidate.is_multiclass else final.cost,
        point=candidate.compute_operating_point(final.policy) if has_attacks else None,
        recall_floor=get_recall_floor(context),
        recall_floor_shifts=floor_shifts,
        options={key: policy.threshold for key, policy in options.items()},
        threshold_grid=strategy.select_threshold_grid(candidate, options) if has_attacks else [],
        teams=teams,
        incumbent_cheaper=incumbent is not None
        and incumbent.cost <= final.cost
        and STATUS_ORDER.index(incumbent.status) <= STATUS_ORDER.index(status),
        detectors=plan_detectors(
            context, candidate.samples, candidate.limits, options.get("existing", final.policy).threshold
        ),
    )


def _summarize_candidate(
    screened: CandidateResult,
    final: CandidateResult | None,
    chosen: CandidateResult,
    strategy: SelectionStrategy,
) -> CandidateSummary:
    """`screened` and `chosen` are results on the screening rows; `final` is on all validation rows."""
    context, point = screened.context, None
    if context.data.has_attacks:
        point = screened.compute_operating_point(screened.ranking_threshold.policy)
    if point is not None and not screened.is_multiclass:
        metrics = point.model_dump(include={"accuracy", "precision", "recall", "f1"})
    else:
        metrics = compute_macro_averages(screened.samples, len(context.class_costs))
    return CandidateSummary(
        **screened.fit.model_dump(),
        **metrics,
        cost=None if screened.fit.error else screened.cost,
        point=point,
        roc_auc=screened.sweep.roc_auc if point else None,
        within_noise=screened.is_within_noise(chosen),
        final_cost=None if final is None else final.cost,
        final_status=None if final is None else get_worst_status(_evaluate_constraints(final, strategy)),
        chosen=screened is chosen,
    )


def _compute_majority_class_cost(candidate: CandidateResult) -> float:
    if not candidate.is_multiclass:
        scenario = candidate.context.with_licenses([]).scenario
        return scenario.compute_operating_point(candidate.curve, NEVER_ALERT).cost
    samples = candidate.samples
    costs = candidate.context.class_costs[samples.class_index, find_majority_class(samples)]
    return float(np.average(costs, weights=samples.weight))
