"""Merge records that were exported more than once: rows equal in every column, an id or a time included."""

import numpy as np
import pandas as pd

from reportgen.dataset.columns.features import FeatureSelection
from reportgen.dataset.columns.roles import ColumnRoles
from reportgen.dataset.columns.row_metadata import RowMetadata
from reportgen.dataset.splitting.duplicates import count_duplicates, count_patterns, hash_with_target
from reportgen.dataset.splitting.hashing import mix_bits
from reportgen.schema.dataset import ColumnExclusion, RowExclusion

_KEY_EXCLUSIONS = frozenset(
    {
        *(ColumnExclusion.COUNTER, ColumnExclusion.UNIQUE_ID, ColumnExclusion.HASH),
        *(ColumnExclusion.FILE_NAME, ColumnExclusion.FLOW_ID, ColumnExclusion.TIMESTAMP),
    }
)
_MAX_CHANCE_MERGES = 0.05  # The expected fraction of a pattern's events that share their key by chance.
_MAX_BURST_FRACTION = 0.05  # Above it, the key is taken to identify no record of the table.


def list_key_columns(roles: ColumnRoles, selection: FeatureSelection) -> list[str]:
    """Return the id and time columns, given or detected."""
    detected = [name for name, reason in selection.excluded.items() if reason in _KEY_EXCLUSIONS]
    given = [roles.columns[role] for role in ("id", "time") if role in roles.columns]
    return list(dict.fromkeys([*given, *detected]))


def merge_repeated_records(
    metadata: RowMetadata, other_columns: pd.DataFrame, key_columns: list[str], *, is_trained: bool
) -> RowMetadata:
    """Retain the first row of each record.

    `other_columns` holds the table's columns that `content_hash` does not cover, and is indexed by `row`.
    """
    rows = metadata.frame
    has_id = rows["id"].notna().to_numpy() if "id" in rows else np.zeros(len(rows), bool)
    if not is_trained and "id" in rows:  # Without a model, the id and the time alone identify a record.
        is_repeated = rows.duplicated(rows.columns.intersection(["id", "time", "target"])).to_numpy()
        return metadata.drop_rows(is_repeated & has_id, RowExclusion.DUPLICATE)
    key_columns = [name for name in key_columns if name in other_columns]
    if not key_columns or not count_duplicates(rows["content_hash"].to_numpy()):
        return metadata
    patterns, row_indices = hash_with_target(rows, "content_hash"), rows["row"].to_numpy()
    keys = _combine_codes(other_columns[key_columns])[row_indices]
    records = mix_bits(patterns + keys) + _combine_codes(other_columns.drop(columns=key_columns))[row_indices]
    is_repeated = pd.Series(records).duplicated().to_numpy() & (keys != 0)
    if is_repeated.any():
        is_event = _has_coarse_key(patterns, keys, ~is_repeated)
        # No export repeats one record far more often than the others: those are bursts of events.
        is_burst = count_patterns(records, rows["target"].to_numpy()).is_recurring
        is_event |= is_burst | (is_burst.mean() > _MAX_BURST_FRACTION)
        is_repeated &= has_id | ~is_event
    return metadata.drop_rows(is_repeated, RowExclusion.DUPLICATE)


def _combine_codes(frame: pd.DataFrame) -> np.ndarray:
    """Return a uint64 per row that is equal for equal rows of `frame`, and 0 where every cell is missing."""
    combined = np.zeros(len(frame), np.uint64)
    for _, column in frame.items():
        combined = mix_bits(combined + (pd.factorize(column)[0] + 1).astype(np.uint64))
    return combined


def _has_coarse_key(patterns: np.ndarray, keys: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Return a mask of the rows whose pattern is too frequent for `keys`, such as days, to name events."""
    key_counts = np.bincount(pd.factorize(keys[is_first & (keys != 0)])[0]).astype(np.float64)
    total = key_counts.sum()
    collision_probability = key_counts @ (key_counts - 1) / max(1, total * (total - 1))
    codes = pd.factorize(patterns)[0]
    return np.asarray((np.bincount(codes)[codes] - 1) * collision_probability / 2 > _MAX_CHANCE_MERGES)
