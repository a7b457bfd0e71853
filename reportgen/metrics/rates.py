"""Weighted estimates whose sampling unit is the cluster.

`is_event` and `within` are boolean arrays of shape (n_samples,). `within` selects the rows of the
denominator; None selects all rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from reportgen.metrics.intervals import ErrorCount, RateMoments, WeightedSum
from reportgen.metrics.samples import Samples
from reportgen.metrics.sampling_design import find_max_weight
from reportgen.schema.metrics import ConfidenceInterval

RELATIVE_ROUNDING_ERROR = 1e-10  # A difference of sums below this fraction of the total is 0.


class EventSums(NamedTuple):
    """Sums over the event rows: scalars, or arrays of running sums."""

    weight: np.ndarray
    row_squares: np.ndarray  # Of each row's weight.
    cluster_squares: np.ndarray  # Of each cluster's event weight.
    cluster_products: np.ndarray  # Of each cluster's event weight and total weight.


class RateEstimator:
    """Estimates rates among the `within` rows. `values`, shape (n_samples,), multiplies their weights.

    `max_weight` is the largest weight of the design, if `samples` are only a part of the rows that show it.

    Attributes:
        total: The sum of the weights.
        unobserved_weight: The weight of a cluster that the sample may have missed.
    """

    def __init__(
        self,
        samples: Samples,
        within: np.ndarray | None = None,
        values: np.ndarray | None = None,
        *,
        max_weight: float | None = None,
    ) -> None:
        weights = samples.get_weights() if within is None else samples.get_weights() * within
        self._weights = weights if values is None else weights * values
        self._cluster = samples.cluster
        self._cluster_totals = samples.sum_by_cluster(self._weights)
        self.total = float(self._weights.sum())
        self._row_squares = float(np.square(self._weights).sum())
        self._cluster_squares = float(np.square(self._cluster_totals).sum())
        self.unobserved_weight, self._small_sample_factor = 0.0, 1.0
        if not self.total:
            return
        row_weight = max_weight or find_max_weight(samples, within)
        if values is not None:  # The size-biased mean value.
            row_weight *= float(self._weights @ values) / self.total
        # The size-biased root mean square: large clusters dominate a rate, and a sample has few of them.
        cluster_weight = np.sqrt((self._cluster_totals**3).sum() / self.total)
        is_clustered = self._cluster_squares > self._row_squares * (1 + RELATIVE_ROUNDING_ERROR)
        self._cluster_weight = float(cluster_weight) if is_clustered else 0.0
        self.unobserved_weight = max(row_weight, self._cluster_weight)
        self._small_sample_factor = (stdtrit(max(self.effective_count - 1, 1), 0.975) / ndtri(0.975)) ** 2

    @property
    def effective_count(self) -> float:
        """The number of equally weighted independent rows with the same precision (Kish)."""
        return self.total**2 / self._cluster_squares if self.total else 0.0

    def sum_events(self, events: np.ndarray) -> EventSums:
        """Return the sums over `events`, a boolean mask or an index array."""
        weights = self._weights[events]
        row_squares = np.square(weights).sum()
        if self._cluster is None:
            return EventSums(weights.sum(), row_squares, row_squares, row_squares)
        by_cluster = np.bincount(self._cluster[events], weights)
        products = by_cluster @ self._cluster_totals[: len(by_cluster)]
        return EventSums(weights.sum(), row_squares, np.square(by_cluster).sum(), products)

    def accumulate_events(self, order: np.ndarray) -> EventSums:
        """Return the sums over the first k rows of `order`, for every k; shape (len(order) + 1,)."""
        weights = self._weights[order]
        row_squares = _accumulate_values(np.square(weights))
        if self._cluster is None:
            return EventSums(_accumulate_values(weights), row_squares, row_squares, row_squares)
        clusters = self._cluster[order]
        by_cluster = np.argsort(clusters, kind="stable")
        running, sorted_clusters = _accumulate_values(weights[by_cluster]), clusters[by_cluster]
        preceding = np.empty(len(order))  # The weight of the earlier rows of the same cluster.
        preceding[by_cluster] = running[:-1] - running[np.searchsorted(sorted_clusters, sorted_clusters)]
        return EventSums(
            _accumulate_values(weights),
            row_squares,
            _accumulate_values(weights * (weights + 2 * preceding)),
            _accumulate_values(weights * self._cluster_totals[clusters]),
        )

    def build_sum(self, sums: EventSums) -> WeightedSum:
        """Return the total weight of the events of the scalar `sums`."""
        return WeightedSum(float(sums.weight), float(sums.cluster_squares), self.unobserved_weight)

    def build_moments(self, sums: EventSums, max_event_weight: float | None = None) -> RateMoments:
        """Return the rate of the scalar `sums`. `max_event_weight` bounds the weight of any event row."""
        weight, row_squares, squares, products = map(float, sums)
        other_weight, other_row_squares = self.total - weight, max(self._row_squares - row_squares, 0)
        other_squares = max(self._cluster_squares - 2 * products + squares, other_row_squares)
        if other_weight < RELATIVE_ROUNDING_ERROR * self.total:
            other_weight = other_row_squares = other_squares = 0
        # A cluster that holds events and other rows moves both terms, and so moves the rate less. The two
        # variances are interpolated between rows and clusters so as to give the rate's linearized variance.
        rate = weight / (weight + other_weight)
        row_variance = (1 - rate) ** 2 * row_squares + rate**2 * other_row_squares
        max_variance = (1 - rate) ** 2 * squares + rate**2 * other_squares
        variance = (max_variance - 2 * rate * (1 - rate) * (products - squares)) * self._small_sample_factor
        fraction = 1.0
        if variance < max_variance and row_variance < max_variance:
            fraction = max(variance - row_variance, 0) / (max_variance - row_variance)
        unobserved_event = self.unobserved_weight
        if max_event_weight is not None:
            unobserved_event = min(unobserved_event, max(max_event_weight, self._cluster_weight))
        return RateMoments(
            WeightedSum(weight, row_squares + fraction * (squares - row_squares), unobserved_event),
            WeightedSum(
                other_weight,
                other_row_squares + fraction * (other_squares - other_row_squares),
                self.unobserved_weight,
            ),
        )

    def estimate_rate(
        self, events: np.ndarray, confidence: float, max_event_weight: float | None = None
    ) -> ConfidenceInterval | None:
        """Return the rate of `events`, a boolean mask or an index array; None if there are no rows."""
        if not self.total:
            return None
        return self.build_moments(self.sum_events(events), max_event_weight).compute_interval(confidence)


def _accumulate_values(values: np.ndarray) -> np.ndarray:
    return np.cumulative_sum(values, include_initial=True)


def estimate_rate(
    samples: Samples, is_event: np.ndarray, within: np.ndarray | None = None, *, confidence: float
) -> ConfidenceInterval | None:
    """Return the weighted rate of `is_event` with its interval; None if `within` selects no row."""
    return RateEstimator(samples, within).estimate_rate(is_event, confidence)


def count_effective_errors(
    samples: Samples, is_error: np.ndarray, within: np.ndarray | None = None
) -> ErrorCount:
    """Return the error count and size of an independent sample with the same rate and precision."""
    estimator = RateEstimator(samples, within)
    if not estimator.total:
        return ErrorCount(0, 0)
    return estimator.build_moments(estimator.sum_events(is_error)).count_effective_events()


def compute_paired_margin(
    samples: Samples, differences: np.ndarray, *, confidence: float, unobserved: float = 0
) -> float:
    """Return the normal margin of error of the sum of `differences`, shape (n_samples,).

    The variance is taken around 0, the null hypothesis, so a few differences of one sign are not significant.
    It includes one `unobserved` difference.
    """
    standard_error = np.sqrt(np.square(samples.sum_by_cluster(differences)).sum() + unobserved**2)
    return float(ndtri((1 + confidence) / 2) * standard_error)
