"""Corrects the weights of a file from `reportgen sample` whose labelling is incomplete."""

import numpy as np
import pandas as pd

from reportgen.dataset.columns.cases import add_windows, compute_window_indices, hash_case_columns
from reportgen.dataset.columns.roles import ColumnRoles
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.io.sample_file import WEIGHT_COLUMN, is_sample_file
from reportgen.dataset.splitting.hashing import EMPTY_HASH
from reportgen.exceptions import InputError
from reportgen.formatting import format_count


def reweight_labelled_rows(
    table: RawTable,
    roles: ColumnRoles,
    weights: np.ndarray,
    is_labelled: np.ndarray,
    times: np.ndarray | None = None,
) -> np.ndarray:
    """Return `weights`, scaled so that the labelled rows of each stratum stand for the whole stratum.

    A stratum is the rows of one input with one weight. The file is in random order, so the first rows of a
    stratum are a random sample of it. Rows that were skipped may be the difficult ones, which no weight can
    correct, so they raise InputError. A table that is not a sample file keeps its `weights`.
    """
    is_sample = is_sample_file(table.frame.columns) and roles.columns.get("weight") == WEIGHT_COLUMN
    if not is_sample or is_labelled.all() or not is_labelled.any():
        return weights
    source_indices = np.repeat(np.arange(len(table.sources)), [source.rows for source in table.sources])
    rows = pd.DataFrame({"source": source_indices, "weight": weights, "is_labelled": is_labelled})
    strata = rows.groupby(["source", "weight"]).ngroup().to_numpy()
    item_indices = _encode_items(table, roles, times, strata)

    def reject_rows(is_invalid: np.ndarray, cause: str, fix: str) -> None:
        if (is_invalid := is_invalid & ~is_labelled & (weights > 0)).any():
            index = int(is_invalid.argmax())
            source = table.sources[source_indices[index]]
            row_number = index + table.sources[0].first_row - source.first_row + 1
            raise InputError(
                f"{source.name}: the sample has {format_count(int(is_invalid.sum()), 'unlabelled row')} "
                f"{cause} (the first is data row {row_number:,}). {fix}"
            )

    reject_rows(
        np.bincount(item_indices, is_labelled)[item_indices] > 0,
        "in cases that are partly labelled",
        "A case has the highest score of all its rows, so label every row of it.",
    )
    reject_rows(
        rows["is_labelled"][::-1].groupby(strata[::-1]).cummax()[::-1].to_numpy(),
        "between labelled ones",
        "Skipped rows would bias the estimate of misses, so label them. If they were skipped for a reason "
        "unrelated to their verdict, move them to the end of the file; do not delete them.",
    )
    is_first = np.diff(item_indices, prepend=-1) > 0
    item_counts, labelled_counts = np.bincount(strata, is_first), np.bincount(strata, is_first & is_labelled)
    reject_rows(
        labelled_counts[strata] == 0,
        f"with a {WEIGHT_COLUMN} that no labelled row has",
        "Their range of scores would be missing from the result, so label them.",
    )
    return np.asarray(weights * (item_counts / np.maximum(labelled_counts, 1))[strata])


def _encode_items(
    table: RawTable, roles: ColumnRoles, times: np.ndarray | None, strata: np.ndarray
) -> np.ndarray:
    """Return the index of each row's case, whose rows are adjacent in the file; without cases, of the row."""
    keys, window = hash_case_columns(table, roles.cases), table.config.case_window_size
    if window and times is not None:
        keys = add_windows(keys, compute_window_indices(times, window))
    is_start = (keys[1:] != keys[:-1]) | (keys[1:] == EMPTY_HASH) | (strata[1:] != strata[:-1])
    return np.cumulative_sum(is_start, include_initial=True)
