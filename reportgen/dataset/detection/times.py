"""Detect the column that holds each row's observation time, and compare the classes' periods."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import pandas as pd

from reportgen.dataset.parsing.column_names import split_words
from reportgen.dataset.parsing.column_types import ColumnType
from reportgen.dataset.parsing.conversion import try_convert_to_dates
from reportgen.dataset.parsing.numbers import convert_to_numbers
from reportgen.schema.job import DataConfig

_MAX_SAMPLE_ROWS = 5_000
_MAX_PERIOD_ROWS = 200_000  # Per class.
_MIN_FILLED_FRACTION = 0.9
_MIN_DISTINCT_DATES = 3
_MIN_DISTINCT_NUMBERS = 10
_MIN_RANK_CORRELATION = 0.99  # Two columns that agree this well give nearly the same split.
_SECONDS_PER_YEAR = 365.25 * 86_400
_MIN_OBSERVATION_SECONDS = 25 * _SECONDS_PER_YEAR  # 1995.
_UNIX_SECONDS_RANGE = (1.1e9, 2.2e9)  # 2004 to 2039.
_MIN_PERIOD_OVERLAP = 0.5
_ALPHA = 1e-3

# Patterns of column names, as lowercase words separated by spaces.
_OTHER_EVENT_NAME = re.compile(
    r"compil|\bbuil[dt]|\blink|time ?date ?stamp|\b(pe|header|debug|coff|dex)\b|birth|\bdob\b|\bborn|expir"
    r"|\bexp\b|valid|\bnot (before|after)|\bdue\b|deadline|until|renew|\bissued|\bsign(ed|ing| ?up)|regist"
    r"|install|\bhire|\bjoin|releas|patch|passw|\bpwd|\bboot|whois|\bcert|\beol\b|\bnext|\bprev"
    r"|\bclos|resol|triage|verdict|label|review|analy[sz]|remediat|\bcontain(ed|ment)|escalat|\back(now|ed|\b)"
    r"|confirm|investigat|disposition|chargeback|takedown|(black|block) ?list|export|\bmod(if|\b)|mtime|updat"
    r"|\blast (log|scan|chang)|(account|user|domain|file|host|device|customer) (first|creat|open|since)"
)
_OBSERVATION_NAME = re.compile(
    r"((event|log|alert|flow|record|detection|capture|request|transaction|scan|frame|session|utc|unix) )?"
    r"(time ?stamp|date ?time|time|date|ts|day|epoch)( (utc|ms|s|ns|us|epoch|generated|created))?"
    r"|.*\b(first ?seen|first submi|observ|occur|logged|received|detected|captured|collected|start|stime).*"
    r"|(seen|created|sent)( (at|on|time|date))?"
)
_END_NAME = re.compile(r"\b(last|end|ended|stop|finish|finished|ltime|ingest\w*|index\w*|insert\w*)\b")
_TIMESTAMP_NAME = re.compile(r"(.* )?time ?stamp( .*)?|ts")
_ELAPSED_NAME = re.compile(
    r"((event|log|frame|relative|rel|sim|simulation|start|capture) )?(time|t|ts)"
    r"( (s|sec|secs|seconds|ms|offset|relative|step|index))?"
    r"|(.* )?(elapsed|since start|time ?stamp)( .*)?|seconds|secs|step|tick|day|hour|week"
)
_QUANTITY_NAME = re.compile(r"\b(bytes|size|len|length|count|id|ip|addr\w*|seq|ack|hash|checksum|number)\b")


class _Evidence(IntEnum):
    END_NAME = 0  # The end of the observation, or its arrival in a store.
    VALUES_ONLY = 1
    OBSERVATION_NAME = 2


@dataclass(frozen=True)
class TimeDetection:
    column: str | None = None
    is_elapsed: bool = False  # The column holds plain numbers, not dates.
    ambiguous_columns: list[str] = field(default_factory=list)  # Equally evident, so `column` is None.


@dataclass(frozen=True)
class _Candidate:
    name: str
    evidence: _Evidence
    is_elapsed: bool
    times: pd.Series  # Of the sampled rows, as floats: seconds since 1970 unless `is_elapsed`.


def detect_time_column(
    frame: pd.DataFrame, column_types: Mapping[str, ColumnType], config: DataConfig
) -> TimeDetection:
    """Return the column among `column_types` that is evidently the observation time of the raw `frame`."""
    indices = np.linspace(0, len(frame) - 1, min(len(frame), _MAX_SAMPLE_ROWS), dtype=np.int64)
    candidates = [
        candidate
        for name in _screen_columns(frame, column_types)
        if (candidate := _evaluate_column(frame[name].iloc[indices], column_types[name], config))
    ]
    if not candidates:
        return TimeDetection()
    best_rank = max((item.evidence, not item.is_elapsed) for item in candidates)
    tied = [item for item in candidates if (item.evidence, not item.is_elapsed) == best_rank]
    # A later column may be derived from the verdict, so the earliest wins among equally fine ones.
    tied.sort(key=lambda item: (-round(np.log2(item.times.nunique())), item.times.median(), item.name))
    if not all(_has_same_order(tied[0].times, other.times) for other in tied[1:]):
        increasing = [item for item in tied if _is_increasing(item.times)]
        if len(increasing) != 1:
            return TimeDetection(ambiguous_columns=sorted(item.name for item in tied))
        tied = increasing
    return TimeDetection(tied[0].name, tied[0].is_elapsed)


def _screen_columns(frame: pd.DataFrame, column_types: Mapping[str, ColumnType]) -> list[str]:
    """Return the dates, and the numbers that have the name of a time or the magnitude of a Unix time."""
    head = frame.iloc[:: max(1, len(frame) // 20)].select_dtypes("number")
    is_large = (head.to_numpy(np.float64, na_value=np.nan) > _UNIX_SECONDS_RANGE[0]).any(axis=0)
    large_names = set(head.columns[is_large])
    return [
        name
        for name, column_type in column_types.items()
        if column_type == "date"
        or (column_type == "number" and (name in large_names or _ELAPSED_NAME.fullmatch(_join_words(name))))
    ]


def _join_words(name: str) -> str:
    return " ".join(split_words(name))


def _evaluate_column(column: pd.Series, column_type: ColumnType, config: DataConfig) -> _Candidate | None:
    name = str(column.name)
    words = _join_words(name)
    if _OTHER_EVENT_NAME.search(words):
        return None
    evidence = _Evidence.OBSERVATION_NAME if _OBSERVATION_NAME.fullmatch(words) else _Evidence.VALUES_ONLY
    if _END_NAME.search(words):
        evidence = _Evidence.END_NAME
    is_elapsed = False
    if column_type == "number":
        times = pd.Series(convert_to_numbers(column), column.index)
        if times.nunique() < _MIN_DISTINCT_NUMBERS or _QUANTITY_NAME.search(words):
            return None
        is_elapsed = not _is_unix_time(times.dropna().to_numpy())
        # Dates that were encoded as 0, 1, 2... are in alphabetical order, not in order of time.
        is_encoded = times.min() == 0 and times.nunique() - 1 <= times.max() < min(
            2 * times.nunique(), times.count() / 2
        )
        is_ordered = (_TIMESTAMP_NAME.fullmatch(words) and not is_encoded) or _is_increasing(times)
        if is_elapsed and not (_ELAPSED_NAME.fullmatch(words) and is_ordered):
            return None
    if not is_elapsed:
        if (dates := try_convert_to_dates(column, config)) is None:
            return None
        times = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        # Birth dates and forged compile times reach back further than any log.
        if evidence < _Evidence.OBSERVATION_NAME and times.quantile(0.05) < _MIN_OBSERVATION_SECONDS:
            return None
    if times.notna().mean() < _MIN_FILLED_FRACTION or times.nunique() < _MIN_DISTINCT_DATES:
        return None
    return _Candidate(name, evidence, is_elapsed, times)


def _is_unix_time(values: np.ndarray) -> bool:
    """Return whether `values` span 10 minutes to 10 years of Unix time, and are not serial numbers."""
    low, high = np.quantile(values, [0.01, 0.99])
    minimum, maximum = _UNIX_SECONDS_RANGE
    is_serial = np.median(np.diff(np.unique(values))) <= 1 and low % 1e8 < 1e6
    return not is_serial and any(
        minimum < low / unit and high / unit < maximum and 600 < (high - low) / unit < 10 * _SECONDS_PER_YEAR
        for unit in (1, 1e3, 1e6, 1e9)
    )


def _is_increasing(times: pd.Series) -> bool:
    """A few decreases are tolerated: each concatenated file may start again."""
    times = times.dropna()
    differences, starts_low = times.diff(), times.iloc[0] <= times.quantile(0.25)
    return bool(starts_low and (differences < 0).sum() < (differences > 0).sum() / 20)


def _has_same_order(first: pd.Series, second: pd.Series) -> bool:
    ranks = pd.DataFrame({"first": first, "second": second}).corr("spearman")
    return bool(ranks.to_numpy()[0, 1] >= _MIN_RANK_CORRELATION)


def are_class_periods_disjoint(times: np.ndarray, is_attack: np.ndarray) -> bool:
    """Return whether most rows of one class lie outside the period of the other, beyond chance.

    `times` holds floats or datetime64 values; missing ones are ignored. A class's period runs from its 1st
    to its 99th percentile.
    """
    is_dated = ~pd.isna(times)
    class_times = [times[is_dated & mask] for mask in (is_attack, ~is_attack)]
    attacks, benign = (np.sort(values[:: 1 + len(values) // _MAX_PERIOD_ROWS]) for values in class_times)
    if not len(attacks) or not len(benign):
        return False
    for period, others in ((attacks, benign), (benign, attacks)):
        trimmed_count = len(period) // 100
        inside_count = np.sum((others >= period[trimmed_count]) & (others <= period[-1 - trimmed_count]))
        overlap = (inside_count + 1) / (len(others) + 2)
        # Bounds the chance that the range of n draws from one distribution covers this little of it.
        row_count = min(len(period), len(others))
        if overlap < _MIN_PERIOD_OVERLAP and row_count * overlap ** (row_count - 1) < _ALPHA:
            return True
    return False
