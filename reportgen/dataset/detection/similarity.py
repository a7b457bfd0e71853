"""Measure whether rows that share a value are more alike than independent rows.

Every response is binary. Its evidence is the likelihood ratio of a beta-binomial model, in which each group
has its own rate, to a binomial one. For independent rows such a ratio has an expectation of at most about 1,
and so has a mean of several, so it exceeds 1 / alpha with a probability of at most alpha. Unlike an F test,
this holds for rare responses, for any group sizes and for correlated features.
"""

import numpy as np
import pandas as pd
lazy from scipy import special

from reportgen.dataset.parsing.matrix import convert_to_matrix, get_numeric_mask
from reportgen.dataset.splitting.hashing import hash_values

_CORRELATIONS = np.array([0.005, 0.03, 0.1, 0.3, 0.6, 0.95])  # Intraclass; averaged over, along with 0.


def binarize_features(features: pd.DataFrame) -> np.ndarray:
    """Return boolean responses of shape (responses, rows), none of them constant.

    A number is split at its median, a string by one bit of its hash and by being the mode. A missing value
    is a response of its own.
    """
    is_numeric = get_numeric_mask(features)
    matrix = convert_to_matrix(features.loc[:, is_numeric])
    is_missing = np.isnan(matrix)
    median_indices = np.count_nonzero(~is_missing, axis=1, keepdims=True) // 2
    medians = np.take_along_axis(np.sort(matrix, axis=1), median_indices, axis=1)
    is_above, is_below = matrix > medians, matrix < medians
    is_above_larger = is_above.sum(axis=1, keepdims=True) >= is_below.sum(axis=1, keepdims=True)
    responses = [np.where(is_above_larger, is_above, is_below), is_missing]
    for _, column in features.loc[:, ~is_numeric].items():
        hashes = hash_values(column)
        values, counts = np.unique(hashes, return_counts=True)
        responses.append(np.array([hashes % 2 == 1, hashes == values[counts.argmax()]]))
    stacked = np.concatenate(responses)
    return stacked[stacked.any(axis=1) & ~stacked.all(axis=1)]


def count_by_group(responses: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the true `responses` per group, of shape (responses, groups), and the groups' sizes.

    Groups are in ascending order of `codes`, which has one entry per row.
    """
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    counts = np.add.reduceat(responses[:, order], starts, axis=1, dtype=np.int32)
    return counts, np.diff(starts, append=len(codes))


def compute_log_evidence(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return each response's log likelihood ratio, given `counts` of shape (responses, groups)."""
    rates = np.clip(counts.sum(axis=1) / sizes.sum(), 1e-12, 1 - 1e-12)
    log_ratios = (
        _sum_log_rising_factorials(counts, rates)
        + _sum_log_rising_factorials(sizes - counts, 1 - rates)
        - _sum_log_rising_factorials(sizes[None], np.ones(1))
    )
    return average_log_evidence(np.vstack([log_ratios, np.zeros(len(counts))]))


def average_log_evidence(log_ratios: np.ndarray) -> np.ndarray:
    """Return the logarithm of the mean likelihood ratio, along the first axis of `log_ratios`."""
    return np.asarray(np.logaddexp.reduce(log_ratios, axis=0) - np.log(len(log_ratios)))


def _sum_log_rising_factorials(counts: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Sum log(a (a + 1) ... (a + count - 1) / a^count) over groups, per correlation and response.

    `a` is the beta distribution's shape parameter for that correlation and the response's rate.
    """
    response_indices, group_indices = np.nonzero(counts > 1)
    base = int(counts.max(initial=0)) + 1
    keys, frequencies = np.unique(
        response_indices * base + counts[response_indices, group_indices], return_counts=True
    )
    responses, values = np.divmod(keys, base)
    shapes = (1 / _CORRELATIONS[:, None] - 1) * rates[responses]
    terms = special.gammaln(shapes + values) - special.gammaln(shapes) - values * np.log(shapes)
    return np.array([np.bincount(responses, row * frequencies, len(counts)) for row in terms])


def compute_neighbor_statistics(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return, per response, the z-score of the correlation between the rates of adjacent groups."""
    expected = sizes * (counts.sum(axis=1, keepdims=True) / sizes.sum())
    # Clipped, so that a few large groups do not hide the pattern in the others.
    residuals = np.clip((counts - expected) / np.sqrt(expected * (1 - expected / sizes) + 1e-12), -2, 2)
    residuals -= residuals.mean(axis=1, keepdims=True)
    products = residuals[:, 1:] * residuals[:, :-1]
    return np.asarray(products.sum(axis=1) / np.sqrt((products**2).sum(axis=1) + 1e-12))


def estimate_correlation(counts: np.ndarray, sizes: np.ndarray) -> float:
    """Return the intraclass correlation of the responses together, by the Fleiss-Cuzick estimator."""
    rates = counts.sum(axis=1) / sizes.sum()
    expected = np.sum(sizes - 1) * np.sum(rates * (1 - rates))
    return float(1 - np.sum(counts * ((sizes - counts) / sizes)) / expected) if expected else 0.0
