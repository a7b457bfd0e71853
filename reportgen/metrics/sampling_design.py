"""The largest weight that an unobserved row may have, inferred from the weights of the observed ones."""

from itertools import pairwise

import numpy as np

from reportgen.metrics.samples import Samples, ScoredSamples

# Weights are a step function of a score if each distinct weight takes at most this many runs in score order,
MAX_RUNS_PER_WEIGHT = 2
# and the runs are this long on average.
MIN_MEAN_RUN_LENGTH = 10
# A threshold is on a stratum's boundary if its gap to the alerts is within the span of this many of them.
BOUNDARY_ROW_COUNT = 10


def find_max_weight(samples: Samples, within: np.ndarray | None = None) -> float:
    """Return the largest weight of the design for the rows that the boolean mask `within` selects.

    Labels are usually unknown when rows are drawn, so an attack may hide in the heaviest stratum although
    only benign rows were drawn from it. Where rows were drawn by class, each class has its own maximum.
    """
    if samples.weight is None or not len(samples):
        return 1.0
    if within is None or not within.any() or not _is_stratified_by_class(samples, samples.weight):
        return float(samples.weight.max())
    return float(samples.weight[np.isin(samples.target, np.unique(samples.target[within]))].max())


def find_max_alert_weight(samples: ScoredSamples, threshold: float | None) -> float | None:
    """Return the largest weight of a row that scores at least `threshold`, or None if it may be any.

    It is known only where the rows were stratified by these scores, as in an export of every alert.
    """
    weights = samples.weight
    if weights is None or threshold is None or not _is_stratified_by_score(weights, samples.score):
        return None
    order = np.argsort(-samples.score, kind="stable")
    scores, alert_count = samples.score[order], int(np.count_nonzero(samples.score >= threshold))
    if not alert_count:
        return None
    lowest = scores[alert_count - 1]
    is_on_boundary = lowest - threshold <= scores[max(alert_count - BOUNDARY_ROW_COUNT, 0)] - lowest
    return float(weights[order[: alert_count + (not is_on_boundary)]].max())


def _is_stratified_by_class(samples: Samples, weights: np.ndarray) -> bool:
    by_class = (weights[samples.target == value] for value in np.unique(samples.target))
    ranges = sorted({(values.min(), values.max()) for values in by_class})
    if any(lower[1] >= upper[0] for lower, upper in pairwise(ranges)):
        return False
    # A score that separates the classes makes its strata look like classes.
    if samples.existing_score is not None and _is_stratified_by_score(weights, samples.existing_score):
        return False
    if all(low == high for low, high in ranges) or not isinstance(samples, ScoredSamples):
        return True
    return not _is_stratified_by_score(weights, samples.score)


def _is_stratified_by_score(weights: np.ndarray, scores: np.ndarray) -> bool:
    run_count = 1 + np.count_nonzero(np.diff(weights[np.argsort(scores, kind="stable")]))
    max_run_count = min(MAX_RUNS_PER_WEIGHT * len(np.unique(weights)), len(weights) / MIN_MEAN_RUN_LENGTH)
    return bool(1 < run_count <= max_run_count)
