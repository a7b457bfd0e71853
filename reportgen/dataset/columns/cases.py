"""Case keys: rows with equal `data.case` values, in one fixed `data.case_window`, share a uint64 key.

The key EMPTY_HASH means that the row is a case of its own.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from reportgen.dataset.columns.roles import hash_key_column, resolve_column
from reportgen.dataset.columns.times import convert_to_seconds, parse_times
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.splitting.hashing import EMPTY_HASH, mix_bits
from reportgen.schema.dataset import DataSummary


def compute_table_case_keys(table: RawTable, summary: DataSummary) -> np.ndarray:
    """Return the case key of each row of `table`, as in the run of `summary`. Keys hold across batches."""
    keys = hash_case_columns(table, summary.case_columns)
    if summary.case_window is None or summary.time is None:
        return keys
    column = table.frame[resolve_column(table, summary.time.column, "data.time")]
    times = parse_times(column, table.config, is_numeric=summary.is_time_numeric)
    return add_windows(keys, compute_window_indices(times, summary.case_window))


def hash_case_columns(table: RawTable, names: Sequence[str]) -> np.ndarray:
    """Return one key per row from the columns `names`; EMPTY_HASH where all of them are empty."""
    keys = np.zeros(len(table.frame), np.uint64)
    for name in names:
        keys = mix_bits(keys) + hash_key_column(table, resolve_column(table, name, "data.case"), "case")
    return keys


def compute_window_indices(times: np.ndarray, window: float) -> np.ndarray:
    """Return each time's window, counted from 1970 or from 0, as float64; NaN for a missing time."""
    return np.asarray(np.floor(convert_to_seconds(times) / window))


def add_windows(keys: np.ndarray, window_indices: np.ndarray) -> np.ndarray:
    """Return `keys` extended by `window_indices`. A row without a time is a case of its own."""
    extended = mix_bits(mix_bits(keys) + (window_indices + 0.0).view(np.uint64))
    return np.where((keys == EMPTY_HASH) | np.isnan(window_indices), EMPTY_HASH, extended)


def encode_cases(keys: np.ndarray) -> np.ndarray:
    """Return consecutive case codes in order of first occurrence, with a new code for each EMPTY_HASH."""
    row_numbers = np.arange(len(keys), dtype=np.uint64)
    return np.asarray(pd.factorize(np.where(keys == EMPTY_HASH, row_numbers, keys))[0])


def merge_groups_by_case(groups: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """Return group hashes under which each case lies in one group.

    Groups that share a case take the smallest of their hashes, as do the case's rows without a group.
    """
    has_group, case_codes = groups != EMPTY_HASH, encode_cases(cases)
    group_codes, group_hashes = pd.factorize(groups[has_group])
    case_count = case_codes.max(initial=0) + 1
    node_count = case_count + len(group_hashes)
    edges = (case_codes[has_group], case_count + group_codes)
    graph = coo_array((np.ones(len(group_codes), bool), edges), shape=(node_count, node_count))
    component_count, components = connected_components(graph, directed=False)
    minimums = pd.Series(group_hashes).groupby(components[case_count:]).min()
    component_hashes = np.zeros(component_count, np.uint64)
    component_hashes[minimums.index] = minimums.to_numpy()
    return np.asarray(component_hashes[components[case_codes]])
