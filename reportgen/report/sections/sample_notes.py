"""What the test's figures count: weights, effective sample sizes, cases and unseen patterns."""

from collections.abc import Iterator

from reportgen.formatting import (
    capitalize_first,
    format_count,
    format_integer,
    format_interval,
    format_percent,
    format_significant,
    format_whole_percent,
)
from reportgen.report.context import ReportContext, join_sentences, quote_text
from reportgen.report.sections.wording import SAMPLED_TABLE_WARNING, get_detector_name
from reportgen.report.view import Note
from reportgen.schema.dataset import DataSummary
from reportgen.schema.evaluation import CaseSummary, DetectionDelay
from reportgen.schema.metrics import BinaryMetrics

MAX_EFFECTIVE_FRACTION = 0.9  # An effective size above this fraction of the count is not reported.
DURATION_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def has_weights(data: DataSummary) -> bool:
    """Whether the rows have sampling weights, from a column or per file."""
    return bool(data.weight or data.weighted_attack_share or any(source.weight for source in data.sources))


def format_duration(data: DataSummary, duration: float) -> str:
    """Format `duration`, which is in seconds or in the unit of a numeric time column."""
    if data.is_time_numeric and data.time:
        return f"{format_significant(duration)} in the units of {quote_text(data.time.column)}"
    unit, seconds = next((pair for pair in DURATION_UNITS if duration >= pair[1]), DURATION_UNITS[-1])
    return format_count(format_significant(duration / seconds, 2), unit)


def build_sample_notes(context: ReportContext) -> Iterator[Note]:
    """Yield the notes that apply to the test data. Requires `test.chosen`."""
    test = context.record.test
    assert test.chosen
    if has_weights(context.record.data):
        yield Note(
            "The rates are weighted, and the counts are not.",
            "Each row stands for as many production rows as its weight says. Every rate and daily figure "
            "allows for that, so dividing one count by another will not give the rates above.",
        )
    if context.record.data.sampling_jump:
        yield Note("These rates come from a sample.", SAMPLED_TABLE_WARNING)
    yield from _build_effective_size_note(context, test.chosen)
    if test.cases:
        yield _build_case_note(context, test.chosen, test.cases)
        if test.cases.detection_delay:
            yield _build_delay_note(context, test.cases.detection_delay)
    if test.shared and test.unshared:
        yield _build_unseen_pattern_note(context, test.shared, test.unshared)


def _build_effective_size_note(context: ReportContext, counts: BinaryMetrics) -> Iterator[Note]:
    test = context.record.test
    attack_count, benign_count = counts.tp + counts.fn, counts.fp + counts.tn
    sizes = (test.effective_attacks, attack_count), (test.effective_benign, benign_count)
    is_reduced = any(effective < MAX_EFFECTIVE_FRACTION * count for effective, count in sizes)
    if not is_reduced or context.record.stored_format == 1:  # Format 1 did not store effective sizes.
        return
    cause = "Rows that share a group or a pattern tend to be right or wrong together."
    if has_weights(context.record.data):
        cause = "Unequal weights, and any rows that are alike, make the test less informative than its size."
    yield Note(
        "The test is smaller than it looks.",
        f"{cause} Its {context.attack.format_count(attack_count)} are worth about "
        f"{format_integer(test.effective_attacks)} independent ones, and its "
        f"{context.benign.format_count(benign_count)} about {format_integer(test.effective_benign)}. The "
        "likely ranges allow for this.",
    )


def _build_case_note(context: ReportContext, counts: BinaryMetrics, cases: CaseSummary) -> Note:
    return Note(
        "These figures count cases, not rows.",
        f"The test has {format_count(context.record.test.rows, 'case')}, made of "
        f"{format_count(cases.rows, 'row')}. The {format_integer(counts.tp + counts.fn)} that are "
        f"{context.attack.plural} contain {format_count(cases.attack_rows, 'row')} labelled as such. "
        f"{capitalize_first(get_detector_name(context))} flagged {format_count(cases.flagged_rows, 'row')} "
        f"in {format_count(counts.tp + counts.fp, 'case')}; one flagged row is enough to flag its case.",
    )


def _build_delay_note(context: ReportContext, delay: DetectionDelay) -> Note:
    data = context.record.data
    quantiles = [
        f"{share} were flagged within {format_duration(data, duration)}."
        for share, duration in (("Half", delay.median), ("Nine in ten", delay.percentile_90))
        if duration > 0
    ]
    return Note(
        "Time to detection.",
        join_sentences(
            f"Of the {format_count(delay.cases, 'case')} that {get_detector_name(context)} caught, "
            f"{format_whole_percent(delay.immediate_fraction)} were flagged as soon as the "
            f"{context.attack.singular} began.",
            *quantiles,
        ),
    )


def _build_unseen_pattern_note(context: ReportContext, shared: BinaryMetrics, unseen: BinaryMetrics) -> Note:
    shared_count = shared.tp + shared.fp + shared.fn + shared.tn
    rates = [
        f"{name} was {format_interval(rate, format_percent)}"
        for name, rate in (("recall", unseen.recall), ("the false-positive rate", unseen.fpr))
        if rate
    ]
    result = "So the test cannot show how it does on anything new."
    if rates:
        result = (
            f"On the rest, whose patterns {get_detector_name(context)} had never seen, {' and '.join(rates)}."
        )
    return Note(
        "Unseen patterns.",
        f"The training data contain an exact match for {format_integer(shared_count)} of the test’s "
        f"{context.row.format_count(context.record.test.rows)}. {result}",
    )
