"""Weights, subsampling and resampling of training rows."""

import numpy as np
import pandas as pd

from reportgen.metrics.samples import Samples

MAX_OVERSAMPLING_FACTOR = 4  # Of the total row count, where resampling replaces sample weights.
# More than any built-in model's minimum leaf size or neighbour count, so a pattern can still fill a leaf.
MAX_ROW_COPIES = 20
MIN_MERGED_ROWS = 10_000  # A smaller reduction saves no noticeable time.


def normalize_weights(weights: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return `weights` scaled to a mean of 1 within each class of `target`."""
    return weights * np.bincount(target)[target] / np.bincount(target, weights)[target]


def draw_by_unit(samples: Samples, seed: int) -> np.ndarray:
    """Return a uniform float32 in [0, 1) for each row, equal within a cluster or, without those, a case."""
    rng, units = np.random.default_rng(seed), samples.case if samples.cluster is None else samples.cluster
    if units is None:
        return rng.random(len(samples), dtype=np.float32)
    return rng.random(units.max() + 1, dtype=np.float32)[units]


def subsample_rows(
    row_indices: np.ndarray, target: np.ndarray, max_rows: int, seed: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw about `max_rows` of `row_indices`, undersampling the largest classes of `target` first.

    Within a class, a row's probability is proportional to its entry of `weights`, up to 1. Returns the drawn
    indices and their probabilities, whose inverses undo the subsampling.
    """
    if len(row_indices) <= max_rows:
        return row_indices, np.ones(len(row_indices))
    labels = target[row_indices]
    class_sizes = np.bincount(labels)
    # The cap on each class's size if the i smallest classes are kept whole, for every i.
    smaller_class_rows = np.concatenate([[0], np.cumsum(np.sort(class_sizes))[:-1]])
    size_cap = np.max((max_rows - smaller_class_rows) / np.arange(len(class_sizes), 0, -1))
    probabilities = np.minimum(size_cap / np.maximum(class_sizes, 1), 1).astype(np.float32)[labels]
    if weights is not None:
        for label in np.flatnonzero(class_sizes > size_cap):
            is_member = labels == label
            probabilities[is_member] = _scale_to_probabilities(weights[row_indices[is_member]], size_cap)
    is_drawn = np.random.default_rng(seed).random(len(row_indices), dtype=np.float32) < probabilities
    return row_indices[is_drawn], probabilities[is_drawn].astype(np.float64)


def _scale_to_probabilities(weights: np.ndarray, total: float) -> np.ndarray:
    """Return `min(scale * weights, 1)` for the scale at which the sum is `total`."""
    remaining_weights = np.cumsum(np.sort(weights))[::-1]  # Without the i heaviest rows, for every i.
    return np.minimum(weights * np.max((total - np.arange(len(weights))) / remaining_weights), 1)


def merge_duplicate_rows(
    matrix: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Retain MAX_ROW_COPIES of each row of the float32 `matrix` per class, with the weight of all its copies.

    Returns the retained indices and their weights, or None if fewer than MIN_MERGED_ROWS would be removed.
    """
    if len(target) < MIN_MERGED_ROWS:
        return None
    multipliers = np.random.default_rng(0).integers(2**64, size=matrix.shape[1], dtype=np.uint64) | 1
    hashes = np.einsum("ij,j->i", matrix.view(np.uint32), multipliers)
    codes, _ = pd.factorize(hashes ^ target.astype(np.uint64))
    copy_counts = np.minimum(np.bincount(codes), MAX_ROW_COPIES)
    if len(target) - copy_counts.sum() < MIN_MERGED_ROWS:
        return None
    indices = np.flatnonzero(pd.Series(codes).groupby(codes, sort=False).cumcount() < MAX_ROW_COPIES)
    return indices, (np.bincount(codes, weights) / copy_counts)[codes[indices]]


def compute_class_weights(class_sizes: np.ndarray, weight: float, benign_class: int | None) -> np.ndarray:
    """Return `weight` for each attack class and 1 for `benign_class`.

    Without a benign class, return the weights that balance `class_sizes`, capped at `weight`.
    """
    if benign_class is None:
        return np.minimum(weight, class_sizes.max() / np.where(class_sizes > 0, class_sizes, 1))
    return np.where(np.arange(len(class_sizes)) == benign_class, 1.0, weight)


def resample_by_weight(sample_weights: np.ndarray) -> np.ndarray:
    """Return row indices, each repeated in proportion to its entry of `sample_weights`."""
    scale = min(1 / sample_weights.min(), MAX_OVERSAMPLING_FACTOR / sample_weights.mean())
    repeat_counts = np.diff(np.round(np.cumsum(sample_weights * scale)), prepend=0).astype(int)
    return np.repeat(np.arange(len(sample_weights)), repeat_counts)
