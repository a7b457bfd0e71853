"""Inference of a column's type from its name and values."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.parsing.dates import match_date_patterns, parse_numeric_dates
from reportgen.dataset.parsing.number_formats import is_numeric_lookalike
from reportgen.dataset.parsing.numbers import (
    MISSING_VALUE_PATTERN,
    Notation,
    ParsedNumbers,
    convert_to_numbers,
    parse_number_column,
)
from reportgen.dataset.parsing.strings import (
    NULL_TEXT,
    cast_to_text,
    convert_series_to_arrow,
    map_masked_cells,
    match_regex,
    sample_cells,
    trim_text,
)

type ColumnType = Literal["number", "category", "text", "date", "empty"]

MAX_INVALID_FRACTION = 0.05  # Of a column's cells may fail to parse without changing its type.

_SAMPLE_SIZE = 20_000
_MIN_DATE_FRACTION = 0.8
_MIN_FREE_TEXT_WORDS = 5
_DATE_COLUMN_NAME = re.compile(
    r"(?i)date(?<!update)(?<!validate)(?<!candidate)|stamp|epoch|seen|created|updated|modified|logged"
    r"|(^|[ _.])(ts|at|on|day|when)$|^_?(s|l|start|end|event)?[ _.]?time$"
)
_ASCII_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")


def infer_column_types(frame: pd.DataFrame) -> dict[str, ColumnType]:
    """Return the type of each column of `frame`, which comes from `read_tables`."""
    has_leading_values = frame.iloc[:200].notna().to_numpy().any(axis=0)  # Avoids most full scans.
    column_types: dict[str, ColumnType] = {}
    for name, dtype, has_value in zip(frame.columns.tolist(), frame.dtypes, has_leading_values, strict=True):
        if not has_value and not frame[name].notna().any():
            column_types[name] = "empty"
        elif dtype.kind in "fiub":
            is_date = _DATE_COLUMN_NAME.search(name) and _has_numeric_dates(frame[name])
            column_types[name] = "date" if is_date else "number"
        else:
            column_types[name] = "date" if dtype.kind == "M" else infer_text_column_type(frame[name])
    return column_types


def mark_as_strings(values: Any) -> Any:
    """Mark a text column that its file declares as non-numeric, such as an ARFF nominal attribute {22, 80}.

    The mark is an ordered categorical dtype, which no other column of `read_tables` has. It therefore
    survives the selection of rows and columns. Indicators, whose values are booleans or among -1, 0 and 1,
    stay numbers, and a column that would not be inferred as numeric needs no mark.
    """
    series = pd.Series(values)
    if infer_text_column_type(series) != "number":
        return values
    numbers = convert_to_numbers(series.drop_duplicates())
    is_indicator = np.isin(numbers[~np.isnan(numbers)], (-1, 0, 1)).all()
    return values if is_indicator else pd.Categorical(values, ordered=True)


def infer_text_column_type(series: pd.Series) -> ColumnType:
    """Return the type of a column that is stored as strings."""
    cells = convert_series_to_arrow(series).drop_null()
    text = normalize_feature_text(cast_to_text(sample_cells(cells, _SAMPLE_SIZE))).drop_null()
    if not len(text):  # The sample may have missed all of a few non-missing values.
        text = sample_cells(normalize_feature_text(cast_to_text(cells.unique())).drop_null(), _SAMPLE_SIZE)
    if not len(text):
        return "empty"
    if getattr(series.dtype, "ordered", False) or is_numeric_lookalike(str(series.name), text):
        return "category"
    parsed = parse_number_column(text)
    if _is_numeric(text, parsed):
        if _DATE_COLUMN_NAME.search(str(series.name)) and _has_numeric_dates(series):
            return "date"
        large_integer_count = np.count_nonzero(parsed.notations == Notation.LARGE_INTEGER)
        return "category" if 2 * large_integer_count > len(text) else "number"
    present = sample_cells(text.filter(parsed.notations != Notation.MISSING), 2000)
    if len(present) and match_date_patterns(present).mean() >= _MIN_DATE_FRACTION:
        return "date"
    return "text" if _is_free_text(present) else "category"


def normalize_feature_text(text: pa.Array) -> pa.Array:
    """Normalize padding, Unicode form, line endings and punctuation. Missing-value markers become null."""
    text = pc.replace_substring(trim_text(text, "NFKC"), "\r\n", "\n")
    text = map_masked_cells(
        text, match_regex(text, "[‘’“”–—]"), lambda cell: cell.translate(_ASCII_PUNCTUATION)
    )
    return pc.if_else(match_regex(text, MISSING_VALUE_PATTERN), NULL_TEXT, text)


def _has_numeric_dates(series: pd.Series) -> bool:
    """Return whether nearly all positive values encode a date from 1995 to 2049. Bare years do not count."""
    values = convert_to_numbers(series.iloc[:: max(1, len(series) // _SAMPLE_SIZE)])
    values = values[values > 0]
    dates = parse_numeric_dates(values)
    is_plausible = (dates > np.datetime64("1995")) & (dates < np.datetime64("2050")) & (values > 9999)
    return len(values) > 0 and bool(is_plausible.mean() >= 1 - MAX_INVALID_FRACTION)


def _is_numeric(text: pa.Array, parsed: ParsedNumbers) -> bool:
    is_invalid, is_number = parsed.notations == Notation.NON_NUMERIC, ~np.isnan(parsed.values)
    invalid_count, number_count = np.count_nonzero(is_invalid), np.count_nonzero(is_number)
    has_booleans = (parsed.notations == Notation.BOOLEAN).any()
    max_invalid_count = max(MAX_INVALID_FRACTION * (invalid_count + number_count), 0 if has_booleans else 1)
    if number_count > invalid_count and invalid_count <= max_invalid_count:
        return True
    # Measurements with a few distinct sentinel strings, such as "timeout", however frequent those are.
    return len(np.unique(parsed.values[is_number])) >= max(10, 5 * len(text.filter(is_invalid).unique()))


def _is_free_text(text: pa.Array) -> bool:
    """Return whether cells have several words on average, and too many distinct values for an enumeration."""
    if len(text.unique()) <= min(30, len(text) / 2):
        return False
    return pc.mean(pc.count_substring_regex(text, r"\s+")).as_py() + 1 >= _MIN_FREE_TEXT_WORDS
