"""Row identity: whether rows with equal features are copies of one event or independent events.

A *pattern* is a combination of feature values. It is *recurring* if it is far more frequent than the rest of
its class, and a table is *coarse* if its features have too few combinations to distinguish events. In both
cases each row is an event with a *fingerprint* of its own; copies share theirs. `rows` is always a
`RowMetadata.frame`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.dataset.columns.row_metadata import EVENT_COLUMNS, RowMetadata, list_score_columns
from reportgen.dataset.parsing.matrix import convert_to_matrix, make_block_slices
from reportgen.dataset.splitting.hashing import (
    EMPTY_HASH,
    hash_matrix,
    hash_names,
    hash_rows,
    hash_to_uniform,
    hash_values,
    mix_bits,
    sample_bottom_k,
)

_MIN_RECURRING_ROWS = 10
_MIN_RECURRING_RATIO = 5  # To the median count of the class's patterns.
_MIN_UNCLUSTERED_ROWS = 200  # In a pattern this frequent, the first rows add little variance.
_MAX_SAMPLE_ROWS = 500_000
_MAX_SAMPLE_CELLS = 20_000_000
_EXTERNAL_TEST_OFFSET = 1 << 40  # Keeps an external test set's occurrence numbers disjoint from training's.


def find_first_occurrences(keys: np.ndarray) -> np.ndarray:
    """Return, for each key, the index of its first occurrence."""
    codes = pd.factorize(keys)[0]  # Codes increase in order of first occurrence.
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))[codes]


def count_duplicates(keys: np.ndarray) -> int:
    """Return the number of keys that equal an earlier key."""
    return int(np.count_nonzero(np.diff(np.sort(keys)) == 0))


def compute_content_hashes(features: pd.DataFrame, rows: pd.DataFrame, *, is_trained: bool) -> np.ndarray:
    """Hash the features of each of `rows` and, if no model is trained, its existing scores."""
    content_hashes = hash_rows(features)[rows["row"]]
    if is_trained or not (score_columns := list_score_columns(rows)):
        return content_hashes
    return content_hashes + hash_rows(rows[score_columns])


class PatternCounts(NamedTuple):
    row_counts: np.ndarray  # Per row: the rows with its pattern and target.
    min_recurring_counts: np.ndarray  # Per row: the count from which a pattern of its target is recurring.
    median_counts: np.ndarray  # Per target code.

    @property
    def is_recurring(self) -> np.ndarray:
        return np.asarray(self.row_counts >= self.min_recurring_counts)


def count_patterns(hashes: np.ndarray, targets: np.ndarray) -> PatternCounts:
    """Count the rows of each value of `hashes` within each class. Both arrays have shape (n_rows,)."""
    codes = pd.factorize(mix_bits(hashes) + targets.astype(np.uint64))[0]
    counts = np.bincount(codes)
    pattern_targets = np.zeros(len(counts), targets.dtype)
    pattern_targets[codes] = targets
    medians = pd.Series(counts).groupby(pattern_targets).quantile(0.5, interpolation="lower")
    median_counts = medians.reindex(range(int(targets.max()) + 1), fill_value=1).to_numpy(np.int64)
    thresholds = np.maximum(_MIN_RECURRING_ROWS, _MIN_RECURRING_RATIO * median_counts)
    return PatternCounts(counts[codes], thresholds[targets], median_counts)


def identify_events(
    metadata: RowMetadata, *, is_trained: bool, is_coarse: bool, is_external_test: bool
) -> RowMetadata:
    """Add `fingerprint` and, only if some rows are equal, the columns of EVENT_COLUMNS.

    Rows with one `copy_key` stay on one side of a hashed split, and rows with one `cluster_key` are one
    sampling unit. The first rows of a recurring pattern keep the key that they had before it became
    recurring, so that appending rows moves none of them.
    """
    metadata = metadata.drop_columns(EVENT_COLUMNS)
    rows = metadata.frame
    hashes, are_all_events = rows["content_hash"].to_numpy(), is_coarse or not is_trained
    if not are_all_events and not count_duplicates(hashes):
        return metadata.assign_columns(fingerprint=hashes)
    counts = None if are_all_events else count_patterns(hashes, rows["target"].to_numpy())
    is_recurring = np.zeros(len(rows), bool) if counts is None else counts.is_recurring
    copy_keys = cluster_keys = fingerprints = compute_fingerprints(
        hashes,
        rows,
        is_trained=is_trained,
        is_event=is_recurring | are_all_events,
        is_external_test=is_external_test,
    )
    if not is_trained and not count_duplicates(fingerprints):
        return metadata.assign_columns(fingerprint=fingerprints)
    if counts is not None and is_recurring.any():
        is_early = (
            _count_occurrences(hash_with_target(rows, "content_hash")) < counts.min_recurring_counts - 1
        )
        copy_keys = np.where(is_early, hashes, fingerprints)
        is_unclustered = is_recurring & (counts.row_counts >= _MIN_UNCLUSTERED_ROWS)
        cluster_keys = np.where(is_unclustered, fingerprints, copy_keys)
    return metadata.assign_columns(
        fingerprint=fingerprints, copy_key=copy_keys, cluster_key=cluster_keys, is_recurring=is_recurring
    )


def get_recurring_mask(rows: pd.DataFrame) -> np.ndarray:
    return rows["is_recurring"].to_numpy() if "is_recurring" in rows else np.zeros(len(rows), bool)


def compute_fingerprints(
    content_hashes: np.ndarray,
    rows: pd.DataFrame,
    *,
    is_trained: bool,
    is_event: np.ndarray,
    is_external_test: bool,
) -> np.ndarray:
    """Return the uint64 fingerprint of each of `rows`.

    It is the content hash, extended where `is_event` by the row's id or occurrence number. If no model is
    trained, a row with an id is identified by that id alone.
    """
    if not is_event.any():
        return content_hashes
    id_hashes = hash_values(rows["id"].where(is_event)) if "id" in rows else np.zeros(len(rows), np.uint64)
    has_no_id = id_hashes == EMPTY_HASH
    keys = (content_hashes if is_trained else content_hashes * has_no_id) + id_hashes
    occurrences = _count_occurrences(keys) + _EXTERNAL_TEST_OFFSET * is_external_test
    return np.asarray(keys + mix_bits(occurrences) * (has_no_id & is_event))


def _count_occurrences(keys: np.ndarray) -> np.ndarray:
    """Return, for each key, the number of equal keys before it."""
    return pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy()


def hash_with_target(rows: pd.DataFrame, column: str) -> np.ndarray:
    """Return a hash of the uint64 `column` and the target of each of `rows`."""
    # A fingerprint adds a mixed occurrence number, which a target that is merely added could cancel.
    return mix_bits(rows[column].to_numpy()) + rows["target"].to_numpy().astype(np.uint64)


def is_coarse_table(features: pd.DataFrame, rows: pd.DataFrame) -> bool:
    """Return whether permuting each column within each class leaves at least half as many equal rows."""
    if not features.shape[1]:
        return True
    if not count_duplicates(rows["content_hash"].to_numpy()):
        return False
    sample = rows.iloc[_sample_rows(rows, features.shape[1])]
    targets = sample["target"].to_numpy()
    observed_count = count_duplicates(hash_with_target(sample, "content_hash"))
    matrix = convert_to_matrix(features.iloc[sample["row"].to_numpy()])
    matrix = matrix[np.argsort(hash_names(features.columns.tolist()))]
    rng = np.random.default_rng(0)
    class_starts = np.flatnonzero(np.diff(targets)) + 1
    permuted_hashes = mix_bits(targets)
    for block in make_block_slices(*matrix.shape):
        parts = [rng.permuted(part, axis=1) for part in np.split(matrix[block], class_starts, axis=1)]
        salts = rng.integers(2**64, size=len(parts[0]), dtype=np.uint64)
        permuted_hashes += hash_matrix(np.hstack(parts), salts)
        if count_duplicates(permuted_hashes) < max(1, observed_count / 2):
            return False  # Further columns can only lower the count.
    return True


def _sample_rows(rows: pd.DataFrame, column_count: int) -> np.ndarray:
    """Return sample indices, sorted by class. The sampled contents are independent of row order."""
    keys = hash_with_target(rows, "content_hash")
    priorities = hash_to_uniform(keys + mix_bits(_count_occurrences(keys)), 0, salt="coarse")
    max_count = min(_MAX_SAMPLE_ROWS, max(2000, _MAX_SAMPLE_CELLS // column_count))
    indices = sample_bottom_k(priorities, np.arange(len(rows)), max_count)
    return indices[np.argsort(rows["target"].to_numpy()[indices], kind="stable")]


def count_label_conflicts(fingerprints: np.ndarray, targets: np.ndarray) -> int:
    """Return the number of rows whose fingerprint occurs with more than one target."""
    if not count_duplicates(fingerprints):
        return 0
    first_indices = find_first_occurrences(fingerprints)
    return int(np.isin(first_indices, first_indices[targets != targets[first_indices]]).sum())
