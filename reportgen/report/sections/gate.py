"""The gate's conditions, and the changes since the previous run."""

from collections.abc import Iterator

from reportgen.formatting import (
    format_amount,
    format_count,
    format_date,
    format_exact,
    format_exact_percent,
    format_percent,
    truncate_text,
)
from reportgen.report.context import ReportContext, join_sentences
from reportgen.report.sections.comparison import build_baseline_blocks, format_cost_change
from reportgen.report.sections.wording import get_detector_name
from reportgen.report.view import (
    MISSING,
    Block,
    BulletList,
    Heading,
    Note,
    Paragraph,
    ReportSection,
    Table,
    TableCell,
    TableRow,
)
from reportgen.schema.comparison import GateCondition
from reportgen.schema.record import MetricChange, PreviousRunComparison

RATE_KEYS = {"min_recall", "max_fpr", "min_accuracy", "recall", "fpr", "accuracy"}
MAX_DIFFERENCES = 12
STATUS_HEADINGS = {"passed": "passed", "failed": "failed", "undecided": "could not be decided"}


def build_gate_section(context: ReportContext) -> ReportSection | None:
    """Return the section on the gate, the baseline and the previous run; None if there are none."""
    record = context.record
    if not (record.gate.conditions or record.previous):
        return None
    blocks = [*_build_condition_blocks(context), *build_baseline_blocks(context)]
    if record.previous:
        blocks += _build_change_blocks(context, record.previous)
    title = (
        f"{context.gate_name} and earlier runs" if record.gate.conditions else "Changes since the last run"
    )
    return ReportSection("gate", title, blocks)


def _get_metric_name(context: ReportContext, key: str) -> str:
    """Return the display name of `key`, the key of a `GateCondition` or of a `MetricChange`."""
    reference = "its original test" if context.record.monitoring else "the current detector"
    return {
        "recall": "Recall",
        "fpr": "False-positive rate",
        "accuracy": "Accuracy",
        "alerts": "Alerts a day",
        "misses": "Missed a day",
        "blocks": "Blocked a day",
        "false_blocks": "False blocks a day",
        "analysts": "Shifts of work a day",
        "cost": "Cost a day" if context.record.daily else context.cost_label.capitalize(),
        "data_age_days": "Age of the newest row",
        "no_worse_than": f"Cost against {reference}",
        "better_than_chance": "Better than guessing",
    }.get(key.removeprefix("min_").removeprefix("max_").removesuffix("_per_day"), key)


def _format_metric(context: ReportContext, key: str, value: float | None) -> str:
    if value is None:
        return MISSING
    if key in RATE_KEYS:
        return format_percent(value)
    if key == "no_worse_than":
        return format_cost_change(context, value)
    if key in ("cost", "max_cost_per_day"):
        return context.format_money(value) if context.record.daily else context.format_cost(value)
    return format_count(format_amount(value), "day") if key == "max_data_age_days" else format_amount(value)


def _format_limit(context: ReportContext, condition: GateCondition) -> str:
    key, limit = condition.key, condition.limit
    if limit is None or (key == "no_worse_than" and context.record.stored_format == 1):
        return MISSING
    if key == "no_worse_than" and context.record.monitoring:
        return f"no proven rise of over {format_exact_percent(context.job.gate.margin)}"
    if key == "no_worse_than":
        value = f"+{format_exact_percent(context.job.gate.margin)}"
    elif key in RATE_KEYS:
        value = format_exact_percent(limit)
    elif key == "max_cost_per_day":
        value = context.format_exact_money(limit)
    else:
        value = format_count(limit, "day") if key == "max_data_age_days" else format_exact(limit)
    return f"{'at least' if key.startswith('min_') else 'at most'} {value}"


def _format_bounds(context: ReportContext, condition: GateCondition) -> str:
    low, high = (_format_metric(context, condition.key, bound) for bound in (condition.low, condition.high))
    return MISSING if low == high else f"{low} to {high}"


def _build_condition_blocks(context: ReportContext) -> Iterator[Block]:
    gate = context.record.gate
    if not gate.conditions:
        return
    rows = [
        TableRow(
            [
                _get_metric_name(context, condition.key),
                _format_limit(context, condition),
                _format_metric(context, condition.key, condition.estimate),
                _format_bounds(context, condition),
                TableCell(condition.status, condition.status),
            ]
        )
        for condition in gate.conditions
    ]
    statuses = {condition.key: condition.status for condition in gate.conditions}
    yield Heading(
        f"The {context.gate_name.lower()} of {get_detector_name(context)} {STATUS_HEADINGS[gate.status]}"
    )
    yield Table(["Condition", "Limit", "Test result", "Could be", "Verdict"], rows, "conditions")
    if statuses.keys() - {"no_worse_than", "better_than_chance"}:
        yield Paragraph(
            "A fixed limit passes if the whole range is within it, and fails if the whole range is outside "
            "it. Otherwise the data cannot decide. Each end of such a range holds with "
            f"{context.confidence_label} confidence, so it is a little narrower than a likely range.",
            "note",
        )
    if status := statuses.get("better_than_chance"):
        cause = "The test has too little data to show" if status == "undecided" else "The test did not show"
        yield Note(
            "A detector must beat guessing to pass.",
            f"{cause} that this one does, so it cannot pass, whatever the other conditions say.",
        )


def _build_change_blocks(context: ReportContext, previous: PreviousRunComparison) -> Iterator[Block]:
    significant_count = sum(change.significant and change.same_assumptions for change in previous.changes)
    subject = (
        format_count(significant_count, "figure has", "figures have")
        if significant_count
        else "No figure has"
    )
    differences = [truncate_text(difference, 240) for difference in previous.differences[:MAX_DIFFERENCES]]
    opening = "This compares the detector that was chosen in this run with that of run"
    if context.record.monitoring:
        opening = "This compares the new data with the last evaluation of the same detector, run"
    yield Heading(f"{subject} clearly changed since {format_date(previous.created)}")
    yield Paragraph(
        join_sentences(
            f"{opening} {truncate_text(previous.run)}.",
            None if differences else "The data, the job, the software and the choice are all the same.",
        )
    )
    if differences:
        yield BulletList(differences)
    if previous.changes:
        rows = [_build_change_row(context, change) for change in previous.changes]
        yield Table(["Figure", "Last run", "This run", "Change"], rows, "dense")


def _build_change_row(context: ReportContext, change: MetricChange) -> TableRow:
    values = [_format_metric(context, change.key, value) for value in (change.before, change.after)]
    verdict = "more than chance" if change.significant else "could be chance"
    if not change.same_assumptions:
        verdict = "the assumptions differ"
    return TableRow([_get_metric_name(context, change.key), *values, verdict])
