"""Detect an export that holds every alert of the existing detector, but only a sample of the other rows.

The density of its scores jumps at the threshold. The test is a local Poisson regression of bin counts on the
score, with and without a step, in windows of several widths.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from reportgen.schema.dataset import SamplingJump

_MAX_SAMPLE_ROWS = 1_000_000
_WINDOW_ALERT_COUNTS = (20_000, 6_000, 2_000, 600, 200, 60)  # The widest window gives the best estimate.
_BINS_PER_SIDE = 8
_MIN_BINS_PER_SIDE = 2
_MAX_WINDOW_FRACTION = 0.8  # Of the distance to the nearer end of the scale, where scores pile up.
_MIN_ALERT_COUNT = 20
_MIN_DENSITY_RATIO = 1.5
_ALPHA = 3e-4  # Per window.
_LACK_OF_FIT_ALPHA = 0.02
_RIDGE_PENALTY = 1e-3  # Keeps the coefficients finite if one side of the window is empty.


class _Fit(NamedTuple):
    deviance: float
    log_ratio: float  # The coefficient of the step, or 0 without one.


def detect_sampling_jump(scores: np.ndarray, threshold: float, is_attack: np.ndarray) -> SamplingJump | None:
    """Return the jump in the density of `scores` at `threshold`, or None if there is no evidence of one.

    A score alerts if it is at least `threshold`. Missing and infinite scores are ignored.
    """
    stride = 1 + len(scores) // _MAX_SAMPLE_ROWS
    scores, is_attack = scores[::stride].astype(np.float64), is_attack[::stride]
    is_used = np.isfinite(scores)
    for is_in_class in (is_attack, ~is_attack):  # A class that starts at the threshold is no evidence.
        if not (scores[is_in_class] < threshold).any():
            is_used &= ~is_in_class
    scores = np.sort(scores[is_used])
    if not len(scores) or not scores[0] < threshold < scores[-1]:
        return None
    for centers, counts in _iter_windows(scores, threshold):
        if (ratio := _evaluate_window(centers, counts)) is not None:
            return SamplingJump(density_ratio=ratio)
    return None


def _iter_windows(scores: np.ndarray, threshold: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the bin centers, in (-1, 1), and the counts of each window of the sorted `scores`.

    No bin holds the lowest or the highest score, since clipped scores are tied there.
    """
    values, value_counts = np.unique(scores, return_counts=True)
    index = int(np.searchsorted(values, threshold))
    step = np.quantile(
        np.diff(values[max(0, index - 20) : index + 20]), 0.5, method="lower"
    )  # 1 for integers.
    # Bin edges lie halfway between the points of the scores' grid, so that every bin has as many points.
    origin = values[index] - step * (np.floor((values[index] - threshold) / step + 1e-3) + 0.5)
    max_width = _MAX_WINDOW_FRACTION * min(threshold - values[0], values[-1] - threshold)
    alerts = scores[np.searchsorted(scores, threshold) :]
    widths = [min(max_width, alerts[min(count, len(alerts)) - 1] - origin) for count in _WINDOW_ALERT_COUNTS]
    offsets = np.arange(-_BINS_PER_SIDE, _BINS_PER_SIDE + 1)
    for step_count in dict.fromkeys(max(1, int(width / _BINS_PER_SIDE / step)) for width in widths):
        edges = origin + offsets * (step_count * step)
        is_inside = (edges > values[0]) & (edges < values[-1])
        yield (
            (offsets[is_inside][:-1] + 0.5) / _BINS_PER_SIDE,
            np.diff(np.searchsorted(scores, edges[is_inside])),
        )
    # Tied scores on an uneven grid, such as rounded fractions of engines: one bin per distinct score.
    start, stop = max(1, index - _BINS_PER_SIDE), min(len(values) - 1, index + _BINS_PER_SIDE)
    gaps = np.diff(values[start:stop])
    if len(gaps) and 1.01 * gaps.min() < gaps.max() <= 2 * gaps.min():
        yield (np.arange(start, stop) - index + 0.5) / _BINS_PER_SIDE, value_counts[start:stop]


def _evaluate_window(centers: np.ndarray, counts: np.ndarray) -> float | None:
    """Return the density ratio if the `counts` of the bins at `centers`, in (-1, 1), step up at 0."""
    is_above = centers > 0
    residual_degrees = len(counts) - 4
    if min(is_above.sum(), (~is_above).sum()) < _MIN_BINS_PER_SIDE or residual_degrees < 2:
        return None
    first_above = int(is_above.argmax())
    if counts[first_above + 1 :].sum() < _MIN_ALERT_COUNT or not counts[first_above]:
        return None
    fit = _fit_counts(centers, counts, degree=2, has_step=True)
    if fit.log_ratio < np.log(_MIN_DENSITY_RATIO):
        return None
    gain = max(0.0, _fit_counts(centers, counts, degree=2, has_step=False).deviance - fit.deviance)
    dispersion = max(1.0, fit.deviance / residual_degrees)
    statistic = np.sqrt(gain / dispersion)
    # Heaped or irregular scores vary more than Poisson counts, so the step must exceed that variation.
    is_irregular = special.chdtrc(residual_degrees, fit.deviance) < _LACK_OF_FIT_ALPHA
    p_value = special.stdtr(residual_degrees, -statistic) if is_irregular else special.ndtr(-statistic)
    if p_value > _ALPHA:
        return None
    # The flank of a mode is explained by a cubic term, and a heap on the threshold by the first bin alone.
    is_retained = np.arange(len(counts)) != first_above
    alternatives = (
        _fit_counts(centers, counts, degree=3, has_step=True),
        _fit_counts(centers[is_retained], counts[is_retained], degree=2, has_step=True),
    )
    min_log_ratio = max(np.log(_MIN_DENSITY_RATIO), min(fit.log_ratio, 3) / 2)
    if any(alternative.log_ratio < min_log_ratio for alternative in alternatives):
        return None
    return float(min(np.exp(fit.log_ratio), counts[is_above].sum()))


def _fit_counts(centers: np.ndarray, counts: np.ndarray, *, degree: int, has_step: bool) -> _Fit:
    """Fit log(counts) as a polynomial in `centers`, by iteratively reweighted least squares."""
    design = np.column_stack([np.vander(centers, degree + 1), (centers > 0) * has_step])
    penalty = _RIDGE_PENALTY * np.eye(design.shape[1])
    means = counts + 0.5
    for _ in range(25):
        previous_means, working_response = means, means * np.log(means) + counts - means
        coefficients = np.linalg.solve((design.T * means) @ design + penalty, design.T @ working_response)
        means = np.exp(np.clip(design @ coefficients, -30, 30))
        if np.abs(means - previous_means).max() < 1e-3:
            break
    return _Fit(float(2 * special.kl_div(counts, means).sum()), float(coefficients[-1]))
