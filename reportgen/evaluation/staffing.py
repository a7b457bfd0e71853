"""The workload on test rows: cost by team size, break-even costs and resolutions of conflicts."""

from dataclasses import replace
from math import ceil

from reportgen.evaluation.production import summarize_production
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.costs import DAYS_PER_YEAR
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.schema.evaluation import OptionResult
from reportgen.schema.metrics import DailyForecast, OptionKey
from reportgen.schema.selection import DetectorChoice, TeamPlan
from reportgen.schema.workload import (
    BlockingOffer,
    BreakEvenCosts,
    ConflictResolution,
    TeamResult,
    WorkloadAnalysis,
)


def build_workload_analysis(
    context: EvaluationContext,
    choice: DetectorChoice,
    options: dict[OptionKey, OptionResult],
    validation_curve: OperatingCurve,
    test_curve: OperatingCurve,
) -> WorkloadAnalysis:
    """Return the daily results of `choice`. Requires `context.has_workload`."""
    chosen, default, no_detector = options["chosen"].daily, options["default"].daily, options["nothing"].daily
    assert chosen and default and no_detector
    teams = _evaluate_teams(context, choice, validation_curve, test_curve)
    return WorkloadAnalysis(
        attacks=context.scenario.attack_volume,
        attack_share=context.scenario.prevalence,
        alert_cost=context.scenario.review_cost,
        capacity=context.scenario.capacity,
        chosen=chosen,
        default=default,
        alerts_per_false_positive=context.scenario.benign_volume
        / test_curve.sweep.benign_estimator.effective_count,
        teams=teams,
        conflict_resolutions=_list_conflict_resolutions(context, choice, chosen, options["floor"]),
        break_even=_compute_break_even_costs(context, chosen, no_detector, teams, validation_curve),
        blocking_offer=_evaluate_blocking_plan(context, choice, chosen, test_curve),
        production=summarize_production(context, test_curve, DecisionPolicy.from_choice(choice)),
    )


def _evaluate_blocking_plan(
    context: EvaluationContext, choice: DetectorChoice, chosen: DailyForecast, test_curve: OperatingCurve
) -> BlockingOffer | None:
    if (plan := choice.blocking_plan) is None:
        return None
    curve = test_curve.with_block_threshold(plan.block_threshold)
    forecaster = Forecaster(curve, DecisionPolicy(plan.threshold), context.confidence)
    daily = forecaster.predict_day(replace(context.scenario, false_block_cost=0))
    saving = chosen.cost.value - daily.cost.value
    max_cost = saving / daily.false_blocks.high if saving > 0 and daily.false_blocks.high else None
    return BlockingOffer(**plan.model_dump(), daily=daily, saving=saving, max_false_block_cost=max_cost)


def _extend_team_plans(
    context: EvaluationContext, choice: DetectorChoice, test_curve: OperatingCurve
) -> list[TeamPlan]:
    """Return the planned teams, plus any larger ones that the test alerts need, at the last threshold."""
    point = context.scenario.compute_operating_point(test_curve, DecisionPolicy.from_choice(choice))
    largest, required_shifts = choice.teams[-1], ceil(point.analysts)
    sizes = sorted({ceil((largest.shifts + required_shifts) / 2), required_shifts, required_shifts + 1})
    added = [TeamPlan(shifts=size, threshold=largest.threshold) for size in sizes if size > largest.shifts]
    return [*choice.teams, *added]


def _evaluate_teams(
    context: EvaluationContext,
    choice: DetectorChoice,
    validation_curve: OperatingCurve,
    test_curve: OperatingCurve,
) -> list[TeamResult]:
    staffing = context.staffing
    teams: list[TeamResult] = []
    # Largest first, since the marginal values of a team refer to the next larger one.
    for plan in reversed(_extend_team_plans(context, choice, test_curve)):
        scenario, policy = context.scenario.with_shift_count(plan.shifts), DecisionPolicy(plan.threshold)
        daily = Forecaster(test_curve, policy, context.confidence).predict_day(scenario)
        busy_scenario = replace(scenario, volume=scenario.volume * staffing.busy_day_factor)
        busy_day = busy_scenario.evaluate_policy(test_curve, policy)
        misses_saved = saving = None
        if teams:
            larger, added_shifts = teams[-1], teams[-1].shifts - plan.shifts
            misses_saved = (daily.misses.value - larger.daily.misses.value) / added_shifts
            saving = (daily.cost.value - larger.daily.cost.value) / added_shifts
        teams.append(
            TeamResult(
                **plan.model_dump(),
                current=plan.shifts == context.scenario.shift_count,
                capacity=plan.shifts * scenario.alerts_per_shift,
                people=plan.shifts * DAYS_PER_YEAR / staffing.shifts_per_person,
                validation=scenario.compute_operating_point(validation_curve, policy),
                daily=daily,
                marginal_misses_saved=misses_saved,
                marginal_saving=saving,
                busy_alerts=float(busy_day.alerts),
                busy_misses=float(busy_day.misses),
            )
        )
    return teams[::-1]


def _compute_break_even_costs(
    context: EvaluationContext,
    chosen: DailyForecast,
    no_detector: DailyForecast,
    teams: list[TeamResult],
    validation_curve: OperatingCurve,
) -> BreakEvenCosts:
    mean_loss = validation_curve.sweep.mean_loss

    def compute_miss_cost(
        extra_cost: float, improved: DailyForecast, reference: DailyForecast
    ) -> float | None:
        """Return `extra_cost` per miss avoided. With per-row damage, misses are in units of the mean loss."""
        misses_saved = reference.misses.value - improved.misses.value
        if validation_curve.sweep.samples.damage is not None:
            misses_saved = (reference.miss_cost - improved.miss_cost) / mean_loss if mean_loss else 0
        return extra_cost / misses_saved if misses_saved > 1e-12 else None

    def compute_validation_cost(team: TeamResult) -> float:
        scenario = context.scenario.with_shift_count(team.shifts)
        return float(scenario.evaluate_policy(validation_curve, DecisionPolicy(team.threshold)).cost)

    detector_miss_cost = compute_miss_cost(chosen.cost.value - chosen.miss_cost, chosen, no_detector)
    best = min(teams, key=compute_validation_cost)
    current = next((team for team in teams if team.current), None)
    larger_shifts = larger_miss_cost = None
    if current is not None and best.shifts > current.shifts:
        best_spend, current_spend = (team.daily.cost.value - team.daily.miss_cost for team in (best, current))
        larger_shifts = best.shifts
        larger_miss_cost = compute_miss_cost(best_spend - current_spend, best.daily, current.daily)
    return BreakEvenCosts(
        detector_miss_cost=detector_miss_cost,
        larger_team_shifts=larger_shifts,
        larger_team_miss_cost=larger_miss_cost,
    )


def _list_conflict_resolutions(
    context: EvaluationContext, choice: DetectorChoice, chosen: DailyForecast, floor_option: OptionResult
) -> list[ConflictResolution]:
    if not choice.conflict or (at_floor := floor_option.staffed) is None:
        return []
    scenario, max_fpr = context.scenario, context.max_fpr
    accept_misses = ConflictResolution(
        kind="accept_misses",
        value=1 - chosen.misses.value / scenario.attack_volume,
        misses=chosen.misses.value,
        cost=chosen.cost.value,
    )
    misses, cost = at_floor.misses.value, at_floor.cost.value
    # Cover both the validation bound and the test estimate.
    required_shifts = max(choice.recall_floor_shifts or 0, at_floor.analysts.value)
    fpr = None
    if max_fpr is not None and floor_option.validation.fpr > max_fpr:
        fpr = max(floor_option.validation.fpr, floor_option.test.fpr.value if floor_option.test.fpr else 0)
    if scenario.shift_count is not None and required_shifts > scenario.shift_count:
        time_ratio = scenario.shift_count / required_shifts
        add_analysts = ConflictResolution(
            kind="add_analysts",
            value=ceil(required_shifts),
            misses=misses,
            cost=cost,
            fpr=fpr,
        )
        shorten_triage = ConflictResolution(
            kind="shorten_triage",
            value=context.staffing.minutes_per_alert * time_ratio,
            misses=misses,
            cost=cost - at_floor.review_cost * (1 - time_ratio),
            fpr=fpr,
        )
        return [add_analysts, accept_misses, shorten_triage]
    if fpr is None:
        return [accept_misses]
    return [
        accept_misses,
        ConflictResolution(kind="accept_false_alarms", value=fpr, misses=misses, cost=cost),
    ]
