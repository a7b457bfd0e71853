"""Parsing of text cells as numbers, with the notation that each cell uses."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.parsing.number_formats import parse_durations, strip_formatting, strip_wrappers
from reportgen.dataset.parsing.strings import (
    TEXT_TYPE,
    ArrowColumn,
    cast_to_text,
    concatenate_text,
    convert_series_to_arrow,
    convert_to_mask,
    has_low_cardinality,
    is_text,
    match_regex,
    trim_text,
)

MAX_EXACT_INTEGER = 2**53  # Above this, float64 cannot represent every integer.
MAX_SCORE = 1e300  # Stands for an infinite score: thresholds, their differences and JSON must be finite.

# Missing in a column of any type. "NA" and "None" are excluded: they can name a region or a packer.
MISSING_VALUE_PATTERN = (
    r"(?i)^(\?|-+|–|—|n/a|<na>|[+-]?nan|nat|null|\\N"
    r"|#(n/a|div/0!|value!|ref!|name\?|num!|null!|spill!|calc!))$"
)
# Missing in a column of numbers or dates only.
MISSING_NUMBER_PATTERN = r"(?i)^(na|n\.a\.?|none|nil|missing|\.|\(empty\)|[+\-−]?(inf|infinity|∞))$"
FLOAT_LITERAL_PATTERN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"

_TRUE_PATTERN = r"(?i)^(true|yes|t|y)$"
_FALSE_PATTERN = r"(?i)^(false|no|f|n)$"
_INFINITY_PATTERN = (
    r"(?i)^\s*'?([+\-−]?)(?:inf|infinity|∞|1\.#inf0*|[1-9](?:\.\d*)?e\+?(?:309|3[1-9]\d|[4-9]\d\d))\s*$"
)
_AMBIGUOUS_PATTERN = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_COMMA_GROUPED_PATTERN = r"^[+-]?[1-9](\d{0,2}(,\d{3})+|\d?(,\d\d)+,\d{3})(\.\d*)?$"
_DECIMAL_COMMA_PATTERN = r"^[+-]?(\d*,\d+([eE][+-]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d*)?)$"
_IP_ADDRESS_PATTERN = r"^(25[0-5]|2[0-4]\d|1?\d?\d)(\.(25[0-5]|2[0-4]\d|1\d\d)){3}$"


class Notation(IntEnum):
    """How a cell writes its value."""

    MISSING = 0
    INTEGER = 1
    DECIMAL_POINT = 2  # 12.5 or 1,234,567: valid only if the decimal separator is ".".
    DECIMAL_COMMA = 3  # 12,5 or 1.234.567: valid only if it is ",".
    AMBIGUOUS_POINT = 4  # 1.234: parsed as a fraction until the decimal separator is resolved.
    AMBIGUOUS_COMMA = 5  # 1,234: parsed as an integer until the decimal separator is resolved.
    LARGE_INTEGER = 6  # At least MAX_EXACT_INTEGER in magnitude.
    IP_ADDRESS = 7  # 192.168.100.200: a number only in a column with "." as its thousands separator.
    BOOLEAN = 8
    NON_NUMERIC = 9
    DURATION = 10  # 0:03:20, parsed as seconds.


@dataclass
class ParsedNumbers:
    """The value and notation of each cell. Both arrays have shape (cell_count,)."""

    values: np.ndarray  # float64; NaN for a missing or non-numeric cell.
    notations: np.ndarray  # int8 values of Notation.

    def __getitem__(self, index: slice | np.ndarray) -> ParsedNumbers:
        return ParsedNumbers(self.values[index], self.notations[index])

    def __setitem__(self, index: np.ndarray, other: ParsedNumbers) -> None:
        self.values[index], self.notations[index] = other.values, other.notations

    def count_notations(self) -> np.ndarray:
        """Return the cell counts, indexed by `Notation`."""
        return np.bincount(self.notations, minlength=len(Notation))

    def resolve_notations(self) -> np.ndarray:
        """Reclassify addresses and booleans in place, treating the cells as one column. Return the counts."""
        counts = self.count_notations()
        if counts[Notation.IP_ADDRESS]:
            is_numeric = counts[Notation.DECIMAL_COMMA] >= counts[Notation.IP_ADDRESS]
            self._replace_notation(
                Notation.IP_ADDRESS, Notation.DECIMAL_COMMA if is_numeric else Notation.NON_NUMERIC
            )
        if counts[Notation.BOOLEAN] and not np.isin(self.values[~np.isnan(self.values)], (0, 1)).all():
            self._replace_notation(Notation.BOOLEAN, Notation.NON_NUMERIC)
        return self.count_notations() if counts[Notation.IP_ADDRESS] or counts[Notation.BOOLEAN] else counts

    def _replace_notation(self, old: Notation, new: Notation) -> None:
        mask = self.notations == old
        self.notations[mask] = new
        if new == Notation.NON_NUMERIC:
            self.values[mask] = np.nan


def convert_to_numbers(series: pd.Series) -> np.ndarray:
    """Return float64 values, with 1 and 0 for booleans and NaN for missing and non-numeric cells."""
    if series.dtype.kind in "fiub":
        return series.to_numpy(np.float64, na_value=np.nan)
    return parse_number_column(cast_to_text(convert_series_to_arrow(series))).values


def parse_number_column(text: pa.Array) -> ParsedNumbers:
    """Parse `text` as one column, including the notations that depend on the other cells."""
    parsed = parse_number_cells(text)
    parsed.resolve_notations()
    return parsed


def parse_number_cells(text: pa.Array) -> ParsedNumbers:
    """Parse each cell independently, so `text` may be the concatenation of several columns."""
    if len(text) > 1000 and has_low_cardinality(text):
        encoded = text.dictionary_encode(null_encoding="encode")
        return _parse_cells(encoded.dictionary)[encoded.indices.to_numpy()]
    return _parse_cells(text)


def _parse_cells(text: pa.Array) -> ParsedNumbers:
    try:
        text[:100].cast(pa.float64())  # Fail early: a cast in which every cell is invalid is slow.
        return _parse_float_literals(text)
    except pa.ArrowInvalid:
        is_literal = match_regex(text, FLOAT_LITERAL_PATTERN)
    parsed = _make_nan_result(len(text), Notation.MISSING)
    parsed[is_literal] = _parse_float_literals(text.filter(is_literal))
    # NFKC converts full-width digits to ASCII, but would also convert 10² to 102.
    remaining = pc.replace_substring_regex(concatenate_text([text.filter(~is_literal)]), r"\p{No}", "^")
    parsed[~is_literal] = _parse_non_literals(strip_wrappers(trim_text(remaining, "NFKC")))
    return parsed


def _make_nan_result(size: int, notation: Notation) -> ParsedNumbers:
    return ParsedNumbers(np.full(size, np.nan), np.full(size, notation, np.int8))


def _parse_float_literals(text: pa.Array) -> ParsedNumbers:
    values = text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    point_indices = pc.fill_null(pc.find_substring(text, "."), -1).to_numpy()
    lengths = pc.fill_null(pc.binary_length(text), 0).to_numpy()
    notations = np.where(point_indices < 0, np.int8(Notation.INTEGER), np.int8(Notation.DECIMAL_POINT))
    has_three_decimals = (point_indices > 0) & (lengths - point_indices == 4)
    notations[_find_matches(text, has_three_decimals, _AMBIGUOUS_PATTERN)] = Notation.AMBIGUOUS_POINT
    is_large = np.abs(values) >= MAX_EXACT_INTEGER
    notations[_find_matches(text, is_large, r"^[+-]?\d+$")] = Notation.LARGE_INTEGER
    is_non_finite = ~np.isfinite(values)
    notations[is_non_finite & (notations != Notation.LARGE_INTEGER)] = Notation.MISSING
    values[is_non_finite] = np.nan
    return ParsedNumbers(values, notations)


def _find_matches(text: pa.Array, candidate_mask: np.ndarray, pattern: str) -> np.ndarray:
    """Return the indices of the candidates that match `pattern`, without running it on the other cells."""
    indices = np.flatnonzero(candidate_mask)
    return indices[match_regex(text.take(indices), pattern)] if len(indices) else indices


def _parse_non_literals(text: pa.Array) -> ParsedNumbers:
    """Parse missing-value markers, booleans, formatted numbers and durations. The rest is non-numeric."""
    parsed = _make_nan_result(len(text), Notation.NON_NUMERIC)
    is_marker = match_regex(text, MISSING_VALUE_PATTERN) | match_regex(text, MISSING_NUMBER_PATTERN)
    parsed.notations[convert_to_mask(text.is_null()) | is_marker] = Notation.MISSING
    for value, pattern in ((1, _TRUE_PATTERN), (0, _FALSE_PATTERN)):
        mask = match_regex(text, pattern)
        parsed.values[mask], parsed.notations[mask] = value, Notation.BOOLEAN
    is_formatted_number = match_regex(text, r"^[^\pL\d]*\d[^\pL]*([eE][+-]?\d+)?$")
    if is_formatted_number.any():
        parsed[is_formatted_number] = _parse_formatted_numbers(text.filter(is_formatted_number))
    is_duration, seconds = parse_durations(text)
    parsed.values[is_duration], parsed.notations[is_duration] = seconds, Notation.DURATION
    return parsed


def _parse_formatted_numbers(text: pa.Array) -> ParsedNumbers:
    is_percentage = convert_to_mask(pc.ends_with(text, "%"))
    text = strip_formatting(text)
    parsed = _make_nan_result(len(text), Notation.NON_NUMERIC)
    for pattern, thousands_separator, notation in (
        (_DECIMAL_COMMA_PATTERN, ".", Notation.DECIMAL_COMMA),
        (_COMMA_GROUPED_PATTERN, ",", Notation.DECIMAL_POINT),
        (FLOAT_LITERAL_PATTERN, ",", None),
    ):
        mask = match_regex(text, pattern)
        ungrouped = pc.replace_substring(text.filter(mask), thousands_separator, "")
        parsed[mask] = _parse_float_literals(pc.replace_substring(ungrouped, ",", "."))
        if notation is not None:
            parsed.notations[mask] = notation
    is_ambiguous = match_regex(text, _AMBIGUOUS_PATTERN) & (parsed.notations == Notation.DECIMAL_POINT)
    parsed.notations[is_ambiguous] = Notation.AMBIGUOUS_COMMA
    parsed.notations[match_regex(text, _IP_ADDRESS_PATTERN)] = Notation.IP_ADDRESS
    _scale_percentages(parsed, is_percentage)
    return parsed


def _scale_percentages(parsed: ParsedNumbers, is_percentage: np.ndarray) -> None:
    # Percentages in the thousands are implausible, so the separator in 1,234% is the decimal separator.
    has_comma = is_percentage & (parsed.notations == Notation.AMBIGUOUS_COMMA)
    parsed.values[has_comma] /= 1000
    parsed.notations[has_comma] = Notation.DECIMAL_COMMA
    parsed.notations[is_percentage & (parsed.notations == Notation.AMBIGUOUS_POINT)] = Notation.DECIMAL_POINT
    # Shifting the decimal exponent gives the float that a spreadsheet stores; dividing by 100 does not.
    mask = is_percentage & ~np.isnan(parsed.values)
    pairs = [f"{value:.14e}".split("e") for value in parsed.values[mask].tolist()]
    shifted = pa.array([f"{mantissa}e{int(exponent) - 2}" for mantissa, exponent in pairs], TEXT_TYPE)
    parsed.values[mask] = shifted.cast(pa.float64()).to_numpy()


def clip_infinities(cells: ArrowColumn) -> ArrowColumn:
    """Replace positive and negative infinity, as floats or as text, with MAX_SCORE and -MAX_SCORE."""
    if pa.types.is_floating(cells.type):
        values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return pa.array(values.clip(-MAX_SCORE, MAX_SCORE)) if np.isinf(values).any() else cells
    if not is_text(cells):
        return cells
    return pc.replace_substring_regex(concatenate_text([cells]), _INFINITY_PATTERN, rf"\1{MAX_SCORE}")


def downcast_losslessly(values: np.ndarray) -> np.ndarray:
    """Return `values` as float32 if that is exact, else as float64, with NaN for infinity.

    `values` is not modified, and is returned without a copy if it needs no change.
    """
    if values.dtype.kind != "f":
        is_small = values.dtype.itemsize <= 2 or (
            values.min(initial=0) >= -(2**24) and values.max(initial=0) <= 2**24
        )
        return values.astype(np.float32) if is_small else downcast_losslessly(values.astype(np.float64))
    if np.isinf(values).any():
        values = np.where(np.isinf(values), np.nan, values)
    if values.dtype == np.float32 or (len(values) > 10_000 and not _is_exact_in_float32(values[:1000])):
        return values
    return values.astype(np.float32) if _is_exact_in_float32(values) else values


def _is_exact_in_float32(values: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return bool(((values.astype(np.float32) == values) | np.isnan(values)).all())
