"""The comparison with the baseline: the margin, regression against its own test, and the champion."""

from collections.abc import Iterator

from reportgen.formatting import (
    capitalize_first,
    format_approximate_percent,
    format_exact_percent,
    format_interval,
    format_percent,
    truncate_text,
)
from reportgen.report.context import ReportContext, join_sentences
from reportgen.report.sections.wording import get_detector_name, is_candidate_recommended
from reportgen.report.view import MISSING, Block, Heading, Note, Paragraph, Table, TableRow
from reportgen.schema.comparison import BaselineResult, BaselineRunSummary, DetectorComparison
from reportgen.schema.metrics import ConfidenceInterval
from reportgen.schema.reasons import BASELINE_ERROR_PHRASES

type Rates = tuple[ConfidenceInterval | None, ...]  # Recall, the false-positive rate and accuracy.


def format_cost_change(context: ReportContext, change: float) -> str:
    """Format a `change` in cost relative to the reference cost, or as an amount if that cost is 0."""
    baseline = context.record.baseline
    reference_cost = baseline.comparison.reference.cost if baseline and baseline.comparison else 0
    if monitoring := context.record.monitoring:
        reference_cost = monitoring.comparison.cost.before.value
    change = max(change, -reference_cost)  # A symmetric interval may extend below a cost of 0.
    size = abs(change)
    text = format_approximate_percent(size / reference_cost) if reference_cost else context.format_cost(size)
    return f"{'−' if change < 0 else '+' if change else ''}{text}"


def build_baseline_blocks(context: ReportContext) -> Iterator[Block]:
    """Yield the comparison that `gate.no_worse_than` asks for, or why there is none."""
    if not (baseline := context.record.baseline):
        return
    yield Heading("Against the current detector")
    if (run := baseline.reference_run) is None:
        yield Paragraph(
            "No earlier run qualifies as the current detector, so there is nothing to compare with."
        )
    elif baseline.comparison is None:
        cause = "it has already seen too much of this run’s test data"
        yield Paragraph(
            f"The current detector, from run {truncate_text(run.run)}, could not be compared, because "
            f"{BASELINE_ERROR_PHRASES[run.error] if run.error else cause}."
        )
    else:
        yield Paragraph(_describe_comparison(context, run, baseline.comparison))
        yield _build_rate_table(context, run, baseline.comparison)
        yield from _build_rule_notes(context, baseline)
    if context.record.stored_format > 1:  # Format 1 had no champion.
        yield Note("Which detector is in use next.", _describe_champion(context))


def _describe_comparison(
    context: ReportContext, run: BaselineRunSummary, comparison: DetectorComparison
) -> str:
    verdict = {
        "better": "costs less, by more than chance can explain",
        "worse": "costs more, by more than chance can explain",
        "same": "is not clearly cheaper or more expensive",
    }[comparison.verdict]
    return (
        f"The current detector comes from run {truncate_text(run.run)}. Both detectors were tested on the "
        f"same {context.row.format_count(comparison.rows)}, which neither had seen. There, "
        f"{get_detector_name(context)} {verdict}."
    )


def _build_rate_table(
    context: ReportContext, run: BaselineRunSummary, comparison: DetectorComparison
) -> Table:
    candidate, reference = (
        (one.metrics.recall, one.metrics.fpr, one.accuracy) if one.metrics else (None, None, one.accuracy)
        for one in (comparison.candidate, comparison.reference)
    )
    results: list[tuple[str, Rates, bool]] = [
        (capitalize_first(get_detector_name(context)), candidate, is_candidate_recommended(context)),
        ("The current detector, now", reference, context.record.recommendation.detector == "baseline"),
        ("The current detector, in its own test", (run.recall, run.fpr, run.accuracy), False),
    ]
    columns = [
        (index, name)
        for index, name in enumerate(("Recall", "False-positive rate", "Accuracy"))
        if candidate[index]
    ]
    rows = [
        TableRow(
            [name, *(format_interval(rates[index], format_percent, MISSING) for index, _ in columns)],
            is_recommended,
        )
        for name, rates, is_recommended in results
    ]
    return Table(["Detector", *(f"{name} (likely)" for _, name in columns)], rows, "baseline dense")


def _build_rule_notes(context: ReportContext, baseline: BaselineResult) -> Iterator[Note]:
    margin = format_exact_percent(context.job.gate.margin)
    if context.record.stored_format > 1:  # Format 1 had no margin.
        yield Note(
            f"The check tolerates a rise in cost of {margin} (gate.margin).",
            "A larger rise fails if the data confirm it, and is undecided if they do not. A smaller rise "
            "passes, unless the test is too small to rule out a much larger one. The range in the table of "
            "conditions is a 99% range.",
        )
    decay = {
        True: "The current detector does clearly worse on this run’s data than it did in its own test.",
        False: "The current detector shows no clear decline since its own test.",
        None: None,
    }[baseline.decayed]
    if baseline.regression and baseline.regression.low > 0:
        yield Note(
            "Detection has become worse, so the check fails.",
            join_sentences(
                f"Even the best detector on offer now costs over {margin} more than the current detector did "
                "in its own test, at the same prices, and chance cannot explain that.",
                decay,
            ),
        )
    elif baseline.regression:
        rule = (
            f"The check would also fail if even the best detector on offer clearly cost over {margin} more "
            "than the current detector did in its own test. That did not happen."
        )
        yield Note("Decline over time.", join_sentences(rule, decay))
    elif decay:
        yield Note("Decline over time.", decay)


def _describe_champion(context: ReportContext) -> str:
    outcome = {
        "candidate": f"This run recommends {get_detector_name(context)}.",
        "existing": f"This run recommends keeping {get_detector_name(context, 'existing')}.",
        "baseline": "This run recommends keeping the current detector, so the champion does not change.",
        "none": "This run recommends no detector, so the champion does not change.",
    }[context.record.recommendation.detector]
    return (
        f"The champion is the run whose detector should be in use. {outcome} A later run is compared with "
        "the detector that was recommended, never with one that was rejected. To overrule this, run "
        "reportgen accept, which records who approved which run, and why."
    )
