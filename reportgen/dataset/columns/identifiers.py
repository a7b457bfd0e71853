"""Detect columns that identify a row, a host or a time instead of describing the row. Labels are not used."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.dataset.columns.text_columns import is_text_column
from reportgen.dataset.parsing.column_names import split_words
from reportgen.dataset.parsing.matrix import convert_to_matrix, get_numeric_mask, make_block_slices
from reportgen.dataset.splitting.hashing import hash_rows
from reportgen.schema.dataset import ColumnExclusion

MAX_SAMPLE_ROWS = 50_000
TOKEN_PATTERN = r"[^\W\d_]{2,}"

_MIN_DISTINCT_VALUES = 10
_MAX_PATTERN_CELLS = 500
_MIN_TEXT_VALUES = 250  # With more distinct values, a category would lose its rarer ones.
_EPOCH_SECONDS_RANGE = (0.8e9, 2.2e9)  # 1995 to 2039.

# Patterns of column names, as lowercase words separated by spaces.
_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|hash|md5|sha ?\d*)|(row )?(index|idx)|row|unnamed \d+|column 1"
)
_FIRST_COLUMN_NAME = re.compile(r"column 1")  # Of a table without a header, so its values decide.
_TIMESTAMP_NAME = re.compile(r"(.* )?(time ?stamp|date ?time)|ts|date|epoch|year|year month")
_TIME_NAME = re.compile(r"(.* )?time( .*)?")  # A duration, unless its values increase with the row index.
_SIZE_NAME = re.compile(r"\b(bytes|size)\b")
_ADDRESS_NAME = re.compile(r"((src|dst|source|dest|destination|client|server|remote) ?)?ip( ?addr(ess)?)?")

# Patterns of cell values.
_HASH = r"[0-9a-fA-F]{16,}|\{?[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\}?"
_ADDRESS = r"(?i)(?:\d{1,3}\.){3}\d{1,3}(?::\d+)?|(?:[0-9a-f]{0,4}:){3,7}[0-9a-f]{0,4}|[0-9a-f:]*::[0-9a-f:]*"
_FLOW_ID = r".*(?:\d{1,3}\.){3}\d{1,3}[-_:,|>\d]+(?:\.\d{1,3}){3}[-_:,|\d]*"
_FILE = r"(?i)[^:/]*\.(?:exe|dll|sys|apk|bin|elf|jar|msi|ocx|scr|pdf|docx?|xlsx?|zip|eml|pcap|json|txt|csv)"


class IdentifierResult(NamedTuple):
    identifiers: dict[str, ColumnExclusion]
    text_columns: list[str]  # Categories with many values that are usable as text. Some may be identifiers.


def find_identifiers(
    sample: pd.DataFrame, feature_types: Mapping[str, str], get_exact_numbers: Callable[[str], np.ndarray]
) -> IdentifierResult:
    """Classify the columns of `sample`, a typed frame indexed by table row.

    `get_exact_numbers(name)` returns that column of the sample as float64, without rounding.
    """
    is_numeric = get_numeric_mask(sample)
    candidates = _screen_identifier_candidates(sample.loc[:, is_numeric])
    numbers = {name: get_exact_numbers(name) for name in candidates}
    string_columns = sample.columns[~is_numeric].tolist()
    reasons = {name: _classify_numbers(name, values, sample.index) for name, values in numbers.items()}
    reasons |= {name: _classify_strings(sample[name]) for name in string_columns}
    discrete = {name: pd.Series(values) for name, values in numbers.items() if not (values % 1 > 0).any()}
    discrete |= {name: sample[name] for name in string_columns if feature_types[name] == "category"}
    identifiers = {name: reason for name, reason in reasons.items() if reason}
    identifiers, text_columns = _add_unique_columns(sample, discrete, identifiers)
    for name in string_columns:
        if name in identifiers:  # If data.keep lists it, its values are useless as categories.
            is_text = identifiers[name] in (ColumnExclusion.FILE_NAME, ColumnExclusion.UNIQUE_ID)
        else:
            is_varied = name in discrete and sample[name].nunique() > _MIN_TEXT_VALUES
            is_text = is_varied and name not in text_columns and _is_text(sample[name], is_unique=False)
        text_columns += [name] * is_text
    return IdentifierResult(identifiers, text_columns)


def matches_column_name(pattern: re.Pattern[str], name: str) -> bool:
    """Return whether `pattern` matches the words of `name`: "flow id" for both "FlowID" and "flow_id"."""
    return pattern.fullmatch(" ".join(split_words(name))) is not None


def _screen_identifier_candidates(numbers: pd.DataFrame) -> list[str]:
    """Return the columns with many distinct integers, a timestamp's magnitude, or a suggestive name."""
    matrix = convert_to_matrix(numbers)
    column_indices = np.flatnonzero(np.fmax.reduce(matrix, axis=1) >= _MIN_DISTINCT_VALUES - 1)
    name_patterns = (_TIMESTAMP_NAME, _TIME_NAME, _ADDRESS_NAME)
    candidates = []
    for block in make_block_slices(len(column_indices), matrix.shape[1]):
        values = np.sort(matrix[column_indices[block]], axis=1)
        filled_counts = np.count_nonzero(~np.isnan(values), axis=1)
        medians = values[np.arange(len(values)), filled_counts // 2]
        distinct_counts = 1 + np.count_nonzero(np.diff(values, axis=1) > 0, axis=1)
        is_varied = distinct_counts >= np.maximum(_MIN_DISTINCT_VALUES, filled_counts / 50)
        is_candidate = (is_varied & ~(values % 1 > 0).any(axis=1)) | (medians > 2**24)
        candidates += [
            name
            for index, name in enumerate(numbers.columns[column_indices[block]].tolist())
            if is_candidate[index] or any(matches_column_name(pattern, name) for pattern in name_patterns)
        ]
    return candidates


def _classify_numbers(name: str, values: np.ndarray, row_indices: pd.Index) -> ColumnExclusion | None:
    filled = values[~np.isnan(values)]
    distinct_count = len(np.unique(filled))
    is_varied = distinct_count >= _MIN_DISTINCT_VALUES
    if is_varied and np.mean(np.diff(values) == np.diff(row_indices)) > 0.9:
        return ColumnExclusion.COUNTER
    if distinct_count > 1 and matches_column_name(_TIMESTAMP_NAME, name):
        return ColumnExclusion.TIMESTAMP
    if not is_varied:
        return None
    is_size = _SIZE_NAME.search(" ".join(split_words(name)))  # 1 to 2 GB is in the range of Unix times.
    if not is_size and (_is_unix_time(filled) or _is_compact_date(filled)):
        return ColumnExclusion.TIMESTAMP
    if matches_column_name(_TIME_NAME, name) and _is_increasing(filled):
        return ColumnExclusion.TIMESTAMP
    return ColumnExclusion.NETWORK_ADDRESS if matches_column_name(_ADDRESS_NAME, name) else None


def _is_increasing(values: np.ndarray) -> bool:
    differences = np.diff(values)
    return bool(np.sum(differences < 0) < np.sum(differences > 0) / 50)


def _is_unix_time(values: np.ndarray) -> bool:
    low, high = _EPOCH_SECONDS_RANGE
    return any(np.mean((values > low * unit) & (values < high * unit)) > 0.98 for unit in (1, 1e3, 1e6, 1e9))


def _is_compact_date(values: np.ndarray) -> bool:
    """Return whether nearly all `values` have the form YYYYMMDD."""
    year, month, day = values // 10000, values // 100 % 100, values % 100
    return np.mean((year >= 1990) & (year < 2100) & (month >= 1) & (month <= 12) & (day <= 31)) > 0.98


def _classify_strings(column: pd.Series) -> ColumnExclusion | None:
    values = pd.Series(column.dropna().unique()).astype("str")
    if len(values) < 2:
        return None
    unique_fraction, sample = len(values) / column.count(), values.iloc[:_MAX_PATTERN_CELLS]
    is_varied = len(values) >= _MIN_DISTINCT_VALUES
    is_short = sample.str.len().max() < 80
    could_be_file = is_varied and unique_fraction > 0.5 and sample.str.count(" ").median() < 2
    for reason, pattern, is_applicable in (
        (ColumnExclusion.NETWORK_ADDRESS, _ADDRESS, "version" not in str(column.name).lower()),
        (ColumnExclusion.FLOW_ID, _FLOW_ID, unique_fraction > 0.02 and is_short),
        (ColumnExclusion.HASH, _HASH, is_varied and unique_fraction > 0.1),
        (ColumnExclusion.FILE_NAME, _FILE, could_be_file),
    ):
        if is_applicable and sample.str.fullmatch(pattern).mean() > 0.9:
            return reason
    return None


def _add_unique_columns(
    sample: pd.DataFrame, columns: dict[str, pd.Series], identifiers: dict[str, ColumnExclusion]
) -> IdentifierResult:
    """Extend `identifiers` by the `columns` whose values are mostly unique.

    Duplicate rows repeat their ids, so uniqueness is measured over distinct rows. Removing an id can reveal
    more duplicates, so this repeats until no column is added.
    """
    identifiers, text_columns = dict(identifiers), list[str]()
    candidates = {
        name: values
        for name, values in columns.items()
        if name not in identifiers and values.nunique() >= max(_MIN_DISTINCT_VALUES, values.count() / 10)
    }
    while candidates:
        row_hashes = hash_rows(sample.drop(columns=[*identifiers, *text_columns]))
        is_distinct = ~pd.Series(row_hashes).duplicated().to_numpy()
        reasons = {
            name: reason
            for name, values in candidates.items()
            if (reason := _classify_by_uniqueness(name, values, is_distinct))
        }
        if not reasons:
            break
        for name, reason in reasons.items():
            if _is_text(candidates.pop(name), is_unique=True):
                text_columns.append(name)
            else:
                identifiers[name] = reason
    return IdentifierResult(identifiers, text_columns)


def _classify_by_uniqueness(name: str, column: pd.Series, is_distinct: np.ndarray) -> ColumnExclusion | None:
    values = column[is_distinct].dropna()
    unique_fraction = values.nunique() / max(1, len(values))
    if unique_fraction <= 0.5:
        return None
    if matches_column_name(_ID_NAME, name):
        return ColumnExclusion.UNIQUE_ID
    if column.dtype.kind == "f":
        is_unique = unique_fraction > 0.9 and column.nunique() > column.count() / 2
        return ColumnExclusion.COUNTER if is_unique and _is_collision_free(values.to_numpy()) else None
    # If no other column distinguishes the rows, this one is trivially unique among the distinct rows.
    is_only_varying_column = is_distinct.sum() < 1.1 * column.nunique() and np.mean(is_distinct) < 0.2
    return None if is_only_varying_column else ColumnExclusion.UNIQUE_ID


def _is_collision_free(values: np.ndarray) -> bool:
    """Dense measurements are equal about half as often as they are adjacent; serial numbers never are."""
    gaps = np.diff(np.sort(values))
    step = np.gcd.reduce(gaps[gaps < 2**62].astype(np.int64))
    adjacent_count = np.sum(gaps == step)
    return bool(adjacent_count >= 30 and np.sum(gaps == 0) <= adjacent_count / 50)


def _is_text(column: pd.Series, *, is_unique: bool) -> bool:
    """Return whether `column` holds text. `is_unique` says that most rows have a value of their own."""
    if column.dtype.kind == "f":
        return False
    name = str(column.name)
    if matches_column_name(_ID_NAME, name) and not matches_column_name(_FIRST_COLUMN_NAME, name):
        return False
    values = pd.Series(column.dropna().unique())
    values = values.sample(min(len(values), _MAX_PATTERN_CELLS), random_state=0).astype("str")
    return is_text_column(" ".join(split_words(name)), values, is_unique=is_unique)
