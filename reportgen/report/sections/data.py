"""The section on the input data, its splits and exclusions, and the data checks."""

from collections.abc import Iterable, Iterator

from reportgen.formatting import capitalize_first, format_count, format_integer, format_list, truncate_text
from reportgen.report.context import ReportContext, join_sentences, quote_text
from reportgen.report.sections.data_roles import build_post_triage_blocks, build_role_notes
from reportgen.report.view import (
    MISSING,
    Block,
    Heading,
    InlineElement,
    Note,
    Paragraph,
    ReportSection,
    Table,
    TableCell,
    TableRow,
)
from reportgen.schema.dataset import CheckResult, ColumnExclusion, DataSummary, RowExclusion, SplitMethod
from reportgen.schema.reasons import COLUMN_EXCLUSION_PHRASES, ROW_EXCLUSION_PHRASES

MAX_EXCLUSION_ROWS = 20
SPLIT_DESCRIPTIONS: dict[SplitMethod, str] = {
    "hash": "About a fifth of the rows were held back for the test. The same rows stay in the test as the "
    "table grows.",
    "group": "Whole groups were held back for the test, so the detector is tested on groups that it never "
    "saw.",
    "time": "The newest rows were held back for the test.",
    "given": "The test rows were supplied separately.",
    "textbook": "A random fifth of each class was held back for the test.",
}
ENCODING_NAMES = {
    "utf_8_sig": "UTF-8",
    "shift_jis": "Shift JIS",
    "cp932": "Shift JIS (CP932)",
    "cp1252": "Windows-1252",
}


def build_data_section(context: ReportContext) -> ReportSection:
    """Return the section: sources, splits, excluded rows and columns, and every check."""
    blocks = (
        _build_source_paragraph(context),
        _build_split_table(context),
        *build_role_notes(context),
        *_build_usage_notes(context),
        *(() if context.record.monitoring else build_post_triage_blocks(context)),
        *_build_exclusion_table(context.record.data),
        *_build_check_blocks(context.record.checks),
    )
    return ReportSection("data", "Data and checks", blocks)


def _format_unquoted_names(names: Iterable[str], max_items: int) -> str:
    return format_list((truncate_text(name, 50) for name in names), max_items)


def _build_source_paragraph(context: ReportContext) -> Paragraph:
    data = context.record.data
    article = {"demo": "the ", "dataframe": "a ", "file": ""}[data.sources[0].origin]
    sources = _format_unquoted_names((source.name for source in data.sources), 4)
    sentences = [
        f"{format_count(data.rows_read, 'row')} came from {article}{sources}.",
        *_describe_encodings(data),
        f"The label is the column {quote_text(data.label)}."
        if data.label
        else "Each row takes its label from its file.",
    ]
    if data.has_attacks and data.attack_values:
        attack_values, benign_values = (
            format_list(map(quote_text, values), 8) for values in (data.attack_values, data.benign_values)
        )
        sentences.append(
            f"Rows labelled {attack_values} are {context.attack.plural}; rows labelled {benign_values} are "
            f"{context.benign.plural}."
        )
    text = join_sentences(*sentences, None if context.record.monitoring else SPLIT_DESCRIPTIONS[data.split])
    return Paragraph([InlineElement("The data are synthetic."), " ", text] if data.synthetic else text)


def _describe_encodings(data: DataSummary) -> Iterator[str]:
    names_by_encoding: dict[str, list[str]] = {}
    for source in data.sources:
        if source.encoding:
            encoding = ENCODING_NAMES.get(
                source.encoding.replace("-", "_"), source.encoding.upper().replace("_", "-")
            )
            names_by_encoding.setdefault(encoding, []).append(source.name)
    for encoding, names in names_by_encoding.items():
        if len(names) == len(data.sources):
            yield f"The text was decoded as {encoding}."
        else:
            yield f"The text of {_format_unquoted_names(names, 4)} was decoded as {encoding}."


def _build_split_table(context: ReportContext) -> Table:
    data = context.record.data
    has_groups, has_dates = data.test.groups is not None, data.test.first_date is not None
    headers = ["Part", "Rows"]
    if data.has_attacks:
        suffix = "" if data.test.cases is None else " (rows)"
        headers += [capitalize_first(noun.plural) + suffix for noun in (context.attack, context.benign)]
    headers += ["Cases", f"Cases with {context.attack.plural}"] if data.test.cases is not None else []
    headers += ["Groups"] if has_groups else []
    headers += ["Dates"] if has_dates else []
    rows = []
    splits = {"Training and validation" if context.is_trained else "Validation": data.development}
    splits["Test"] = data.test
    if monitoring := context.record.monitoring:
        splits = {"The original test": monitoring.source.data.test, "The new data": data.test}
    for name, split in splits.items():
        cells = [name, format_integer(split.rows)]
        if data.has_attacks:
            cells += [format_integer(split.attacks), format_integer(split.benign)]
        if data.test.cases is not None:
            cells += [format_integer(split.cases or 0), format_integer(split.attack_cases or 0)]
        if has_groups:
            cells.append(MISSING if split.groups is None else format_integer(split.groups))
        if has_dates:
            first, last = split.first_date, split.last_date
            cells.append(f"{first.date()} to {last.date()}" if first and last else MISSING)
        rows.append(TableRow(cells))
    return Table(headers, rows, "splits dense")


def _build_usage_notes(context: ReportContext) -> Iterator[Note]:
    data = context.record.data
    exclusions = [
        f"{format_count(row_count, 'row was', 'rows were')} left out ({ROW_EXCLUSION_PHRASES[reason]})."
        for reason, row_count in data.rows_set_aside.items()
        if reason != RowExclusion.DUPLICATE  # The note on duplicates states these.
    ]
    if exclusions:
        yield Note("Rows that were not used.", join_sentences(*exclusions))
    if text := join_sentences(*_describe_columns(context)):
        yield Note("Columns.", text)


def _describe_columns(context: ReportContext) -> Iterator[str]:
    data, is_fitted_here = context.record.data, context.is_trained and not context.record.monitoring
    if data.features:
        names = _format_unquoted_names(data.features, 6)
        verb = "learned from" if is_fitted_here else "reads"
        yield f"The detector {verb} {format_count(len(data.features), 'column')}: {names}."
    text_columns = [name for name, kind in data.feature_types.items() if kind == "text"]
    if text_columns and is_fitted_here:
        yield (
            f"It read {_format_unquoted_names(text_columns, 4)} as free text, and learned from the pieces of "
            "text that recur there."
        )
    if data.missing_cells:
        yield f"{format_count(data.missing_cells, 'cell was', 'cells were')} empty."
    if row_count := data.unseen_category_rows:
        yield (
            f"{format_count(row_count, 'test row has', 'test rows have')} a category that training never saw."
        )
    for detector in data.existing_detector.column_detectors if data.existing_detector else []:
        if detector.missing_count:
            yield (
                f"The existing detector {quote_text(detector.column)} gave no score for "
                f"{format_count(detector.missing_count, 'row')}, so it raises no alert there."
            )
    if data.drifted_columns:
        names = _format_unquoted_names(data.drifted_columns, 6)
        yield f"The training and test data differ most in {names}."


def _describe_column_exclusion(data: DataSummary, column: str) -> str:
    """Return why `column`, a key of `data.excluded`, is not a feature."""
    reason, unshared = data.excluded[column], data.unshared_columns.get(column)
    if reason != ColumnExclusion.MISSING_IN_SOME_FILES or unshared is None:
        return COLUMN_EXCLUSION_PHRASES[reason]
    other_count = unshared.other_file_count
    suffix = f" and {format_count(other_count, 'other file')}" if other_count else ""
    return f"missing from {unshared.first_file}{suffix}"


def _build_exclusion_table(data: DataSummary) -> Iterator[Block]:
    columns_by_reason: dict[str, list[str]] = {}
    for column in data.excluded:
        columns_by_reason.setdefault(_describe_column_exclusion(data, column), []).append(column)
    rows = [
        TableRow(
            [
                _format_unquoted_names(columns_by_reason[reason], 8),
                TableCell(truncate_text(reason, 240), "text"),
            ]
        )
        for reason in sorted(columns_by_reason, key=str.lower)[:MAX_EXCLUSION_ROWS]
    ]
    if rows:
        yield Table(
            ["Columns that the detector does not use", TableCell("Reason", "text")],
            rows,
            "dense prose",
        )
    if len(columns_by_reason) > MAX_EXCLUSION_ROWS:
        yield Paragraph(
            f"record.json lists all {format_integer(len(data.excluded))} of these columns.", "note"
        )


def _build_check_blocks(checks: list[CheckResult]) -> Iterator[Block]:
    """Only a warning is printed in full; record.json has the detail and the advice of every check."""
    warned, skipped, passed = (
        [check for check in checks if check.result == result] for result in ("warned", "not run", "passed")
    )
    yield Heading(f"{len(warned) or 'None'} of the {format_count(len(checks), 'data check')} gave a warning")
    for check in warned:
        code = InlineElement(f"({check.code})", "span", "muted")
        yield Note(f"{check.title.rstrip('.')}.", t"{check.detail} {check.advice} {code}")
    if passed:
        titles = "; ".join(_format_clause(check.title) for check in passed)
        yield Note("These checks passed:", f"{titles}.", "minor")
    if skipped:
        reasons = (f"{_format_clause(check.title)} ({_format_clause(check.detail)})" for check in skipped)
        yield Note("These checks were not run:", f"{'; '.join(reasons)}.", "minor")


def _format_clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:].rstrip(".")
