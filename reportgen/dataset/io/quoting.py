"""Detection of how delimited text uses the quote character, and of record boundaries."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import islice

_LINE = re.compile(rb"[^\r\n]+")
_REST_OF_LINE = re.compile(rb"[^\r\n]*")
_DOUBLED_CELL = rb'(?:[^"]++|"")*+'
_BACKSLASH_CELL = rb'(?:[^"\\]++|\\[\s\S])*+'
_MAX_VOTES = 1000
_MAX_LINE_BYTES = 2**22


class Quoting(Enum):
    DOUBLED = auto()  # RFC 4180: "a ""b""".
    BACKSLASH = auto()  # Spark's default: "a \"b\"".
    NONE = auto()  # A quote is an ordinary character, and every line is a row.


def detect_quoting(iter_blocks: Callable[[], Iterable[bytes]], delimiter: str) -> Quoting:
    """Return the convention of the text that `iter_blocks()` yields in blocks of whole lines."""
    if _uses_backslash_escapes(iter_blocks(), re.escape(delimiter.encode())):
        return Quoting.BACKSLASH
    if delimiter != " " and _has_literal_quotes(iter_blocks(), delimiter.encode()):
        return Quoting.NONE
    return Quoting.DOUBLED


def _find_line_start(block: bytes, offset: int) -> int:
    start = max(0, offset - _MAX_LINE_BYTES)
    start = max(start, block.rfind(b"\n", start, offset) + 1)
    return max(start, block.rfind(b"\r", start, offset) + 1)


def _iter_matching_lines(block: bytes, pattern: re.Pattern[bytes]) -> Iterator[re.Match[bytes]]:
    """Yield each line that contains a match of `pattern`, once."""
    offset = 0
    while match := pattern.search(block, offset):
        line = _REST_OF_LINE.match(block, _find_line_start(block, match.start()))
        assert line is not None
        yield line
        offset = line.end()


def _uses_backslash_escapes(blocks: Iterable[bytes], delimiter: bytes) -> bool:
    """Count the lines with \\" that only one convention can parse: a cell may also end in a backslash."""
    cell_patterns = (
        rb'(?: *+"%b"|(?! *")[^%b]*+)' % (cell, delimiter) for cell in (_BACKSLASH_CELL, _DOUBLED_CELL)
    )
    backslash_line, doubled_line = (
        re.compile(rb"%b(?:%b%b)*+" % (cell, delimiter, cell)) for cell in cell_patterns
    )
    lines = (
        line[0]
        for block in blocks
        if b"\\" in block
        for line in _iter_matching_lines(block, re.compile(rb'\\"'))
    )
    votes = (bool(backslash_line.fullmatch(line)) - bool(doubled_line.fullmatch(line)) for line in lines)
    return sum(islice(filter(None, votes), _MAX_VOTES)) > 0


def _has_literal_quotes(blocks: Iterable[bytes], delimiter: bytes) -> bool:
    """Return whether each line with a cell that opens a quote, but is no quoted cell, is a complete row.

    The lines after it must be complete rows too, which those inside a multi-line cell are not. Unquoted TSV
    is common and unquoted CSV is not, so CSV needs more such lines, and a later quote that would merge them.
    """
    escaped, is_tab = re.escape(delimiter), delimiter == b"\t"
    opening_quote = re.compile(
        rb'"(?<![^%b\r\n]")(?!(?:[^"\r\n]++|"")*+" *(?:[%b\r\n]|\Z))' % (escaped, escaped)
    )
    delimiter_count, has_opening_quote, has_later_quote = None, False, False
    for block in blocks:
        start = 0
        if delimiter_count is None:
            leading_lines = list(islice(_LINE.finditer(block), 100))
            counts = [line[0].count(delimiter) for line in leading_lines]
            if not (delimiter_count := max(counts, key=counts.count, default=0)):
                return False
            header = leading_lines[counts.index(delimiter_count)]
            if header[0].startswith(b'"') and header[0].endswith(b'"'):
                return False
            start = header.start()
        if b'"' not in block:
            continue
        has_later_quote |= has_opening_quote
        for line in _iter_matching_lines(block, opening_quote):
            if line.start() < start or (line.end() == len(block) and not has_opening_quote):
                continue  # A title, or a last line that may be truncated.
            next_lines = [other[0] for other in islice(_LINE.finditer(block, line.end()), 1 if is_tab else 3)]
            if any(other.count(delimiter) != delimiter_count for other in (line[0], *next_lines)):
                return False
            if is_tab or (
                line[0].count(b'"') % 2 and len(next_lines) == 3 and b'"' not in b"".join(next_lines)
            ):
                has_opening_quote = True
                has_later_quote = has_later_quote or is_tab or block.find(b'"', line.end()) >= 0
    return has_later_quote


def _make_quote_patterns(delimiter: str, quoting: Quoting) -> tuple[bytes, bytes]:
    """Return the patterns of a quoted cell, with its content as a group, and of a quote inside a cell."""
    ordinary = rb"[^%b\r\n ]" % re.escape(delimiter.encode())
    literal_quote = rb'(?<=%b)"' % ordinary
    if delimiter != " ":
        literal_quote += rb'|(?<=%b )"' % ordinary
    return rb'"(%b)"' % (_BACKSLASH_CELL if quoting is Quoting.BACKSLASH else _DOUBLED_CELL), literal_quote


def convert_to_doubled_quotes(content: bytes, delimiter: str) -> bytes:
    """Rewrite the backslash escapes in quoted cells to RFC 4180. Other backslashes are literal."""
    quoted_cell, literal_quote = _make_quote_patterns(delimiter, Quoting.BACKSLASH)

    def rewrite_cell(match: re.Match[bytes]) -> bytes:
        if not match[1] or b"\\" not in match[1]:
            return match[0]
        return b'"%b"' % b"\\".join(part.replace(b'\\"', b'""') for part in match[1].split(b"\\\\"))

    # The last alternative consumes an unclosed cell, which would otherwise be scanned once per quote.
    return re.sub(rb'(?=")(?:%b|%b|"[\s\S]*)' % (literal_quote, quoted_cell), rewrite_cell, content)


def find_last_record_end(content: bytes, delimiter: str, quoting: Quoting) -> int:
    """Return the offset after the last complete record. `content` is whole lines, from a record's start."""
    if quoting is Quoting.NONE or b'"' not in content:
        return len(content)
    quoted_cell, literal_quote = _make_quote_patterns(delimiter, quoting)
    quoted_cell = quoted_cell.replace(b'"(', b'"(?:', 1)
    match = re.match(
        rb'(?:(?:[^"\n]++|%b|(?!%b)%b)*+\n)*+' % (literal_quote, literal_quote, quoted_cell), content
    )
    return match.end() if match else 0
