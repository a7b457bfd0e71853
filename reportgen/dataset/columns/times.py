"""The time column: dates as datetime64 in UTC, or plain increasing numbers as float64."""

import numpy as np
import pandas as pd

from reportgen.dataset.parsing.column_types import MAX_INVALID_FRACTION
from reportgen.dataset.parsing.conversion import convert_to_dates, count_non_numeric_cells
from reportgen.dataset.parsing.dates import parse_numeric_dates
from reportgen.dataset.parsing.number_formats import is_numeric_lookalike
from reportgen.dataset.parsing.numbers import convert_to_numbers
from reportgen.dataset.parsing.strings import cast_to_text, convert_series_to_arrow
from reportgen.exceptions import InputError
from reportgen.formatting import format_count, quote_name
from reportgen.schema.job import DataConfig

# Elapsed times also decode as spreadsheet or Unix dates, but mostly as dates outside this range.
_PLAUSIBLE_DATES = (np.datetime64("1971"), np.datetime64("2100"))
_MIN_PLAUSIBLE_FRACTION = 0.95
_MAX_SAMPLE_ROWS = 10_000


def parse_times(column: pd.Series, config: DataConfig, *, is_numeric: bool | None = None) -> np.ndarray:
    """Return one time per row, NaT or NaN for an empty cell. `is_numeric=None` infers the kind."""
    if is_numeric is None:
        is_numeric = config.date_format is None and _is_numeric_time(column)
    if not is_numeric:
        return np.asarray(convert_to_dates(column, config).dt.tz_localize(None))
    name = str(column.name)
    text_count = count_non_numeric_cells(column.to_frame(), {name: "number"}).get(name, 0)
    if text_count > MAX_INVALID_FRACTION * len(column):
        raise InputError(
            f"The data.time column {quote_name(name)} has {format_count(text_count, 'cell')} with text, but "
            "its other values are numbers. Use one time format in every table."
        )
    numbers = convert_to_numbers(column).astype(np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _is_numeric_time(column: pd.Series) -> bool:
    if column.dtype.kind == "M":
        return False
    sample = column.dropna()
    sample = sample.iloc[:: 1 + len(sample) // _MAX_SAMPLE_ROWS]
    # A time of day parses as a duration, but restarts at midnight.
    if sample.dtype.kind not in "fiu" and is_numeric_lookalike(
        "time", cast_to_text(convert_series_to_arrow(sample))
    ):
        return False
    numbers = convert_to_numbers(sample)
    if np.isnan(numbers).sum() >= len(numbers) / 2:
        return False
    numbers = numbers[np.isfinite(numbers) & (numbers != 0)]  # 0 is a missing date.
    if not len(numbers):
        return True
    dates = parse_numeric_dates(numbers)
    is_plausible = (dates >= _PLAUSIBLE_DATES[0]) & (dates < _PLAUSIBLE_DATES[1])
    is_plausible &= numbers > np.median(numbers) / 4  # Elapsed times start near 0; no date encoding does.
    return bool(is_plausible.mean() < _MIN_PLAUSIBLE_FRACTION)


def convert_to_seconds(times: np.ndarray) -> np.ndarray:
    """Return float64 seconds since 1970, with NaN for NaT. Numeric `times` are returned unchanged."""
    if times.dtype.kind != "M":
        return times
    return np.asarray((times - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
