"""Reader for delimited text: detection of the delimiter and the header."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from reportgen.dataset.io.base import InputStream, ParsedTable, ReadRequest
from reportgen.dataset.io.delimited_parser import DelimitedText, parse_columns
from reportgen.dataset.io.header import MAX_PREVIEW_ROWS, find_header, is_numeric_cell
from reportgen.dataset.io.limits import make_cell_length_error
from reportgen.dataset.io.quoting import (
    Quoting,
    convert_to_doubled_quotes,
    detect_quoting,
    find_last_record_end,
)
from reportgen.dataset.io.row_filter import SQL_FOOTER_PATTERN, TablePart, build_filtered_table
from reportgen.exceptions import InputError

_MAX_PREVIEW_BYTES = 1_000_000
_MIN_PREVIEW_ROWS = 8
_MAX_RECORD_BYTES = 2**27
_SEP_DIRECTIVE = re.compile(rb'"?sep=([^\r\n])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)  # Excel's "sep=;" line.
_SQL_FOOTER = re.compile(
    rb'(?i)(?<=[\r\n])"?(?:%b)"?[,;|]*\s*(?:Completion time:[^\r\n]*\s*)?\Z' % SQL_FOOTER_PATTERN.encode()
)


def read_delimited(source: InputStream, request: ReadRequest) -> ParsedTable:
    """Read CSV, TSV or other delimited text. data.separator overrides a "sep=" line and detection."""
    [table] = _iter_tables(source.name, lambda: [source.utf8_content], request)
    return table


def iter_delimited_batches(source: InputStream, request: ReadRequest) -> Iterator[ParsedTable]:
    """Like `read_delimited`, for UTF-8 text, but yield one table per block of the file."""

    def iter_blocks() -> Iterator[bytes]:
        blocks = source.iter_line_blocks()
        yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        yield from blocks

    return _iter_tables(source.name, iter_blocks, request)


def _iter_tables(
    source_name: str, iter_blocks: Callable[[], Iterable[bytes]], request: ReadRequest
) -> Iterator[ParsedTable]:
    """Parse the text that `iter_blocks()` yields as one or more blocks of whole lines."""
    delimiter, offset = _select_delimiter(next(iter(iter_blocks())), request)
    quoting = detect_quoting(iter_blocks, delimiter)
    column_names: list[str] = []
    line_count = row_count = 0
    for content, is_last in _iter_record_blocks(iter_blocks(), delimiter, quoting):
        if quoting is Quoting.BACKSLASH:
            content = convert_to_doubled_quotes(content, delimiter)
        text = DelimitedText(source_name, content, 0, delimiter, quoting is not Quoting.NONE, line_count)
        if not column_names:
            rows, offsets = _read_preview(replace(text, offset=offset))
            column_names, first_data_index = find_header(source_name, rows, request)
            text = replace(text, offset=offsets[first_data_index])
        text, footer_count = _remove_footer(text) if is_last else (text, 0)
        columns = parse_columns(text, column_names)
        part = TablePart(row_count, is_last)
        row_count += len(columns[0])
        table = build_filtered_table(source_name, column_names, columns, delimiter, part)
        table.ignored_row_count += footer_count
        yield table
        line_count += 0 if is_last else content.count(b"\n")


def _select_delimiter(content: bytes, request: ReadRequest) -> tuple[str, int]:
    """Return the delimiter, and the byte offset after the "sep=" line, or 0 without one."""
    directive = _SEP_DIRECTIVE.match(content)
    delimiter = request.config.separator or (
        directive[1].decode() if directive else _detect_delimiter(content)
    )
    if not delimiter.isascii() or delimiter in '"\r\n':
        raise InputError(f"data.separator cannot be {delimiter!r}. Use a character such as ; or |.")
    return delimiter, directive.end() if directive else 0


def _iter_record_blocks(
    blocks: Iterable[bytes], delimiter: str, quoting: Quoting
) -> Iterator[tuple[bytes, bool]]:
    """Yield (content, is_last) with whole records. A short last block is joined to the one before it."""
    pending, previous_size = b"", 0
    for block in blocks:
        if pending and 2 * len(block) > previous_size:
            end = find_last_record_end(pending, delimiter, quoting)
            if not end and len(pending) > _MAX_RECORD_BYTES:
                end = len(pending)  # A quote is unclosed, which the parser reports.
            if end:
                yield pending[:end], False
                pending = pending[end:]
        pending, previous_size = pending + block, len(block)
    yield pending, True


def _remove_footer(text: DelimitedText) -> tuple[DelimitedText, int]:
    """Return `text` without a database client's footer, and the number of non-blank lines removed."""
    footer = _SQL_FOOTER.search(text.content, max(text.offset, len(text.content) - 500))
    if footer is None:
        return text, 0
    line_count = sum(bool(line.strip()) for line in footer[0].splitlines())
    return replace(text, content=text.content[: footer.start()]), line_count


def _read_preview(text: DelimitedText) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and the byte offset of each of them and of the row after the last."""
    rows: list[list[str]] = []
    offsets, offset, non_empty_count = [text.offset], text.offset, 0

    def iter_counted_lines() -> Iterator[str]:
        nonlocal offset
        for line in text.iter_lines():
            offset += len(line.encode())
            yield line

    try:
        for row in text.make_csv_reader(iter_counted_lines()):
            rows.append(row)
            offsets.append(offset)
            non_empty_count += any(row)
            if (
                non_empty_count >= MAX_PREVIEW_ROWS
                or len(rows) >= 100 * MAX_PREVIEW_ROWS
                or (offset > _MAX_PREVIEW_BYTES and non_empty_count >= _MIN_PREVIEW_ROWS)
            ):
                break
    except csv.Error:
        raise make_cell_length_error(text.format_location(len(rows) + 1)) from None
    return rows, offsets


def _detect_delimiter(content: bytes) -> str:
    """Return the delimiter that gives the most rows of equal width.

    `csv.Sniffer` is unsuitable: title lines and decimal commas mislead it.
    """
    scores = {delimiter: _score_delimiter(content, delimiter) for delimiter in ",\t;|"}
    best_delimiter = max(scores, key=lambda delimiter: scores[delimiter])
    if scores[best_delimiter][0] < 0.9:
        regular_fraction, numeric_fraction = _score_delimiter(content, " ")
        if regular_fraction == 1 and numeric_fraction > 0.3:
            return " "
    return best_delimiter


def _score_delimiter(content: bytes, delimiter: str) -> tuple[float, float]:
    """Return the fraction of preview rows with the modal width, and the numeric fraction of their cells."""
    rows = []
    with suppress(InputError):
        preview_rows, _ = _read_preview(DelimitedText("", content, 0, delimiter))
        rows = [row for row in preview_rows if "".join(row).strip()]
    width_counts = Counter(len(row) for row in rows if len(row) > 1)
    if not width_counts:
        return 0, 0
    width, regular_count = width_counts.most_common(1)[0]
    if len(rows[-1]) == 1 and regular_count < len(rows) / 4:
        return 0, 0
    cells = [cell for row in rows[-10:] if len(row) == width for cell in row[:50]]
    return regular_count / len(rows), sum(map(is_numeric_cell, cells)) / max(1, len(cells))
