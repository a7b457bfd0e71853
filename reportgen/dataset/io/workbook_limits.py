"""Limits of a workbook, checked on its bytes: calamine allocates each sheet's whole bounding box."""

import re
import struct
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from xml.parsers import expat

import numpy as np

from reportgen.dataset.io.limits import check_density, check_size

STRAY_CELL_ADVICE = "Delete stray cells far outside the table, or export the sheet as CSV."

# A filled cell takes 20 to 50 bytes, so this allows a sheet of which a few percent are filled.
_MAX_CELLS_PER_BYTE = 1
_PREFIX = rb"(?:[\w.-]+:)?"
# Groups: the tag, the column letters and row number of its reference, and the two ends of an empty element.
_XLSX_ELEMENT = re.compile(
    rb"""<%b(c|row)(?=[\s/>])(?:[^<>]*?\sr\s*=\s*["']([A-Za-z]{0,7})(\d{1,10}))?[^<>]*+(?:(?<=/)(>)|>(\s*</))?"""
    % _PREFIX
)
_XLSX_SHARED_STRING = re.compile(rb"<%bsi[\s>/]" % _PREFIX)
_XLSX_STRING_INDEX = re.compile(rb"""t\s*=\s*["']s["'][^>]*+>\s*<%bv>(\d{1,10})<""" % _PREFIX)
_XLSB_CELL_RECORDS = range(2, 12)  # From BrtCellRk to BrtFmlaError. Each starts with its column index.


def check_workbook_limits(source_name: str, archive: zipfile.ZipFile) -> None:
    """Raise InputError if a sheet of the xlsx, xlsb or ods `archive` would need too much memory."""
    names = archive.namelist()
    string_sizes = np.zeros(0, np.int64)
    for name in filter(re.compile(r"(?i).*sharedStrings\.xml$").match, names):
        content = archive.read(name)
        string_sizes = np.diff(
            [*(match.start() for match in _XLSX_SHARED_STRING.finditer(content)), len(content)]
        )
    for name in names:
        if name == "content.xml":
            content = archive.read(name)
            shapes = _OdsScanner(source_name, len(content)).scan(content)
        elif re.search(r"(?i)sheets/[^/]+\.bin$", name):
            content = archive.read(name)
            shapes = [_measure_xlsb_sheet(content)]
        elif name.lower().startswith("xl/") and name.lower().endswith(".xml"):
            if b"sheetData" not in (content := archive.read(name)):
                continue
            shapes = [_measure_xlsx_sheet(content)]
            _check_shared_strings(source_name, content, string_sizes)
        else:
            continue
        for shape in shapes:
            check_density(source_name, *shape, _MAX_CELLS_PER_BYTE * len(content), STRAY_CELL_ADVICE)


def _measure_xlsx_sheet(content: bytes) -> tuple[int, int]:
    """Return the row and column counts of the bounding box of the filled cells."""
    rows, columns, row, column = set(), set(), 0, 0
    for match in _XLSX_ELEMENT.finditer(content):
        tag, letters, digits, self_closing_end, empty_end = match.groups()
        if tag == b"row":  # An element without a reference follows the previous one.
            row, column = int(digits) if digits else row + 1, 0
            continue
        column = _parse_column_letters(letters) if letters else column + 1
        if not (self_closing_end or empty_end):  # A cell that only has a style is not loaded.
            rows.add(int(digits) if digits else row)
            columns.add(column)
    return _get_extent(rows), _get_extent(columns)


@lru_cache(maxsize=2**14)
def _parse_column_letters(letters: bytes) -> int:
    return sum((letter & 31) * 26**power for power, letter in enumerate(reversed(letters)))


def _get_extent(indices: set[int]) -> int:
    return max(indices, default=-1) - min(indices, default=0) + 1


def _check_shared_strings(source_name: str, content: bytes, string_sizes: np.ndarray) -> None:
    """Each cell gets its own copy of a shared string."""
    if (
        string_sizes.max(initial=0) * len(content) > 2**34
    ):  # A cell takes over 16 bytes, so less is under 1 GiB.
        indices = np.fromiter((int(match[1]) for match in _XLSX_STRING_INDEX.finditer(content)), np.int64)
        total_size = int(string_sizes[indices[indices < len(string_sizes)]].sum())
        check_size(source_name, total_size, len(content) // 50)


def _measure_xlsb_sheet(content: bytes) -> tuple[int, int]:
    rows, columns, row = set[int](), set[int](), 0
    for record_type, offset in _iter_xlsb_records(content):
        if record_type == 0:  # BrtRowHdr, which starts with its row index.
            [row] = struct.unpack_from("<I", content, offset)
        elif record_type in _XLSB_CELL_RECORDS:
            rows.add(row)
            columns.update(struct.unpack_from("<I", content, offset))
    return _get_extent(rows), _get_extent(columns)


def _iter_xlsb_records(content: bytes) -> Iterator[tuple[int, int]]:
    """Yield the type and payload offset of each record. Type and size have 7 bits per byte."""
    offset = 0
    while offset < len(content):
        fields = []
        for max_bytes in (2, 4):
            value = 0
            for index, byte in enumerate(content[offset : offset + max_bytes]):
                value, offset = value | (byte & 127) << 7 * index, offset + 1
                if byte < 128:
                    break
            fields.append(value)
        if offset + 4 <= len(content):
            yield fields[0], offset
        offset += fields[1]


class _OdsScanner:
    """Measures the sheets of an OpenDocument content.xml, in which rows and cells have repeat counts."""

    def __init__(self, source_name: str, size: int) -> None:
        self._source_name, self._size = source_name, size
        self._shapes: list[tuple[int, int]] = []
        self._row_count = self._column_count = self._text_size = self._cell_count = self._row_repeat_count = 0

    def scan(self, content: bytes) -> list[tuple[int, int]]:
        """Return the row and column counts of each sheet, up to its last filled cell."""
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.CharacterDataHandler = self._start_element, self._add_text
        try:
            parser.Parse(content, True)
        except expat.ExpatError as error:
            raise ValueError(f"content.xml: {error}") from None
        check_size(self._source_name, self._text_size, self._size // 50)
        return self._shapes

    def _add_text(self, text: str) -> None:
        self._text_size += len(text) * self._cell_count

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._shapes.append((0, 0))
            self._row_count = 0
        elif tag == "table:table-row":
            self._row_repeat_count = int(attributes.get("table:number-rows-repeated", 1))
            self._row_count, self._column_count = self._row_count + self._row_repeat_count, 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            repeat_count = int(attributes.get("table:number-columns-repeated", 1))
            self._column_count, self._cell_count = self._column_count + repeat_count, 0
            if self._shapes and any(name.startswith("office:") for name in attributes):
                self._cell_count = repeat_count * self._row_repeat_count
                self._shapes[-1] = (self._row_count, max(self._shapes[-1][1], self._column_count))
                self._add_text(attributes.get("office:string-value", ""))
        elif tag == "text:s":
            self._text_size += int(attributes.get("text:c", 1)) * self._cell_count
