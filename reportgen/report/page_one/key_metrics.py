"""The four large figures of page one."""

from reportgen.formatting import NumberFormatter, format_amount, format_percent, format_range
from reportgen.report.context import FigureKey
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.staffing import (
    MAX_SAFE_PROBABILITY,
    count_missing_people,
    format_people,
    format_people_for,
    format_people_range,
)
from reportgen.report.page_one.verdict import DATA_VERDICTS
from reportgen.report.plans import Plan
from reportgen.report.view import KeyMetric, join_text
from reportgen.schema.metrics import ConfidenceInterval


def build_key_metrics(situation: Situation) -> list[KeyMetric]:
    """Return the figures of `situation.subject`; none for a sampled table, whose rates are biased."""
    context, plan, report = situation.context, situation.subject, situation.record.test.class_report
    if situation.has_biased_rates:
        return []
    if plan and plan.forecast and (situation.verdict in DATA_VERDICTS or situation.is_workload_unknown):
        return _build_range_metrics(situation, plan)
    if plan and plan.forecast and situation.has_usable_forecast:
        return [
            *_build_count_metrics(situation, plan),
            _build_team_metric(situation, plan),
            _build_money_metric(situation, plan),
        ]
    if plan and (test := plan.metrics):
        return [
            _build_rate_metric(test.recall, f"of {context.attack.plural} found"),
            _build_rate_metric(test.fpr, f"of {context.benign.plural} flagged"),
            _build_rate_metric(test.precision, "of flags were right"),
            _build_rate_metric(test.accuracy, "right overall"),
        ]
    assert report
    cost_basis = "at your prices for errors" if context.job.costs.matrix else "every error counts alike"
    return [
        _build_rate_metric(report.accuracy, "given the right class"),
        KeyMetric(
            format_percent(report.majority_accuracy), "right with no model", "by naming the commonest class"
        ),
        _build_rate_metric(report.macro.recall, "of an average class found"),
        KeyMetric(context.format_cost(report.cost_per_row), context.cost_label, cost_basis),
    ]


def _has_overflow_risk(plan: Plan) -> bool:
    return (plan.daily.mean_overflow_probability or 0) > MAX_SAFE_PROBABILITY


def _describe_bounds(interval: ConfidenceInterval, formatter: NumberFormatter) -> str:
    return (
        f"likely {format_range(interval, formatter)}"
        if interval.low < interval.high
        else "by the assumptions below"
    )


def _build_rate_metric(rate: ConfidenceInterval | None, label: str) -> KeyMetric:
    if rate is None:
        return KeyMetric("–", label, "nothing was flagged")
    return KeyMetric(format_percent(rate.value), label, f"likely {format_range(rate, format_percent)}")


def _label_misses(situation: Situation) -> str:
    assert situation.record.daily
    is_assumed = any(
        map(situation.context.is_assumed, ("operations.attack_share", "operations.items_per_day"))
    )
    return f"missed a day, of {'an assumed ' * is_assumed}{format_amount(situation.record.daily.attacks)}"


def _build_range_metrics(situation: Situation, plan: Plan) -> list[KeyMetric]:
    """Show the ranges without their estimates, which a reader would plan with."""
    context, forecast = situation.context, plan.daily
    costs = format_range(forecast.cost, context.format_yearly_money)
    return [
        KeyMetric(
            format_range(forecast.misses),
            _label_misses(situation),
            "the most if the team is overwhelmed" if _has_overflow_risk(plan) else "likely range",
        ),
        KeyMetric("Not known", "alerts a day", f"anywhere from {format_range(forecast.alerts)}"),
        KeyMetric("Not known", "team needed", f"anywhere from {format_people_range(situation, plan)}"),
        KeyMetric(
            "Not known",
            "total cost a year",
            f"anywhere from {costs}{' with no hiring' * (context.capacity is not None)}",
        ),
    ]


def _build_count_metrics(situation: Situation, plan: Plan) -> list[KeyMetric]:
    context, replaced, metrics = situation.context, situation.replaced, []
    labels: dict[FigureKey, str] = {"misses": _label_misses(situation), "alerts": "alerts a day"}
    for key, label in labels.items():
        bounds = _describe_bounds(getattr(plan.daily, key), format_amount)
        if key == "misses" and _has_overflow_risk(plan):
            bounds += ", allowing for a backlog"
        today = t"today\u00a0it\u00a0is\u00a0{context.mark_figure(replaced, key)}" if replaced else None
        metrics.append(
            KeyMetric(context.mark_figure(plan, key), label, join_text(bounds, today, separator="; "))
        )
    return metrics


def _build_team_metric(situation: Situation, plan: Plan) -> KeyMetric:
    context, needed = situation.context, plan.daily.analysts
    people = format_people(situation.count_people(plan))
    is_enough = needed.high <= context.count_shifts(plan) or (
        context.capacity is not None and not _has_overflow_risk(plan)
    )
    detail = (
        "enough for the workload"
        if is_enough
        else f"could need up to {format_people_for(situation, needed.high)}"
    )
    if plan.threshold is None:
        return KeyMetric("No one", "reviews alerts", "with alerts off")
    if context.is_over_capacity(plan.forecast):
        shortfall = f"Short by {count_missing_people(situation, plan):,}"
        return KeyMetric(shortfall, f"to keep up; today’s team is {people}", detail)
    if situation.is_backlog_likely(plan):
        return KeyMetric("Stretched", f"today’s team is {people}", detail)
    if situation.added_people > 0:
        return KeyMetric(f"Hire {situation.added_people:,}", f"for a team of {people}", detail)
    if context.capacity is not None or (situation.today and situation.today.forecast):
        return KeyMetric("No hiring", f"the plan uses {people}", detail)
    return KeyMetric(people, "in the team, in total", detail)


def _build_money_metric(situation: Situation, plan: Plan) -> KeyMetric:
    context, saving = situation.context, situation.saving
    if saving and saving.value > 0 and situation.is_endorsed:
        value = context.format_yearly_money(saving.value)
        assert situation.replaced
        is_avoided_loss = situation.replaced.daily.miss_cost - plan.daily.miss_cost > saving.value / 2
        label = "saved a year, after hiring" if situation.added_people > 0 else "expected saving a year"
        # The range of a saving leaves out the misses that a backlog would add.
        condition = " with no backlog" if _has_overflow_risk(plan) else ""
        bounds = f"{format_range(saving, context.format_yearly_money)}{condition}"
        return KeyMetric(value, label, f"{'mostly avoided loss;' if is_avoided_loss else 'likely'} {bounds}")
    detail = _describe_bounds(plan.daily.cost, context.format_yearly_money)
    return KeyMetric(context.mark_figure(plan, "yearly_cost"), "total cost a year", detail)
