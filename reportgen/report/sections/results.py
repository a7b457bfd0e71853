"""The section on test results: confusion matrices, rates and curves."""

from collections.abc import Iterator

from reportgen.formatting import capitalize_first, format_integer, format_interval, format_percent
from reportgen.report.context import ReportContext, join_sentences
from reportgen.report.plots.curves import build_precision_figure, build_roc_figure, build_score_figure
from reportgen.report.sections.drift import build_drift_blocks, build_validation_note
from reportgen.report.sections.sample_notes import build_sample_notes
from reportgen.report.sections.wording import get_detector_name
from reportgen.report.view import (
    Block,
    BlockGroup,
    Heading,
    InlineElement,
    Paragraph,
    ReportSection,
    Table,
    TableCell,
    TableRow,
    wrap_beside_figure,
)
from reportgen.schema.metrics import BinaryMetrics, ConfusionCounts

type NamedMetrics = tuple[str, BinaryMetrics]


def build_results_section(context: ReportContext) -> ReportSection | None:
    """Return the section; None if the job raises no alerts."""
    test = context.record.test
    if not test.chosen:
        return None
    columns = _select_columns(context, test.chosen)
    matrices = [
        _build_matrix(context, name, metrics, test.blocked if metrics is test.chosen else None)
        for name, metrics in columns[:2]
        if not (test.blocked and metrics is test.default)  # Its blocked counts are not recorded.
    ]
    figures = [figure for figure in (build_roc_figure(context), build_precision_figure(context)) if figure]
    remarks: list[Block] = [*build_validation_note(context), *_build_ranking_paragraph(context)]
    blocks = (
        BlockGroup(matrices, "pair align-bottom"),
        _build_rate_table(context, columns),
        _build_rate_footnote(context, columns),
        *build_sample_notes(context),
        BlockGroup(figures, "pair align-bottom"),
        *wrap_beside_figure(build_score_figure(context), remarks),
        *build_drift_blocks(context),
    )
    return ReportSection("results", "Test results", blocks)


def _select_columns(context: ReportContext, chosen: BinaryMetrics) -> list[NamedMetrics]:
    """Return the recommended detector first, then the candidate and what it is compared with."""
    recommended, default = context.recommended, context.record.test.default
    columns = [(get_detector_name(context), chosen)]
    if recommended and recommended.key != "chosen" and recommended.metrics:
        columns.insert(0, (get_detector_name(context, recommended.key), recommended.metrics))
        if recommended.key == "kept" and columns[1][0] != context.existing_name:
            columns.insert(1, (context.existing_name, context.options["existing"].test))
    elif (existing := context.options.get("existing")) and columns[0][0] != context.existing_name:
        columns.append((get_detector_name(context, "existing"), existing.test))
    if default and context.has_probabilities:
        columns.append(("the usual threshold of 0.50", default))
    return columns


def _build_matrix(
    context: ReportContext, name: str, counts: ConfusionCounts, blocked: ConfusionCounts | None
) -> BlockGroup:
    """Return actual classes in rows and actions in columns: 2 x 3 with `blocked`, which `counts` includes."""

    def build_cell(count: int, label: str, css_class: str) -> TableCell:
        return TableCell([InlineElement(format_integer(count)), label], css_class)

    blocked_tp, blocked_fp = (blocked.tp, blocked.fp) if blocked else (0, 0)
    false_alarm_count = counts.fp - blocked_fp
    attack_cells = [
        build_cell(blocked_tp, "stopped", "correct"),
        build_cell(counts.tp - blocked_tp, "caught", "correct"),
        build_cell(counts.fn, "missed", "incorrect"),
    ]
    benign_cells = [
        build_cell(blocked_fp, "false block" if blocked_fp == 1 else "false blocks", "incorrect"),
        build_cell(
            false_alarm_count, "false alarm" if false_alarm_count == 1 else "false alarms", "incorrect"
        ),
        build_cell(counts.tn, "correctly allowed", "correct"),
    ]
    start = 0 if blocked else 1
    rows = [
        TableRow([TableCell(capitalize_first(noun.plural), is_row_header=True), *cells[start:]])
        for noun, cells in ((context.attack, attack_cells), (context.benign, benign_cells))
    ]
    title = (
        f"{capitalize_first(name)} missed {format_integer(counts.fn)} of "
        f"{context.attack.format_count(counts.tp + counts.fn)}"
    )
    table = Table(["Actual", *("Blocked", "Alerted", "Allowed")[start:]], rows, "outcomes")
    return BlockGroup([Heading(title), table])


def _build_rate_table(context: ReportContext, columns: list[NamedMetrics]) -> Table:
    attacks, benign = context.attack.plural, context.benign.plural
    measures = {
        "recall": ("Recall", f"{capitalize_first(attacks)} that were caught"),
        "fpr": ("False-positive rate", f"{capitalize_first(benign)} that were flagged"),
        "precision": ("Precision", f"Flagged {context.row.plural} that were {attacks}"),
        "specificity": ("Specificity", f"{capitalize_first(benign)} that were allowed"),
        "accuracy": ("Accuracy", "Decisions that were right"),
        "error_rate": ("Error rate", "Decisions that were wrong"),
        "f1": ("F1", "Recall and precision combined"),
    }
    rows = [
        TableRow(
            [
                TableCell(name, "name"),
                TableCell(definition, "text"),
                *(format_interval(getattr(metrics, key), format_percent) for _, metrics in columns),
            ]
        )
        for key, (name, definition) in measures.items()
    ]
    headers = [capitalize_first(name) for name, _ in columns]
    return Table(["Measure", TableCell("What it counts", "text"), *headers], rows, "rates dense stacked")


def _build_rate_footnote(context: ReportContext, columns: list[NamedMetrics]) -> Paragraph:
    is_undefined = not all(metrics.precision for _, metrics in columns)
    is_subset = any(one.tp + one.fp + one.fn + one.tn != context.record.test.rows for _, one in columns)
    text = join_sentences(
        "The figures in brackets are likely ranges. Precision, accuracy, the error rate and F1 depend on how "
        f"common {context.attack.plural} are in the test data, so they will differ in production.",
        "Precision is undefined where nothing was flagged." if is_undefined else None,
        "The current detector is measured only on the test data that it never saw." if is_subset else None,
    )
    return Paragraph(text, "note")


def _build_ranking_paragraph(context: ReportContext) -> Iterator[Paragraph]:
    test = context.record.test
    if test.roc_auc is None:
        return
    inversion = None
    if test.is_inverted:
        inversion = (
            f"The scores are inverted: {context.attack.plural} score lower than {context.benign.plural}. "
            "Check which way the labels and the scores run."
        )
    text = (
        f"Over all thresholds, the area under the ROC curve is {format_percent(test.roc_auc)}, where "
        f"guessing would give 50%. The average precision is {format_percent(test.average_precision)}."
    )
    yield Paragraph(join_sentences(text, inversion))
