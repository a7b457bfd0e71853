"""The section on the existing detectors: each alone, their overlap, their combination and their worth."""

from collections.abc import Iterator
from functools import partial

from reportgen.formatting import (
    capitalize_first,
    format_estimate,
    format_integer,
    format_interval,
    format_percent,
    format_range,
    truncate_text,
)
from reportgen.report.context import (
    DAYS_PER_YEAR,
    ReportContext,
    format_column_threshold,
    join_sentences,
    quote_text,
)
from reportgen.report.plots.overlap import draw_overlap
from reportgen.report.sections.detector_advice import (
    describe_advice,
    format_detector_names,
    mark_saving,
    sum_savings,
)
from reportgen.report.sections.wording import append_range
from reportgen.report.view import (
    MISSING,
    Block,
    BlockGroup,
    Figure,
    Heading,
    InlineElement,
    Note,
    Paragraph,
    ReportSection,
    RichText,
    Table,
    TableRow,
)
from reportgen.schema.detectors import DetectorAdvice, DetectorSetComparison, SetupResult

MAX_OVERLAP_COLUMNS = 7


def build_detector_section(context: ReportContext) -> ReportSection | None:
    """Return the section; None for at most one detector that has no license and is kept."""
    detectors, comparison = context.record.detectors, context.record.detector_comparison
    if not (comparison or any(one.license or one.advice == "retire" for one in detectors)):
        return None
    blocks = [*_build_advice_notes(context), *_build_saving_table(context)]
    if not comparison:
        return ReportSection("detectors", "Whether today’s detector is worth its cost", blocks)
    blocks += _build_standalone_table(context)
    blocks += _build_overlap_blocks(context, comparison)
    blocks += _build_setup_table(context, comparison)
    return ReportSection("detectors", "Today’s detectors: which to keep", blocks)


def _format_label(index: int, detector: DetectorAdvice) -> str:
    """The number identifies `detector` in the figure, which holds no user's text."""
    return f"{index + 1}\u00a0{truncate_text(detector.name, 30)}"


def _build_advice_notes(context: ReportContext) -> Iterator[Block]:
    if context.recommended and context.recommended.key == "chosen" and not context.is_score_only:
        yield Paragraph("Page one recommends the new detector. This advice applies until that is in use.")
    for detector in context.record.detectors:
        title = f"{detector.advice.capitalize()} {quote_text(detector.name)}."
        yield Note(title, describe_advice(context, detector))


def _build_saving_table(context: ReportContext) -> Iterator[Block]:
    if not context.record.daily:
        return
    rows, format_money = [], context.format_yearly_money
    for detector in context.record.detectors:
        if not (saving := sum_savings([detector])):
            return
        bounds = InlineElement(format_range(saving, format_money), "span", "range")
        cells: list[RichText] = [truncate_text(detector.name, 30), detector.advice]
        cells += map(format_money, (detector.license / DAYS_PER_YEAR, detector.alert_saving or 0))
        cells.append(format_money(detector.added_loss or 0))
        cells.append(["−" * (saving.value < 0), mark_saving(context, detector), " ", bounds])
        rows.append(TableRow(cells))
    headers = ["Detector", "Advice", "License saved", "Cost of alerts saved", "Extra loss", "Net saving"]
    yield Heading("What dropping each detector would change in a year")
    yield Table(headers, rows, "retirements dense")
    yield Paragraph(
        join_sentences(
            "A negative saving is a cost, and every alert is taken to be reviewed. The small figures are "
            "likely ranges. A detector is retired only if the validation and test data together confirm a "
            "saving, and they then give the low end of its range.",
            "Each row assumes that the other detectors marked “keep” stay in use."
            if context.has_detector_set
            else None,
        ),
        "note",
    )


def _build_standalone_table(context: ReportContext) -> Iterator[Block]:
    detectors, existing, rows = context.record.detectors, context.record.data.existing_detector, []
    assert existing
    for index, (detector, column) in enumerate(zip(detectors, existing.column_detectors, strict=True)):
        test = detector.alone.test
        cells = [
            _format_label(index, detector),
            format_column_threshold(column, detector.threshold) + " *" * detector.is_threshold_selected,
            *(format_interval(rate, format_percent, MISSING) for rate in (test.recall, test.fpr)),
            format_percent(detector.roc_auc),
            *map(format_integer, (detector.unique_attacks, detector.unique_false_alarms)),
        ]
        rows.append(TableRow(cells))
    headers = ["Detector", "Threshold", "Recall (likely)", "False-positive rate (likely)", "ROC area"]
    headers += [f"{capitalize_first(context.attack.plural)} that only it caught"]
    yield Heading(f"Each detector alone, on the same {context.row.format_count(context.record.test.rows)}")
    yield Table([*headers, "False alarms that only it raised"], rows, "standalone dense")
    yield Paragraph(
        join_sentences(
            "The ROC area measures the scores over all thresholds: guessing gives 50%.",
            "*\u00a0The job gives no threshold, so the cheapest one on the validation data is used."
            if any(detector.is_threshold_selected for detector in detectors)
            else None,
        ),
        "note",
    )


def _build_overlap_blocks(context: ReportContext, comparison: DetectorSetComparison) -> Iterator[Block]:
    names, attacks = [detector.name for detector in context.record.detectors], context.attack.plural
    flagged = [pattern for pattern in comparison.patterns if pattern.names]
    columns = [
        ([names.index(name) for name in pattern.names], pattern.attack_fraction, pattern.benign_fraction)
        for pattern in flagged[:MAX_OVERLAP_COLUMNS]
    ]
    if not (columns and (recall := comparison.any_of.test.recall)):
        return
    unique_recall = sum(one.unique_recall.value for one in context.record.detectors if one.unique_recall)
    figure = Figure(
        "detector_overlap",
        f"Of all {attacks}, {format_percent(max(0, recall.value - unique_recall))} are caught by several "
        f"detectors, {format_percent(unique_recall)} by only one, and {format_percent(1 - recall.value)} by "
        "none",
        f"Each pair of bars is the share of {attacks} (blue, left) and of {context.benign.plural} (orange, "
        "right) that are flagged by the detectors with a black dot below it, and by no other."
        + f" The {MAX_OVERLAP_COLUMNS} largest groups are shown."
        * (len(flagged) > MAX_OVERLAP_COLUMNS),
        " · ".join(_format_label(*item) for item in enumerate(context.record.detectors)),
        partial(draw_overlap, [str(index + 1) for index in range(len(names))], columns),
        "wide overlap",
    )
    yield BlockGroup([figure], "keep-together")


def _build_setup_table(context: ReportContext, comparison: DetectorSetComparison) -> Iterator[Block]:
    setups = {"any_of": ("Today’s setup: alert if any detector does", comparison.any_of)}
    if comparison.kept.names != comparison.any_of.names:
        setups["kept"] = (f"The smaller setup: {_describe_members(comparison.kept)}", comparison.kept)
    setups["combination"] = ("A trained combination of their scores", comparison.combination)
    for detector in context.record.detectors:
        setups[f"only {detector.name}"] = (f"{quote_text(detector.name)} alone", detector.alone)
    recommended_key = context.recommended.key if context.recommended else None
    highlighted_key = {"existing": "any_of", "kept": "kept"}.get(recommended_key or "")
    rows = [
        TableRow([label, *_format_setup(context, setup)], key == highlighted_key)
        for key, (label, setup) in setups.items()
    ]
    headers = ["Missed", "False alarms"]
    if context.record.daily:
        headers = [
            "Missed a day",
            "Alerts a day",
            "Analyst time",
            "Expected loss",
            "Licenses",
            "Total a year",
        ]
    best = {
        "any_of": "No other way to use these detectors is clearly better than today’s",
        "kept": "The best way to use these detectors is the smaller setup",
        "combination": "The best way to use these detectors is to combine their scores",
    }[comparison.best]
    verdict = {
        "better": "costs less than today’s setup, by more than chance can explain",
        "worse": "costs more than today’s setup, by more than chance can explain",
        "same": "is not clearly cheaper or more expensive than today’s setup",
    }[comparison.combination_comparison.verdict]
    names = format_detector_names(comparison.combination.names) or "no detector"
    note = (
        f"The trained combination weighs the scores of {names}, and was fitted without the test data. It "
        f"{verdict}. To get a detector that you can deploy from these scores, name them in data.keep."
    )
    if comparison.any_of.daily != context.plans["existing"].forecast:
        note += " This table uses the labelled data alone, so its figures differ from those of page one."
    table = Table(["Setup", *headers], rows, "setups dense")
    yield BlockGroup([Heading(best), table, Paragraph(note, "note")], "keep-together")


def _describe_members(setup: SetupResult) -> str:
    return f"only {format_detector_names(setup.names)}" if setup.names else "no detector"


def _format_setup(context: ReportContext, setup: SetupResult) -> list[RichText]:
    if not (daily := setup.daily):
        return [format_integer(setup.test.fn), format_integer(setup.test.fp)]
    costs = daily.review_cost, daily.miss_cost, daily.license_cost, daily.cost.value
    return [
        *(append_range(format_estimate(amount), amount) for amount in (daily.misses, daily.alerts)),
        *map(context.format_yearly_money, costs),
    ]
