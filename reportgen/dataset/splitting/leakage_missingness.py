"""Detect fields that are filled in after triage: whether they are empty has a large likelihood ratio."""

import re

import numpy as np
import pandas as pd
lazy from scipy import special

from reportgen.dataset.parsing.column_names import split_words
from reportgen.dataset.parsing.matrix import make_block_slices
from reportgen.dataset.splitting.leakage_rules import ALPHA, PLACEHOLDERS, SampleLabels

_MIN_RATE = 0.25  # In the class where the state, filled or empty, is common.
_MIN_LIKELIHOOD_RATIO = 8
_MIN_PROVEN_RATIO = 2  # The lower confidence bound of the likelihood ratio.
_MIN_SPARSE_COLUMNS = 5  # With this many other sparse columns, the table is sparse by design.
_MIN_MEASUREMENT_VALUES = 5
_MAX_COUNT_MEDIAN = 10
_UPPER_SENTINELS = (999, 9999, 99999, 999999)
_STAND_IN_WORDS = PLACEHOLDERS | {"", "0", "-1", "nil", "unknown", "unset", "unassigned", "pending", "tbd"}
_STAND_IN_PHRASE = re.compile(
    r"(not[ _]?|un)(set|triaged|reviewed|assigned|available|investigated)|no[ _]data"
)

# Patterns of column names, as lowercase words separated by spaces.
_TRIAGE_NAME = re.compile(
    r"triage|analyst|ticket|assignee|escalat|remediat|investigat|disposition|verdict|\breview|\bclos(ed|ure)\b"
    r"|containment|chargeback|root cause|\bto (close|resolve|contain)"
)
_COUNT_NAME = re.compile(
    r"\b(count|cnt|num|nr|n|total|bytes|pkts|packets|calls|attempts|failed|failures|errors|hits|rate|ratio)\b"
)


def find_post_triage_columns(
    sample: pd.DataFrame, matrix: np.ndarray, is_numeric: np.ndarray, labels: SampleLabels
) -> list[str]:
    """Return the columns of `sample` that are empty, or hold a stand-in, far more often in one class.

    `matrix` is `sample` as `convert_to_matrix` gives it, and `labels` are binary.
    """
    is_attack = labels.target == 1
    is_candidate, is_sparse, is_flag = np.zeros((3, len(matrix)), bool)
    for block in make_block_slices(*matrix.shape):
        values = matrix[block]
        is_missing, is_zero = np.isnan(values), values == 0
        is_flag[block] = (is_missing | is_zero | (values == 1)).all(axis=1)
        is_sparse[block] = np.mean(is_missing | is_zero, axis=1) >= _MIN_RATE
        for mask in (is_missing, is_missing | is_zero, is_missing | _match_sentinels(values)):
            is_candidate[block] |= _has_large_ratio(mask, is_attack)
    is_ordinary = is_numeric & is_sparse & ~is_candidate
    has_sparse_counts = np.sum(is_ordinary & ~is_flag) >= _MIN_SPARSE_COLUMNS
    has_sparse_cells = np.isnan(matrix[is_ordinary & is_flag]).any(axis=1).sum() >= _MIN_SPARSE_COLUMNS
    names = []
    for index in np.flatnonzero(is_candidate | ~is_numeric):
        name, values = sample.columns[index], matrix[index]
        if not is_numeric[index]:
            masks = [np.isnan(values), _match_stand_in_strings(sample[name])]
        elif _TRIAGE_NAME.search(" ".join(split_words(name))):
            masks = [np.isnan(values), ~(values > 0) | _match_sentinels(values[None])[0]]
        elif is_flag[index] and has_sparse_cells:  # The export writes an empty cell for 0.
            continue
        else:
            masks = _list_empty_masks(name, values, is_attack, has_sparse_counts=bool(has_sparse_counts))
        if any(_is_significant(mask, labels) for mask in masks):
            names.append(name)
    return names


def _match_sentinels(matrix: np.ndarray) -> np.ndarray:
    """Return a mask of each column's only negative value, such as -1, and of a maximum such as 9999."""
    minimums, maximums = (function.reduce(matrix, axis=1, keepdims=True) for function in (np.fmin, np.fmax))
    is_negative = matrix < 0
    is_lower = ~(is_negative & (matrix > minimums)).any(axis=1, keepdims=True) & (maximums > minimums + 2)
    return np.asarray((is_negative & is_lower) | ((matrix == maximums) & np.isin(maximums, _UPPER_SENTINELS)))


def _match_stand_in_strings(column: pd.Series) -> np.ndarray:
    """Return a mask of the missing cells and of frequent words such as "none"."""
    stand_ins = [
        value
        for value in column.value_counts().index[:20].tolist()
        if (word := value.strip().lower()) in _STAND_IN_WORDS or _STAND_IN_PHRASE.fullmatch(word)
    ]
    return (column.isna() | column.isin(stand_ins)).to_numpy()


def _list_empty_masks(
    name: str, values: np.ndarray, is_attack: np.ndarray, *, has_sparse_counts: bool
) -> list[np.ndarray]:
    """Return a mask per meaning of "empty". In a flag, a count or a sparse table, 0 is a value."""
    is_missing = np.isnan(values)
    masks = [is_missing, is_missing | _match_sentinels(values[None])[0]]
    is_filled = ~is_missing & (values != 0)
    has_count_name = _COUNT_NAME.search(" ".join(split_words(name)))
    if has_sparse_counts and has_count_name:  # A flow meter writes -1 for the window size of a UDP flow.
        return [is_missing]
    if has_sparse_counts or has_count_name:
        return masks
    class_values = [values[is_filled & mask] for mask in (is_attack, ~is_attack)]
    is_count = not (values % 1 > 0).any() and any(
        len(part) >= 3 and part.min() == 1 and np.median(part) <= max_median
        for part, max_median in zip(sorted(class_values, key=len), (1, _MAX_COUNT_MEDIAN), strict=True)
    )
    if not is_count and len(np.unique(values[is_filled])) >= _MIN_MEASUREMENT_VALUES:
        masks.append(~is_filled)
    return masks


def _count_states(masks: np.ndarray, is_attack: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return counts of shape (2 states, 2 classes, columns), and class sizes of shape (2, 1)."""
    sizes = np.array([[np.sum(~is_attack)], [np.sum(is_attack)]])
    counts = np.array([masks[:, ~is_attack].sum(axis=1), masks[:, is_attack].sum(axis=1)])
    return np.array([counts, sizes - counts]), sizes


def _has_large_ratio(masks: np.ndarray, is_attack: np.ndarray) -> np.ndarray:
    """Return, per row of `masks`, whether true or false is common in one class and rare in the other."""
    counts, sizes = _count_states(masks, is_attack)
    rates = counts / sizes
    return np.asarray(
        np.any((rates >= _MIN_RATE) & (rates >= _MIN_LIKELIHOOD_RATIO * rates[:, ::-1]), (0, 1))
    )


def _is_significant(is_empty: np.ndarray, labels: SampleLabels) -> bool:
    """Return whether the likelihood ratio is large beyond chance, given the columns, rows and groups."""
    is_attack = labels.target == 1
    if not _has_large_ratio(is_empty[None], is_attack)[0]:
        return False
    if labels.is_first_in_group is not None:
        is_empty, is_attack = is_empty[labels.is_first_in_group], is_attack[labels.is_first_in_group]
    counts, sizes = _count_states(is_empty[None], is_attack)
    # Given a state's total, its count in one class is about binomial, with odds set by the ratio.
    odds = _MIN_PROVEN_RATIO * sizes / sizes[::-1]
    p_values = special.bdtrc(counts - 1, counts.sum(axis=1, keepdims=True), odds / (1 + odds))
    return bool(p_values.min() * labels.column_count < ALPHA)
