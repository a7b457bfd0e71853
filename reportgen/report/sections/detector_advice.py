"""Sentences on keeping or retiring an existing detector, shared by page one and the sections."""

from collections.abc import Iterable, Sequence

from reportgen.formatting import format_amount, format_list
from reportgen.report.context import ReportContext, quote_text
from reportgen.report.view import InlineElement, RichText, join_text
from reportgen.schema.detectors import DetectorAdvice
from reportgen.schema.metrics import ConfidenceInterval


def format_detector_names(names: Iterable[str]) -> str:
    """Quote and join the column `names`."""
    return format_list(map(quote_text, names), 4)


def sum_savings(detectors: Sequence[DetectorAdvice]) -> ConfidenceInterval | None:
    """Return the daily saving of dropping `detectors`; None if one is unknown.

    For a retired detector, the lower bound is the one that justified it, from validation and test rows.
    """
    value = low = high = 0.0
    for detector in detectors:
        if not (saving := detector.saving):
            return None
        is_proven = detector.advice == "retire" and detector.min_saving is not None
        low += min(saving.value, detector.min_saving or 0) if is_proven else saving.low
        value, high = value + saving.value, high + saving.high
    return ConfidenceInterval(value=value, low=low, high=high)


def mark_saving(context: ReportContext, detector: DetectorAdvice) -> InlineElement:
    """Format the absolute yearly saving of dropping `detector`. Requires its `saving`."""
    assert detector.saving
    index = context.record.detectors.index(detector)
    text = context.format_yearly_money(abs(detector.saving.value))
    return InlineElement(text, "span", figure_name=f"detector_{index}.yearly_saving")


def describe_advice(context: ReportContext, detector: DetectorAdvice) -> RichText:
    """Return the reason for `detector.advice`, and what dropping it would change."""
    price = "its license and alerts" if detector.license else "its alerts"
    catches = f"the {'extra ' * context.has_detector_set}{context.attack.plural} that it catches"
    reason = {
        "saving": f"Missing {catches} would cost less than {price}.",
        "duplicate": f"It flags exactly the same {context.row.plural} as "
        f"{quote_text(detector.duplicate_of or '')}.",
        "useful": f"Missing {catches} would cost clearly more than {price}.",
        "no_saving": f"It seems to be worth {price}, though the data cannot confirm that.",
        "unproven": f"It may not be worth {price}, but the data cannot confirm that.",
        "min_recall": "Without it, recall would fall below the limit that you set.",
        "threshold": "It does not pay at today’s threshold, but would at the one that this report gives.",
        "feature": "The new detector reads its score.",
        "combination": "The best combination of the detectors needs its score.",
    }[detector.reason]
    request = None
    if detector.required_attacks:
        attacks = context.attack.plural
        request = f"About {format_amount(detector.required_attacks)} labelled {attacks} would settle it."
    is_priced = detector.reason not in ("feature", "combination", "threshold")
    return join_text(reason, _describe_effect(context, detector) if is_priced else None, request)


def _describe_effect(context: ReportContext, detector: DetectorAdvice) -> RichText | None:
    if not (detector.saving and context.record.daily):
        return None
    verb = "save" if detector.saving.value >= 0 else "cost"
    misses = "In the test, that added no miss."
    if detector.added_misses:
        misses = f"That allows for {format_amount(detector.added_misses)} extra misses a day."
    return t"Dropping it would {verb} about {mark_saving(context, detector)} a year. {misses}"
