"""Recognises the rows that a stored detector was trained or selected on, by their fingerprints.

Equal features do not always mean the same row: a later date proves a new event, and a pattern that recurs
is expected in every period. Skipping such rows would remove the commonest traffic from the test.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.dataset.columns.cases import encode_cases
from reportgen.dataset.splitting.duplicates import compute_fingerprints, count_patterns
from reportgen.dataset.splitting.hashing import find_members, mix_bits
from reportgen.schema.dataset import DataSummary, Source

# The first nine occurrences of a recurring pattern share one side of a split, and later ones do not.
_PROBED_OCCURRENCES = (1, 2, 9, 10, 11, 12, 13)


class SeenHashes(NamedTuple):
    """The content of seen.npz: sorted, distinct uint64 hashes."""

    rows: np.ndarray
    groups: np.ndarray


class RowMatches(NamedTuple):
    """Boolean arrays of shape (n_rows,)."""

    is_seen: np.ndarray
    is_shared: np.ndarray  # A seen row has the same fingerprint, whether or not it is the same event.


def match_seen_rows(
    rows: pd.DataFrame, inputs: list[Source], source: DataSummary, seen: np.ndarray, *, is_coarse: bool
) -> RowMatches:
    """Match `rows`, a `RowMetadata.frame` with `content_hash`, against the fingerprints `seen` of `source`.

    `inputs` are the files of `rows`. `is_coarse` states that their columns are too few to identify a row.
    """
    hashes, is_trained = rows["content_hash"].to_numpy(), bool(source.feature_types)
    fingerprints = compute_fingerprints(
        hashes, rows, is_trained=is_trained, is_event=np.ones(len(rows), bool), is_external_test=False
    )
    is_event = np.full(len(rows), source.coarse or not is_trained)
    has_no_id = rows["id"].isna().to_numpy() if "id" in rows else np.ones(len(rows), bool)
    was_recurring = np.zeros(len(rows), bool)
    if source.recurring_rows or not is_trained:
        for offset in mix_bits(np.array(_PROBED_OCCURRENCES)):
            was_recurring |= has_no_id & find_members(hashes + offset, seen)
    is_copy = ~is_event & ~was_recurring & find_members(hashes, seen)
    is_match = is_copy | find_members(fingerprints, seen)
    if not is_match.any():
        return RowMatches(is_match, is_match)

    is_ambiguous = was_recurring | (has_no_id & is_coarse)
    is_ambiguous |= is_copy & count_patterns(hashes, rows["target"].to_numpy()).is_recurring
    is_later, is_earlier = _compare_dates(rows, source)
    is_seen = is_match & ~is_later
    is_known_table = (
        is_seen[~is_ambiguous].sum() > np.sum(~is_ambiguous) / 2
        or find_members(seen, np.sort(fingerprints[is_seen])).all()
    )
    if not is_known_table:
        trained_inputs = [table for table in source.sources if table.role == "data"]
        is_seen &= ~is_ambiguous | is_earlier | find_known_input_rows(rows, inputs, trained_inputs)
    if "case" in rows:  # A case is evaluated whole, and a few of its rows may match by chance.
        cases = encode_cases(rows["case"].to_numpy())
        is_seen = (2 * np.bincount(cases, is_seen) > np.bincount(cases))[cases]
    return RowMatches(is_seen, is_match | was_recurring)


def find_known_input_rows(rows: pd.DataFrame, inputs: list[Source], known_inputs: list[Source]) -> np.ndarray:
    """Return a mask of the `rows` of `inputs` whose table has the content of one of `known_inputs`."""
    known = {(table.sha256, table.rows) for table in known_inputs}
    is_known = np.array([(table.sha256, table.rows) in known for table in inputs])
    first_rows = [table.first_row for table in inputs]
    return np.asarray(is_known[np.searchsorted(first_rows, rows["row"].to_numpy(), side="right") - 1])


def _compare_dates(rows: pd.DataFrame, source: DataSummary) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the rows dated after all development rows, and of those observed in their period."""
    last_date, no_rows = source.development.last_date, np.zeros(len(rows), bool)
    if last_date is None or "time" not in rows or rows["time"].dtype.kind != "M":
        return no_rows, no_rows
    times, limit = (
        rows["time"].to_numpy().astype("datetime64[us]"),
        np.datetime64(last_date.replace(tzinfo=None)),
    )
    return times > limit, (times <= limit) & (source.is_split_by_time or source.split == "time")
