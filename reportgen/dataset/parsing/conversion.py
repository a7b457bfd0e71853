"""Conversion of the columns that `read_tables` returns to numbers, categories, text and dates."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.parsing.column_names import match_names
from reportgen.dataset.parsing.column_types import (
    MAX_INVALID_FRACTION,
    infer_text_column_type,
    normalize_feature_text,
)
from reportgen.dataset.parsing.dates import (
    TIMESTAMP_DTYPE,
    check_swapped_dates,
    parse_numeric_dates,
    parse_text_dates,
    try_parse_iso_dates,
)
from reportgen.dataset.parsing.numbers import (
    FLOAT_LITERAL_PATTERN,
    MISSING_NUMBER_PATTERN,
    Notation,
    convert_to_numbers,
    downcast_losslessly,
    parse_number_column,
)
from reportgen.dataset.parsing.strings import cast_to_text, convert_series_to_arrow, match_regex, trim_text
from reportgen.exceptions import InputError
from reportgen.formatting import truncate_text
from reportgen.schema.job import DataConfig

logger = logging.getLogger(__name__)


def convert_columns(frame: pd.DataFrame, column_types: Mapping[str, str], config: DataConfig) -> pd.DataFrame:
    """Return the columns in `column_types`, in that order, as their types. Float columns are not copied."""
    float_names = _get_float_columns(frame)
    unchanged_names = [
        name
        for name, column_type in column_types.items()
        if column_type in ("number", "empty") and name in float_names
    ]
    skipped_names = set(unchanged_names)
    converted = {
        name: _convert_column(frame[name], column_type, config)
        for name, column_type in column_types.items()
        if name not in skipped_names
    }
    if not converted:
        return frame[unchanged_names]
    pa.default_memory_pool().release_unused()
    converted_frame = pd.DataFrame(converted, index=frame.index, copy=False)
    return pd.concat([frame[unchanged_names], converted_frame], axis=1)[list(column_types)]


def _get_float_columns(frame: pd.DataFrame) -> set[str]:
    return {
        name for name, dtype in zip(frame.columns.tolist(), frame.dtypes, strict=True) if dtype.kind == "f"
    }


def _convert_column(series: pd.Series, column_type: str, config: DataConfig) -> Any:
    if column_type == "category":
        return _convert_to_categorical(series)
    if column_type == "text":
        return _transform_text(series, normalize_feature_text).to_pandas().array
    if column_type != "date":
        return downcast_losslessly(_convert_to_numbers_or_seconds(series, config))
    is_time_column = config.time and match_names([config.time], [str(series.name)])
    dates = convert_to_dates(series, config) if is_time_column else try_convert_to_dates(series, config)
    if dates is None:
        dates = _make_utc_series(np.full(len(series), "NaT", TIMESTAMP_DTYPE), series)
    return dates.array


def _convert_to_numbers_or_seconds(series: pd.Series, config: DataConfig) -> np.ndarray:
    """Return a numeric feature's values. Dates are converted to seconds since the Unix epoch."""
    if series.dtype.kind != "M":
        values = convert_to_numbers(series)
        if (
            series.dtype.kind in "fiub"
            or not np.isnan(values).all()
            or infer_text_column_type(series) != "date"
        ):
            return values
    return (convert_to_dates(series, config) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def convert_to_text(series: pd.Series) -> pd.Series:
    """Return the cells as trimmed strings. Only an empty cell is missing; "NA" and "-" are kept."""
    return pd.Series(pd.array(_transform_text(series, trim_text), "str"), series.index, name=series.name)


def count_non_numeric_cells(frame: pd.DataFrame, column_types: Mapping[str, str]) -> dict[str, int]:
    """Return the count of non-numeric cells, which convert to NaN, for each number column that has any."""
    float_names = _get_float_columns(frame)
    counts = {
        name: parse_number_column(_get_text(frame[name])).count_notations()[Notation.NON_NUMERIC]
        for name, column_type in column_types.items()
        if column_type == "number" and name not in float_names
    }
    return {name: int(count) for name, count in counts.items() if count}


def list_non_numeric_values(series: pd.Series) -> list[str]:
    """Return the distinct values that are neither numbers nor missing-value markers."""
    text = _get_text(series).unique()
    return list(text.filter(parse_number_column(text).notations == Notation.NON_NUMERIC).to_pylist())


def _get_text(series: pd.Series) -> pa.Array:
    return cast_to_text(convert_series_to_arrow(series))


def _transform_text(series: pd.Series, transform: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply `transform` to the text of `series`, or only to its categories if it is categorical."""
    cells = convert_series_to_arrow(series)
    if isinstance(cells, pa.DictionaryArray):
        return transform(cast_to_text(cells.dictionary)).take(cells.indices)
    return transform(cast_to_text(cells))


def _normalize_categories(text: pa.Array) -> pa.Array:
    """Map 7, 07 and 7.0 to one category, because a file with only such cells stores them as numbers."""
    text = normalize_feature_text(text)
    is_number = match_regex(text, r"^[+-]?[\d.]{1,15}$") & match_regex(text, FLOAT_LITERAL_PATTERN)
    if not is_number.any():
        return text
    return pc.replace_with_mask(text, is_number, cast_to_text(text.filter(is_number).cast(pa.float64())))


def _convert_to_categorical(series: pd.Series) -> pd.Categorical:
    cells = convert_series_to_arrow(series)
    encoded = cells if isinstance(cells, pa.DictionaryArray) else cast_to_text(cells).dictionary_encode()
    normalized = _normalize_categories(cast_to_text(encoded.dictionary))
    categories = normalized.take(encoded.indices.unique()).drop_null().unique().sort()
    codes = pc.fill_null(pc.index_in(normalized, categories).take(encoded.indices), -1).to_numpy()
    return pd.Categorical.from_codes(codes, pd.Index(pd.array(categories, "str")), validate=False)


def convert_to_dates(series: pd.Series, config: DataConfig) -> pd.Series:
    """Return UTC timestamps; a time without an offset is taken as UTC. Missing and invalid cells give NaT.

    Raises InputError if the day and month order is ambiguous, or too many cells are invalid.
    """
    if series.dtype.kind == "M":
        dates = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy(TIMESTAMP_DTYPE)
        return _make_utc_series(dates, series)
    if series.dtype.kind in "fiu" and config.date_format is None:
        values = convert_to_numbers(series)
        dates, is_present = parse_numeric_dates(values), ~np.isnan(values) & (values != 0)
    else:
        dates, is_present = _parse_date_series(series, config.date_format)
    is_invalid = is_present & np.isnat(dates)
    max_invalid_count = max(1, MAX_INVALID_FRACTION * is_present.sum())
    if is_invalid.sum() > max_invalid_count or (is_invalid.any() and np.isnat(dates).all()):
        example = truncate_text(convert_to_text(series.iloc[[int(is_invalid.argmax())]]).iloc[0])
        raise InputError(
            f'Column "{series.name}" has {is_invalid.sum():,} cells that cannot be read as dates, such as '
            f'"{example}". Set data.date_format to their format, as in "%d/%m/%Y %H:%M", or convert them '
            "to ISO 8601 (2026-01-31)."
        )
    return _make_utc_series(dates, series)


def try_convert_to_dates(series: pd.Series, config: DataConfig) -> pd.Series | None:
    """Like `convert_to_dates`, but return None on failure: for a column that must not abort the run."""
    # data.date_format describes the time column, and may not apply to this one.
    for candidate_config in (config, DataConfig()) if config.date_format else (config,):
        try:
            return convert_to_dates(series, candidate_config)
        except InputError as error:
            logger.debug("Optional date column not parsed: %s", error)
    return None


def _parse_date_series(series: pd.Series, date_format: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the timestamps, and a mask of the non-missing cells."""
    if date_format is None and (dates := try_parse_iso_dates(_get_text(series))) is not None:
        return dates, ~np.isnat(dates)
    encoded = _transform_text(series, normalize_feature_text).dictionary_encode()
    is_present = ~match_regex(encoded.dictionary, MISSING_NUMBER_PATTERN)
    distinct_text = encoded.dictionary.filter(is_present)
    parsed = parse_text_dates(distinct_text, str(series.name), date_format)
    if (is_unparsed := np.isnat(parsed)).any() and (date_format is None or is_unparsed.all()):
        parsed[is_unparsed] = parse_numeric_dates(
            parse_number_column(distinct_text.filter(is_unparsed)).values
        )
    check_swapped_dates(distinct_text, parsed, str(series.name))
    dates = np.full(len(is_present) + 1, "NaT", TIMESTAMP_DTYPE)  # The last entry is for code -1: null.
    dates[:-1][is_present] = parsed
    codes = pc.fill_null(encoded.indices, -1).to_numpy()
    return dates[codes], np.append(is_present, False)[codes]


def _make_utc_series(dates: np.ndarray, template: pd.Series) -> pd.Series:
    """Return `dates` with the index and name of `template`. Sentinels such as 9999-12-31 become NaT."""
    is_in_range = (dates >= np.datetime64("1800")) & (dates < np.datetime64("2200"))
    dates = np.where(is_in_range, dates, np.datetime64("NaT", "us"))
    return pd.Series(dates, template.index, name=template.name).dt.tz_localize("UTC")
