"""The rules that decide whether one column leaks the label.

`table` is always a contingency table of shape (distinct values, classes), in ascending order of value with
the missing value last. Accuracies are balanced: every class has the same weight.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.dataset.columns.identifiers import matches_column_name
from reportgen.schema.dataset import ColumnExclusion

MIN_CLASS_ROWS = 5  # A smaller class is ignored.
ALPHA = 1e-3  # Probability of reporting any legitimate column of the table as a leak.
PLACEHOLDERS = frozenset({"none", "na", "[]", "{}", "(empty)", "not applicable"})

_STRING_LEAK_ACCURACY = 0.995
_NUMERIC_LEAK_ACCURACY = 0.999  # Legitimate measurements get closer to the label than legitimate strings.
_LABEL_NAME_LEAK_ACCURACY = 0.985  # For a column that is named like a label.
_UNSEEN_GROUP_ACCURACY = 0.8
_MIN_REPEATED_VALUES = 20  # Per class.
_MIN_CONSTANT_BENIGN_ROWS = 200  # In fewer rows, a legitimate category may have only one value.
_LABEL_NAME = re.compile(
    r"(.* )?(labels?|verdict|family|detections?( ratio| rate| count)?|attack (cat|type))"
)


@dataclass(frozen=True)
class SampleLabels:
    """The labels of the sampled rows, which are sorted by class and in random order within it."""

    target: np.ndarray  # Consecutive codes from 0.
    is_binary: bool  # Code 1 is the attack.
    is_first_in_group: np.ndarray | None  # Selects one row per group and label. None without groups.
    column_count: int  # For the multiple-testing correction.


def evaluate_values(
    name: str, values: np.ndarray, is_numeric: bool, labels: SampleLabels
) -> tuple[ColumnExclusion | None, float]:
    """Return the leak reason, if any, and the accuracy of predicting the label from `values` alone."""
    table = _build_contingency_table(values, labels.target)
    accuracy = value_accuracy = _compute_balanced_accuracy(_pool_singletons(table))
    if is_numeric:
        accuracy = max(value_accuracy, _compute_balanced_accuracy(_pool_adjacent_values(table)))
        is_predictive = _is_numeric_leak(values, table, value_accuracy)
    else:
        is_predictive = value_accuracy >= _STRING_LEAK_ACCURACY
    is_predictive |= accuracy >= _LABEL_NAME_LEAK_ACCURACY and matches_column_name(_LABEL_NAME, name)
    if is_predictive and _is_significant(values, is_numeric, labels):
        return ColumnExclusion.LEAK_PREDICTS_LABEL, accuracy
    if labels.is_binary and _is_filled_only_for_attacks(values, table, is_numeric, labels):
        return ColumnExclusion.LEAK_ATTACKS_ONLY, accuracy
    if not labels.is_binary and _is_coarser_label(table):
        return ColumnExclusion.LEAK_COARSER_LABEL, accuracy
    return None, accuracy


def evaluate_text(values: np.ndarray, labels: SampleLabels) -> ColumnExclusion | None:
    """Return the reason if the benign rows of a text column, given as codes in `values`, are constant."""
    table = _build_contingency_table(values, labels.target)
    is_leak = _is_filled_only_for_attacks(values, table, is_numeric=False, labels=labels)
    return ColumnExclusion.LEAK_ATTACKS_ONLY if is_leak else None


def evaluate_category(column: pd.Series, codes: np.ndarray, labels: SampleLabels) -> ColumnExclusion | None:
    """Return the reason for a categorical leak whose accuracy is too low for `evaluate_values`, if any."""
    if placeholders := [value for value in column.cat.categories if value.lower() in PLACEHOLDERS]:
        values = np.where(column.isin(placeholders), np.nan, codes)
        table = _build_contingency_table(values, labels.target)
        if _is_filled_only_for_attacks(values, table, is_numeric=False, labels=labels):
            return ColumnExclusion.LEAK_ATTACKS_ONLY
    # A model would memorize an application or sender name, and then be tested on the same names.
    table = _build_contingency_table(codes, labels.target)
    repeated = table[table.sum(axis=1) > 1]
    if (
        labels.is_first_in_group is None
        and 2 * repeated.sum() > table.sum()
        and np.count_nonzero(repeated, axis=0).min() >= _MIN_REPEATED_VALUES
        and _compute_balanced_accuracy(repeated) >= _STRING_LEAK_ACCURACY
    ):
        return ColumnExclusion.LEAK_ONE_CLASS_PER_VALUE
    return None


def _build_contingency_table(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    distinct_values, codes = np.unique(values, return_inverse=True)
    class_count = target.max() + 1
    counts = np.bincount(codes * class_count + target, minlength=len(distinct_values) * class_count)
    return counts.reshape(-1, class_count)


def _pool_singletons(table: np.ndarray) -> np.ndarray:
    """Merge the values that occur once, since rarity itself can predict the label."""
    is_singleton = table.sum(axis=1) == 1
    return np.vstack([table[~is_singleton], table[is_singleton].sum(axis=0)])


def _pool_adjacent_values(table: np.ndarray) -> np.ndarray:
    """Merge adjacent numbers into bins of equal class-balanced weight."""
    weights = (table / table.sum(axis=0)).mean(axis=1)
    bin_count = np.clip(table.sum(axis=0).min() // 4, 8, 100) * table.shape[1] // 2
    bin_indices = ((np.cumsum(weights) - weights / 2) * bin_count).astype(int)
    return np.add.reduceat(table, np.flatnonzero(np.diff(bin_indices, prepend=-1)))


def _compute_balanced_accuracy(table: np.ndarray) -> float:
    """Return the leave-one-out accuracy of predicting each row's class from the others with its value."""
    class_sizes = table.sum(axis=0)
    votes = table / class_sizes
    ranked = np.sort(votes, axis=1)
    best_other_votes = np.where(votes == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
    return float(np.mean((table * ((table - 1) / class_sizes > best_other_votes)).sum(axis=0) / class_sizes))


def _is_numeric_leak(values: np.ndarray, table: np.ndarray, value_accuracy: float) -> bool:
    """Return whether the numbers are class codes, or each class occupies a range of its own."""
    class_sizes = table.sum(axis=0)
    boundary_count = len(class_sizes) - 1
    minority_count = table.sum() - table.max(axis=1).sum()
    change_count = np.count_nonzero(np.diff(table.argmax(axis=1))) + 2 * minority_count
    is_code = value_accuracy >= _NUMERIC_LEAK_ACCURACY
    if class_sizes.sum() >= 400 and class_sizes.min() >= 30:
        max_change_count = 2 * boundary_count + (1 - _NUMERIC_LEAK_ACCURACY) * 2 * class_sizes.min()
        return bool(is_code or change_count <= max_change_count)
    # A strong measurement can separate a small sample by chance, but it varies in each class, with no gap.
    if is_code and (table.max(axis=0) == class_sizes).any():
        return True
    class_values = np.split(values, np.cumsum(class_sizes)[:-1])
    ranges = np.sort([(part.min(), part.max()) for part in class_values], axis=0)
    min_gap = np.min(ranges[1:, 0] - ranges[:-1, 1])
    return bool(change_count == boundary_count and min_gap > np.ptp(ranges, axis=1).min())


def _is_coarser_label(table: np.ndarray) -> bool:
    """Return whether each class has a single value, and not all classes have the same one."""
    has_distinct_modes = len(set(table.argmax(axis=0))) > 1
    return has_distinct_modes and np.mean(table.max(axis=0) / table.sum(axis=0)) >= _NUMERIC_LEAK_ACCURACY


def _is_filled_only_for_attacks(
    values: np.ndarray, table: np.ndarray, is_numeric: bool, labels: SampleLabels
) -> bool:
    """Return whether benign rows hold only a missing value or, among strings, a single placeholder."""
    benign_count, attack_count = table.sum(axis=0)
    benign_mode = table[:, 0].argmax()
    filled_count = attack_count - table[benign_mode, 1]
    if benign_mode == len(table) - 1 and np.isnan(values).any():
        is_often_filled = filled_count >= attack_count / 20
    else:
        is_placeholder = not is_numeric and len(table) > 3 and benign_count >= _MIN_CONSTANT_BENIGN_ROWS
        is_often_filled = is_placeholder and filled_count >= attack_count / 2
    is_benign_constant = table[benign_mode, 0] >= _NUMERIC_LEAK_ACCURACY * benign_count
    p_value = labels.column_count * (attack_count / (attack_count + benign_count)) ** filled_count
    return bool(is_often_filled and is_benign_constant and p_value < ALPHA)


def _is_significant(values: np.ndarray, is_numeric: bool, labels: SampleLabels) -> bool:
    """Return False if the match could be chance, given the number of columns, rows and groups."""
    class_sizes = np.bincount(labels.target)
    log_likelihood = np.sum(class_sizes * np.log(class_sizes / class_sizes.sum()))
    if np.log(labels.column_count) + log_likelihood / 2 > np.log(ALPHA):
        return False
    if labels.is_first_in_group is None:
        return True
    target = labels.target[labels.is_first_in_group]
    if np.bincount(target, minlength=len(class_sizes)).min() < MIN_CLASS_ROWS:
        return True
    # A value that is constant within a group predicts that group's rows, but not those of a new group.
    table = _build_contingency_table(values[labels.is_first_in_group], target)
    return _compute_balanced_accuracy(_pool_singletons(table)) > _UNSEEN_GROUP_ACCURACY or (
        is_numeric and _compute_balanced_accuracy(_pool_adjacent_values(table)) > _UNSEEN_GROUP_ACCURACY
    )
