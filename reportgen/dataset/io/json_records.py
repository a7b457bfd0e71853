"""Reader for JSON Lines and JSON arrays of records. Nested fields become columns named "outer.inner"."""

import io
import json
import re
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from reportgen.dataset.io.base import InputStream, ParsedTable, ReadRequest, TableMismatchError
from reportgen.dataset.io.limits import MAX_JSON_DEPTH, MAX_JSON_NAME_LENGTH, check_density
from reportgen.dataset.io.parquet import flatten_structs
from reportgen.dataset.parsing.numbers import MAX_EXACT_INTEGER
from reportgen.dataset.parsing.strings import ArrowColumn, convert_values_to_arrow
from reportgen.exceptions import InputError
from reportgen.formatting import flatten_mapping

JSON_SIGNATURE = rb'(?:\s*+(?://|#|```)[^\r\n]*+)*+\s*+(\[\s*+)?\{\s*+["\'}]'

_RECORD_SEPARATOR = re.compile(r"(?:[\s,\ufeff]++|(?://|#|```)[^\r\n]*+)*+")  # Also matches "".
_SAMPLE_BYTES = 2**20
_MAX_CELLS_PER_BYTE = 25
_ROWS_PER_CHECK = 10_000


def read_json(source: InputStream, request: ReadRequest) -> ParsedTable:
    """Read one row per record. Comment lines and commas between records are skipped."""
    content = source.utf8_content
    columns = _try_parse_with_arrow(source.name, content) or _parse_with_json_module(source.name, content)
    if not columns:
        raise TableMismatchError(f"{source.name} has no JSON record with any field. Export the table again.")
    row_count = len(next(iter(columns.values())))
    if row_count == 1:
        try:
            request.check_label_column(source.name, list(columns))
        except TableMismatchError as error:
            raise TableMismatchError(
                f"{error} The file is one JSON object: export one record per line, or an array of records."
            ) from None
    return ParsedTable(source.name, list(columns), list(columns.values()), row_count)


def _try_parse_with_arrow(source_name: str, content: bytes) -> dict[str, ArrowColumn] | None:
    """Fast path for large JSON Lines files. Return None where its result could differ from the json module's.

    The schema is fixed from a sample, so that the table's size is known before it is parsed.
    """
    sample_end = content.find(b"\n", _SAMPLE_BYTES)
    if sample_end < 0 or content[:100].lstrip().startswith(b"["):  # An array may be one long line.
        return None
    sample = content[:sample_end]
    try:
        column_count = len(_parse_with_json_module(source_name, sample))
    except InputError:  # The sample may end inside a record.
        return None
    # Each such line starts a record.
    _check_limits(source_name, content.count(b"\n{") + 1, column_count, len(content))
    if sample.count(b"[") > 10 * sample.count(b"\n"):
        return None
    try:
        schema = pa.schema(map(_replace_timestamp_types, arrow_json.read_json(io.BytesIO(sample)).schema))
        options = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
        table = arrow_json.read_json(
            pa.BufferReader(content), arrow_json.ReadOptions(block_size=2**23), options
        )
    except pa.ArrowException:
        return None
    table = flatten_structs(table)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    return columns if all(map(_is_lossless, columns.values())) else None


def _replace_timestamp_types(field: pa.Field) -> pa.Field:
    """Keep as strings the fields for which Arrow inferred a timestamp type."""
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_replace_timestamp_types, field.type)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _is_lossless(cells: ArrowColumn) -> bool:
    """Arrow rounds very large integers to floats, and adds missing fields to the objects in a list."""
    if pa.types.is_list(cells.type):
        return pa.types.is_string(cells.type.value_type) or pa.types.is_integer(cells.type.value_type)
    return not pa.types.is_floating(cells.type) or (pc.max(pc.abs(cells)).as_py() or 0) < MAX_EXACT_INTEGER


def _parse_with_json_module(source_name: str, content: bytes) -> dict[str, ArrowColumn]:
    return _build_columns(source_name, _iter_records(source_name, content.decode()), len(content))


def _iter_records(source_name: str, text: str) -> Iterator[dict[str, Any]]:
    decoder, offset, is_in_array = json.JSONDecoder(strict=False), 0, False
    while (offset := _RECORD_SEPARATOR.match(text, offset).end()) < len(text):  # type: ignore[union-attr]
        if text[offset] == ("]" if is_in_array else "["):
            offset, is_in_array = offset + 1, not is_in_array
            continue
        try:
            record, end = decoder.raw_decode(text, offset)
        except RecursionError:
            raise _make_depth_error(source_name, text, offset) from None
        except ValueError as error:
            cause = getattr(error, "msg", "a number is too long")
            raise _make_record_error(source_name, text, offset, cause) from None
        if not isinstance(record, dict):
            raise _make_record_error(source_name, text, offset, "it is not an object")
        has_many_brackets = text.count("{", offset, end) + text.count("[", offset, end) > MAX_JSON_DEPTH
        if has_many_brackets and _is_too_deep(record):
            raise _make_depth_error(source_name, text, offset)
        yield record
        offset = end
    if is_in_array:
        raise _make_record_error(source_name, text, offset, "the array is not closed")


def _is_too_deep(record: dict[str, Any]) -> bool:
    containers: list[Any] = [record]
    for _ in range(MAX_JSON_DEPTH):
        children = (
            child
            for parent in containers
            for child in (parent.values() if isinstance(parent, dict) else parent)
        )
        if not (containers := [child for child in children if isinstance(child, dict | list)]):
            return False
    return True


def _format_location(source_name: str, text: str, offset: int) -> str:
    line_number = max(text.count("\n", 0, offset), text.count("\r", 0, offset)) + 1
    return f"{source_name}, line {line_number:,}"


def _make_depth_error(source_name: str, text: str, offset: int) -> InputError:
    return InputError(
        f"{_format_location(source_name, text, offset)}: the nesting is too deep; the limit is "
        f"{MAX_JSON_DEPTH} levels. Flatten the records, or export fewer fields."
    )


def _make_record_error(source_name: str, text: str, offset: int, cause: str) -> InputError:
    return InputError(
        f"{_format_location(source_name, text, offset)} is not a valid JSON record ({cause}). "
        'Each line needs one complete object, as in {"size": 12}; the file may be truncated.'
    )


def _check_limits(source_name: str, row_count: int, column_count: int, size: int) -> None:
    advice = "Each distinct key is a column: export identifiers as values, not as keys."
    check_density(source_name, row_count, column_count, _MAX_CELLS_PER_BYTE * size, advice)


def _build_columns(source_name: str, records: Iterable[dict[str, Any]], size: int) -> dict[str, ArrowColumn]:
    """Return one column per field, with null in the records that lack it. `size` is the file's, in bytes.

    Only the values that are present are stored until the shape is known to be within the limits.
    """
    fields: dict[str, tuple[array[int], list[Any]]] = {}  # Row numbers, from 1, and values.
    row_count = 0
    for row_count, record in enumerate(records, 1):
        for name, value in _iter_fields(record):
            if (field := fields.get(name)) is None:
                _check_limits(source_name, row_count, len(fields) + 1, size)
                _check_field_name(source_name, name, row_count)
                field = fields[name] = (array("i"), [])
            elif field[0][-1] == row_count:
                raise InputError(
                    f'{source_name}, record {row_count:,} has the field "{name}" twice. Rename one.'
                )
            field[0].append(row_count)
            field[1].append(value)
        if not row_count % _ROWS_PER_CHECK:
            _check_limits(source_name, row_count, len(fields), size)
    _check_limits(source_name, row_count, len(fields), size)
    # A nested object that is null in some records must not become a column beside its fields.
    parent_names = {
        name[: dot.start()]
        for name in fields
        for dot in re.finditer(r"\.", name)
        if name[: dot.start()] in fields
    }
    return {
        name.encode(errors="replace").decode(): _expand_values(row_numbers, values, row_count)
        for name, (row_numbers, values) in fields.items()
        if name not in parent_names or any(value is not None for value in values)
    }


def _check_field_name(source_name: str, name: str, record_number: int) -> None:
    if len(name) > MAX_JSON_NAME_LENGTH:
        raise InputError(
            f"{source_name}, record {record_number:,} has a field name of more than {MAX_JSON_NAME_LENGTH:,} "
            "characters, which is the limit. Shorten its keys."
        )


def _expand_values(row_numbers: array[int], values: list[Any], row_count: int) -> ArrowColumn:
    cells = convert_values_to_arrow(values)
    if len(values) == row_count:
        return cells
    indices = np.full(row_count, -1, np.int32)
    indices[np.asarray(row_numbers) - 1] = np.arange(len(values))
    return cells.take(pa.array(indices, mask=indices < 0))


def _iter_fields(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield (column name, value) for each field of `record`. An empty nested object has no fields."""
    for key, value in record.items():
        if type(value) is dict:  # Most fields are not nested, and skip the cost of building a key path.
            yield from ((".".join(path), leaf) for path, leaf in flatten_mapping(value, (key,)) if leaf != {})
        else:
            yield key, value
