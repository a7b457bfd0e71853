"""Detect columns that leak the label, on a sample of the development rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.dataset.columns.classes import ClassEncoding
from reportgen.dataset.parsing.matrix import convert_to_matrix, get_numeric_mask, make_block_slices
from reportgen.dataset.splitting.hashing import hash_to_uniform, sample_bottom_k
from reportgen.dataset.splitting.leakage_missingness import find_post_triage_columns
from reportgen.dataset.splitting.leakage_rules import (
    MIN_CLASS_ROWS,
    SampleLabels,
    evaluate_category,
    evaluate_text,
    evaluate_values,
)
from reportgen.dataset.splitting.leakage_text import encode_text, has_class_word
from reportgen.schema.dataset import ColumnExclusion

_MAX_SAMPLE_ROWS = 20_000
_MAX_SAMPLE_CELLS = 40_000_000
_MAX_SCREENING_CELLS = 8_000_000
_NEAR_LEAK_ACCURACY = 0.94


@dataclass(frozen=True)
class LeakageResult:
    leaks: dict[str, ColumnExclusion] = field(default_factory=dict)
    near_leaks: dict[str, float] = field(default_factory=dict)  # Column: balanced accuracy.


def find_leaks(features: pd.DataFrame, rows: pd.DataFrame, classes: ClassEncoding | None) -> LeakageResult:
    """Test each feature against the binary label and, with `classes`, against the class.

    `rows` is the `RowMetadata.frame` of the distinct development rows. Near leaks are in descending order.
    """
    priorities = hash_to_uniform(rows["fingerprint"].to_numpy(), 0, salt="leaks")
    targets = [(rows["attack"].to_numpy().astype(np.int16), True)]
    if classes is not None:
        class_codes = classes.encode_labels(rows["label"])
        class_codes[class_codes == classes.pooled_code] = -1  # The pool mixes labels, so it is skipped.
        targets.append((class_codes, False))
    leaks: dict[str, ColumnExclusion] = {}
    near_leaks: dict[str, float] = {}
    for target, is_binary in targets:
        result = _find_target_leaks(features, rows, priorities, target, is_binary)
        leaks, near_leaks = result.leaks | leaks, near_leaks | result.near_leaks
    ranked = sorted(near_leaks.items(), key=lambda item: -item[1])
    return LeakageResult(leaks, {name: accuracy for name, accuracy in ranked if name not in leaks})


def _find_target_leaks(
    features: pd.DataFrame, rows: pd.DataFrame, priorities: np.ndarray, target: np.ndarray, is_binary: bool
) -> LeakageResult:
    codes = np.flatnonzero(np.bincount(target[target >= 0]) >= MIN_CLASS_ROWS)
    column_count = features.shape[1]
    if len(codes) < 2 or column_count == 0:
        return LeakageResult()
    rows_per_class = max(50, min(_MAX_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // column_count) // len(codes))
    indices = np.concatenate(
        [sample_bottom_k(priorities, np.flatnonzero(target == code), rows_per_class) for code in codes]
    )
    sampled_rows = rows.iloc[indices]
    is_first_in_group = ~sampled_rows.duplicated(["group", "attack"]).to_numpy() if "group" in rows else None
    labels = SampleLabels(np.searchsorted(codes, target[indices]), is_binary, is_first_in_group, column_count)
    return _evaluate_columns(features.iloc[sampled_rows["row"].to_numpy()], labels)


def _evaluate_columns(sample: pd.DataFrame, labels: SampleLabels) -> LeakageResult:
    matrix, is_numeric = convert_to_matrix(sample), get_numeric_mask(sample)
    leaks: dict[str, ColumnExclusion] = {}
    near_leaks: dict[str, float] = {}
    for index in np.flatnonzero(~is_numeric | _screen_leak_candidates(matrix, labels.target)):
        name = sample.columns[index]
        is_category = isinstance(sample[name].dtype, pd.CategoricalDtype)
        is_text = not is_numeric[index] and not is_category
        encodings = encode_text(sample[name], labels.target) if is_text else [matrix[index]]
        results = [evaluate_values(name, values, bool(is_numeric[index]), labels) for values in encodings]
        reason: ColumnExclusion | None = next(
            (reason for reason, _ in results if reason == ColumnExclusion.LEAK_PREDICTS_LABEL), None
        )
        if not reason and not (is_text and labels.is_binary):  # One attack-only word is legitimate.
            reason = next((reason for reason, _ in results if reason), None)
        if not reason and labels.is_binary and not is_numeric[index]:
            reason = _evaluate_strings(sample[name], matrix[index], labels, is_text=is_text)
        if reason:
            leaks[name] = reason
        elif (accuracy := max((accuracy for _, accuracy in results), default=0)) >= _NEAR_LEAK_ACCURACY:
            near_leaks[name] = accuracy
    if labels.is_binary:
        for name in find_post_triage_columns(sample, matrix, is_numeric, labels):
            leaks.setdefault(name, ColumnExclusion.LEAK_POST_TRIAGE)
    return LeakageResult(leaks, near_leaks)


def _evaluate_strings(
    column: pd.Series, codes: np.ndarray, labels: SampleLabels, *, is_text: bool
) -> ColumnExclusion | None:
    """Apply the rules that hold for categories or for text only. `labels` are binary."""
    if not is_text:
        return evaluate_category(column, codes, labels)
    reason = evaluate_text(codes, labels)
    return reason or (ColumnExclusion.LEAK_PREDICTS_LABEL if has_class_word(column, labels) else None)


def _screen_leak_candidates(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return a mask of the columns that sort the classes apart, are constant per class, or are often missing.

    `matrix` has shape (columns, rows), with the rows sorted by `target`.
    """
    class_sizes = np.bincount(target)
    rows_per_class = max(20, min(2000, _MAX_SCREENING_CELLS // len(matrix)) // len(class_sizes))
    rows_per_class = min(rows_per_class, max(40, int(np.quantile(class_sizes, 0.5, method="lower"))))
    class_starts = np.cumsum(class_sizes) - class_sizes
    indices = np.flatnonzero(np.arange(len(target)) - class_starts[target] < rows_per_class)
    indices = np.random.default_rng(0).permutation(indices)
    labels = target[indices]
    random_change_rate = 1 - np.sum((np.bincount(labels) / len(indices)) ** 2)
    masks = []
    for block in make_block_slices(*matrix.shape):
        values, class_values = matrix[block][:, indices], matrix[block][:, class_starts]
        sorted_labels = labels[np.argsort(values, axis=1)]
        change_rates = np.mean(sorted_labels[:, 1:] != sorted_labels[:, :-1], axis=1)
        is_separating = change_rates < 0.75 * random_change_rate
        is_class_constant = np.mean(values == class_values[:, labels], axis=1) > 0.9
        is_class_constant &= np.ptp(class_values, axis=1) > 0
        masks.append(is_separating | is_class_constant | (np.mean(np.isnan(values), axis=1) > 0.1))
    return np.concatenate(masks)
