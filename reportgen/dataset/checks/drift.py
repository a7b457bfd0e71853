"""Detect features whose distribution differs between the development and the test rows.

Each column gets a two-sample Kolmogorov-Smirnov test within each class, because the class proportions are
an artifact of collection. The significance level is Bonferroni-corrected over all those tests.
"""

import numpy as np
import pandas as pd

from reportgen.dataset.checks.base import (
    NOT_TRAINED,
    CheckContext,
    CheckOutcome,
    CheckPassed,
    CheckSkipped,
    CheckWarning,
    define_check,
)
from reportgen.dataset.container import TEST_FOLD
from reportgen.dataset.parsing.matrix import convert_to_matrix, get_numeric_mask, make_block_slices
from reportgen.dataset.splitting.hashing import hash_to_uniform, sample_bottom_k
from reportgen.formatting import format_count, format_names

_ALPHA = 0.01
_MIN_DISTANCE = 0.1  # In a large sample, smaller distances are significant but unimportant.
_SERIOUS_DISTANCE = 0.25
_MAX_SAMPLE_ROWS = 3000  # Per class and split.
_MAX_SAMPLE_CELLS = 6_000_000
_MIN_SAMPLE_ROWS = 10
_MAX_LISTED_COLUMNS = 3


@define_check(
    "drift", title="Drift in the columns", advice="Retrain on recent rows, and test again regularly."
)
def check_drift(context: CheckContext) -> CheckOutcome:
    distances = context.drift
    if not context.is_trained:
        return NOT_TRAINED
    if distances is None:
        return CheckSkipped("There are too few rows or groups to compare.")
    if not distances:
        return CheckPassed("No column differs between training and test rows by more than chance explains.")
    qualifier = ", most of all" if len(distances) > _MAX_LISTED_COLUMNS else ""
    return CheckWarning(
        "The test rows differ from the training rows",
        f"{format_count(len(distances), 'column differs', 'columns differ')} between training and test rows "
        f"by more than chance explains{qualifier}: {format_names(list(distances)[:_MAX_LISTED_COLUMNS])}.",
        is_serious=max(distances.values()) >= _SERIOUS_DISTANCE,
    )


def find_drifted_columns(features: pd.DataFrame, rows: pd.DataFrame) -> dict[str, float] | None:
    """Return the Kolmogorov-Smirnov distance of each drifted column, in descending order.

    `rows` is aligned with `features`, and has `fingerprint`, `attack`, `fold` and optionally `group`. The
    result is None if there are no features or too few rows.
    """
    column_count = features.shape[1]
    if not column_count:
        return None
    pairs = [pair for pair in _sample_pairs(rows, column_count) if min(map(len, pair)) >= _MIN_SAMPLE_ROWS]
    if not pairs:
        return None
    max_distances = np.zeros(column_count)
    for development, test in pairs:
        matrix = _encode_ordinally(features.iloc[np.concatenate([development, test])])
        effective_size = len(development) * len(test) / (len(development) + len(test))
        critical_value = np.sqrt(np.log(2 * len(pairs) * column_count / _ALPHA) / (2 * effective_size))
        threshold = max(_MIN_DISTANCE, critical_value)
        distances = _compute_distances(matrix, len(development), threshold)
        max_distances = np.maximum(max_distances, distances * (distances > threshold))
    indices = np.argsort(-max_distances, kind="stable")[: np.count_nonzero(max_distances)]
    return dict(zip(features.columns[indices], max_distances[indices].tolist(), strict=True))


def _sample_pairs(rows: pd.DataFrame, column_count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return (development indices, test indices) for each class, with at most one row per group."""
    priorities = hash_to_uniform(rows["fingerprint"].to_numpy(), 0, salt="drift")
    is_attack, is_test = rows["attack"].to_numpy(), rows["fold"].to_numpy() == TEST_FOLD
    max_count = int(np.clip(_MAX_SAMPLE_CELLS // column_count, 200, _MAX_SAMPLE_ROWS))

    def sample_indices(mask: np.ndarray) -> np.ndarray:
        indices = np.flatnonzero(mask)
        if "group" not in rows:
            return sample_bottom_k(priorities, indices, max_count)
        groups = rows["group"].to_numpy()
        representatives = (
            pd.Series(priorities[indices], indices).groupby(groups[indices], sort=False).idxmin()
        )
        group_priorities = hash_to_uniform(groups, 0, salt="drift")
        return sample_bottom_k(group_priorities, representatives.to_numpy(int), max_count)

    return [
        (sample_indices(mask & ~is_test), sample_indices(mask & is_test)) for mask in (is_attack, ~is_attack)
    ]


def _encode_ordinally(sample: pd.DataFrame) -> np.ndarray:
    """Return shape (columns, rows): categories as frequency ranks, text as length, missing numbers as inf."""
    matrix = np.nan_to_num(convert_to_matrix(sample), nan=np.inf)
    for index in np.flatnonzero(~get_numeric_mask(sample)):
        column = sample.iloc[:, index]
        if isinstance(column.dtype, pd.CategoricalDtype):
            _, codes, counts = np.unique(matrix[index], return_inverse=True, return_counts=True)
            matrix[index] = np.argsort(np.argsort(counts, kind="stable"))[codes]
        else:
            matrix[index] = column.str.len().fillna(0)
    return matrix


def _compute_distances(matrix: np.ndarray, first_count: int, threshold: float) -> np.ndarray:
    """Return, per column, the distance between its first `first_count` values and the others.

    A column whose distance cannot exceed `threshold` is not sorted, and gets 0.
    """
    row_count = matrix.shape[1]
    steps = np.where(np.arange(row_count) < first_count, 1 / first_count, -1 / (row_count - first_count))
    distances = np.zeros(len(matrix))
    for block in make_block_slices(*matrix.shape):
        values = matrix[block]
        is_above_minimum = values > values.min(axis=1, keepdims=True)  # Wide tables are mostly zeros.
        fractions = [part.mean(axis=1) for part in np.split(is_above_minimum, [first_count], axis=1)]
        is_candidate = np.maximum(*fractions) > threshold
        order = np.argsort(values[is_candidate], axis=1)
        sorted_values = np.take_along_axis(values[is_candidate], order, axis=1)
        differences = np.abs(np.cumsum(steps[order], axis=1)[:, :-1])
        distances[block][is_candidate] = (differences * (sorted_values[:, 1:] != sorted_values[:, :-1])).max(
            axis=1
        )
    return distances
