"""Alternatives to the chosen threshold, which are also fixed on validation rows."""

from typing import NamedTuple

import numpy as np

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import NEVER_ALERT, DecisionPolicy
from reportgen.metrics.production import ProductionScores
from reportgen.schema.metrics import ConstraintStatus, OptionKey
from reportgen.selection.candidate import CandidateResult
from reportgen.selection.constraints import ConstraintEvaluator, ConstraintLimits, get_worst_status
from reportgen.selection.staffing import select_capacity_threshold
from reportgen.selection.threshold import ThresholdOptimizer

DEFAULT_RECALL_FLOOR = 0.98
GRID_MISS_RATES = (0.5, 0.2, 0.1, 0.05, 0.01, 0.005, 0.001)

type OptionPolicies = dict[OptionKey, DecisionPolicy]


class IncumbentResult(NamedTuple):
    """The existing detector on validation rows."""

    policy: DecisionPolicy
    cost: float
    status: ConstraintStatus
    shifts: float  # Per day, to review all its alerts.


def get_recall_floor(context: EvaluationContext) -> float:
    """Return the target recall of the "floor" option: `min_recall` if set, else `DEFAULT_RECALL_FLOOR`."""
    return DEFAULT_RECALL_FLOOR if context.min_recall is None else context.min_recall


def evaluate_incumbent(
    candidate: CandidateResult, production: ProductionScores | None
) -> IncumbentResult | None:
    """Evaluate the existing detector on the rows of `candidate`, at its configured or else best threshold.

    Returns None unless there is both an existing detector and a trained one that alerts.
    """
    context, existing = candidate.context, candidate.context.data.existing_detector
    if existing is None or not context.has_trained_candidates or not context.data.has_attacks:
        return None
    curve = OperatingCurve.from_samples(
        candidate.samples.with_existing_scores(),
        production=production,
        prevalence=context.scenario.prevalence,
    )
    optimizer, context = ThresholdOptimizer(curve), context.with_licenses(context.licenses)
    if existing.threshold is None:
        result = optimizer.find_cheapest(context.scenario, candidate.limits)
    else:
        result = optimizer.evaluate_policy(context.scenario, DecisionPolicy(existing.threshold))
    evaluator = ConstraintEvaluator(curve, context.scenario, candidate.limits)
    constraints = evaluator.evaluate_constraints(result.threshold_index, labelled_counts=(0, 0))
    shifts = context.scenario.compute_operating_point(curve, result.policy).analysts
    return IncumbentResult(result.policy, result.cost, get_worst_status(constraints), shifts)


def select_options(
    candidate: CandidateResult, chosen: DecisionPolicy, incumbent: IncumbentResult | None
) -> OptionPolicies:
    """Return the policy of each option that applies, in the order of `OptionKey`."""
    context, optimizer = candidate.context, candidate.optimizer
    existing = context.data.existing_detector
    unlimited = context.scenario.with_shift_count(None)
    floor_limits = ConstraintLimits(min_recall=get_recall_floor(context), alpha=candidate.limits.alpha)
    options: OptionPolicies = {
        "chosen": chosen,
        "default": _get_default_policy(context),
        "cheapest": optimizer.find_cheapest(unlimited, ConstraintLimits()).policy,
        "floor": optimizer.find_strictest(unlimited, floor_limits),
    }
    if context.scenario.shift_count is not None:
        options["team"] = select_capacity_threshold(candidate, context.scenario.shift_count, chosen)
    if incumbent is not None:
        if context.has_workload and incumbent.shifts:
            same_workload = context.scenario.with_shift_count(incumbent.shifts)
            options["workload"] = optimizer.find_cheapest(same_workload, ConstraintLimits()).policy
        options["existing"] = incumbent.policy
    elif existing is not None and existing.threshold is not None:
        options["existing"] = DecisionPolicy(existing.threshold)
    return options | {"nothing": NEVER_ALERT, "everything": NEVER_ALERT}


def _get_default_policy(context: EvaluationContext) -> DecisionPolicy:
    """Return the policy for 0.5 on the user's scale. Scores are stored negated where lower means attack."""
    existing = None if context.has_trained_candidates else context.data.existing_detector
    is_negated = existing is not None and existing.direction == "lower" and not existing.is_binary
    return DecisionPolicy(-0.5 if is_negated else 0.5)


def select_threshold_grid(candidate: CandidateResult, options: OptionPolicies) -> list[float]:
    """Return decreasing thresholds for the cost table, no two with the same validation counts."""
    context, optimizer, sweep = candidate.context, candidate.optimizer, candidate.sweep
    # These options are not on the candidate's score scale.
    excluded_keys = {"existing"} if context.has_trained_candidates else set()
    if not candidate.fit.has_probabilities:
        excluded_keys.add("default")
    policies = [policy for key, policy in options.items() if key not in excluded_keys]
    unlimited = context.scenario.with_shift_count(None)
    policies += [
        optimizer.find_strictest(unlimited, ConstraintLimits(min_recall=1 - miss_rate))
        for miss_rate in GRID_MISS_RATES
    ]
    # One threshold with about three times the chosen false positives shows the gain from more alerts.
    chosen_fp = sweep.fp[sweep.find_index(options["chosen"])]
    lenient_index = min(int(np.searchsorted(sweep.fp, 3 * chosen_fp + 3)), sweep.last_index)
    policies.append(optimizer.build_policy(lenient_index))
    threshold_by_index: dict[int, float] = {}
    for policy in policies:
        if policy.threshold is not None:
            threshold_by_index.setdefault(sweep.find_index(policy), policy.threshold)
    return sorted(threshold_by_index.values(), reverse=True)
