import numpy as np
import pytest

from reportgen.training.sampling import (
    compute_class_weights,
    merge_duplicate_rows,
    resample_by_weight,
    subsample_rows,
)


def test_subsample_rows_imbalanced_target_keeps_rare_class():
    target = (np.arange(100_000) < 500).astype(int)
    row_indices, probabilities = subsample_rows(np.arange(100_000), target, 10_000, seed=0)
    assert probabilities == pytest.approx(np.where(target[row_indices], 1, 9500 / 99_500))
    assert target[row_indices].sum() == 500
    assert len(row_indices) == pytest.approx(10_000, rel=0.05)


def test_subsample_rows_weights_set_probabilities_within_class():
    rows = np.arange(100_000)
    weights = np.where(rows < 1000, 200.0, 1.0)
    row_indices, probabilities = subsample_rows(rows, np.zeros(100_000, int), 10_000, 0, weights)
    assert probabilities == pytest.approx(np.where(row_indices < 1000, 1, 9000 / 99_000))
    assert (weights[row_indices] / probabilities).sum() == pytest.approx(weights.sum(), rel=0.02)


def test_merge_duplicate_rows_preserves_weight_of_each_row_and_class():
    rng = np.random.default_rng(0)
    values, target, weights = rng.geometric(0.1, 30_000), rng.integers(2, size=30_000), rng.random(30_000)
    matrix = np.column_stack([values // 4, np.where(values % 4, values % 4, np.nan)]).astype(np.float32)
    indices, merged_weights = merge_duplicate_rows(matrix, target, weights)
    keys = 2 * values + target
    assert np.bincount(keys[indices]).tolist() == np.minimum(np.bincount(keys), 20).tolist()
    np.testing.assert_allclose(np.bincount(keys[indices], merged_weights), np.bincount(keys, weights))
    assert merge_duplicate_rows(rng.random((30_000, 2), np.float32), target, weights) is None


@pytest.mark.parametrize(("benign_class", "expected"), [(1, [4, 1, 4]), (None, [1, 2, 4])])
def test_compute_class_weights_follows_benign_class_or_class_sizes(benign_class, expected):
    assert compute_class_weights(np.array([100, 50, 5]), 4, benign_class).tolist() == expected


def test_resample_by_weight_repeats_rows_in_proportion():
    assert resample_by_weight(np.array([0.5, 1.5, 1])).tolist() == [0, 1, 1, 1, 2, 2]
