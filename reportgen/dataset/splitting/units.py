"""The sets of rows that stay together in a split, and those that count as one in its size.

`rows` is always a `RowMetadata.frame` with fingerprints.
"""

import numpy as np
import pandas as pd

from reportgen.dataset.columns.cases import encode_cases
from reportgen.dataset.splitting.duplicates import (
    count_patterns,
    find_first_occurrences,
    get_recurring_mask,
    hash_with_target,
)
from reportgen.dataset.splitting.hashing import EMPTY_HASH, hash_to_uniform

# Below this fraction of a class's rows, equal rows on two sides of a split are taken to be separate events.
_MIN_COPIED_FRACTION = 0.1


def get_unit_keys(rows: pd.DataFrame, *, use_groups: bool, copy_column: str = "copy_key") -> np.ndarray:
    """Return the uint64 key of each row's indivisible unit: its group, else its case, else its copies."""
    keys = rows[copy_column if copy_column in rows else "fingerprint"].to_numpy()
    for column in rows.columns.intersection(["case", "group"] if use_groups else ["case"]).sort_values():
        values = rows[column].to_numpy()
        keys = np.where(values == EMPTY_HASH, keys, values)
    return keys


def find_case_representatives(rows: pd.DataFrame) -> np.ndarray:
    """Return a mask of one row per case: its first attack row, or else its first row."""
    order = np.argsort(~rows["attack"].to_numpy(), kind="stable")
    codes = encode_cases(rows["case"].to_numpy())[order]
    mask = np.zeros(len(rows), bool)
    mask[order] = ~pd.Series(codes).duplicated().to_numpy()
    return mask


def find_distinct_rows(rows: pd.DataFrame, column: str = "fingerprint") -> np.ndarray:
    """Return a mask of the first row of each `column` value and target."""
    if "copy_key" not in rows:
        return np.ones(len(rows), bool)
    return np.asarray(~pd.Series(hash_with_target(rows, column)).duplicated())


def find_counted_rows(rows: pd.DataFrame) -> np.ndarray:
    """Return a mask of one row per case or, without cases, per set of copies."""
    return find_case_representatives(rows) if "case" in rows else find_distinct_rows(rows)


def find_divided_copies(rows: pd.DataFrame, sides: np.ndarray) -> np.ndarray:
    """Return a mask of the copies that have more than one value in `sides`, in the classes made of copies.

    Real events repeat with a heavy tail: most patterns occur once, and a few recur. A repeated or
    oversampled class lacks one of those properties, and a model would be tested on its training rows.
    """
    if "copy_key" not in rows or "case" in rows:
        return np.zeros(len(rows), bool)
    is_recurring, targets = get_recurring_mask(rows), rows["target"].to_numpy()
    first_indices = find_first_occurrences(rows["fingerprint"].to_numpy())
    is_divided = np.zeros(len(rows), bool)
    is_divided[first_indices[sides != sides[first_indices]]] = True
    is_divided = is_divided[first_indices] & ~is_recurring
    medians = count_patterns(rows["content_hash"].to_numpy(), targets).median_counts
    is_heavy_tailed = (medians == 1) & (np.bincount(targets, is_recurring) > 0)
    is_copied = np.bincount(targets, is_divided) > _MIN_COPIED_FRACTION * np.bincount(targets)
    return np.asarray(is_divided & (is_copied & ~is_heavy_tailed)[targets])


def assign_stratified_folds(rows: pd.DataFrame, units: np.ndarray, seed: int, fold_count: int) -> np.ndarray:
    """Return a fold index per row, equal for the rows with one key in `units`.

    Units are sorted by class and size, with ties broken by a hash of `seed`, and assigned round-robin to
    `fold_count` folds. Mixed units sort between the benign and the attack units, so both classes are spread.
    """
    unit_codes, unit_keys = pd.factorize(units)
    sizes = np.bincount(unit_codes)
    attack_counts = np.bincount(unit_codes, rows["attack"].to_numpy())
    composition = (attack_counts > 0).astype(np.int16) + (attack_counts == sizes)
    max_targets = np.zeros(len(unit_keys), np.int16)
    np.maximum.at(max_targets, unit_codes, rows["target"].to_numpy(np.int16))
    strata = (composition * (max_targets.max() + 1.0) + max_targets) * 64 - np.log2(sizes).astype(np.int8)
    order = np.argsort(strata + hash_to_uniform(unit_keys, seed, salt="fold"))
    unit_folds = np.empty(len(unit_keys), np.int8)
    unit_folds[order] = np.arange(len(unit_keys)) % fold_count
    return unit_folds[unit_codes]
