"""Removal of non-data rows below the header: blank rows, repeated headers, units and totals."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.io.base import ParsedTable
from reportgen.dataset.io.header import (
    MAX_PREVIEW_COLUMNS,
    TablePreview,
    TextRow,
    is_numeric_cell,
    is_text_cell,
)
from reportgen.dataset.parsing.strings import ArrowColumn, cast_to_text, convert_to_mask, is_text, match_regex
from reportgen.exceptions import InputError

# The row count that sqlcmd, psql, SQL*Plus, MySQL, Db2 and Hive print below a result.
SQL_FOOTER_PATTERN = (
    r" *(?:\([\d,]+ (?:rows?|row\(s\))(?: affected| returned)?\)"
    r"|[\d,]+ (?:rows?|row\(s\)|record\(s\)) (?:affected|selected|returned|fetched|in set)"
    r"\.?(?: \([\w. ]+\))?)"
)

_TOTAL_LABEL = re.compile(rf"(?i)(grand |sub)?totals?:?|sum(me)?:?|gesamt:?|average:?|{SQL_FOOTER_PATTERN}")
_SCREENED_COLUMN_COUNT = 3  # Columns that are scanned in full for repeated headers.


class TablePart(NamedTuple):
    """The position of consecutive rows in their table."""

    first_row: int = 0
    is_last: bool = True


_WHOLE_TABLE = TablePart()


def build_filtered_table(
    source_name: str,
    column_names: list[str],
    columns: list[ArrowColumn],
    delimiter: str | None = None,
    part: TablePart = _WHOLE_TABLE,
) -> ParsedTable:
    """Return the table of the data rows in `columns`. Iterating over its columns empties that list."""
    total_count, blank_indices = len(columns[0]), _find_blank_rows(columns)
    keep_mask = np.ones(total_count, bool)
    keep_mask[blank_indices] = False
    keep_mask[_find_repeated_headers(source_name, column_names, columns, part.first_row)] = False
    kept_indices = np.flatnonzero(keep_mask)
    if len(kept_indices) > 3:
        keep_mask[kept_indices[0]] = part.first_row > 0 or not _is_subheader_row(columns, kept_indices[:21])
        keep_mask[kept_indices[-1]] = not part.is_last or not _is_total_row(columns, int(kept_indices[-1]))
    row_count = int(keep_mask.sum())
    ignored_row_count = total_count - row_count - len(blank_indices)
    return ParsedTable(
        source_name,
        column_names,
        _pop_filtered_columns(columns, keep_mask),
        row_count,
        delimiter,
        ignored_row_count,
    )


def extract_text_rows(columns: Sequence[ArrowColumn], indices: np.ndarray) -> list[TextRow]:
    """Return the rows at the ascending `indices` as strings, with "" for null."""
    if not len(indices):
        return []
    offset, length = int(indices[0]), int(indices[-1] - indices[0]) + 1
    values = [
        cast_to_text(column.slice(offset, length).take(indices - offset)).to_pylist() for column in columns
    ]
    return [[cell or "" for cell in row] for row in zip(*values, strict=True)]


def _pop_filtered_columns(columns: list[ArrowColumn], keep_mask: np.ndarray) -> Iterator[ArrowColumn]:
    """Yield each filtered column and drop the reference to it, so that its memory can be freed."""
    arrow_mask = None if keep_mask.all() else pa.array(keep_mask)
    columns.reverse()
    while columns:
        yield columns.pop() if arrow_mask is None else columns.pop().filter(arrow_mask)


def _take_rows(column: ArrowColumn, indices: np.ndarray) -> ArrowColumn:
    return column if len(indices) == len(column) else column.take(indices)


def _find_blank_rows(columns: list[ArrowColumn]) -> np.ndarray:
    indices = np.arange(len(columns[0]))
    for column in columns:
        if not len(indices):
            break
        cells = _take_rows(column, indices)
        is_blank = (
            pc.equal(pc.utf8_trim_whitespace(cells.fill_null("")), "") if is_text(cells) else cells.is_null()
        )
        indices = indices[convert_to_mask(is_blank)]
    return indices


def _find_repeated_headers(
    source_name: str, column_names: list[str], columns: list[ArrowColumn], first_row: int
) -> np.ndarray:
    """Return the indices of the rows that repeat the header, as in concatenated files.

    Raises InputError for a header that differs from the first, because the rows after it are misaligned.
    """
    header = _normalize_header_cells(pa.array(column_names[:MAX_PREVIEW_COLUMNS])).to_pylist()
    text_names = {column: name for column, name in enumerate(header) if is_text_cell(name)}
    if len(text_names) < 2 or not all(is_text(columns[column]) for column in text_names):
        return np.empty(0, np.int64)
    indices, known_names = np.arange(len(columns[0])), pa.array(list(text_names.values()))
    for column in list(text_names)[:_SCREENED_COLUMN_COUNT]:
        cells = _normalize_header_cells(_take_rows(columns[column], indices))
        indices = indices[convert_to_mask(pc.is_in(cells, known_names))]
    repeated_indices = []
    for index, row in zip(indices, extract_text_rows(columns[:MAX_PREVIEW_COLUMNS], indices), strict=True):
        names = _normalize_header_cells(pa.array(row)).to_pylist()
        known_count = len({names[column] for column in text_names} & set(text_names.values()))
        if names == header:
            repeated_indices.append(index)
        elif known_count > max(1, len(text_names) / 2):
            raise InputError(
                f"{source_name}, row {first_row + index + 1:,} below the header is a second header that "
                "differs from the first. Save each table in a separate file; their columns are then matched "
                "by name."
            )
    return np.array(repeated_indices, np.int64)


def _normalize_header_cells(text: ArrowColumn) -> ArrowColumn:
    return pc.utf8_lower(pc.utf8_trim(text, ' \t\xa0\ufeff"'))


def _is_subheader_row(columns: list[ArrowColumn], indices: np.ndarray) -> bool:
    """Return whether the first row of `indices` has units, types or dashes where the others have numbers."""
    [row] = extract_text_rows(columns[:MAX_PREVIEW_COLUMNS], indices[:1])
    if any(map(is_numeric_cell, row)) or not "".join(row).strip():
        return False
    if not any(map(is_text_cell, row)):
        return len(row) > 2 and all(set(cell) <= set("-–: ") for cell in row)
    preview = TablePreview(extract_text_rows(columns[:MAX_PREVIEW_COLUMNS], indices))
    numeric_columns = preview.find_numeric_columns(0)
    text_count = sum(is_text_cell(row[column]) for column in numeric_columns)
    has_unexpected_blank = any(
        not is_text_cell(cell)
        and column not in numeric_columns
        and all(other[column] for other in preview.rows[1:])
        for column, cell in enumerate(row)
    )
    has_annotations = (text_count > 0 and has_unexpected_blank) or text_count == len(numeric_columns) > 1
    return has_annotations and preview.compute_recurring_fraction(0) == 0


def _is_total_row(columns: list[ArrowColumn], index: int) -> bool:
    """Return whether the row's only text cell is a label such as "Total" that no other row has."""
    [row] = extract_text_rows(columns[:MAX_PREVIEW_COLUMNS], np.array([index]))
    text_columns = [column for column, cell in enumerate(row) if is_text_cell(cell)]
    if len(text_columns) != 1 or not _TOTAL_LABEL.fullmatch(label := row[text_columns[0]].strip()):
        return False
    return int(match_regex(columns[text_columns[0]], rf"(?i)^\s*\Q{label}\E\s*$").sum()) == 1
