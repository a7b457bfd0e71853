"""Parsing of delimited rows into string columns.

Arrow parses regular input. The csv module parses the rest, and reports the line of a malformed row.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from reportgen.dataset.io.limits import MAX_CELL_LENGTH, check_shape, make_cell_length_error
from reportgen.dataset.parsing.strings import ArrowColumn
from reportgen.exceptions import InputError
from reportgen.formatting import format_count

_BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class DelimitedText:
    """Delimited rows in the UTF-8 `content`, from the byte `offset` to the end."""

    source_name: str
    content: bytes
    offset: int
    delimiter: str
    uses_quotes: bool = True
    preceding_line_count: int = 0  # Lines of the file before `content`.

    def iter_lines(self) -> Iterator[str]:
        """Iterate over the lines, with their line endings."""
        stream = io.BytesIO(self.content)
        stream.seek(self.offset)
        return io.TextIOWrapper(stream, "utf-8", newline="")

    def make_csv_reader(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_CELL_LENGTH))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=strict,
            quoting=csv.QUOTE_MINIMAL if self.uses_quotes else csv.QUOTE_NONE,
        )

    def check_limits(self, column_count: int) -> None:
        """Check the table's shape before parsing, with the line count as the row count."""
        check_shape(self.source_name, self.content.count(b"\n", self.offset), column_count)

    def format_location(self, line_number: int) -> str:
        """Return "file, line N" for the 1-based `line_number`, which is relative to `offset`."""
        preceding_count = self.preceding_line_count + len(self.content[: self.offset].splitlines())
        return f"{self.source_name}, line {preceding_count + line_number:,}"


def parse_columns(text: DelimitedText, column_names: list[str]) -> list[ArrowColumn]:
    """Return one string column for each of `column_names`, with null for an empty cell."""
    text.check_limits(len(column_names))
    return _try_parse_with_arrow(text, len(column_names)) or build_text_columns(
        _iter_padded_rows(text, column_names), len(column_names)
    )


def _try_parse_with_arrow(text: DelimitedText, column_count: int) -> list[ArrowColumn] | None:
    has_quotes = text.uses_quotes and text.content.find(b'"', text.offset) >= 0
    if text.delimiter == " " or (has_quotes and f'{text.delimiter} "'.encode() in text.content):
        return None  # Arrow does not recognize a quote that follows a space.
    names = [str(index) for index in range(column_count)]
    # Each block adds one chunk to every column, so a wide table needs large blocks.
    block_size = max(2**23, min(column_count * 2**12, 2**28))
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text.content)[text.offset :]),
            arrow_csv.ReadOptions(column_names=names, block_size=block_size),
            arrow_csv.ParseOptions(
                delimiter=text.delimiter, quote_char=has_quotes and '"', newlines_in_values=has_quotes
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        ).columns
    except pa.ArrowInvalid:
        return None
    if has_quotes and _can_have_unclosed_quote(text, columns):
        for _ in _iter_numbered_rows(text):  # Raises if there is one.
            pass
    return list(columns)


def _can_have_unclosed_quote(text: DelimitedText, columns: list[ArrowColumn]) -> bool:
    """Arrow accepts an unclosed quote: it merges the following rows into one cell, or ends it at EOF."""
    last_line = text.content[text.content.rfind(b"\n") + 1 :]
    has_line_breaks = (pc.any(pc.match_substring_regex(cells, "[\r\n]")).as_py() for cells in columns)
    return last_line.count(b'"') % 2 == 1 or any(has_line_breaks)


def _iter_numbered_rows(text: DelimitedText) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its first line. Raise InputError for an unclosed quote."""
    row_lines: list[str] = []

    def iter_recorded_lines() -> Iterator[str]:
        for line in text.iter_lines():
            row_lines.append(line)
            yield line

    line_number = 1
    try:
        for row in text.make_csv_reader(iter_recorded_lines()):
            if len(row_lines) > 1 or row_lines[0].count('"') % 2:
                _check_quotes(text, row_lines, row)
            yield line_number, row
            line_number += len(row_lines)
            row_lines.clear()
    except csv.Error as error:
        # The csv module has one exception class, so only its message identifies the field size limit.
        if "field limit" in str(error) and len(row_lines) == 1:
            raise make_cell_length_error(text.format_location(line_number)) from None
        raise InputError(
            f"{text.format_location(line_number)}: a cell has an unclosed quote. The file may be truncated; "
            'if not, quote the whole cell and double each quote inside it ("").'
        ) from None


def _check_quotes(text: DelimitedText, lines: list[str], row: list[str]) -> None:
    """Parse `lines` again in strict mode, which raises csv.Error, if a quoted cell may be unclosed."""
    if len(lines) > 1 or row[-1].endswith(("\n", "\r")) or not lines[0].endswith(("\n", "\r")):
        next(text.make_csv_reader(lines, strict=True))


def build_text_columns(rows: Iterable[Sequence[str | None]], column_count: int) -> list[ArrowColumn]:
    """Transpose `rows` in batches into string columns, with null for an empty cell."""
    batch_size = max(200, _BATCH_CELLS // column_count)
    column_chunks: list[list[pa.Array]] = [[] for _ in range(column_count)]
    for batch in batched(rows, batch_size, strict=False):
        cells = pa.array(
            [cell or None for column in zip(*batch, strict=True) for cell in column], pa.string()
        )
        for index, chunks in enumerate(column_chunks):
            chunks.append(cells.slice(index * len(batch), len(batch)))
    return [pa.chunked_array(chunks, pa.string()) for chunks in column_chunks]


def _iter_padded_rows(text: DelimitedText, column_names: list[str]) -> Iterator[list[str]]:
    """Yield rows of the header's width. A row may differ from the header only by trailing delimiters."""
    width = len(column_names)
    min_width = max(
        (position for position, name in enumerate(column_names, 1) if name.strip()), default=width
    )
    has_trailing_delimiters = None  # Determined by the first row.
    for line_number, row in _iter_numbered_rows(text):
        if len(row) != width and _is_ignorable_line(row):
            continue
        if has_trailing_delimiters is None:
            has_trailing_delimiters = len(row) > width
        # An isolated row with an extra cell is misaligned, even if its last cell is empty.
        is_too_wide = len(row) > width and (not has_trailing_delimiters or "".join(row[width:]).strip())
        if is_too_wide or len(row) < min_width:
            raise _make_row_width_error(text, line_number, len(row), min_width)
        yield row if len(row) == width else (row + [""] * width)[:width]


def _is_ignorable_line(row: list[str]) -> bool:
    """Return whether `row` is a blank line, a comment, a code fence or the DOS end-of-file character."""
    return not "".join(row).strip(" \t\xa0\x1a\0") or (len(row) == 1 and row[0].startswith(("#", "```")))


def _make_row_width_error(
    text: DelimitedText, line_number: int, cell_count: int, column_count: int
) -> InputError:
    advice = (
        f"A cell that contains the separator {text.delimiter!r} must be in quotes."
        if cell_count > column_count
        else "The file may be truncated, or the line may be a note: complete it or remove it."
    )
    return InputError(
        f"{text.format_location(line_number)} has {format_count(cell_count, 'cell')}, but the table has "
        f"{format_count(column_count, 'column')}. {advice}"
    )
