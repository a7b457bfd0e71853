"""Assign rows to periods and years."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.schema.dataset import YearLoss

EARLIER_PERIOD_NAME = "earlier"
UNDATED_PERIOD_NAME = "no date"
_MAX_TEST_PERIODS = 8
_MAX_PERIODS = 60
_MAX_SAMPLE_DATES = 10_000
_FIRST_MONDAY = np.datetime64("1970-01-05")


class _PeriodLength(NamedTuple):
    unit: str  # Of numpy.datetime64.
    step: int  # Units per period.
    name_format: str  # For strftime, then str.format.


_ONE_DAY = _PeriodLength("D", 1, "%Y-%m-%d")
_PERIOD_LENGTHS = (  # In ascending order.
    *(_PeriodLength("s", seconds, "%Y-%m-%d %H:%M:%S") for seconds in (1, 10)),
    *(_PeriodLength("m", minutes, "%Y-%m-%d %H:%M") for minutes in (1, 5, 15)),
    *(_PeriodLength("h", hours, "%Y-%m-%d %H:%M") for hours in (1, 3, 6)),
    _ONE_DAY,
    _PeriodLength("D", 7, "week of %Y-%m-%d"),
    _PeriodLength("M", 1, "%Y-%m"),
    _PeriodLength("M", 3, "%Y Q{quarter}"),
    _PeriodLength("Y", 1, "%Y"),
    _PeriodLength("Y", 10, "%Ys"),
)


def encode_periods(times: np.ndarray, is_test: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return an int32 period code per row, increasing with `times` (dates or numbers), and the names."""
    has_date = ~np.isnan(times)
    is_dated_test = has_date & is_test
    test_times = np.unique(times[is_dated_test if is_dated_test.any() else has_date])
    encode_times = _encode_calendar_periods if times.dtype.kind == "M" else _encode_number_ranges
    codes = np.zeros(len(times), np.int64)
    codes[has_date], names = encode_times(times[has_date], test_times)
    if (excess_count := min(len(names) - _MAX_PERIODS, codes[is_test].min() - 1)) > 0:
        codes, names = np.maximum(codes - excess_count, 0), [EARLIER_PERIOD_NAME, *names[excess_count + 1 :]]
    if not has_date.all():
        codes[~has_date], names = len(names), [*names, UNDATED_PERIOD_NAME]
    return codes.astype(np.int32), names


def _encode_calendar_periods(dates: np.ndarray, test_dates: np.ndarray) -> tuple[np.ndarray, list[str]]:
    length = _select_period_length(test_dates)
    codes, starts = pd.factorize(_truncate_dates(dates, length), sort=True)
    return codes, [
        start.strftime(length.name_format).format(quarter=start.quarter) for start in pd.DatetimeIndex(starts)
    ]


def _encode_number_ranges(numbers: np.ndarray, test_numbers: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The width is 1, 2 or 5 times a power of ten: the smallest that gives _MAX_TEST_PERIODS or fewer."""
    min_width = np.ptp(test_numbers) / (_MAX_TEST_PERIODS - 1) or 1
    exponent = int(np.floor(np.log10(min_width)))
    width = next(step * 10.0**exponent for step in (1, 2, 5, 10) if step * 10.0**exponent >= min_width)
    codes, indices = pd.factorize(np.floor(numbers / width), sort=True)
    decimals = max(0, -exponent)
    return codes, [f"{i * width:,.{decimals}f} to {(i + 1) * width:,.{decimals}f}" for i in indices]


def _truncate_dates(dates: np.ndarray, length: _PeriodLength) -> np.ndarray:
    """Return the start of each date's period."""
    dtype = f"datetime64[{length.unit}]"
    ticks = dates.astype(dtype).astype(np.int64)
    origin = _FIRST_MONDAY.astype(np.int64) if length.unit == "D" else 0
    return (ticks - (ticks - origin) % length.step).astype(dtype).astype("datetime64[s]")


def _select_period_length(dates: np.ndarray) -> _PeriodLength:
    """Return the shortest length that gives at most _MAX_TEST_PERIODS; one shorter if that gives under 3."""
    dates = dates[np.linspace(0, len(dates) - 1, min(len(dates), _MAX_SAMPLE_DATES)).astype(int)]
    counts = [len(np.unique(_truncate_dates(dates, length))) for length in _PERIOD_LENGTHS]
    index = next((i for i, count in enumerate(counts) if count <= _MAX_TEST_PERIODS), len(counts) - 1)
    if counts[index] < 3 and index and counts[index - 1] <= 2 * _MAX_TEST_PERIODS:
        index -= 1
    if (dates == dates.astype("datetime64[D]")).all():
        index = max(index, _PERIOD_LENGTHS.index(_ONE_DAY))
    return _PERIOD_LENGTHS[index]


def extract_years(dates: pd.Series) -> np.ndarray:
    """Return each row's year as int16, with 0 for a missing date."""
    return dates.dt.year.fillna(0).to_numpy(np.int16)


def compute_yearly_losses(years: np.ndarray, damage: np.ndarray, is_attack: np.ndarray) -> list[YearLoss]:
    """Total the dated attacks by year. An attack with NaN `damage` adds to the count only."""
    is_counted = is_attack & (years > 0)
    totals = pd.Series(damage[is_counted]).groupby(years[is_counted]).agg(["size", "sum"])
    return [
        YearLoss(year=int(year), attacks=int(attack_count), loss=float(loss))
        for year, attack_count, loss in totals.itertuples()
    ]
