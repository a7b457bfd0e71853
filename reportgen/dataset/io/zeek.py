"""Reader for Zeek logs in their ASCII format, whose header declares separators, markers and types."""

import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.io.base import InputStream, ParsedTable, ReadRequest
from reportgen.dataset.io.delimited_parser import DelimitedText, parse_columns
from reportgen.dataset.parsing.strings import (
    NULL_TEXT,
    TEXT_TYPE,
    ArrowColumn,
    concatenate_text,
    map_masked_cells,
    match_regex,
)
from reportgen.exceptions import InputError

ZEEK_SIGNATURE = rb"#separator |#fields\t"

_DEFAULT_OPTIONS = {"separator": "\t", "set_separator": ",", "empty_field": "(empty)", "unset_field": "-"}
_DIRECTIVE = re.compile(rb"\n#(separator|set_separator|empty_field|unset_field|fields|types)([^\r\n]*)")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|\\)")
_STRING_TYPES = ("string", "enum", "addr", "subnet", "pattern")
_CONTAINER_TYPES = ("vector", "set", "table")


def read_zeek(source: InputStream, request: ReadRequest) -> ParsedTable:
    """Read one log, or several concatenated logs with the same header."""
    content = b"\n" + source.utf8_content
    directives = _parse_directives(source.name, content)
    separator = _unescape(directives.get("separator", "").strip()) or "\t"
    if not directives["fields"].startswith(separator):  # A spreadsheet may have saved the log again.
        separator = directives["fields"][:1]
        if separator not in set("\t,;| "):
            raise InputError(
                f"{source.name} is a Zeek log whose #fields line names no fields. It may be corrupt."
            )
    values = {name: line.removeprefix(separator) for name, line in directives.items()}
    column_names, types = (values.get(name, "").split(separator) for name in ("fields", "types"))
    options = {
        name: _unescape(values.get(name, "").split(separator)[0]) or default
        for name, default in _DEFAULT_OPTIONS.items()
    }
    # Comment lines are blanked, not removed, so that errors give the file's line numbers.
    rows = re.sub(rb"\n#[^\n]*", b"\n", content)
    if len(separator.encode()) > 1 or separator in '" \r\n':  # Zeek escapes every tab in a value.
        rows, separator = rows.replace(separator.encode(), b"\t"), "\t"
    columns = parse_columns(DelimitedText(source.name, rows, 1, separator, uses_quotes=False), column_names)
    if len(last_names := column_names[-1].split()) > 1:
        columns[-1:] = _split_last_column(source.name, columns[-1], len(last_names))
        column_names[-1:], types[-1:] = last_names, types[-1].split()
    if len(types) != len(column_names):
        types = [""] * len(column_names)
    return ParsedTable(
        source.name,
        column_names,
        (
            _convert_column(cells, field_type, options)
            for cells, field_type in zip(columns, types, strict=True)
        ),
        len(columns[0]),
        decimal_separator=".",
        string_indices=frozenset(
            index
            for index, field_type in enumerate(types)
            if field_type.startswith(_STRING_TYPES + _CONTAINER_TYPES)
        ),
    )


def _parse_directives(source_name: str, content: bytes) -> dict[str, str]:
    """Return the rest of each header line by its name, such as "fields"."""
    lines: dict[str, set[str]] = {"fields": set()}
    for name, rest in _DIRECTIVE.findall(content):
        lines.setdefault(name.decode(), set()).add(rest.decode().rstrip())
    for name, variants in lines.items():
        if len(variants) != 1:
            raise InputError(
                f"{source_name} is a Zeek log with {len(variants)} different #{name} lines; it needs exactly "
                "one. Save each log in a separate file."
            )
    return {name: variants.pop() for name, variants in lines.items()}


def _unescape(value: str) -> str:
    """Decode \\xNN and \\\\. Bytes that are not UTF-8 stay escaped."""
    content = _ESCAPE.sub(lambda match: bytes([int(match[1], 16)]) if match[1] else b"\\", value.encode())
    return content.decode(errors="backslashreplace")


def _convert_column(cells: ArrowColumn, field_type: str, options: dict[str, str]) -> ArrowColumn:
    """Return `cells` unescaped, with null if unset, and with the default empty marker and set separator."""
    text = concatenate_text([cells])
    text = pc.if_else(pc.equal(text, options["unset_field"]), NULL_TEXT, text)
    if options["empty_field"] != _DEFAULT_OPTIONS["empty_field"]:
        default_marker = pa.scalar(_DEFAULT_OPTIONS["empty_field"], TEXT_TYPE)
        text = pc.if_else(pc.equal(text, options["empty_field"]), default_marker, text)
    if field_type == "time":
        with suppress(pa.ArrowInvalid):  # zeek-cut may have formatted the times.
            microseconds = pc.round(pc.multiply(text.cast(pa.float64()), 1e6)).cast(pa.int64())
            return pc.if_else(pc.equal(microseconds, 0), None, microseconds).cast(pa.timestamp("us"))
    if field_type.startswith(_CONTAINER_TYPES):
        text = pc.replace_substring(text, options["set_separator"], _DEFAULT_OPTIONS["set_separator"])
    return map_masked_cells(text, match_regex(text, r"\\[x\\]"), _unescape)


def _split_last_column(source_name: str, cells: ArrowColumn, field_count: int) -> list[ArrowColumn]:
    """Split off the labels that IoT-23 appends to the last field, separated by three spaces."""
    fields = pc.split_pattern(cells.fill_null(""), "   ")
    if (row_index := pc.index(pc.equal(pc.list_value_length(fields), field_count), False).as_py()) >= 0:
        raise InputError(
            f"{source_name}, row {row_index + 1:,} does not end in {field_count} fields separated by three "
            "spaces, as its #fields line does. The file may be truncated: complete the row or remove it."
        )
    return [pc.list_element(fields, index) for index in range(field_count)]
