"""Detection of the header row in delimited text and sheets, where titles and notes may precede it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from reportgen.dataset.io.base import MissingHeaderError, ReadRequest, make_empty_input_error
from reportgen.dataset.io.limits import check_shape
from reportgen.dataset.parsing.column_names import make_name_key
from reportgen.dataset.parsing.numbers import MISSING_NUMBER_PATTERN, MISSING_VALUE_PATTERN
from reportgen.exceptions import InputError

type TextRow = Sequence[str]

MAX_PREVIEW_ROWS = 100
MAX_PREVIEW_COLUMNS = 300

_NUMERIC_CELL = re.compile(r"'?[-+(]?[$€£]?\.?\d[\d.,:/\s'+TZeE-]*[%€)]?")
_MISSING_CELL = re.compile(
    f"{MISSING_VALUE_PATTERN.removeprefix('(?i)')}|{MISSING_NUMBER_PATTERN.removeprefix('(?i)')}|^$",
    re.IGNORECASE,
)


def is_numeric_cell(cell: str) -> bool:
    """Return whether `cell` has the syntax of a number, a date or an IPv4 address."""
    return _NUMERIC_CELL.fullmatch(cell.strip()) is not None


def is_text_cell(cell: str) -> bool:
    """Return whether `cell` is neither numeric nor missing."""
    return not is_numeric_cell(cell) and not _MISSING_CELL.match(cell.strip())


def _get_used_width(row: TextRow) -> int:
    """Return the length of `row` without its trailing blank cells."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


class TablePreview:
    """The first non-blank rows of a table. Each `index` parameter refers to these rows."""

    def __init__(self, rows: Sequence[TextRow]) -> None:
        self.source_indices = [index for index, row in enumerate(rows) if _get_used_width(row)]
        self.raw_rows = [rows[index] for index in self.source_indices]
        self.rows = [[cell.strip() for cell in row[:MAX_PREVIEW_COLUMNS]] for row in self.raw_rows]
        self.used_widths = [_get_used_width(row) for row in self.raw_rows]
        self._filled_counts = [sum(map(bool, row)) for row in self.rows]
        self._median_filled_count = float(np.median(self._filled_counts[len(self.rows) // 2 :] or [0]))

    def is_dense_row(self, index: int) -> bool:
        """Return whether the row has more than half as many non-blank cells as a typical data row."""
        return self._filled_counts[index] > self._median_filled_count / 2

    def is_data_row(self, index: int) -> bool:
        """Return whether later rows repeat this row's text, or are numeric where this row is."""
        if self.compute_recurring_fraction(index) > 0.5:
            return True
        cells = [self.rows[index][column] for column in self.find_numeric_columns(index)]
        numeric_cells = [cell for cell in cells if is_numeric_cell(cell)]
        return len(numeric_cells) > 4 * sum(map(is_text_cell, cells)) and not _is_integer_range(numeric_cells)

    def is_title_row(self, index: int) -> bool:
        """Return whether the row is a single text cell. Strict, so that a sparse data row is no title."""
        return (
            self.used_widths[index] == 1
            and is_text_cell(self.raw_rows[index][0])
            and self._median_filled_count > 2
        )

    def find_numeric_columns(self, index: int) -> list[int]:
        """Return the indices of the columns that are numeric in the rows after `index`."""
        votes: Counter[int] = Counter()
        for row in self._sample_later_rows(index):
            for column, cell in enumerate(row):
                votes[column] += 1 if is_numeric_cell(cell) else -4 * is_text_cell(cell)
        return [column for column, vote in votes.items() if vote > 0 and column < len(self.rows[index])]

    def compute_recurring_fraction(self, index: int) -> float:
        """Return the fraction of the row's text cells that later rows repeat in the same column."""
        text_cells = [(column, cell) for column, cell in enumerate(self.rows[index]) if is_text_cell(cell)]
        later_rows = self._sample_later_rows(index)
        recurring_count = sum(
            any(row[column : column + 1] == [cell] for row in later_rows) for column, cell in text_cells
        )
        return recurring_count / max(1, len(text_cells))

    def find_first_data_row(self) -> int | None:
        """Return the index of the first dense data row that is followed by another or is near the end."""
        for index in range(len(self.rows)):
            if self.is_dense_row(index) and self.is_data_row(index):
                is_near_end = index + 2 >= len(self.rows)
                if is_near_end or self.is_data_row(index + 1):
                    return index
        return None

    def iter_rows_with_names(self, name_keys: set[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield (index, matching cells) for each dense row that has at least a third of `name_keys`."""
        for index, row in enumerate(self.raw_rows):
            matches = [cell for cell in row if make_name_key(cell) in name_keys]
            if matches and len(matches) >= len(name_keys) / 3 and self.is_dense_row(index):
                yield index, matches

    def select_header_row(self, candidate_indices: Sequence[int]) -> int:
        """Return the candidate with the most distinct text cells.

        A tie goes to a row that starts a block after a blank row, and then to the first row.
        """

        def score_row(index: int) -> tuple[int, bool]:
            has_previous, has_next = (
                self.source_indices[index] + step in self.source_indices for step in (-1, 1)
            )
            text_cells = {cell for cell in self.rows[index] if is_text_cell(cell)}
            return len(text_cells), has_next and not has_previous

        return max(candidate_indices, key=score_row)

    def _sample_later_rows(self, index: int) -> list[list[str]]:
        return [row for row in self.rows[index + 1 :] if row != self.rows[index]][-20:]


def _is_integer_range(cells: list[str]) -> bool:
    """Return whether `cells` are consecutive integers, like the default column names of pandas."""
    if len(cells) < 3 or not all(cell.isdecimal() and len(cell) < 7 for cell in cells):
        return False
    return all(int(current) == int(previous) + 1 for previous, current in pairwise(cells))


def find_header(source_name: str, rows: Sequence[TextRow], request: ReadRequest) -> tuple[list[str], int]:
    """Return the column names, and the index in `rows` of the first data row."""
    check_shape(source_name, 0, max(map(len, rows), default=0))
    preview = TablePreview(rows)
    if not preview.rows:
        raise make_empty_input_error(source_name)
    if request.config.header is True:
        index = _find_header_row(source_name, preview, request)
        column_names, first_data_index = list(preview.raw_rows[index]), preview.source_indices[index] + 1
    else:
        index = next(index for index in range(len(preview.rows)) if not preview.is_title_row(index))
        column_names = _get_configured_names(source_name, preview.raw_rows[index:], request)
        first_data_index = preview.source_indices[index]
    request.check_label_column(source_name, column_names)  # Fails before the rows are parsed.
    return column_names, first_data_index


def _find_header_row(source_name: str, preview: TablePreview, request: ReadRequest) -> int:
    first_data_index = preview.find_first_data_row()
    if (index := _find_header_by_names(preview, request, first_data_index)) is not None:
        return index
    is_explicit = "header" in request.config.model_fields_set and request.label_column is None
    if first_data_index is None or (is_explicit and first_data_index == 0):
        return next(index for index in range(len(preview.rows)) if preview.is_dense_row(index))
    if candidate_indices := [index for index in range(first_data_index) if preview.is_dense_row(index)]:
        return preview.select_header_row(candidate_indices)
    column_count = len(preview.raw_rows[first_data_index])
    raise MissingHeaderError(
        f"{source_name} seems to have no header row: its first row contains values, not names. Set "
        f"data.header = false and refer to columns by number (1 to {column_count:,}), "
        "or set data.header to a list of names."
    )


def _find_header_by_names(
    preview: TablePreview, request: ReadRequest, first_data_index: int | None
) -> int | None:
    """Return the index of the header row that contains the names which `request` expects, if any."""
    for index, matches in preview.iter_rows_with_names(request.expected_name_keys):
        preceding_data_widths = (
            [] if first_data_index is None else preview.used_widths[first_data_index:index]
        )
        if any(width >= preview.used_widths[index] for width in preceding_data_widths):
            return None  # The match is a value inside the table.
        if not preview.is_data_row(index):
            # The match may be in a note or a row of column group names, directly above the header.
            next_indices = [
                other
                for other, _ in preview.iter_rows_with_names(request.expected_name_keys)
                if other == index + 1 and not preview.is_data_row(other)
            ]
            return preview.select_header_row([index, *next_indices])
        # Numeric column names are accepted if the training table has them, or the label's name is unique.
        has_all_known_names = 0 < len(request.column_types) <= len(set(matches))
        if has_all_known_names or (
            is_text_cell(matches[0]) and not any(matches[0] in row for row in preview.raw_rows[index + 1 :])
        ):
            return index
    return None


def _get_configured_names(source_name: str, rows: Sequence[TextRow], request: ReadRequest) -> list[str]:
    """Return the names that data.header lists, or "1", "2"... if it is false."""
    width, used_width = Counter(map(len, rows)).most_common(1)[0][0], max(map(_get_used_width, rows))
    header = request.config.header
    if not isinstance(header, list):
        return [str(position) for position in range(1, width + 1)]
    if not min(used_width, width) <= len(header) <= width:
        raise InputError(
            f"data.header lists {len(header):,} names, but {source_name} has {width:,} columns. "
            "List one name per column."
        )
    return header + [""] * (width - len(header))
