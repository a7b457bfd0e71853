"""Parsing of text and numbers as UTC timestamps. An ambiguous day and month order is an error."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from reportgen.dataset.parsing.strings import NULL_TEXT, TEXT_TYPE, match_regex
from reportgen.exceptions import InputError
from reportgen.formatting import truncate_text

TIMESTAMP_DTYPE = np.dtype("datetime64[us]")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
_YEAR_FIRST_PATTERN = (
    r"^[12]\d{3}([-/.]\d\d?[-/.]\d\d?($|[T\s,_-])|[-/](0[1-9]|1[0-2])$|[01]\d[0-3]\d[T ]\d\d)"
)
_YEAR_LAST_PATTERN = (
    r"^(?P<first>\d\d?)(?:[-/]|\. ?)(?P<second>\d\d?)(?:[-/]|\. ?)"
    r"(?P<year>[12]\d{3}|\d\d),?(?P<time>$|[T\s].*)"
)
_MONTH_NAME_PATTERN = (
    rf"(?i)^([a-z]{{3,9}},? )?({_DAY}[-/. ]*{_MONTH}[-/, ]*\d\d(\d\d)?\b"  # Sat, 31 Jan 2026
    rf"|{_MONTH}[-/ ]*{_DAY}[-/, ]+\d\d(\d\d)?($|[ ,])"  # January 31st, 2026
    rf"|{_MONTH} +{_DAY} [\d:]+ (\w+ )?\d{{4}}$"  # Jan 31 08:00:00 UTC 2026
    rf"|{_MONTH}[- ]\d{{4}}$|\d{{4}}[-/ ]{_MONTH}[-/ ]\d)"  # Jan 2026; 2026-Jan-31
)
_DATE_RANGE_PATTERN = (
    r"^(\d+[-/.]\d+[-/.]\d+)\s*(?:-|to)\s*(?:\d\d?[/.]\d\d?[/.]\d{2,4}|\d{4}[-/.]\d\d[-/.]\d\d)$"
)
_MIN_SWAPPED_DATES = 3
_TIME_REPLACEMENTS = (
    (r"(/\d{4}):(\d\d:)", r"\1 \2"),  # Web server logs.
    (" @ ", " "),  # Kibana.
    (r"(:\d\d),(\d+)", r"\1.\2"),
    (r"^(\d{4}-\d\d-\d\d)[-_](\d\d)-(\d\d)-(\d\d)$", r"\1 \2:\3:\4"),
    (r" ?(UTC|GMT)$", ""),
    (r" ?(?:UTC|GMT)([+-]\d)", r" \1"),  # dateutil would reverse the sign, as POSIX does.
)
_UNIX_EPOCH_SERIAL = 25569  # 1970-01-01 as a spreadsheet serial date.
_UNITS_PER_SECOND = (1, 1e3, 1e6, 1e9)


def match_date_patterns(text: pa.Array) -> np.ndarray:
    """Return a mask of the cells that have the syntax of a date."""
    text = _strip_range_ends(text)
    # 10.2.14 may be a version number, so a two-digit year needs slashes, hyphens or zero-padded fields.
    is_version = match_regex(text, r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$")
    return _match_unambiguous_dates(text) | (match_regex(text, _YEAR_LAST_PATTERN) & ~is_version)


def _match_unambiguous_dates(text: pa.Array) -> np.ndarray:
    return match_regex(text, _YEAR_FIRST_PATTERN) | match_regex(text, _MONTH_NAME_PATTERN)


def _strip_range_ends(text: pa.Array) -> pa.Array:
    """Replace each date range with its start date."""
    return pc.replace_substring_regex(text, _DATE_RANGE_PATTERN, r"\1")


def parse_numeric_dates(values: np.ndarray) -> np.ndarray:
    """Parse `values` as years, compact dates (20260131), spreadsheet serial dates or Unix times.

    The median positive value selects the encoding. Values that are invalid in it give NaT.
    """
    values = values.astype(np.float64)
    is_positive = values > 0
    median = float(np.median(values[is_positive])) if is_positive.any() else 0
    for digit_count, date_format in ((4, "%Y"), (6, "%Y%m"), (8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
        if 1900 <= median / 10 ** (digit_count - 4) < 2200:
            is_valid = (
                (values == np.floor(values))
                & (values >= 10 ** (digit_count - 1))
                & (values < 10**digit_count)
            )
            encoded = pa.array(np.where(is_valid, values, 0).astype(np.int64)).dictionary_encode()
            distinct_dates = parse_with_format(encoded.dictionary.cast(TEXT_TYPE), date_format)
            return distinct_dates[encoded.indices.to_numpy()]
    if 20_000 <= median < 80_000:
        # A serial date is precise to about a microsecond, so round to milliseconds to keep 12:00:00 exact.
        milliseconds = np.round((values - _UNIX_EPOCH_SERIAL) * 86_400_000)
        return _convert_to_timestamps(milliseconds * 1000, is_positive)
    units_per_second = next((units for units in _UNITS_PER_SECOND if 3e8 <= median / units < 5e9), np.nan)
    return _convert_to_timestamps(values * (1e6 / units_per_second), is_positive)


def _convert_to_timestamps(microseconds: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    is_valid = is_valid & (np.abs(microseconds) < 7e15)  # Until about the year 2190.
    timestamps = np.round(np.where(is_valid, microseconds, 0)).astype(np.int64).view(TIMESTAMP_DTYPE)
    return np.where(is_valid, timestamps, np.datetime64("NaT", "us"))


def try_parse_iso_dates(text: pa.Array) -> np.ndarray | None:
    """Fast path: return None unless every cell is strict ISO 8601, and all or none have a UTC offset."""
    for timezone in (None, "UTC"):
        timestamp_type = pa.timestamp("us", timezone)
        with suppress(pa.ArrowInvalid):
            text[:100].cast(timestamp_type)  # Fail early: a cast in which every cell is invalid is slow.
            return text.cast(timestamp_type).to_numpy(zero_copy_only=False, writable=True)
    return None


def parse_text_dates(text: pa.Array, column_name: str, date_format: str | None) -> np.ndarray:
    """Parse `text`, which is trimmed and has no nulls. A cell that is not a date gives NaT.

    `date_format` is a strptime format, or None to infer it. `column_name` is used in error messages.
    """
    if date_format is None:
        text = _convert_to_year_first(_strip_range_ends(text), column_name, None)
        return _parse_unambiguous_dates(text) if (dates := try_parse_iso_dates(text)) is None else dates
    try:
        dates = parse_with_format(text, date_format)
    except (ValueError, re.PatternError) as error:
        raise InputError(
            f'data.date_format "{date_format}" is not a format like "%d/%m/%Y": {error}'
        ) from None
    # Cells that differ from `date_format` only in their time part still follow its day and month order.
    directives = re.findall("%([dm])", date_format)
    day_first = directives[0] == "d" if directives else None
    is_unparsed = np.isnat(dates)
    remaining = _strip_range_ends(text).filter(is_unparsed)
    if date_format.startswith("%y"):
        for year_pattern, century in ((r"[0-5]\d|6[0-8]", "20"), (r"69|[7-9]\d", "19")):
            remaining = pc.replace_substring_regex(remaining, rf"^((?:{year_pattern})[-/.])", rf"{century}\1")
    dates[is_unparsed] = _parse_unambiguous_dates(_convert_to_year_first(remaining, column_name, day_first))
    return dates


def check_swapped_dates(text: pa.Array, dates: np.ndarray, column_name: str) -> None:
    """Raise InputError if a spreadsheet has converted some of `text` with the day and month swapped.

    In the other locale, it converts exactly the dates with a day up to 12, and leaves the others as text.
    `dates` holds the parsed value of each cell.
    """
    is_year_last, is_valid = match_regex(text, _YEAR_LAST_PATTERN), ~np.isnat(dates)
    is_text, is_converted = is_year_last & is_valid, ~is_year_last & is_valid
    if not is_text.any() or len(np.unique(dates[is_converted].astype("datetime64[D]"))) < _MIN_SWAPPED_DATES:
        return
    days = pd.DatetimeIndex(dates).day.to_numpy()
    if days[is_converted].max() <= 12 < days[is_text].min():
        converted_example, text_example = (
            truncate_text(text[int(mask.argmax())].as_py()) for mask in (is_converted, is_text)
        )
        raise InputError(
            f'Column "{column_name}" has date cells for days up to 12 ({converted_example}) and text for '
            f"later days ({text_example}): a spreadsheet has swapped day and month in the date cells. "
            "Use the original export, or import it again with this column as text."
        )


def _convert_to_year_first(text: pa.Array, column_name: str, day_first: bool | None) -> pa.Array:
    """Rewrite 31/01/2026 as 2026-01-31. If `day_first` is None, the order is inferred from the values."""
    mask = match_regex(text, _YEAR_LAST_PATTERN)
    if not mask.any():
        return text
    matched = text.filter(mask)
    first_text, second_text, year_text, time_text = pc.extract_regex(matched, _YEAR_LAST_PATTERN).flatten()
    first, second, years = (
        field.cast(pa.int32()).to_numpy() for field in (first_text, second_text, year_text)
    )
    day_first = _is_day_first(first, second, years, matched, column_name, day_first)
    years = years + np.where(years < 69, 2000, np.where(years < 100, 1900, 0))
    month_and_day = (second_text, first_text) if day_first else (first_text, second_text)
    month, day = (pc.utf8_lpad(field, 2, "0") for field in month_and_day)
    date_text = pc.binary_join_element_wise(
        pa.array(years).cast(TEXT_TYPE), month, day, pa.scalar("-", TEXT_TYPE)
    )
    rewritten = pc.binary_join_element_wise(date_text, time_text, pa.scalar("", TEXT_TYPE))
    return pc.replace_with_mask(text, mask, rewritten)


def _is_day_first(
    first: np.ndarray,
    second: np.ndarray,
    years: np.ndarray,
    text: pa.Array,
    column_name: str,
    configured_day_first: bool | None,
) -> bool:
    """Return whether the `first` field of the dates in `text` is the day and the `second` the month."""
    evidence_masks = {True: (first > 12) & (second <= 12), False: (second > 12) & (first <= 12)}
    examples = {
        day_first: truncate_text(text[int(mask.argmax())].as_py())
        for day_first, mask in evidence_masks.items()
        if mask.any()
    }
    if len(examples) == 2:
        raise InputError(
            f'Column "{column_name}" has dates with the day first ({examples[True]}) and with the month '
            f"first ({examples[False]}). Use one format, preferably ISO 8601 (2026-01-31)."
        )
    if configured_day_first is not None:
        if (not configured_day_first) in examples:
            raise InputError(
                f'Column "{column_name}" has the date {examples[not configured_day_first]}, which does not '
                "match data.date_format. Swap %d and %m in data.date_format."
            )
        return configured_day_first
    # In 26/01/31 the year may be the first field; the last field then has more distinct values.
    may_be_year_first = (
        years.max() <= 31 and second.max() <= 12 and len(np.unique(years)) > len(np.unique(first))
    )
    if may_be_year_first or not (examples or (first == second).all()):
        raise _make_ambiguous_order_error(column_name, text[int((first != second).argmax())].as_py())
    return True in examples


def _make_ambiguous_order_error(column_name: str, example: str) -> InputError:
    separator = re.findall(r"\D", example)[0]
    year = "%Y" if re.match(r"\d+\D+\d+\D+\d{4}", example) else "%y"
    year_first_advice = f', or "%y{separator}%m{separator}%d" if the year does' if year == "%y" else ""
    return InputError(
        f'Column "{column_name}" has dates such as {truncate_text(example)}, and the order of day, month '
        f'and year is ambiguous. Set data.date_format = "%d{separator}%m{separator}{year}" if the day comes '
        f'first, or "%m{separator}%d{separator}{year}" if the month does{year_first_advice}.'
    )


def _parse_unambiguous_dates(text: pa.Array) -> np.ndarray:
    """Parse the cells that start with the year or name the month. Other cells give NaT."""
    dates = np.full(len(text), "NaT", TIMESTAMP_DTYPE)
    pending = np.flatnonzero(_match_unambiguous_dates(text))
    for pattern, replacement in _TIME_REPLACEMENTS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    # None infers a format from the first pending cell. "mixed" parses cell by cell, and is far slower.
    for fixed_format in ("ISO8601", None, None, None, "mixed"):
        if len(pending) and (date_format := fixed_format or _infer_format(text[int(pending[0])].as_py())):
            dates[pending] = parse_with_format(text.take(pending), date_format)
            pending = pending[np.isnat(dates[pending])]
    return dates


def _infer_format(example: str) -> str | None:
    with warnings.catch_warnings(action="ignore"):
        date_format = guess_datetime_format(example)
    # For the invalid date 2026-13-01, pandas infers that the day precedes the month.
    return None if date_format is None or re.search("%d.*%m", date_format) else date_format


def parse_with_format(text: pa.Array, date_format: str) -> np.ndarray:
    if date_format == "mixed":
        text = pc.if_else(match_regex(text, r"^\d{4}\D(1[3-9]|[2-9]\d)\D"), NULL_TEXT, text)
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(
            text.to_numpy(zero_copy_only=False), format=date_format, utc=True, errors="coerce"
        )
    return dates.tz_localize(None).to_numpy().astype(TIMESTAMP_DTYPE)
