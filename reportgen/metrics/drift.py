"""Variation of a detector's rates between periods, projected to the period after the test.

Out-of-sample rows are cut into blocks of equal size in time order. Two statistics of each class are followed
over the blocks, both in probit units: the normal score of the rank, which detects a small shift of all
scores, and the rate of flagged rows, which detects a change that is confined to the tail.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from reportgen.metrics.intervals import SIGNIFICANCE_LEVEL, Quantile
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import RateEstimator
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.evaluation import RateDrift
from reportgen.schema.metrics import ComparisonVerdict

BLOCKS_PER_TEST = 4  # Twice as many where no validation rows precede the test.
MAX_VALIDATION_BLOCKS = 12
MIN_BLOCK_ROWS = 5  # Of one class.
RANK_ALPHA, RATE_ALPHA = 0.04, 0.025  # Of the tests for any drift.
LINEAR_FIT_ALPHA = 0.05
# The margin of the next period: standard deviations between blocks, or a fraction of a steady trend's step.
# So few changes are observed that the former is a t quantile with two or three degrees of freedom.
IRREGULAR_MARGIN, TREND_MARGIN = 3.5, 0.5
# Where the features have drifted, the latest blocks may be quiet by chance; this margin is then the least.
KNOWN_DRIFT_MARGIN = 0.4
# Ranks can move far among scores that are far from the threshold. A larger change must show in the rate.
MAX_UNCONFIRMED_PROJECTION = 1.0
REFERENCE_CONFIDENCE = 0.95
REFERENCE_Z = float(ndtri((1 + REFERENCE_CONFIDENCE) / 2))


class ProbitOffsets(NamedTuple):
    """What drift adds to the probit of a rate's 95% lower bound, estimate and 95% upper bound."""

    low: float = 0
    shift: float = 0
    high: float = 0

    def apply(self, rates: np.ndarray, quantile: Quantile | None = None) -> np.ndarray:
        """Return `rates`, which are estimates or else this `quantile`, projected to the next period."""
        if not any(self):
            return rates
        z = 0 if quantile is None else ndtri(quantile.probability) / REFERENCE_Z
        offset = self.shift + z * np.where(z > 0, self.high - self.shift, self.shift - self.low)
        return ndtr(ndtri(rates) + offset)


class DriftEstimate(NamedTuple):
    """The drift of one class's rate of flagged rows. `summary` is None if it could not be measured."""

    offsets: ProbitOffsets = ProbitOffsets()
    summary: RateDrift | None = None


class DetectorDrift(NamedTuple):
    recall: DriftEstimate = DriftEstimate()
    fpr: DriftEstimate = DriftEstimate()


class _SeriesFit(NamedTuple):
    p_value: float  # Against a constant series.
    slope: float  # Per test period.
    is_slope_significant: bool
    is_linear: bool
    projections: list[tuple[float, float]]  # Change from the test period to the next, and its margin.


def estimate_drift(
    validation: ScoredSamples | None, test: ScoredSamples, policy: DecisionPolicy, *, is_known: bool = False
) -> DetectorDrift:
    """Measure drift on `test` and, if they precede it in time, the latest rows of `validation`.

    `is_known` states that the features drift, which the training rows show with more power than the scores.
    """
    if test.time is None or policy.threshold is None or np.isnan(test.time).all():
        return DetectorDrift()
    samples, test_start = test, np.nanmin(test.time)
    if validation is not None and validation.time is not None and (validation.time <= test_start).all():
        max_count = len(test) * MAX_VALIDATION_BLOCKS // BLOCKS_PER_TEST
        samples = validation.select(np.argsort(validation.time, kind="stable")[-max_count:]).concatenate(test)
    assert samples.time is not None
    # Time in test periods from the start of the test, by row count; equal times share a position.
    positions = (np.searchsorted(np.sort(samples.time), samples.time) - len(samples) + len(test)) / len(test)
    blocks = np.floor(positions * BLOCKS_PER_TEST * (2 if samples is test else 1)).astype(np.int64)
    recall, fpr = (
        _estimate_class_drift(
            samples, test, policy, positions, blocks, is_attack=is_attack, is_known=is_known
        )
        for is_attack in (True, False)
    )
    return DetectorDrift(recall, fpr)


def _estimate_class_drift(
    samples: ScoredSamples,
    test: ScoredSamples,
    policy: DecisionPolicy,
    positions: np.ndarray,
    blocks: np.ndarray,
    *,
    is_attack: bool,
    is_known: bool,
) -> DriftEstimate:
    is_used = (samples.is_attack == is_attack) & ~np.isnan(np.asarray(samples.time))
    blocks = blocks - blocks.min()
    is_used &= np.bincount(blocks, is_used)[blocks] >= MIN_BLOCK_ROWS
    rows, blocks = samples.select(is_used), np.unique(blocks[is_used], return_inverse=True)[1]
    if not len(rows) or blocks.max() < 1:
        return DriftEstimate()
    times = np.bincount(blocks, positions[is_used]) / np.bincount(blocks)
    is_flagged = policy.apply(rows.score)
    rank_means, rank_variance, rank_sizes = _summarize_blocks(rows, _compute_normal_scores(rows), blocks)
    rank_fit = _fit_series(rank_means / np.sqrt(rank_variance or 1), 1 / rank_sizes, times)
    rates, _, sizes = _summarize_blocks(rows, is_flagged, blocks)
    # The arcsine stabilizes the variance of small counts; its slope at the pooled rate converts to probits.
    pooled = (rates @ sizes + 0.5) / (sizes.sum() + 1)
    scale = 2 * np.sqrt(2 * np.pi * pooled * (1 - pooled)) * np.exp(ndtri(pooled) ** 2 / 2)
    angles = np.arcsin(np.sqrt((rates * sizes + 3 / 8) / (sizes + 3 / 4)))
    rate_fit = _fit_series(angles * scale, scale**2 / (4 * sizes), times)
    offsets = ProbitOffsets()
    if is_known or rank_fit.p_value < RANK_ALPHA or rate_fit.p_value < RATE_ALPHA:
        fits = [_limit_projections(rank_fit, MAX_UNCONFIRMED_PROJECTION), rate_fit]
        if rate_fit.p_value >= RATE_ALPHA:  # Its projections are then mostly sampling error.
            fits[1] = _limit_projections(rate_fit, MAX_UNCONFIRMED_PROJECTION)
        offsets = _combine_projections(test, policy, fits, KNOWN_DRIFT_MARGIN * is_known, is_attack=is_attack)
    trend: ComparisonVerdict = "same"
    if rate_fit.is_slope_significant:
        trend = "better" if (rate_fit.slope > 0) == is_attack else "worse"
    summary = RateDrift(
        trend=trend, is_detected=any(offsets), is_projected=bool(offsets.shift), block_rates=rates.tolist()
    )
    return DriftEstimate(offsets, summary)


def _compute_normal_scores(rows: ScoredSamples) -> np.ndarray:
    """Return the probit of each row's weighted mid-rank."""
    levels = np.unique(np.nan_to_num(rows.score, nan=-np.inf, posinf=np.inf), return_inverse=True)[1]
    weights = np.bincount(levels, rows.get_weights())
    return ndtri((np.cumsum(weights) - weights / 2) / weights.sum())[levels]


def _summarize_blocks(
    rows: ScoredSamples, values: np.ndarray, blocks: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    """Return each block's weighted mean, the variance within blocks, and each block's effective size."""
    weights = rows.get_weights()
    totals, squares = np.bincount(blocks, weights), np.bincount(blocks, np.square(weights))
    means = np.bincount(blocks, weights * values) / totals
    residuals = values - means[blocks]
    variance = float(np.average(np.square(residuals), weights=weights))
    cluster_variance = sum(
        np.square(rows.sum_by_cluster(weights * residuals * (blocks == block))).sum()
        for block in range(len(totals))
    )
    design_effect = max(cluster_variance / (squares.sum() * variance), 1) if variance else 1
    return means, variance, totals**2 / squares / design_effect


def _fit_series(means: np.ndarray, variances: np.ndarray, times: np.ndarray) -> _SeriesFit:
    """Fit a constant, a line and a single step to `means` by weighted least squares; shape (n_blocks,)."""
    weights, count = 1 / variances, len(means)
    residuals, offsets = (values - np.average(values, weights=weights) for values in (means, times))
    heterogeneity = float(weights @ residuals**2)
    slope_error = float(weights @ offsets**2) ** -0.5
    slope = float(weights @ (offsets * residuals)) * slope_error**2
    line_gain = (slope / slope_error) ** 2
    left_weights, left_sums = np.cumsum(weights)[:-1], np.cumsum(weights * residuals)[:-1]
    step_gain = np.max(left_sums**2 * weights.sum() / (left_weights * (weights.sum() - left_weights)))
    is_linear = (
        count > 3
        and line_gain >= step_gain
        and chdtrc(count - 2, heterogeneity - line_gain) > LINEAR_FIT_ALPHA
    )
    sampling_margin = REFERENCE_Z * slope_error
    projections = [(slope, float(np.hypot(sampling_margin, TREND_MARGIN * slope)))]
    if not is_linear:
        # The variance between blocks (DerSimonian and Laird), around the level of the latest ones.
        variance = max(heterogeneity - (count - 1), 0) / (weights.sum() - (weights @ weights) / weights.sum())
        is_test = (times >= 0) | (times == times[-1])
        latest, tested = (
            np.average(means[part], weights=weights[part]) for part in (slice(-2, None), is_test)
        )
        projections.append((latest - tested, np.hypot(sampling_margin, IRREGULAR_MARGIN * variance**0.5)))
    return _SeriesFit(
        p_value=2 * min(chdtrc(1, line_gain), chdtrc(count - 1, heterogeneity)),
        slope=slope,
        is_slope_significant=bool(chdtrc(1, line_gain) < SIGNIFICANCE_LEVEL),
        is_linear=bool(is_linear),
        projections=projections,
    )


def _limit_projections(fit: _SeriesFit, limit: float) -> _SeriesFit:
    """Scale each projection of `fit` so that its change and its margin total at most `limit` probits."""
    scales = [limit / max(abs(change) + margin, limit) for change, margin in fit.projections]
    return fit._replace(
        slope=float(np.clip(fit.slope, -limit, limit)),
        projections=[
            (change * scale, margin * scale)
            for (change, margin), scale in zip(fit.projections, scales, strict=True)
        ],
    )


def _combine_projections(
    test: ScoredSamples, policy: DecisionPolicy, fits: list[_SeriesFit], min_margin: float, *, is_attack: bool
) -> ProbitOffsets:
    """Return the offsets that extend the test's own interval to cover every projection of `fits`."""
    estimator = RateEstimator(test, test.is_attack == is_attack)
    interval = estimator.estimate_rate(policy.apply(test.score), REFERENCE_CONFIDENCE)
    if interval is None:
        return ProbitOffsets()
    min_rate = min(interval.high, 1 - interval.low) / 15  # A quarter of a row, if there is no error.
    low, estimate, high = ndtri(
        np.clip([interval.low, interval.value, interval.high], min_rate, 1 - min_rate)
    )
    projections = [(change, max(margin, min_margin)) for fit in fits for change, margin in fit.projections]
    lowest = min(estimate + change - np.hypot(estimate - low, margin) for change, margin in projections)
    highest = max(estimate + change + np.hypot(high - estimate, margin) for change, margin in projections)
    slopes = [fit.slope for fit in fits if fit.is_linear and fit.is_slope_significant]
    # Scores may move while the errors do not, so the estimate moves only with the rate's own direction.
    shift = max((slope for slope in slopes if slope * fits[-1].slope > 0), key=abs, default=0)
    return ProbitOffsets(float(min(lowest - low, 0)), shift, float(max(highest - high, 0)))
