"""An evaluation's comparison with the original test: the table, and its section."""

from collections.abc import Iterator

from reportgen.formatting import (
    NumberFormatter,
    capitalize_first,
    format_amount,
    format_count,
    format_date,
    format_estimate,
    format_exact_percent,
    format_integer,
    format_percent,
    format_range,
    truncate_text,
)
from reportgen.report.context import FigureKey, ReportContext, join_sentences
from reportgen.report.view import (
    Block,
    Heading,
    InlineElement,
    Note,
    Paragraph,
    ReportSection,
    RichText,
    Table,
    TableCell,
    TableRow,
)
from reportgen.schema.evaluation import TrendVerdict
from reportgen.schema.metrics import ConfidenceInterval
from reportgen.schema.monitoring import MonitoringResult, PerformanceChange

VERDICT_CELLS: dict[TrendVerdict, TableCell] = {
    "better": TableCell("clearly better", "passed"),
    "same": TableCell("as tested", "passed"),
    "worse": TableCell("clearly worse", "failed"),
    "inconclusive": TableCell("cannot tell", "undecided"),
}


def describe_evaluated_rows(context: ReportContext, monitoring: MonitoringResult) -> str:
    """Return sentences on the evaluated rows, and on those that were skipped as seen."""
    size = context.record.data.test
    dates = ""
    if size.first_date and size.last_date:
        dates = f", from {format_date(size.first_date)} to {format_date(size.last_date)}"
    skipped = "No row had to be skipped as already seen."
    if monitoring.seen_rows:
        rows = format_count(monitoring.seen_rows, "more row was", "more rows were")
        skipped = f"{rows} skipped as already seen when the detector was built."
    rows = context.row.format_count(context.record.test.rows)
    return f"It was tested, unchanged, on {rows}{dates}. {skipped}"


def is_change_priced_alike(context: ReportContext, change: PerformanceChange, key: FigureKey) -> bool:
    """Whether `change.after` prints like the daily forecast of `key`, which may include more effects."""
    forecast = context.plans["chosen"].forecast
    formatter = context.format_yearly_money if key == "cost" else format_amount
    return forecast is not None and all(
        formatter(getattr(getattr(forecast, key), part)) == formatter(getattr(change.after, part))
        for part in ("value", "low", "high")
    )


def build_comparison_table(context: ReportContext, monitoring: MonitoringResult) -> Iterator[Block]:
    """Yield the original test beside the evaluated rows, with a heading and a footnote."""
    comparison, test = monitoring.comparison, context.record.test
    rows, is_priced_alike = [], True

    def add_row(
        label: str,
        before: ConfidenceInterval,
        after: ConfidenceInterval,
        formatter: NumberFormatter,
        change: PerformanceChange | None,
    ) -> None:
        cells = [_format_with_range(interval, formatter) for interval in (before, after)]
        rows.append(TableRow([label, *cells, VERDICT_CELLS[change.verdict] if change else ""]))

    old, new = comparison.original_metrics, test.chosen
    if old and new and old.recall and new.recall and old.fpr and new.fpr:
        label = f"{capitalize_first(context.attack.plural)} caught (recall)"
        add_row(label, old.recall, new.recall, format_percent, comparison.misses)
        label = f"{capitalize_first(context.benign.plural)} wrongly flagged"
        add_row(label, old.fpr, new.fpr, format_percent, comparison.false_alarms)
    if comparison.original_accuracy and test.class_report:
        accuracies = comparison.original_accuracy, test.class_report.accuracy
        add_row("Given the right class", *accuracies, format_percent, comparison.class_cost)
    daily_rows: list[tuple[str, FigureKey, PerformanceChange | None, NumberFormatter]] = [
        ("Missed a day", "misses", comparison.misses, format_amount),
        ("Alerts a day", "alerts", comparison.alerts, format_amount),
        ("Total cost a year", "cost", comparison.cost, context.format_yearly_money),
    ]
    for label, key, change, formatter in daily_rows if context.record.daily else []:
        if change:
            add_row(label, change.before, change.after, formatter, change)
            is_priced_alike &= is_change_priced_alike(context, change, key)
    if not context.record.daily:
        cost = comparison.cost
        label = f"{'Cost' if context.has_monetary_costs else 'Errors'} per {context.row.singular}"
        add_row(label, cost.before, cost.after, context.format_cost, cost)
    yield Heading("Its original test, and the new data")
    yield Table(["Measure", "Original test (likely)", "New data (likely)", "Verdict"], rows, "then-and-now")
    margin = format_exact_percent(context.job.gate.margin)
    note = join_sentences(
        f"Both columns use the same assumptions. “Clearly worse” means a proven rise of over {margin} in "
        "errors or cost.",
        None
        if is_priced_alike
        else "To compare like with like, this table leaves out trends, backlogs and unlabelled production "
        "data, which the other daily figures and their ranges include.",
    )
    yield Paragraph(note, "note")


def _format_with_range(interval: ConfidenceInterval, formatter: NumberFormatter) -> RichText:
    if interval.value == 0 or interval.low == interval.high:
        return format_estimate(interval, formatter)
    bounds = InlineElement(f"({format_range(interval, formatter)})", "span", "muted")
    return [formatter(interval.value), " ", bounds]


def build_monitoring_section(context: ReportContext) -> ReportSection | None:
    """Return what was evaluated, and how it is judged; None for a training run."""
    if not (monitoring := context.record.monitoring):
        return None
    source, margin = monitoring.source, format_exact_percent(context.job.gate.margin)
    blocks = (
        Note(
            "Nothing was trained or chosen in this run.",
            f"The detector and its thresholds come from run {truncate_text(source.run)} of "
            f"{format_date(source.created)}, whose report says how they were chosen. In the sections below, "
            "“the test” means the new data, and “validation” means the data with which that run chose.",
        ),
        Note(
            "The new data.",
            f"{describe_evaluated_rows(context, monitoring)} A detector does too well on rows that it was "
            "built from, so they never count. The original test had "
            f"{format_integer(source.data.test.rows)} rows.",
        ),
        Note(
            "How it is judged.",
            f"The detector is worse if its cost rose by over {margin} (gate.margin), beyond what chance can "
            "explain. The same rise in misses or alerts also counts, unless the cost clearly fell. The "
            "verdict is “cannot tell” where the estimate is that far above the original test’s range without "
            "proof, or where a doubling cannot be ruled out. Otherwise it performs as tested.",
        ),
    )
    return ReportSection("monitoring", "What was evaluated", blocks)
