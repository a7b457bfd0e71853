"""Divides the development rows into consecutive periods of equal size, and samples each for the backtest.

Equal sizes keep the growth of a table from looking like an advantage of the newer models.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from reportgen.metrics.cases import aggregate_cases, get_case_indices
from reportgen.metrics.samples import Prediction, Samples
from reportgen.schema.backtest import BacktestPeriod, BacktestSkipReason
from reportgen.training.sampling import draw_by_unit, subsample_rows

# With fewer periods, there are too few orders for a permutation test. Each period takes one fit.
MIN_PERIODS, MAX_PERIODS = 6, 12
MIN_SPAN_DAYS = 14  # Between the median dates of the first and the last period.
MIN_CLASS_SIZE, PREFERRED_CLASS_SIZE = 20, 50  # Rows or cases of each class in one period.
THRESHOLD_FRACTION = 0.3  # Of a period: the rows that select the threshold and are not fitted.
MIN_PART_CLASS_SIZE = 2  # In the fitted rows and in the threshold rows of one period.
SECONDS_PER_DAY = 86400
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class PeriodSample:
    """The rows of the backtest. Each array has shape (len(samples),)."""

    samples: Samples  # Their weights undo the subsampling.
    indices: np.ndarray  # Into the samples that were divided.
    period_indices: np.ndarray
    is_threshold_row: np.ndarray
    periods: list[BacktestPeriod]


def sample_periods(samples: Samples, max_rows: int, seed: int) -> PeriodSample | BacktestSkipReason:
    """Return about `max_rows` of `samples` in as many periods as they can fill, or why they fill too few.

    Every row of `samples` has a time, in seconds since 1970. A case belongs to the period of its last row.
    """
    assert samples.time is not None
    case_indices = get_case_indices(samples)
    cases = aggregate_cases(samples.with_prediction(Prediction(samples.time)))
    times, target = cases.score, cases.is_attack.astype(np.int8)  # A case has its rows' highest score.
    if not len(times) or np.ptp(times) < MIN_SPAN_DAYS * SECONDS_PER_DAY:
        return "too_few_periods"
    class_times = [np.sort(times[target == label]) for label in (0, 1)]
    if (minority_size := min(map(len, class_times))) < MIN_PERIODS * MIN_CLASS_SIZE:
        return "too_few_rows"
    if len(np.unique(times)) < MIN_PERIODS:
        return "too_few_periods"
    # The seed differs from the subsample's, whose draws would otherwise all be threshold rows.
    is_threshold_case = draw_by_unit(cases, seed + 2) < THRESHOLD_FRACTION
    max_count = int(np.clip(minority_size // PREFERRED_CLASS_SIZE, MIN_PERIODS, MAX_PERIODS))
    for count in range(max_count, MIN_PERIODS - 1, -1):
        if (ends := _find_period_ends(class_times, count)) is None:
            continue
        period_indices = np.searchsorted(ends[:-1], times)
        max_cases = max_rows * len(cases) // len(samples)
        probabilities = _draw_cases(period_indices, target, cases.weight, max_cases, seed)
        is_drawn = probabilities > 0
        cells = (4 * period_indices + 2 * target + is_threshold_case)[is_drawn]
        sizes = np.bincount(cells, minlength=4 * len(ends)).reshape(-1, 2, 2)  # By period, class and part.
        if sizes.min() < MIN_PART_CLASS_SIZE or sizes.sum(axis=2).min() < MIN_CLASS_SIZE:
            continue
        periods = [
            _describe_period(times[is_drawn & (period_indices == index)], class_sizes)
            for index, class_sizes in enumerate(sizes.sum(axis=2))
        ]
        if (periods[-1].median_date - periods[0].median_date).days < MIN_SPAN_DAYS:
            return "too_few_periods"
        indices = np.flatnonzero(is_drawn[case_indices])
        drawn, drawn_cases = samples.select(indices), case_indices[indices]
        if not is_drawn.all():
            drawn = replace(drawn, weight=drawn.get_weights() / probabilities[drawn_cases])
        return PeriodSample(
            drawn, indices, period_indices[drawn_cases], is_threshold_case[drawn_cases], periods
        )
    return "too_few_rows"


def _find_period_ends(class_times: list[np.ndarray], count: int) -> list[float] | None:
    """Return the ends of the `count` periods whose smallest class is largest; None if it would be empty.

    `class_times` has the sorted times of each class. Equal times share a period.
    """

    def find_ends(class_size: int) -> list[float] | None:
        ends = [-np.inf]
        for _ in range(count):
            remaining = [times[np.searchsorted(times, ends[-1], "right") :] for times in class_times]
            if min(map(len, remaining)) < class_size:
                return None
            ends.append(max(times[class_size - 1] for times in remaining))
        return ends[1:]

    sizes = range(1, min(map(len, class_times)) + 1)
    class_size = bisect_left(sizes, True, key=lambda size: find_ends(size) is None)
    return find_ends(class_size) if class_size else None


def _draw_cases(
    period_indices: np.ndarray, target: np.ndarray, weights: np.ndarray | None, max_cases: int, seed: int
) -> np.ndarray:
    """Draw equally many cases from each period. Returns each one's probability, or 0 if it was not drawn."""
    sizes = np.bincount(period_indices)
    size = min(max(max_cases // len(sizes), 4 * MIN_CLASS_SIZE), int(sizes.min()))
    probabilities = np.zeros(len(target))
    for index in range(len(sizes)):
        members = np.flatnonzero(period_indices == index)
        drawn, drawn_probabilities = subsample_rows(members, target, size, seed + 3 + index, weights)
        probabilities[drawn] = drawn_probabilities
    return probabilities


def _describe_period(times: np.ndarray, class_sizes: np.ndarray) -> BacktestPeriod:
    first, median, last = (EPOCH + timedelta(seconds=time) for time in np.quantile(times, [0, 0.5, 1]))
    benign, attacks = class_sizes.tolist()
    return BacktestPeriod(
        first_date=first, median_date=median, last_date=last, attacks=attacks, benign=benign
    )
