"""Where the items of a typical day go, beside the counts of the test."""

from collections.abc import Iterator

from reportgen.formatting import (
    capitalize_first,
    format_amount,
    format_approximate_percent,
    format_exact,
    format_integer,
    format_percent,
    format_significant,
)
from reportgen.report.page_one.situation import Situation
from reportgen.report.plans import Plan
from reportgen.report.sections.wording import get_detector_name
from reportgen.report.view import (
    LINE_BREAK,
    Block,
    BlockGroup,
    ConfusionMatrix,
    DailyFlow,
    FlowBranch,
    InlineElement,
    Paragraph,
    RichText,
    TableCell,
    TableRow,
)
from reportgen.schema.metrics import BinaryMetrics

MOSTLY, FEW = 0.5, 0.25  # Fractions of the alerts that are real.


def build_outcome_blocks(situation: Situation) -> Iterator[Block]:
    """Yield the day's flow, if there is a workload, and the confusion matrix of `situation.subject`."""
    plan, data = situation.subject, situation.record.data
    if not (plan and plan.metrics) or situation.has_biased_rates:
        return
    has_flow = plan.forecast and plan.threshold is not None and situation.has_usable_forecast
    matrix = _build_matrix(situation, plan, plan.metrics)
    yield BlockGroup([_build_flow(situation, plan), matrix], "pair") if has_flow else matrix
    if note := _explain_prevalence(situation, plan.metrics):
        yield Paragraph(note, "note")
    if report := situation.record.test.class_report:
        accuracy, name = format_percent(report.accuracy.value), capitalize_first(situation.candidate_name)
        yield Paragraph(
            f"{name} also named the right one of {len(report.per_class)} classes for {accuracy} of the test.",
            "note",
        )
    if data.weight or any(source.weight for source in data.sources):
        yield Paragraph(
            "The test’s table counts each row once; every rate and daily figure uses the weights.", "note"
        )


def _explain_prevalence(situation: Situation, counts: BinaryMetrics) -> str | None:
    """Say why the test's counts look better than a day's."""
    context, daily = situation.context, situation.record.daily
    share = (counts.tp + counts.fn) / (counts.tp + counts.fn + counts.fp + counts.tn)
    if not daily or share < 2 * daily.attack_share:
        return None
    return (
        f"{capitalize_first(context.attack.plural)} are {format_approximate_percent(share)} of the test but "
        f"{format_percent(daily.attack_share)} of a day, so false alarms weigh far more in a day."
    )


def _round_as_printed(amount: float) -> float:
    return float(format_amount(amount).replace(",", ""))


def _build_flow(situation: Situation, plan: Plan) -> DailyFlow:
    context, forecast = situation.context, plan.daily
    attacks, volume = context.attack.plural, context.job.operations.items_per_day
    branches = []

    def describe_real(total: float, false_count: float) -> str:
        """With one decimal, the caught and the missed attacks add up to the day's."""
        real = total - false_count
        return f"{f'{real:.1f}' if 1 <= real < 100 else format_amount(real)} are {attacks}"

    if plan.block_threshold is not None:
        lines: list[RichText] = [
            f"{format_amount(forecast.blocks.value - forecast.false_blocks.value)} are {attacks}"
        ]
        false_blocks = context.mark_figure(plan, "false_blocks")
        verb = "are blocked wrongly" if forecast.false_blocks.value else "harmless ones could be blocked too"
        lines.append(t"{false_blocks} {verb}")
        branches.append(FlowBranch(t"{context.mark_figure(plan, 'blocks')} are blocked", lines, "correct"))
    lines = [describe_real(forecast.alerts.value, forecast.false_alarms.value)]
    lines.append(t"{context.mark_figure(plan, 'false_alarms')} are false alarms")
    if unreviewed := forecast.unreviewed_attacks:
        lines.append(
            InlineElement(f"{format_amount(unreviewed)} are missed in the backlog", "b", "incorrect")
        )
    branches.append(FlowBranch(t"{context.mark_figure(plan, 'alerts')} go to an analyst", lines, "correct"))
    misses: RichText = context.mark_figure(plan, "misses")
    if unreviewed:  # The two parts add up to the printed total.
        remainder = _round_as_printed(forecast.misses.value) - _round_as_printed(unreviewed)
        misses = format_significant(max(0, remainder))
    allowed = max(
        0, volume - _round_as_printed(forecast.alerts.value) - _round_as_printed(forecast.blocks.value)
    )
    lines = [InlineElement(f"{misses} are missed {attacks}", "b", "incorrect")]
    branches.append(FlowBranch(f"{format_integer(allowed)} are allowed", lines))
    return DailyFlow(
        f"A typical day: {_summarize_alerts(plan)}", format_exact(volume), context.row.plural, branches
    )


def _summarize_alerts(plan: Plan) -> str:
    alerts, false_alarms = plan.daily.alerts.value, plan.daily.false_alarms
    if not alerts:
        return "no alerts"
    if not false_alarms.value and false_alarms.high > alerts:
        return "false alarms are uncertain"
    real_fraction = 1 - false_alarms.value / alerts
    if real_fraction > MOSTLY:
        return "most alerts are real"
    if real_fraction > FEW:
        return "most alerts are false"
    if real_fraction <= 0:
        return "no alert is real"
    return f"1 alert in {format_significant(round(1 / real_fraction), 2)} is real"


def _build_matrix(situation: Situation, plan: Plan, counts: BinaryMetrics) -> ConfusionMatrix:
    context, record = situation.context, situation.record
    blocked = record.test.blocked if plan.key == "chosen" else None

    def build_cell(count: int, label: str, term: str = "") -> TableCell:
        """`term` is the technical name of an error."""
        content: list[RichText] = [
            InlineElement(format_integer(count)),
            label.removesuffix("s") if count == 1 else label,
        ]
        if term and not blocked:
            content += [
                LINE_BREAK,
                InlineElement(term.removesuffix("s") if count == 1 else term, "span", "muted"),
            ]
        return TableCell(content, "incorrect" if term and count else "correct")

    attack_cells = [
        build_cell(counts.tp - (blocked.tp if blocked else 0), "caught"),
        build_cell(counts.fn, "missed", "false negatives"),
    ]
    benign_cells = [
        build_cell(counts.fp - (blocked.fp if blocked else 0), "false alarms", "false positives"),
        build_cell(counts.tn, "rightly allowed"),
    ]
    headers = ["Alerted" if plan.block_threshold is None or blocked else "Alerted or blocked", "Allowed"]
    if blocked:
        headers.insert(0, "Blocked")
        attack_cells.insert(0, build_cell(blocked.tp, "stopped"))
        benign_cells.insert(0, build_cell(blocked.fp, "wrong blocks", "false positives"))
    rows = [
        TableRow([TableCell(capitalize_first(noun.plural), is_row_header=True), *cells])
        for noun, cells in ((context.attack, attack_cells), (context.benign, benign_cells))
    ]
    is_ambiguous = situation.today and not (situation.is_about_candidate and situation.is_endorsed)
    name = situation.candidate_name if situation.is_about_candidate else get_detector_name(context, plan.key)
    title = (
        f"{f'Test of {name}' if is_ambiguous else 'The test'}: "
        f"{context.row.format_count(counts.tp + counts.fn + counts.fp + counts.tn)}"
    )
    if record.monitoring:
        title = title.replace("The test", "The new data", 1)
    if record.test.cases and plan.key != "baseline":
        title += f" ({format_integer(record.test.cases.rows)} rows)"
    elif not (is_ambiguous or record.monitoring or not context.is_trained or record.data.shared_test_rows):
        title += " it had never seen"
    return ConfusionMatrix(title, rows, headers)
