"""Binary classification metrics with confidence intervals."""

import numpy as np

from reportgen.metrics.confusion import compute_confusion_counts
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import RateEstimator, estimate_rate
from reportgen.metrics.samples import Samples, ScoredSamples
from reportgen.metrics.sampling_design import find_max_alert_weight
from reportgen.schema.metrics import BinaryMetrics, ConfidenceInterval


def compute_binary_metrics(
    samples: ScoredSamples, policy: DecisionPolicy, confidence: float
) -> BinaryMetrics:
    """Return the row counts and weighted rates of the rows that `policy` flags, with two-sided intervals."""
    is_attack, is_alert = samples.is_attack, policy.apply(samples.score)
    accuracy = estimate_rate(samples, is_attack == is_alert, confidence=confidence)
    max_alert_weight = find_max_alert_weight(samples, policy.threshold)
    recall, fpr = (
        RateEstimator(samples, within).estimate_rate(is_alert, confidence, max_alert_weight)
        for within in (is_attack, ~is_attack)
    )
    return BinaryMetrics(
        **compute_confusion_counts(samples, policy).model_dump(),
        recall=recall,
        precision=estimate_rate(samples, is_attack, is_alert, confidence=confidence),
        fpr=fpr,
        specificity=_compute_complement(fpr),
        accuracy=accuracy,
        error_rate=_compute_complement(accuracy),
        f1=estimate_f1(samples, is_attack, is_alert, confidence),
    )


def estimate_f1(
    samples: Samples, is_actual: np.ndarray, is_predicted: np.ndarray, confidence: float
) -> ConfidenceInterval | None:
    """Return F1 for two boolean arrays of shape (n_samples,); None if neither has a positive.

    F1 = 2J / (1 + J) increases with the Jaccard index J = tp / (tp + fp + fn), a binomial proportion.
    """
    jaccard = estimate_rate(
        samples, is_actual & is_predicted, is_actual | is_predicted, confidence=confidence
    )
    return jaccard and ConfidenceInterval(**{name: 2 * value / (1 + value) for name, value in jaccard})


def _compute_complement(rate: ConfidenceInterval | None) -> ConfidenceInterval | None:
    return rate and ConfidenceInterval(value=1 - rate.value, low=1 - rate.high, high=1 - rate.low)
