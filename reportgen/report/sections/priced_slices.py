"""The workload of each slice value, and the effect of suppressing it."""

from collections.abc import Iterator

from reportgen.formatting import (
    format_amount,
    format_approximate_percent,
    format_estimate,
    format_integer,
    format_list,
    truncate_text,
)
from reportgen.report.context import ReportContext, join_sentences, quote_text
from reportgen.report.sections.wording import append_range, get_detector_name
from reportgen.report.view import MISSING, Block, BlockGroup, Heading, Paragraph, Table, TableRow
from reportgen.schema.workload import PricedSlice, PricedSliceValue, WorkloadAnalysis

MAX_VALUES = 12
HEADERS = (
    *("Alerts a day", "Share that is real", "Analyst hours a day", "Analyst time a year"),
    *("Saving a year", "Extra misses a day", "Extra loss a year"),
)


def build_priced_slice_blocks(context: ReportContext, daily: WorkloadAnalysis) -> Iterator[Block]:
    """Yield a finding and a table for each slice column that has a flagged row."""
    is_existing = context.record.recommendation.detector == "existing"
    detector = get_detector_name(context, "existing" if is_existing else "chosen")
    slices = [priced for priced in daily.priced_slices if priced.values]
    for priced in slices:
        rows = [_build_row(context, value) for value in priced.values[:MAX_VALUES]]
        blocks = (
            Heading(f"Where the alerts of {detector} come from, by {quote_text(priced.column)}"),
            Paragraph(_describe_suppression(context, priced)),
            Table([truncate_text(priced.column, 30), *HEADERS], rows, "priced dense"),
        )
        yield BlockGroup(blocks, "keep-together")
    if slices:
        overlap = None
        if context.record.test.cases:
            overlap = (
                "A case counts under every value that flagged it, so the rows can add up to more than the "
                "total. Suppressing a value removes only the cases that no other value flagged."
            )
        text = (
            "The last three columns show the effect of suppressing a value, which means never flagging it. "
            "That is possible only if the value is known when the detector runs. All these figures assume "
            "that every alert is reviewed."
        )
        yield Paragraph(join_sentences(text, overlap), "note")


def _describe_suppression(context: ReportContext, priced: PricedSlice) -> str:
    """A value is advised only if its saving exceeds the upper bound of its added loss."""
    by_saving = sorted(priced.values, key=lambda value: -value.suppression_saving)
    proven = [value.name for value in by_saving if value.suppression_saving > value.added_loss.high]
    possible = [
        value.name
        for value in by_saving
        if value.added_loss.value < value.suppression_saving <= value.added_loss.high
    ]
    sentences = []
    if proven:
        sentences.append(
            f"Suppressing {format_list(map(quote_text, proven), 3)} would save more than it would lose, even "
            "at the top of the range of extra misses."
        )
    if possible:
        sentences.append(
            f"Suppressing {format_list(map(quote_text, possible), 3)} looks worthwhile, but the test has too "
            f"few {context.attack.plural} to rule out a larger loss."
        )
    if not sentences:
        sentences.append("No value is worth suppressing: none would save more than it would lose.")
    if len(priced.values) > MAX_VALUES:
        sentences.append(
            f"The table shows the {MAX_VALUES} values with the most alerts, and record.json lists all "
            f"{format_integer(len(priced.values))}."
        )
    return join_sentences(*sentences)


def _build_row(context: ReportContext, value: PricedSliceValue) -> TableRow:
    return TableRow(
        [
            truncate_text(value.name),
            append_range(format_estimate(value.alerts), value.alerts),
            MISSING if value.precision is None else format_approximate_percent(value.precision),
            format_amount(value.analyst_hours),
            context.format_yearly_money(value.review_cost),
            context.format_yearly_money(value.suppression_saving),
            append_range(format_estimate(value.added_misses), value.added_misses),
            format_estimate(value.added_loss, context.format_yearly_money),
        ]
    )
