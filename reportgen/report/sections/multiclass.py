"""Multiclass results: per-class metrics, and the confusion matrix split into tables that fit the page."""

import math
from collections.abc import Iterator

from reportgen.formatting import (
    format_count,
    format_integer,
    format_interval,
    format_list,
    format_percent,
    format_range,
    truncate_text,
)
from reportgen.report.context import ReportContext, quote_text
from reportgen.report.view import (
    MISSING,
    Block,
    BlockGroup,
    BulletList,
    Heading,
    Note,
    Paragraph,
    ReportSection,
    Table,
    TableCell,
    TableRow,
)
from reportgen.schema.evaluation import ClassMetrics, MulticlassReport

MAX_CLASSES = 50  # The largest classes are shown; the record has them all.
MAX_NAMED_COLUMNS = 6  # With more classes, the matrix's columns are numbered.
MAX_PAGE_ONE_CLASSES = 16
MAX_UNBROKEN_CLASSES = 20  # Up to this size, a matrix is kept on one page.
MAX_MATRIX_WIDTH = 86  # In digits, excluding the class names.
CELL_PADDING = 1  # In digits.
MIN_SHADED_FRACTION = 0.1

type CountMatrix = list[list[int]]  # Rows are actual classes, columns predicted ones.


def build_multiclass_summary(context: ReportContext) -> Iterator[Block]:
    """Yield page one's matrix, or the classes of lowest recall if it is too large, and the top confusions."""
    test = context.record.test
    report, names, matrix = test.class_report, test.classes, test.matrix
    assert report and names and matrix
    if len(names) <= MAX_PAGE_ONE_CLASSES:
        yield Heading(f"How the {context.row.format_count(test.rows)} in the test were classified")
        yield from (table for _, table in _build_matrix_tables(names, matrix, as_percent=False))
    else:
        results = sorted(
            ((result, result.recall) for result in report.per_class if result.recall),
            key=lambda pair: pair[1].value,
        )
        rows = [
            TableRow(
                [
                    truncate_text(result.name),
                    format_integer(result.rows),
                    format_interval(recall, format_percent),
                ]
            )
            for result, recall in results[:10]
        ]
        yield Heading("The classes that the detector recognises least often")
        yield Table(["Class", "Test rows", "Recall (likely)"], rows)
    yield from _build_confusion_list(context, report, max_items=5)


def build_multiclass_section(context: ReportContext) -> ReportSection | None:
    """Return the per-class results; None for a binary job."""
    test = context.record.test
    report, names, matrix = test.class_report, test.classes, test.matrix
    if not (report and names and matrix):
        return None
    blocks = (
        _build_overview(context, report, names),
        *_build_confusion_list(context, report),
        *_build_class_table(report, _select_largest_classes(matrix), test.rows),
        *_build_matrix_blocks(names, matrix),
    )
    return ReportSection("classes", "Results by class", blocks)


def _select_largest_classes(matrix: CountMatrix) -> list[int]:
    by_size = sorted(range(len(matrix)), key=lambda class_index: -sum(matrix[class_index]))
    return sorted(by_size[:MAX_CLASSES])


def _build_overview(context: ReportContext, report: MulticlassReport, names: list[str]) -> Note:
    text = (
        f"Its accuracy is likely {format_range(report.accuracy, format_percent)}. Always predicting the most "
        f"common class would be right for {format_percent(report.majority_accuracy)}."
    )
    if pooled := context.record.data.pooled_classes:
        text += (
            f" {format_count(len(pooled), 'class')} had too few rows to both train and test on, and "
            f"{'is' if len(pooled) == 1 else 'are'} combined as {quote_text(names[-1])}: "
            f"{format_list(map(quote_text, pooled), 8)}."
        )
    if len(names) > MAX_CLASSES:
        text += (
            f" The {MAX_CLASSES} largest of {format_integer(len(names))} classes are shown; record.json has "
            "them all."
        )
    return Note(
        f"The detector predicted the right class for {format_percent(report.accuracy.value)} of the test "
        f"data.",
        text,
    )


def _build_confusion_list(
    context: ReportContext, report: MulticlassReport, max_items: int | None = None
) -> Iterator[Block]:
    row_counts = {result.name: result.rows for result in report.per_class}
    items = [
        f"{quote_text(confusion.actual)} was mistaken for {quote_text(confusion.predicted)} in "
        f"{format_integer(confusion.rows)} of its {format_count(row_counts[confusion.actual], 'test row')}"
        + (f", at a cost of {context.format_money(confusion.cost)}." if context.job.costs.matrix else ".")
        for confusion in report.costliest[:max_items]
    ]
    if items:
        yield Heading("The mistakes that cost the most")
        yield BulletList(items)


def _build_class_table(
    report: MulticlassReport, class_indices: list[int], test_row_count: int
) -> Iterator[Block]:
    def build_row(name: str, row_count: int, metrics: ClassMetrics) -> TableRow:
        rates = metrics.recall, metrics.precision, metrics.specificity, metrics.f1
        cells = [format_interval(rate, format_percent, MISSING) for rate in rates]
        return TableRow([name, format_integer(row_count), *cells])

    rows = []
    for index in class_indices:
        result = report.per_class[index]
        rows.append(build_row(f"{index + 1} {truncate_text(result.name, 30)}", result.rows, result))
    rows.append(build_row("Average over classes (macro)", test_row_count, report.macro))
    rows.append(build_row("Average by class size (weighted)", test_row_count, report.weighted))
    yield Heading("Results for each class, with likely ranges")
    yield Table(["Class", "Rows", "Recall", "Precision", "Specificity", "F1"], rows, "dense")
    yield Paragraph(
        "Recall is the share of a class that was recognised. Precision is the share of predictions of a "
        "class that were right. Specificity is the share of all other rows that were not mistaken for it. F1 "
        "combines recall and precision. A dash means that there were no rows to measure.",
        "note",
    )


def _build_matrix_blocks(names: list[str], matrix: CountMatrix) -> Iterator[Block]:
    css_class = "keep-together" if len(names) <= MAX_UNBROKEN_CLASSES else ""
    for as_percent, title in (
        (False, "How the rows of each class were classified"),
        (True, "The same figures as percentages of each actual class"),
    ):
        tables = list(_build_matrix_tables(names, matrix, as_percent=as_percent))
        for columns, table in tables:
            suffix = f" (predicted classes {columns[0] + 1} to {columns[-1] + 1})" if len(tables) > 1 else ""
            yield BlockGroup([Heading(title + suffix), table], css_class)
    yield Paragraph(
        "Correct predictions are in bold. A mistake is shaded orange if it affects at least a tenth of its "
        "class. An empty cell means zero. These tables count rows, without any weights.",
        "note",
    )


def _build_matrix_tables(
    names: list[str], matrix: CountMatrix, *, as_percent: bool
) -> Iterator[tuple[list[int], Table]]:
    """Yield (class indices of the columns, table) for each part of `matrix` that fits the page width."""
    indices, has_named_columns = _select_largest_classes(matrix), len(names) <= MAX_NAMED_COLUMNS
    cells = {
        (actual, predicted): _build_matrix_cell(matrix, actual, predicted, as_percent=as_percent)
        for actual in indices
        for predicted in indices
    }
    widths = [
        CELL_PADDING + max(2, *(len(str(cells[actual, predicted].content)) for actual in indices))
        for predicted in indices
    ]
    max_name_length = 20 if len(names) > 12 or has_named_columns else 36
    for columns in _split_columns(indices, widths):
        headers = [
            truncate_text(names[index], 14) if has_named_columns else str(index + 1) for index in columns
        ]
        rows = []
        for actual in indices:
            label = ("" if has_named_columns else f"{actual + 1} ") + truncate_text(
                names[actual], max_name_length
            )
            rows.append(
                TableRow([TableCell(label, is_row_header=True), *(cells[actual, index] for index in columns)])
            )
        bands = [] if has_named_columns else ["", *("band" if index % 2 else "" for index in columns)]
        css_class = "grid named" if has_named_columns else "grid"
        yield columns, Table(["Actual ↓ Predicted →", *headers], rows, css_class, bands)


def _split_columns(indices: list[int], widths: list[int]) -> list[list[int]]:
    """Split `indices` into the fewest equal groups whose `widths` sum to at most MAX_MATRIX_WIDTH."""
    for group_count in range(1, len(indices) + 1):
        size = math.ceil(len(indices) / group_count)
        starts = range(0, len(indices), size)
        if all(sum(widths[start : start + size]) <= MAX_MATRIX_WIDTH for start in starts):
            break
    return [indices[start : start + size] for start in starts]


def _build_matrix_cell(matrix: CountMatrix, actual: int, predicted: int, *, as_percent: bool) -> TableCell:
    row_count, class_size = matrix[actual][predicted], sum(matrix[actual])
    if not row_count and actual != predicted:
        return TableCell()
    fraction = row_count / class_size if class_size else 0
    css_class = "correct" if actual == predicted else "incorrect" if fraction >= MIN_SHADED_FRACTION else ""
    return TableCell(_format_percent_digits(fraction) if as_percent else format_integer(row_count), css_class)


def _format_percent_digits(fraction: float) -> str:
    if 0 < fraction < 0.01:
        return "<1"
    return ">99" if 0.99 < fraction < 1 else str(round(fraction * 100))
