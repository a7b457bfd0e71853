"""Section 2: the options, a day's workload and cost, team sizes, thresholds, blocking and priced slices."""

from collections.abc import Iterator, Sequence

from reportgen.formatting import (
    capitalize_first,
    format_amount,
    format_count,
    format_exact,
    format_interval,
    format_percent,
    format_whole_percent,
)
from reportgen.report.context import ReportContext, join_sentences
from reportgen.report.plans import Plan
from reportgen.report.sections.blocking import build_blocking_blocks
from reportgen.report.sections.constraints import build_resolution_blocks
from reportgen.report.sections.option_tables import build_option_table, build_threshold_table
from reportgen.report.sections.options import OptionRow
from reportgen.report.sections.priced_slices import build_priced_slice_blocks
from reportgen.report.sections.teams import build_team_blocks
from reportgen.report.sections.wording import (
    PRODUCTION_ROWS_ADVICE,
    format_likely,
    get_detector_name,
    select_described_plan,
)
from reportgen.report.view import Block, Heading, Note, ReportSection, RichText, join_text
from reportgen.schema.workload import ProductionSummary, WorkloadAnalysis

MAX_SETTLED_RANGE = 0.5  # The width of the range of alerts, relative to the estimate, that needs no advice.


def build_workload_section(context: ReportContext, option_rows: Sequence[OptionRow]) -> ReportSection | None:
    """Return the section, with rates and counts only if there are no daily figures; None without alerts."""
    if not context.options:
        return None
    if not (daily := context.record.daily):
        tables = (*build_option_table(context, option_rows), *build_threshold_table(context))
        return ReportSection("workload", "Options and thresholds", tables)
    blocks = (
        *_build_day_blocks(context, daily),
        *build_option_table(context, option_rows),
        *build_resolution_blocks(context, daily),
        *build_team_blocks(context, daily),
        *build_threshold_table(context),
        *build_blocking_blocks(context, daily),
        *build_priced_slice_blocks(context, daily),
    )
    return ReportSection("workload", "Workload and cost", blocks)


def _build_day_blocks(context: ReportContext, daily: WorkloadAnalysis) -> Iterator[Block]:
    plan = select_described_plan(context)
    if plan.forecast is None:
        return
    yield Heading(f"A typical day with {get_detector_name(context, plan.key)}")
    yield Note("Alerts and misses.", _describe_day(context, daily, plan))
    yield Note("Cost.", _describe_cost(context, daily, plan))
    if plan.threshold is None:
        return
    if context.capacity is not None:
        yield Note("Days over capacity.", _describe_overflow(context, plan))
    if daily.production:
        yield _build_production_note(context, daily.production)
    elif plan.metrics and plan.daily.alerts.high - plan.daily.alerts.low > (
        MAX_SETTLED_RANGE * plan.daily.alerts.value
    ):
        blocked = context.record.test.blocked if plan.key == "chosen" else None
        yield _build_uncertainty_note(context, daily, plan.metrics.fp - (blocked.fp if blocked else 0))


def _describe_day(context: ReportContext, daily: WorkloadAnalysis, plan: Plan) -> RichText:
    forecast, misses = plan.daily, context.mark_figure(plan, "misses")
    volume = (
        f"Of {context.row.format_count(context.job.operations.items_per_day)} a day, about "
        f"{format_amount(daily.attacks)} are {context.attack.plural}."
    )
    if plan.threshold is None:
        return f"{volume} No alert is raised, so all of them are missed."
    alerts, false_alarms = context.mark_figure(plan, "alerts"), context.mark_figure(plan, "false_alarms")
    unreviewed = None
    if forecast.unreviewed_attacks > 0:
        unreviewed = (
            f"That includes {format_amount(forecast.unreviewed_attacks)} that raise an alert which nobody "
            "has time to review."
        )
    return join_text(
        volume,
        t"Analysts receive {alerts} alerts{format_likely(forecast.alerts)}, of which {false_alarms} are",
        t"false alarms. Expect to miss {misses} {context.attack.plural}{format_likely(forecast.misses)}.",
        unreviewed,
    )


def _describe_cost(context: ReportContext, daily: WorkloadAnalysis, plan: Plan) -> RichText:
    total, time, loss, harm = (
        context.mark_figure(plan, key) for key in ("yearly_cost", "yearly_time", "yearly_loss", "yearly_harm")
    )
    parts = t"{time} in analyst time and {loss} in expected loss from misses"
    if plan.daily.false_alarm_cost + plan.daily.false_block_cost:
        parts = t"{time} in analyst time, {loss} in expected loss from misses and {harm} in harm to "
        parts += t"{context.benign.plural} that are wrongly flagged"
    if plan.daily.license_cost:
        parts = t"{context.mark_figure(plan, 'yearly_licenses')} in licenses, {parts}"
    minutes = format_count(context.job.operations.minutes_per_alert, "minute")
    return join_text(
        t"A year costs {total}{format_likely(plan.daily.cost, context.format_yearly_money)}: {parts}.",
        None
        if plan.threshold is None
        else f"Each alert takes {minutes} to review, and costs "
        f"{context.format_money(daily.alert_cost)} of an "
        "analyst’s paid time.",
    )


def _describe_overflow(context: ReportContext, plan: Plan) -> str:
    day_probability, mean_probability = (
        plan.daily.overflow_day_probability,
        plan.daily.mean_overflow_probability,
    )
    sentences = [f"Today’s team can review {format_amount(context.capacity or 0)} alerts a day."]
    if day_probability is not None:
        sentences.append(
            f"The number of alerts varies from day to day, and will exceed that on "
            f"{_format_probability(day_probability)} of days."
        )
    if mean_probability is not None:
        sentences.append(
            "The chance that even the average day exceeds it, so that the backlog keeps growing, is "
            f"{_format_probability(mean_probability)}."
        )
    return join_sentences(*sentences)


def _format_probability(probability: float) -> str:
    """A posterior probability is never exactly 0 or 1, though its quadrature may be."""
    return format_whole_percent(min(max(probability, 0.001), 0.999))


def _build_production_note(context: ReportContext, production: ProductionSummary) -> Note:
    measured, predicted = (
        format_interval(rate, format_percent)
        for rate in (production.flagged_rate, production.labelled_flagged_rate)
    )
    attacks, benign = context.attack.plural, context.benign.plural
    title, explanation = {
        "same": ("Production agrees with the labelled data.", None),
        "higher": (
            "Production raises more alerts than the labelled data predict.",
            f"Either its {benign} differ from the labelled ones, or {attacks} are more common than assumed.",
        ),
        "lower": (
            "Production raises fewer alerts than the labelled data predict.",
            f"Its {benign} may be easier, or {attacks} may be rarer than assumed, or more of them are "
            f"missed.",
        ),
    }[production.verdict]
    return Note(
        title,
        join_sentences(
            f"{capitalize_first(get_detector_name(context))} flagged {measured} of "
            f"{format_exact(production.items)} unlabelled production {context.row.plural}, where the "
            f"labelled test data predict {predicted}.",
            explanation,
            "The daily alerts in this report come from the production rows.",
        ),
    )


def _build_uncertainty_note(context: ReportContext, daily: WorkloadAnalysis, false_alarm_count: int) -> Note:
    return Note(
        "The number of alerts is uncertain.",
        f"The test had {format_count(false_alarm_count or 'no', 'false alarm')}, and a single one stands for "
        f"about {format_amount(daily.alerts_per_false_positive)} alerts a day. {PRODUCTION_ROWS_ADVICE} More "
        f"labelled {context.benign.plural} would also narrow the range.",
    )
