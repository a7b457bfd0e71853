"""Divides a labelling budget among ranges of scores, and predicts the range of misses that it gives.

An item is a row or, with `data.case`, a case.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from reportgen.metrics.intervals import RateMoments, WeightedSum
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import RateEstimator
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.metrics import ConfidenceInterval

# Floors on an item's probability, relative to a uniform sample. A floor bounds the largest weight, and so
# the upper bound of misses, and the loss of precision if attacks move to low scores.
RELATIVE_FLOORS = (0.3, 0.25, 0.2)
MAX_ERROR_RATIO = 1.15  # The highest floor is used that raises the standard error by at most this factor.
MIN_ALERT_FRACTION = 0.1  # Of the budget: alerts measure the false-positive rate and the precision.
TARGET_STRATUM_SIZE = 20  # Smaller strata are merged, so that `metrics.sampling_design` recognizes them.
MIN_STRATUM_SIZE = 5  # For a stratum that a threshold keeps from being merged.
PRIOR_ATTACK_COUNT = 3  # Added to the labelled attacks, since few of those are below the threshold.
MAX_ATTACK_PROBABILITY = 0.9
BENIGN_QUANTILES = 1 - np.geomspace(0.75, 1e-4, 24)
ATTACK_QUANTILES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True)
class ScoreBins:
    """Ranges of scores with the thresholds among their `edges`. Bin 0 holds the items without a score."""

    edges: np.ndarray  # Increasing. Bin i + 2 starts at edges[i].
    actions: np.ndarray  # By bin: an index into ACTION_NAMES.
    attack_counts: np.ndarray  # By bin: the labelled attacks, scaled to their effective sample size.

    @classmethod
    def from_samples(cls, items: ScoredSamples, policy: DecisionPolicy) -> Self:
        """Fit the bins on the labelled `items`."""
        weights, has_score = items.get_weights(), ~np.isnan(items.score)
        quantiles = [
            np.quantile(items.score[mask], levels, weights=weights[mask], method="inverted_cdf")
            for is_class, levels in (
                (~items.is_attack, BENIGN_QUANTILES),
                (items.is_attack, ATTACK_QUANTILES),
            )
            if (mask := is_class & has_score).any()
        ]
        thresholds = [value for value in (policy.threshold, policy.block_threshold) if value is not None]
        edges = np.unique(np.concatenate([*quantiles, thresholds]))
        attacks = RateEstimator(items, items.is_attack)
        totals = np.bincount(_assign_bins(edges, items.score), weights * items.is_attack, len(edges) + 2)
        actions = policy.assign_actions(np.array([np.nan, -np.inf, *edges]))
        return cls(edges, actions, totals * attacks.effective_count / (attacks.total or 1))

    def __len__(self) -> int:
        return len(self.actions)

    def assign_bins(self, scores: np.ndarray) -> np.ndarray:
        return _assign_bins(self.edges, scores)


def _assign_bins(edges: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(scores), 0, 1 + np.searchsorted(edges, scores, side="right"))


@dataclass(frozen=True)
class Allocation:
    """Strata in increasing order of score. Each array has one entry per stratum."""

    first_bins: np.ndarray  # A stratum ends at the next one's first bin.
    actions: np.ndarray
    item_counts: np.ndarray
    attack_counts: np.ndarray  # Expected.
    sample_sizes: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        return np.asarray(self.item_counts / self.sample_sizes)

    def predict_missed_fraction(self, confidence: float, attack_share: float | None) -> ConfidenceInterval:
        """Return the misses per item, with the interval of a sample that holds the expected attacks.

        If `attack_share` is None, the sample also estimates that.
        """
        weights, is_alert = self.weights, self.actions > 0

        def build_sum(counts: np.ndarray, max_weight: float = weights.max()) -> WeightedSum:
            return WeightedSum(float(counts.sum()), float(counts @ weights), max_weight)

        attacks = self.attack_counts
        detected = build_sum(attacks * is_alert, weights[is_alert].max(initial=1))
        miss_rate = RateMoments(build_sum(attacks * ~is_alert), detected).compute_interval(confidence)
        share = RateMoments(build_sum(attacks), build_sum(self.item_counts - attacks))
        shares = dict(share.compute_interval(confidence))
        return ConfidenceInterval(**{key: rate * (attack_share or shares[key]) for key, rate in miss_rate})


class BudgetAllocator:
    """Allocates budgets over a population with `item_counts` in each of `bins`, at `attack_share`."""

    def __init__(self, bins: ScoreBins, item_counts: np.ndarray, attack_share: float) -> None:
        self._bin_indices = np.flatnonzero(item_counts)
        self._counts, self._actions = item_counts[self._bin_indices], bins.actions[self._bin_indices]
        self.item_count = int(item_counts.sum())
        expected_attacks = attack_share * self.item_count
        ranks = np.cumulative_sum(self._counts[::-1], include_initial=True)
        # The prior's attacks beyond a rank of the scores are inversely proportional to that rank.
        prior = -np.diff(1 / (ranks + expected_attacks))[::-1]
        attacks = bins.attack_counts[self._bin_indices] + PRIOR_ATTACK_COUNT * prior / prior.sum()
        probabilities = expected_attacks * attacks / attacks.sum() / self._counts
        if (has_score := self._bin_indices > 0).any():
            fit = isotonic_regression(probabilities[has_score], weights=self._counts[has_score])
            probabilities[has_score] = fit.x
        self._probabilities = np.minimum(probabilities, MAX_ATTACK_PROBABILITY)

    def allocate_budget(self, size: int) -> Allocation:
        """Return the strata for `size` items, or for all items if there are fewer."""
        size = min(size, self.item_count)
        targets = self._compute_neyman_sizes(size)
        starts = _find_stratum_starts(targets, targets / self._counts, self._actions)
        counts, attacks, targets = (
            np.add.reduceat(values, starts)
            for values in (self._counts, self._counts * self._probabilities, targets)
        )
        sizes = _scale_to_total(targets, np.minimum(counts, MIN_STRATUM_SIZE), counts, size)
        return Allocation(
            self._bin_indices[starts], self._actions[starts], counts, attacks, _round_to_total(sizes, size)
        )

    def _compute_neyman_sizes(self, size: int) -> np.ndarray:
        """Return the fractional sample size of each bin that minimizes the variance of the miss rate."""
        counts, probabilities, is_alert = self._counts, self._probabilities, self._actions > 0
        miss_rate = np.average(~is_alert, weights=counts * probabilities)
        # The miss rate is a ratio, and this is its derivative by the attacks of each bin.
        derivatives = np.maximum(np.where(is_alert, miss_rate, 1 - miss_rate), 1e-6)
        deviations = counts * derivatives * np.sqrt(probabilities * (1 - probabilities))

        def compute_variance(sizes: np.ndarray) -> float:
            return float(np.square(deviations) @ (1 / sizes - 1 / counts))

        min_variance = compute_variance(_scale_to_total(deviations, 0 * counts, counts, size))
        for floor in RELATIVE_FLOORS:
            floors = counts * floor * size / self.item_count
            sizes = _scale_to_total(deviations, floors, counts, size)
            if compute_variance(sizes) <= MAX_ERROR_RATIO**2 * min_variance:
                break
        alert_size = min(MIN_ALERT_FRACTION * size, counts[is_alert].sum())
        if sizes[is_alert].sum() < alert_size:
            for mask, total in ((is_alert, alert_size), (~is_alert, size - alert_size)):
                sizes[mask] = _scale_to_total(deviations[mask], floors[mask], counts[mask], total)
        return sizes


def _scale_to_total(values: np.ndarray, lower: np.ndarray, upper: np.ndarray, total: float) -> np.ndarray:
    """Return `clip(scale * values, lower, upper)` for the scale at which the sum is nearest to `total`."""
    scales = np.sort(np.concatenate([lower / values, upper / values]))  # The sum is linear between these.
    totals = np.clip(np.outer(scales, values), lower, upper).sum(axis=1)
    return np.asarray(np.clip(np.interp(total, totals, scales) * values, lower, upper))


def _round_to_total(sizes: np.ndarray, total: int) -> np.ndarray:
    """Round `sizes`, whose sum is `total`, by the largest remainder."""
    rounded = np.floor(sizes).astype(np.int64)
    rounded[np.argsort(rounded - sizes, kind="stable")[: total - rounded.sum()]] += 1
    return rounded


def _find_stratum_starts(sizes: np.ndarray, probabilities: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Return the first bin of each stratum. Bins of one action merge if small or of equal probability."""
    starts = [0]
    for index in range(1, len(sizes)):
        remaining_size = sizes[index:][actions[index:] == actions[index]].sum()
        is_large = min(sizes[starts[-1] : index].sum(), remaining_size) >= TARGET_STRATUM_SIZE
        is_step = abs(probabilities[index] / probabilities[index - 1] - 1) > 1e-9
        if actions[index] != actions[index - 1] or (is_large and is_step):
            starts.append(index)
    return np.array(starts)
