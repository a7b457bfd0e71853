"""Threshold selection repeated on validation rows with other attack prevalences and miss costs."""

from collections.abc import Callable
from dataclasses import replace

from reportgen.metrics.costs import Scenario
from reportgen.metrics.policy import DecisionPolicy
from reportgen.schema.selection import SensitivityAnalysis, SensitivityCell, StabilityRange
from reportgen.selection.candidate import CandidateResult

GRID_FACTORS = (0.1, 1 / 3, 1, 3, 10)
MAX_COST_RATIO = 1.1  # Above this ratio of the chosen to the minimum cost, the recommendation changes.
SEARCH_FACTORS = (1.25, 1.5, 2, 3, 5, 10, 30, 100, 1000)
BISECTION_COUNT = 6
MAX_PREVALENCE = 0.99


def compute_sensitivity(candidate: CandidateResult, chosen: DecisionPolicy) -> SensitivityAnalysis:
    """Return the cost of keeping the `chosen` policy as the prevalence and the miss cost vary."""
    scenario, sweep, mean_loss = candidate.context.scenario, candidate.sweep, candidate.sweep.mean_loss
    curve, chosen_index = candidate.curve, sweep.find_index(chosen)
    limits = replace(
        candidate.limits, is_capacity_provable=candidate.constraint_evaluator.is_capacity_provable
    )

    def is_within_capacity(varied: Scenario) -> bool:
        alerts = varied.compute_alerts(curve.get_rates(chosen_index))
        return varied.capacity is None or bool(alerts <= varied.capacity)

    def evaluate_cell(prevalence: float, miss_cost: float) -> SensitivityCell:
        varied = replace(scenario, prevalence=prevalence, miss_cost=miss_cost)
        best = candidate.optimizer.find_cheapest(varied, limits)
        chosen_cost = float(varied.evaluate_policy(curve, chosen).cost)
        overflows = is_within_capacity(scenario) and not is_within_capacity(varied)
        return SensitivityCell(
            attack_share=prevalence,
            miss_cost=miss_cost * mean_loss,
            best=varied.compute_operating_point(curve, best.policy),
            chosen_cost=chosen_cost,
            overflows=overflows,
            changes_recommendation=overflows or chosen_cost > MAX_COST_RATIO * best.cost,
        )

    def is_changed_by_miss_cost(miss_cost: float) -> bool:
        return evaluate_cell(scenario.prevalence, miss_cost).changes_recommendation

    def is_changed_by_prevalence(prevalence: float) -> bool:
        return (
            prevalence <= MAX_PREVALENCE
            and evaluate_cell(prevalence, scenario.miss_cost).changes_recommendation
        )

    prevalences = [
        prevalence
        for prevalence in _build_grid(scenario.prevalence)
        if prevalence <= MAX_PREVALENCE or prevalence == scenario.prevalence
    ]
    miss_costs = _build_grid(scenario.miss_cost)
    return SensitivityAnalysis(
        attack_shares=prevalences,
        miss_costs=[miss_cost * mean_loss for miss_cost in miss_costs],
        cells=[
            evaluate_cell(prevalence, miss_cost) for prevalence in prevalences for miss_cost in miss_costs
        ],
        miss_cost_range=_find_stability_range(scenario.miss_cost, is_changed_by_miss_cost, mean_loss),
        attack_share_range=_find_stability_range(scenario.prevalence, is_changed_by_prevalence),
    )


def _build_grid(value: float) -> list[float]:
    """Return `value` and its multiples by `GRID_FACTORS`, the latter rounded to two significant digits."""
    return sorted({value if factor == 1 else float(f"{value * factor:.2g}") for factor in GRID_FACTORS})


def _find_stability_range(
    value: float, is_changed: Callable[[float], bool], scale: float = 1
) -> StabilityRange:
    """Return the nearest values below and above `value` at which `is_changed` holds, times `scale`."""
    if is_changed(value):  # A threshold that was not selected by cost can be far from the minimum already.
        return StabilityRange(low=value * scale, high=value * scale)

    def find_boundary(direction: int) -> float | None:
        stable = value
        for probe in (value * factor**direction for factor in SEARCH_FACTORS):
            if is_changed(probe):
                for _ in range(BISECTION_COUNT):
                    midpoint = (stable * probe) ** 0.5
                    stable, probe = (stable, midpoint) if is_changed(midpoint) else (midpoint, probe)
                return probe * scale
            stable = probe
        return None

    return StabilityRange(low=find_boundary(-1), high=find_boundary(1))
