"""How the candidate's rates changed from validation to test, and from period to period."""

from collections.abc import Iterator

from reportgen.formatting import capitalize_first, format_percent
from reportgen.report.context import ReportContext, join_sentences
from reportgen.report.plots.periods import build_period_figures
from reportgen.report.sections.wording import get_detector_name
from reportgen.report.view import Block, BlockGroup, Heading, Note, Paragraph
from reportgen.schema.evaluation import RateDrift, TrendVerdict

# The finding and its consequence, by decreasing precedence.
TREND_TEXTS: dict[TrendVerdict, tuple[str, str]] = {
    "worse": (
        "The test was worse than validation.",
        "That is more than chance can explain, so plan on the test’s figures, as this report does.",
    ),
    "inconclusive": (
        "The data cannot tell whether the test agrees with validation.",
        "The gap is large enough to matter, but there are too few independent rows to confirm it.",
    ),
    "better": (
        "The test was better than validation.",
        "That is more than chance can explain, and production may be closer to the validation figures.",
    ),
    "same": ("The test agrees with validation.", "The differences are small enough to be chance."),
}


def build_validation_note(context: ReportContext) -> Iterator[Note]:
    """Yield the comparison of the test's rates with validation's, at the chosen threshold."""
    test, point = context.record.test, context.record.choice.point
    if context.record.monitoring or not (point and test.chosen and test.chosen.recall and test.chosen.fpr):
        return
    verdict: TrendVerdict = next(
        (key for key in TREND_TEXTS if key in (test.recall_trend, test.fpr_trend)), "same"
    )
    title, consequence = TREND_TEXTS[verdict]
    yield Note(
        title,
        f"With {get_detector_name(context)}, recall was {format_percent(test.chosen.recall.value)} in the "
        f"test and {format_percent(point.recall)} in validation. The false-positive rate was "
        f"{format_percent(test.chosen.fpr.value)} in the test and {format_percent(point.fpr)} in validation. "
        f"{consequence}",
    )


def build_drift_blocks(context: ReportContext) -> Iterator[Block]:
    """Yield the rates over time, with their effect on the daily figures."""
    test, figures = context.record.test, build_period_figures(context)
    sentences = [
        _describe_drift(context, name, drift, is_recall=is_recall)
        for name, drift, is_recall in (
            ("recall", test.recall_drift, True),
            ("the false-positive rate", test.fpr_drift, False),
        )
        if drift
    ]
    blocks: list[Block] = [Paragraph(join_sentences(*sentences))] if sentences else []
    blocks += [BlockGroup(figures, "pair align-bottom")] if figures else []
    if blocks:
        yield BlockGroup(
            [Heading(f"How {get_detector_name(context)} did over time"), *blocks], "keep-together"
        )


def _describe_drift(context: ReportContext, name: str, drift: RateDrift, *, is_recall: bool) -> str:
    rates, subject = drift.block_rates, capitalize_first(name)
    low, high = format_percent(min(rates)), format_percent(max(rates))
    extent = f"stayed at {low}" if low == high else f"varied between {low} and {high}"
    if drift.trend != "same":
        verb = "rose" if (drift.trend == "better") == is_recall else "fell"
        finding = (
            f"{subject} {verb} over time: it was {format_percent(rates[0])} in the oldest part of the data "
            f"and {format_percent(rates[-1])} in the newest."
        )
    elif drift.is_detected:
        finding = f"The scores shifted over time, and {name} {extent}."
    else:
        return f"{subject} showed no clear change over time."
    if not (drift.is_detected and context.record.daily):
        return finding
    if drift.is_projected:
        return f"{finding} The daily figures assume that this trend continues for one more test period."
    return f"{finding} The daily ranges are widened to allow for this."
