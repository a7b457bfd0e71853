"""Confidence distributions of rates and of sums of losses, and Fisher's exact test."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, gammaincinv
lazy from scipy.stats import fisher_exact

from reportgen.schema.metrics import ComparisonVerdict, ConfidenceInterval

SIGNIFICANCE_LEVEL = 0.01


class ErrorCount(NamedTuple):
    """Errors among independent observations. The counts may be fractional."""

    errors: float
    total: float


class Quantile(NamedTuple):
    """A quantile of the confidence distribution of a rate.

    One unobserved cluster is added to the sample, and `event_prior` is the fraction of it that counts as
    events: 0 for a lower bound, 1 for an upper bound, and 0.5 for the Jeffreys posterior.
    """

    probability: float | np.ndarray
    event_prior: float

    @classmethod
    def from_alpha(cls, alpha: float, *, is_upper: bool) -> Self:
        """Return the one-sided bound at confidence level 1 - `alpha`."""
        return cls(1 - alpha, 1) if is_upper else cls(alpha, 0)

    def get_complement(self) -> Quantile:
        """Return the quantile of 1 - rate that corresponds to this quantile of the rate."""
        return Quantile(1 - self.probability, 1 - self.event_prior)


class WeightedSum(NamedTuple):
    """A sum over sampled clusters, its variance, and the term of one cluster that was not sampled."""

    total: float
    variance: float
    unobserved: float

    def fit_gamma(self, prior: float, growth_factor: float = 1) -> tuple[float, float]:
        """Return the shape and scale with `prior` unobserved clusters and `growth_factor` times the rest."""
        mean = self.total * growth_factor + prior * self.unobserved
        variance = self.variance * growth_factor + prior * self.unobserved**2
        return (mean**2 / variance, variance / mean) if mean > 0 and variance > 0 else (0.0, 0.0)

    def compute_quantile(self, quantile: Quantile) -> np.ndarray:
        """Return the gamma quantile of Fay and Feuer (1997)."""
        shape, scale = self.fit_gamma(quantile.event_prior)
        if not shape:
            return np.zeros_like(quantile.probability, dtype=np.float64)
        return gammaincinv(shape, quantile.probability) * scale


class RateMoments(NamedTuple):
    """The rate `events / (events + others)`, each term with a Fay-Feuer gamma distribution.

    With unit weights and independent rows, its bounds are exactly those of Clopper and Pearson.
    """

    events: WeightedSum
    others: WeightedSum

    @classmethod
    def from_counts(cls, event_count: float, sample_size: float) -> Self:
        other_count = sample_size - event_count
        return cls(WeightedSum(event_count, event_count, 1), WeightedSum(other_count, other_count, 1))

    @property
    def rate(self) -> float:
        return self.events.total / (self.events.total + self.others.total)

    def compute_quantile(self, quantile: Quantile, growth_factor: float = 1) -> np.ndarray:
        """Return `quantile` of the rate, as if the sample had `growth_factor` times the clusters."""
        event_shape, event_scale = self.events.fit_gamma(quantile.event_prior, growth_factor)
        other_shape, other_scale = self.others.fit_gamma(1 - quantile.event_prior, growth_factor)
        if not event_shape or not other_shape:
            return np.full_like(quantile.probability, bool(event_shape), dtype=np.float64)
        beta = betaincinv(event_shape, other_shape, quantile.probability)
        return event_scale * beta / (event_scale * beta + other_scale * (1 - beta))

    def compute_interval(self, confidence: float) -> ConfidenceInterval:
        low, high = (
            float(self.compute_quantile(Quantile.from_alpha((1 - confidence) / 2, is_upper=is_upper)))
            for is_upper in (False, True)
        )
        return ConfidenceInterval(value=self.rate, low=min(low, self.rate), high=max(high, self.rate))

    def count_effective_events(self) -> ErrorCount:
        """Return the counts of an independent, unweighted sample with the same rate and precision."""
        rate, total = self.rate, self.events.total + self.others.total
        unobserved = max(self.events.unobserved, self.others.unobserved)
        variance = (1 - rate) ** 2 * self.events.variance + rate**2 * self.others.variance
        sample_size = total * (total * rate * (1 - rate) + unobserved) / (variance + unobserved**2)
        return ErrorCount(rate * sample_size, sample_size)


def compare_error_rates(reference: ErrorCount, current: ErrorCount) -> ComparisonVerdict:
    """Compare the `current` error rate with the `reference` one, on counts rounded to integers.

    Uses Fisher's exact test, one-sided at `SIGNIFICANCE_LEVEL` in each direction.
    """
    table = [[round(errors), max(round(total) - round(errors), 0)] for errors, total in (current, reference)]
    if fisher_exact(table, alternative="greater").pvalue <= SIGNIFICANCE_LEVEL:
        return "worse"
    return "better" if fisher_exact(table, alternative="less").pvalue <= SIGNIFICANCE_LEVEL else "same"


def subtract_intervals(
    minuend: ConfidenceInterval, subtrahend: ConfidenceInterval, scale: float = 1
) -> ConfidenceInterval:
    """Return `minuend - scale * subtrahend` for independent estimates (Zou and Donner)."""
    value = minuend.value - scale * subtrahend.value
    return ConfidenceInterval(
        value=value,
        low=value - np.hypot(minuend.value - minuend.low, scale * (subtrahend.high - subtrahend.value)),
        high=value + np.hypot(minuend.high - minuend.value, scale * (subtrahend.value - subtrahend.low)),
    )
