"""The team sizes of the staffing table, and a threshold for each from validation rows."""

from math import ceil

import numpy as np

from reportgen.metrics.costs import Scenario
from reportgen.metrics.policy import DecisionPolicy
from reportgen.schema.selection import TeamPlan
from reportgen.selection.candidate import CandidateResult
from reportgen.selection.constraints import ConstraintLimits

MAX_GRID_SIZES = 8
MAX_OVERFLOW_COST_RATIO = 0.98  # Relative to the cheapest threshold within capacity.


def plan_teams(
    candidate: CandidateResult, chosen: DecisionPolicy, cheapest: DecisionPolicy
) -> list[TeamPlan]:
    """Return increasing team sizes, from 1 shift to more than the `chosen` and `cheapest` policies need."""
    current_shifts = candidate.context.scenario.shift_count
    chosen_shifts = candidate.compute_operating_point(chosen).analysts
    cheapest_shifts = candidate.compute_operating_point(cheapest).analysts
    max_shifts = ceil(max(chosen_shifts, cheapest_shifts, 2)) + 1
    size_count, is_linear = min(max_shifts, MAX_GRID_SIZES), max_shifts <= 2 * MAX_GRID_SIZES
    grid = np.linspace(1, max_shifts, size_count) if is_linear else np.geomspace(1, max_shifts, size_count)
    sizes = {*grid.round().tolist(), max(ceil(cheapest_shifts), 1)}
    sizes |= {max(ceil(chosen_shifts), 1)} if current_shifts is None else {current_shifts, current_shifts + 1}
    return [
        TeamPlan(shifts=size, threshold=select_capacity_threshold(candidate, size, chosen).threshold)
        for size in sorted(sizes)
    ]


def select_capacity_threshold(
    candidate: CandidateResult, shift_count: float, chosen: DecisionPolicy
) -> DecisionPolicy:
    """Return the cheapest policy for a team of `shift_count` shifts, by the point estimates.

    A confidence bound would leave capacity unused, and so overstate the benefit of an additional shift.
    """
    scenario = candidate.context.scenario.with_shift_count(shift_count)
    best = candidate.optimizer.find_cheapest(scenario, ConstraintLimits(max_fpr=candidate.limits.max_fpr))
    if (tie_index := _find_overflowing_tie(candidate, scenario, best.cost)) is not None:
        return candidate.optimizer.build_policy(tie_index)
    # Keep `chosen` if it is within capacity and no lower threshold is cheaper.
    is_within_capacity = candidate.compute_operating_point(chosen).analysts <= shift_count
    if is_within_capacity and best.threshold_index <= candidate.sweep.find_index(chosen):
        return chosen
    return best.policy


def _find_overflowing_tie(candidate: CandidateResult, scenario: Scenario, best_cost: float) -> int | None:
    """Return the index of tied scores that exceed capacity, if reviewing them in part beats `best_cost`."""
    curve, sweep, max_fpr = candidate.curve, candidate.sweep, candidate.limits.max_fpr
    index = int(np.searchsorted(scenario.compute_alerts(curve.rates), scenario.capacity or 0, side="right"))
    if index > sweep.last_index or (max_fpr is not None and curve.rates.fpr[index] > max_fpr):
        return None
    if sweep.tp[index] + sweep.fp[index] - sweep.tp[index - 1] - sweep.fp[index - 1] <= 1:
        return None
    cost = scenario.compute_capped_outcome(curve.get_rates, index).cost
    return index if cost < MAX_OVERFLOW_COST_RATIO * best_cost else None
