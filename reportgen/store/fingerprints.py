"""Hashes that identify the rows a run used, without storing their contents."""

import base64
import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np

lazy from reportgen.dataset.container import Dataset
lazy from reportgen.dataset.evaluation_set.seen_rows import SeenHashes
lazy from reportgen.dataset.splitting.hashing import find_members, mix_bits

SKETCH_SIZE = 256
HASH_DTYPE = np.dtype("<u8")
# Keys of `sketches` in the ledger. They are stored data.
CONTENT_IDENTITY = "contents"  # A row's feature values; stable when a table grows.
POSITION_IDENTITY = "places"  # A row's index in a file with given contents; stable when features change.


def serialize_seen_rows(dataset: Dataset) -> bytes:
    """Return seen.npz: the sorted hashes of the rows and groups used for training or selection."""
    is_seen, groups = ~dataset.is_test, dataset.group_fingerprint
    group_hashes = np.empty(0, HASH_DTYPE) if groups is None else groups[is_seen]
    return serialize_seen_hashes(SeenHashes(*map(_sort_unique, (dataset.fingerprint[is_seen], group_hashes))))


def serialize_seen_hashes(seen: SeenHashes) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, rows=seen.rows, groups=seen.groups)
    return buffer.getvalue()


def parse_seen_hashes(seen_npz: bytes) -> SeenHashes:
    with np.load(io.BytesIO(seen_npz), allow_pickle=False) as arrays:
        return SeenHashes(arrays["rows"], arrays["groups"])


def find_unseen_rows(seen_npz: bytes, row_hashes: np.ndarray, group_hashes: np.ndarray | None) -> np.ndarray:
    """Return a mask, shape (n_rows,), of the rows whose own hash and group hash are not in `seen_npz`."""
    seen = parse_seen_hashes(seen_npz)
    is_unseen = ~find_members(row_hashes, seen.rows)
    return is_unseen if group_hashes is None else is_unseen & ~find_members(group_hashes, seen.groups)


@dataclass(frozen=True)
class RowSet:
    """A set of rows, given as uint64 `fingerprints`, with a bottom-k sketch for estimating overlaps."""

    fingerprints: np.ndarray

    @cached_property
    def _hashes(self) -> np.ndarray:
        return _sort_unique(mix_bits(self.fingerprints))  # Positions are consecutive, so they need mixing.

    def encode_sketch(self) -> str:
        """Return the SKETCH_SIZE smallest hashes in base64."""
        return base64.b64encode(self._hashes[:SKETCH_SIZE].tobytes()).decode()

    def estimate_overlap(self, sketch: str) -> float:
        """Return the fraction of these rows in the set behind `sketch`; exact if that set is small."""
        sketched_hashes, hashes = np.frombuffer(base64.b64decode(sketch), HASH_DTYPE), self._hashes
        if len(sketched_hashes) == SKETCH_SIZE:  # A full sketch has no information above its largest hash.
            hashes = hashes[: np.searchsorted(hashes, sketched_hashes[-1], side="right")]
        return float(find_members(sketched_hashes, hashes).sum() / len(hashes)) if len(hashes) else 0.0


def build_test_row_sets(dataset: Dataset) -> dict[str, RowSet]:
    """Return the test rows under each kind of row identity."""
    is_test, sources = dataset.is_test, dataset.summary.sources
    row_indices = dataset.samples.row_index[is_test]
    first_rows = np.array([source.first_row for source in sources])
    # The members of one archive share its hash, so the row count distinguishes them.
    offsets = np.array([int(source.sha256[:15], 16) + (source.rows << 32) for source in sources], np.uint64)
    source_indices = np.searchsorted(first_rows, row_indices, side="right") - 1
    positions = offsets[source_indices] + (row_indices - first_rows[source_indices]).astype(np.uint64)
    return {CONTENT_IDENTITY: RowSet(dataset.fingerprint[is_test]), POSITION_IDENTITY: RowSet(positions)}


def _sort_unique(values: np.ndarray) -> np.ndarray:
    """Equivalent to np.unique, which is many times slower on millions of distinct integers."""
    sorted_values = np.sort(values.astype(HASH_DTYPE))
    return np.delete(sorted_values, np.flatnonzero(sorted_values[1:] == sorted_values[:-1]))
