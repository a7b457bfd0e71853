"""Reduces a stream of scores to `ProductionScores`, in memory that barely grows with its length."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from reportgen.metrics.production import ProductionScores

CHUNK_SIZE = 2_000_000
# Relative errors of a count: of each chunk's summary, and of the merged one. They add up to 0.1%.
CHUNK_TOLERANCE = 0.0002
FINAL_TOLERANCE = 0.0008
# Groups are hashed into buckets, which are independent if the groups are (the random groups method).
BUCKET_COUNT = 8192
MIN_FLAGGED_BUCKETS = 30  # With fewer, the variance between buckets is too noisy to rely on alone.
PROBE_COUNT = 40
MIN_PROBE_RATE = 1e-4

type ScoreLevels = tuple[np.ndarray, np.ndarray]  # Distinct decreasing scores, and the count at each.


def merge_levels(scores: np.ndarray, counts: np.ndarray, tolerance: float) -> ScoreLevels:
    """Move the counts of some of the decreasing `scores` to the next lower score that is retained.

    The count at or above any threshold falls by less than `tolerance`, relatively. It is exact at every
    retained score, and for the highest 1 / `tolerance` items.
    """
    if not len(scores):
        return scores, counts
    running_counts = np.cumsum(counts)
    # The first level of each geometric bin is retained, so a heavy tie always is.
    bins = np.floor(np.log(running_counts) / math.log1p(tolerance))
    is_retained = np.diff(bins, prepend=-1) > 0
    is_retained[-1] = True
    return scores[is_retained], np.diff(running_counts[is_retained], prepend=0)


class ScoreCounter:
    """Counts items by score. The result does not depend on how the stream is divided into batches."""

    def __init__(self) -> None:
        self.item_count = 0
        self._pending: list[np.ndarray] = []
        self._summaries: list[ScoreLevels] = []

    def add_scores(self, scores: np.ndarray) -> None:
        """Count `scores`, shape (n_items,). NaN is an item without a score."""
        while len(scores):
            part, scores = np.split(scores, [CHUNK_SIZE - self.item_count % CHUNK_SIZE])
            self._pending.append(part[~np.isnan(part)])
            self.item_count += len(part)
            if self.item_count % CHUNK_SIZE == 0:
                self._summaries.append(self._summarize_pending())
                self._pending = []

    def compute_levels(self) -> ScoreLevels:
        scores, counts = map(np.concatenate, zip(*self._summaries, self._summarize_pending(), strict=True))
        levels, indices = np.unique(scores, return_inverse=True)
        level_counts = np.bincount(indices, counts, len(levels)).astype(np.int64)
        return merge_levels(levels[::-1], level_counts[::-1], FINAL_TOLERANCE)

    def _summarize_pending(self) -> ScoreLevels:
        levels, counts = np.unique(np.concatenate([np.empty(0), *self._pending]), return_counts=True)
        return merge_levels(levels[::-1], counts[::-1], CHUNK_TOLERANCE)


def select_probe_thresholds(scores: np.ndarray, threshold: float | None) -> np.ndarray:
    """Return increasing thresholds: `threshold`, and those that flag geometric fractions of `scores`."""
    scores, quantiles = scores[~np.isnan(scores)], 1 - np.geomspace(MIN_PROBE_RATE, 1, PROBE_COUNT)
    probes = np.quantile(scores, quantiles, method="higher") if len(scores) else np.empty(0)
    return np.unique([*probes, *([] if threshold is None else [threshold])])


class GroupCounter:
    """Counts the flagged items of each bucket of groups, at each of the increasing `thresholds`."""

    def __init__(self, thresholds: np.ndarray) -> None:
        self._thresholds = thresholds
        # Column j counts the items that reach exactly j thresholds.
        self._counts = np.zeros((BUCKET_COUNT, len(thresholds) + 1), np.int64)

    @property
    def group_count(self) -> int:
        """The number of occupied buckets, which is a lower bound on the number of groups."""
        return int(np.count_nonzero(self._counts.any(axis=1)))

    def add_scores(self, scores: np.ndarray, group_keys: np.ndarray) -> None:
        """Count `scores` under `group_keys`, which are uniform uint64 hashes. Both have shape (n_items,)."""
        columns = np.where(np.isnan(scores), 0, np.searchsorted(self._thresholds, scores, side="right"))
        cells = (group_keys % np.uint64(BUCKET_COUNT)).astype(np.int64) * self._counts.shape[1] + columns
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(self._counts.shape)

    def estimate_design_effect(self, threshold: float | None, confidence: float | None = None) -> float:
        """Return the variance of the flagged rate at `threshold`, relative to that of independent items.

        Where few groups are flagged, lower thresholds show what one more flagged group would add, so the
        largest of their estimates is used. With `confidence`, few groups raise it as Student's t does.
        """
        counts = self._counts[self._counts.any(axis=1)].astype(np.float64)
        sizes, bucket_count, item_count = counts.sum(axis=1), len(counts), counts.sum()
        if bucket_count < 2:
            return max(item_count, 1.0)
        flagged = np.cumsum(counts[:, ::-1], axis=1)[:, -2::-1]  # Shape (buckets, thresholds).
        probe_count = np.searchsorted(self._thresholds, np.inf if threshold is None else threshold, "right")
        estimates = []
        for column in flagged.T[: max(probe_count, 1)][::-1]:
            rate = column.sum() / item_count
            if 0 < rate < 1:
                variance = np.square(column - rate * sizes).sum() * bucket_count / (bucket_count - 1)
                estimates.append(variance / (item_count * rate * (1 - rate)))
            if np.count_nonzero(column) >= min(MIN_FLAGGED_BUCKETS, bucket_count / 2):
                break
        estimate = max(estimates, default=np.square(sizes).sum() / item_count)
        if confidence:
            probability = (1 + confidence) / 2
            estimate *= (stdtrit(bucket_count - 1, probability) / ndtri(probability)) ** 2
        return float(np.clip(estimate, 1, item_count))


class ScoreAccumulator:
    """One detector's scores on one half of the production items."""

    def __init__(self, probe_thresholds: np.ndarray) -> None:
        self._scores, self._groups = ScoreCounter(), GroupCounter(probe_thresholds)

    def add_scores(self, scores: np.ndarray, group_keys: np.ndarray | None) -> None:
        """Count `scores`. Without `group_keys`, the items are independent."""
        self._scores.add_scores(scores)
        if group_keys is not None:
            self._groups.add_scores(scores, group_keys)

    def summarize_scores(self, threshold: float | None, confidence: float) -> ProductionScores:
        """Return the counts, with the design effect at `threshold`."""
        groups = self._groups
        design_effect = groups.estimate_design_effect(threshold, confidence) if groups.group_count else 1.0
        return ProductionScores(*self._scores.compute_levels(), self._scores.item_count, design_effect)
