from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.splitting.hashing import hash_rows, hash_values
from reportgen.store.fingerprints import RowSet, find_unseen_rows, serialize_seen_rows


def make_row_set(start, stop):
    return RowSet(np.arange(start, stop, dtype=np.uint64))


@pytest.mark.parametrize(
    ("row_range", "sketched_range", "expected"),
    [
        ((0, 100), (75, 200), 0.25),
        ((0, 100_000), (0, 100_000), 1),
        ((0, 50_000), (0, 100_000), 1),
        ((0, 100_000), (100_000, 200_000), 0),
    ],
)
def test_estimate_overlap_small_equal_contained_or_disjoint_sets_is_exact(
    row_range, sketched_range, expected
):
    assert (
        make_row_set(*row_range).estimate_overlap(make_row_set(*sketched_range).encode_sketch()) == expected
    )


@pytest.mark.parametrize("shared_count", [10_000, 25_000, 45_000])
def test_estimate_overlap_large_sets_is_within_three_standard_errors(shared_count):
    estimate = make_row_set(0, 50_000).estimate_overlap(
        make_row_set(50_000 - shared_count, 100_000 - shared_count).encode_sketch()
    )
    assert estimate == pytest.approx(shared_count / 50_000, abs=3 * (0.25 / 256) ** 0.5)


def test_hash_rows_fixed_row_matches_stored_runs():
    """If the hashes changed, a baseline would be scored on rows that it had trained on."""
    row = pd.DataFrame({"size": [1.5], "port": pd.Categorical(["web"]), "empty": [np.nan]})
    assert (hash_rows(row)[0], hash_values(pd.Series(["host-1"]))[0]) == (
        0xC803D1D142ED1A0F,
        0xE1E19B367E1C10BF,
    )


def test_find_unseen_rows_seen_row_or_group_is_excluded():
    dataset = SimpleNamespace(
        is_test=np.array([False, False, True]),
        fingerprint=np.array([2**64 - 1, 2, 3], np.uint64),
        group_fingerprint=np.array([10, 10, 30], np.uint64),
    )
    row_hashes, group_hashes = (
        np.array([2**64 - 1, 2**64 - 2, 3, 4], np.uint64),
        np.array([7, 7, 30, 10], np.uint64),
    )
    assert find_unseen_rows(serialize_seen_rows(dataset), row_hashes, group_hashes).tolist() == [
        False,
        True,
        True,
        False,
    ]
    assert find_unseen_rows(serialize_seen_rows(dataset), row_hashes, None).tolist() == [
        False,
        True,
        True,
        True,
    ]
