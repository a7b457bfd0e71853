"""Reader for dense and sparse ARFF files, with instance weights."""

import math
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from reportgen.dataset.io.arff_header import (
    QUOTED_PATTERN,
    Attribute,
    parse_attributes,
    split_tokens,
    strip_quotes,
)
from reportgen.dataset.io.base import InputStream, ParsedTable, ReadRequest
from reportgen.dataset.io.delimited_parser import DelimitedText, build_text_columns, parse_columns
from reportgen.dataset.parsing.dates import parse_with_format
from reportgen.dataset.parsing.strings import ArrowColumn, concatenate_text, convert_to_mask, trim_text
from reportgen.exceptions import InputError
from reportgen.formatting import quote_name

ARFF_SIGNATURE = rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@relation\b"

_DATA_DECLARATION = re.compile(rb"(?i)(?<=[\r\n])[ \t]*+@data\b[^\r\n]*\r?\n?")
# Without these characters, and without blanks between values, the data section is plain CSV.
_ARFF_SYNTAX = re.compile(rb"""['"{%?\t]| (?<=[^,\s] ) *+[^,\s]""")
_COMMA_SEPARATED_VALUE = re.compile(rf"\s*+((?:{QUOTED_PATTERN})(?=\s*+,)|[^,]*+)\s*+,")

type _Row = list[str | None]


def read_arff(source: InputStream, request: ReadRequest) -> ParsedTable:
    """Read each attribute as a string column, with null for "?", or as timestamps if it has a date format."""
    content = source.utf8_content
    declaration = _DATA_DECLARATION.search(content)
    attributes = parse_attributes(source.name, content[: declaration.start()].decode()) if declaration else []
    if declaration is None or not attributes:
        raise InputError(
            f"{source.name} is an ARFF file without @attribute lines or @data. It may be truncated."
        )
    column_names = [attribute.name for attribute in attributes]
    text = DelimitedText(source.name, content, declaration.end(), ",")
    weights: list[float] = []
    if _ARFF_SYNTAX.search(content, declaration.end()):
        text.check_limits(len(attributes))
        columns = build_text_columns(_iter_rows(text, attributes, weights), len(attributes))
    else:
        columns = parse_columns(text, column_names)
    return ParsedTable(
        source.name,
        column_names,
        [
            _convert_dates(source.name, cells, attribute)
            for cells, attribute in zip(columns, attributes, strict=True)
        ],
        len(columns[0]),
        decimal_separator=".",
        string_indices=frozenset(
            index for index, attribute in enumerate(attributes) if attribute.kind in ("nominal", "string")
        ),
        weights=np.array(weights) if any(weight != 1 for weight in weights) else None,
    )


def _iter_rows(text: DelimitedText, attributes: list[Attribute], weights: list[float]) -> Iterator[_Row]:
    """Yield the dense form of each row, and append its weight to `weights`."""
    defaults = [attribute.sparse_default for attribute in attributes]
    for line_number, line in enumerate(text.iter_lines(), 1):
        if not (tokens := split_tokens(line)):
            continue
        has_weight = len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"
        weight_text, tokens = (tokens[-2], tokens[:-3]) if has_weight else ("1", tokens)
        row = _parse_sparse_row(tokens, defaults) if tokens[0] == "{" else _parse_dense_row(tokens)
        if (row is None or len(row) != len(defaults)) and tokens[0] != "{" and not has_weight:
            row = _split_at_commas(line)
        if row is None or len(row) != len(defaults):
            raise InputError(
                f"{text.format_location(line_number)} does not have one value for each of the "
                f"{len(defaults):,} attributes. Complete the line or remove it."
            )
        weights.append(_parse_weight(weight_text, text, line_number))
        yield row


def _parse_value(token: str) -> str | None:
    return None if token == "?" else strip_quotes(token)


def _parse_dense_row(tokens: list[str]) -> _Row | None:
    """Return the values, or None if a brace or an unclosed quote is among them."""
    return list(map(_parse_value, tokens)) if {"{", "}", "'", '"'}.isdisjoint(tokens) else None


def _split_at_commas(line: str) -> _Row | None:
    """Parse a row with empty values or unquoted blanks, which Weka rejects but other tools write."""
    if "'" not in line and '"' not in line:
        line = line.partition("%")[0]
    tokens = [token.strip() for token in _COMMA_SEPARATED_VALUE.findall(line + ",")]
    has_unclosed_quote = any(
        token.startswith(("'", '"')) and strip_quotes(token) == token for token in tokens
    )
    return None if has_unclosed_quote else list(map(_parse_value, tokens))


def _parse_sparse_row(tokens: list[str], defaults: _Row) -> _Row | None:
    """Return the dense form of "{index value, ...}", or None if it is unclosed or an index is invalid."""
    values = _parse_dense_row(tokens[2:-1:2])
    if tokens[-1] != "}" or len(tokens) % 2 or values is None:
        return None
    row = list(defaults)
    for index, value in zip(tokens[1:-1:2], values, strict=True):
        if not index.isdecimal() or len(index) > 9 or int(index) >= len(row):
            return None
        row[int(index)] = value
    return row


def _parse_weight(token: str, text: DelimitedText, line_number: int) -> float:
    try:
        weight = float(token)
    except ValueError:
        weight = math.nan
    if not 0 < weight < math.inf:
        raise InputError(
            f"{text.format_location(line_number)} has the instance weight {quote_name(token)}. "
            "A weight must be a number above 0: correct it or remove the row."
        )
    return weight


def _convert_dates(source_name: str, cells: ArrowColumn, attribute: Attribute) -> ArrowColumn:
    if attribute.date_format is None:
        return cells
    text = trim_text(concatenate_text([cells]))
    try:
        dates = parse_with_format(text, attribute.date_format)
    except ValueError, re.PatternError:  # strptime rejects some formats, such as one with a repeated field.
        return cells
    if (is_invalid := np.isnat(dates) & convert_to_mask(text.is_valid())).any():
        row_index = int(is_invalid.argmax())
        raise InputError(
            f"{source_name}, data row {row_index + 1:,}: {quote_name(text[row_index].as_py())} does not "
            f"have the date format that the attribute {quote_name(attribute.name)} declares. Correct it."
        )
    return pa.array(dates)
