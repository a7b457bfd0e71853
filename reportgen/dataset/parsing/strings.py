"""Arrow string utilities, and one canonical text for a value whichever format stored it."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

type ArrowColumn = pa.Array | pa.ChunkedArray

TEXT_TYPE = pa.large_string()
NULL_TEXT = pa.scalar(None, TEXT_TYPE)

_AMBIGUOUS_DECIMAL = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_INTEGER_WITH_ZERO_FRACTION = re.compile(r"(-?\d+)[.,]0+")
_PADDING_CHARACTERS = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"
_CARDINALITY_SAMPLE_SIZE = 20_000


def convert_values_to_arrow(values: Sequence[Any]) -> ArrowColumn:
    """Return a typed array if the non-null `values` share a type, and a string array otherwise."""
    value_types = set(map(type, values)) - {type(None)}
    if value_types <= {int, float} or value_types in ({str}, {bool}, {date}):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values)
    return pa.array([_format_value(value) for value in values], TEXT_TYPE)


def convert_series_to_arrow(series: pd.Series) -> ArrowColumn:
    """Return `series` as an Arrow column. Object and extension dtypes are converted value by value."""
    if series.dtype != object:
        with suppress(pa.ArrowException, TypeError):
            cells = pa.array(series)
            if not isinstance(getattr(cells.type, "value_type", cells.type), pa.BaseExtensionType):
                return cells
    return convert_values_to_arrow(series.astype(object).tolist())


def _format_value(value: Any) -> str | None:
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, float | np.floating):
        return _format_float(float(value))
    if isinstance(value, timedelta):
        return _format_float(value.total_seconds())
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | tuple | dict | np.ndarray):
        container = value.tolist() if isinstance(value, np.ndarray) else value
        value = json.dumps(container, ensure_ascii=False, default=str) if len(container) else ""
    return str(value).encode(errors="replace").decode()


def _format_float(value: float) -> str | None:
    if value != value:
        return None
    text = str(int(value)) if value.is_integer() and abs(value) < 2**63 else repr(value)
    # The extra zero keeps the float 1.234 from being parsed as 1234 in a column with decimal commas.
    return f"{text}0" if _AMBIGUOUS_DECIMAL.fullmatch(text) else text


def is_text(cells: ArrowColumn) -> bool:
    return cells.type in (pa.string(), TEXT_TYPE, pa.string_view())


def decode_dictionary(cells: ArrowColumn) -> ArrowColumn:
    """Return `cells` without dictionary encoding."""
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def concatenate_text(columns: Sequence[ArrowColumn]) -> pa.Array:
    """Cast `columns` to `TEXT_TYPE` and concatenate them into one contiguous array."""
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    return pa.concat_arrays([chunk.cast(TEXT_TYPE) for chunk in chunks] or [pa.array([], TEXT_TYPE)])


def cast_to_text(cells: ArrowColumn) -> pa.Array:
    """Format a column of any type as strings. Integral floats omit ".0"; midnight omits the time."""
    if pa.types.is_dictionary(cells.type) and isinstance(cells, pa.Array):
        return cast_to_text(cells.dictionary).take(cells.indices)
    cells = decode_dictionary(cells)
    if pa.types.is_floating(cells.type):
        return _format_floats(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
    if pa.types.is_boolean(cells.type):
        return concatenate_text([pc.if_else(cells, "True", "False")])
    if pa.types.is_timestamp(cells.type):
        text = cells.cast(pa.timestamp("us"), safe=False).cast(TEXT_TYPE)
        return concatenate_text([pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$", "")])
    with suppress(pa.ArrowException):
        text = concatenate_text([cells])
        return _escape_binary_cells(text) if _is_binary(cells.type) else text
    return pa.array([_format_value(value) for value in cells.to_pylist()], TEXT_TYPE)


def _is_binary(arrow_type: pa.DataType) -> bool:
    return arrow_type in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(
        arrow_type
    )


def _escape_binary_cells(text: pa.Array) -> pa.Array:
    """Format as hexadecimal the bytes that text normalization would alter. Hive stores strings as binary."""
    is_altered = match_regex(text, r"^[\s\pZ]|[\s\pZ]$|[\x00-\x08\x0b-\x1f\x7f\x{200b}\x{feff}]")
    return map_masked_cells(text, is_altered, lambda cell: f"0x{cell.encode().hex()}")


def _format_floats(values: np.ndarray) -> pa.Array:
    is_integer = (np.abs(values) < 2**63) & (values == np.floor(values))
    integers = pa.array(np.where(is_integer, values, 0).astype(np.int64)).cast(TEXT_TYPE)
    fractions = pa.array(values, mask=is_integer | np.isnan(values)).cast(TEXT_TYPE)
    return pc.if_else(is_integer, integers, fractions)


def convert_to_mask(condition: ArrowColumn) -> np.ndarray:
    """Return the Arrow boolean `condition` as a NumPy mask, with False for null."""
    return pc.fill_null(condition, False).to_numpy(zero_copy_only=False)


def match_regex(text: ArrowColumn, pattern: str) -> np.ndarray:
    """Return a mask of the cells that contain a match of the RE2 `pattern`."""
    return convert_to_mask(pc.match_substring_regex(text, pattern))


def sample_cells(cells: ArrowColumn, size: int) -> ArrowColumn:
    """Return up to `size` evenly spaced cells; the first rows of a sorted table are not representative."""
    return cells if len(cells) <= size else cells.take(np.linspace(0, len(cells) - 1, size, dtype=np.int64))


def has_low_cardinality(text: ArrowColumn) -> bool:
    """Return whether at most half of a sample of `text` is distinct."""
    sample = sample_cells(text, _CARDINALITY_SAMPLE_SIZE)
    return 2 * len(sample.unique()) <= len(sample)


def compress_text(text: pa.Array) -> pa.Array:
    """Dictionary-encode `text` if it has low cardinality."""
    return text.dictionary_encode() if has_low_cardinality(text) else text


def trim_text(text: pa.Array, unicode_form: Literal["NFC", "NFKC"] = "NFC") -> pa.Array:
    """Normalize `text` to `unicode_form` and strip whitespace and NULs. Empty cells become null."""
    is_non_ascii = convert_to_mask(pc.invert(pc.string_is_ascii(text)))
    text = map_masked_cells(text, is_non_ascii, lambda cell: unicodedata.normalize(unicode_form, cell))
    text = pc.utf8_trim(text, _PADDING_CHARACTERS)
    return pc.if_else(pc.equal(pc.binary_length(text), 0), NULL_TEXT, text)


def map_masked_cells(text: pa.Array, mask: np.ndarray, transform: Callable[[str], str]) -> pa.Array:
    """Apply `transform` to the cells that `mask` selects, calling it once per distinct value."""
    if not mask.any():
        return text
    encoded = text.filter(mask).dictionary_encode()
    transformed = pa.array([transform(cell) for cell in encoded.dictionary.to_pylist()], text.type)
    return pc.replace_with_mask(text, mask, transformed.take(encoded.indices))


def normalize_value(value: object) -> str:
    """Return the canonical text of a label, id or group: 7, 7.0 and " 7" all give "7"."""
    text = str(value).strip()
    match = _INTEGER_WITH_ZERO_FRACTION.fullmatch(text)
    return match[1] if match else text


def factorize_text(series: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return a code per row and the canonical text per code. The last code, for missing values, is ""."""
    codes, values = pd.factorize(series)
    return np.where(codes < 0, len(values), codes), [*map(normalize_value, values.tolist()), ""]
