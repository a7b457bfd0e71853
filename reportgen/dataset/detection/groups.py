"""Detect the group column: an address, name or id whose rows are more alike within a value than by chance."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.dataset.columns.features import FeatureSelection
from reportgen.dataset.detection.entities import MIN_ENTITY_COUNT, EntityKind, classify_entity_column
from reportgen.dataset.detection.similarity import (
    average_log_evidence,
    binarize_features,
    compute_log_evidence,
    compute_neighbor_statistics,
    count_by_group,
    estimate_correlation,
)
from reportgen.dataset.parsing.numbers import MISSING_VALUE_PATTERN, convert_to_numbers
from reportgen.dataset.parsing.strings import cast_to_text, convert_series_to_arrow, match_regex
from reportgen.dataset.splitting.hashing import hash_rows, mix_bits

_MAX_CLASS_ROWS = 20_000  # Sampled per class.
_MAX_SCREENING_CELLS = 4_000_000
_MAX_GROUP_ROWS = 30  # Expected rows per group, in the sample of a larger class.
_MAX_FEATURES = 256
_MAX_CANDIDATES = 12
_MAX_PRETEST_ROWS = 200_000
_MAX_PRETEST_VALUES = 2_000
_MAX_CLASSES = 8  # The largest classes are tested.
_MIN_CLASS_GROUPS = 10
_MAX_GROUP_FRACTION = 0.9  # Of a class's rows.
_MIN_REPEATED_FRACTION = 0.1  # Of some class's rows share their value with another row.
_MIN_UNNAMED_REPEATED_FRACTION = 0.5
_MIN_UNNAMED_LABEL_CORRELATION = 0.4  # An ordinary category may shift the attack rate, but less than this.
_MAX_NEIGHBOR_STATISTIC = 3.0
_MIN_NESTED_FRACTION = 0.95
_ALPHA = 2e-3  # Probability of detecting any group among independent rows.


@dataclass(frozen=True)
class _Table:
    """The labelled rows. `indices` and `target` have one entry per row."""

    frame: pd.DataFrame
    features: pd.DataFrame
    indices: np.ndarray  # Into `frame` and `features`.
    target: np.ndarray
    classes: np.ndarray  # The codes in `target` that are tested.


@dataclass(frozen=True)
class _Candidate:
    name: str
    kind: EntityKind
    codes: np.ndarray  # Per labelled row; -1 for a missing cell. Integers are coded in ascending order.


def detect_group_column(
    frame: pd.DataFrame, features: pd.DataFrame, selection: FeatureSelection, rows: pd.DataFrame
) -> str | None:
    """Return the column of the raw `frame` that should be the group, or None.

    `features` holds the typed features of the same rows, and `rows` is the `RowMetadata.frame`. Features and
    excluded identifiers are candidates alike, unless data.keep lists them.
    """
    target = rows["target"].to_numpy()
    class_sizes = np.bincount(target)
    classes = np.argsort(-class_sizes, kind="stable")[: min(_MAX_CLASSES, np.count_nonzero(class_sizes))]
    table = _Table(frame, features, rows["row"].to_numpy(), target, classes)
    kinds = _classify_columns(table, selection)
    names = sorted(kinds, key=lambda name: (kinds[name].value, name))[:_MAX_CANDIDATES]
    # Two names of one entity, such as its address and its host name, are no evidence for each other.
    responses = sorted(set(features) - {name for name in kinds if kinds[name] != EntityKind.UNNAMED_INTEGER})
    responses = responses[:: 1 + len(responses) // (_MAX_FEATURES + 1)]
    min_evidence = np.log(max(1, len(names)) / _ALPHA)
    scored = []
    for name in names:
        if list(features) == [name] or not _run_pretest(name, kinds[name], table, responses, min_evidence):
            continue
        candidate = _Candidate(name, kinds[name], _encode_values(frame[name], kinds[name])[table.indices])
        if _can_split(candidate.codes, table, rows["attack"].to_numpy()):
            score = _score_candidate(candidate, table, responses, min_evidence)
            scored += [(score, candidate)] if score else []
    if not scored:
        return None
    best, *others = (candidate for _, candidate in sorted(scored, key=lambda item: -item[0]))
    for other in others:  # A host is safer than its sessions, if different sessions of a host are alike.
        coarser = _select_one_row_per_group(other, best)
        if coarser and _score_candidate(coarser, table, responses, min_evidence):
            best = other
    return best.name


def _classify_columns(table: _Table, selection: FeatureSelection) -> dict[str, EntityKind]:
    """Return the kind of each column that may name an entity and has repeated values."""
    types = {
        name: column_type
        for name, column_type in selection.inferred_types.items()
        if column_type in ("number", "category", "text") and name not in selection.kept_columns
    }
    rng = np.random.default_rng(0)
    max_count = min(_MAX_CLASS_ROWS, max(200, _MAX_SCREENING_CELLS // table.frame.shape[1] // 2))
    class_indices = [table.indices[table.target == code] for code in table.classes]
    indices = [rng.choice(part, min(len(part), max_count), replace=False) for part in class_indices]
    sample = table.frame.iloc[np.sort(np.concatenate(indices))]
    numbers = sample.select_dtypes(["number", "bool"])
    matrix = numbers.to_numpy(np.float64, na_value=np.nan)
    is_wide = np.fmax.reduce(matrix) >= np.fmin.reduce(matrix) + MIN_ENTITY_COUNT - 1
    has_fractions = (matrix[:200] > np.floor(matrix[:200])).any(axis=0)
    skipped_names = set(numbers.columns[~is_wide | has_fractions].tolist())
    kinds = {}
    for name, column_type in types.items():
        if name not in skipped_names:
            is_text = selection.feature_types.get(name) == "text"
            kind = classify_entity_column(sample[name], is_numeric=column_type == "number", is_text=is_text)
            if kind and sample[name].dropna().duplicated().any():
                kinds[name] = kind
    return kinds


def _run_pretest(
    name: str, kind: EntityKind, table: _Table, responses: list[str], min_evidence: float
) -> bool:
    """Return False if a sample of an unnamed column's groups, in a long table, shows no similarity."""
    if not kind.is_unnamed or len(table.indices) <= _MAX_PRETEST_ROWS:
        return True
    column, rng = table.frame[name], np.random.default_rng(0)
    values = column.iloc[rng.choice(table.indices, _MAX_PRETEST_VALUES)].unique()
    selected = np.flatnonzero(column.isin(values).to_numpy()[table.indices])
    selected = selected[:: 1 + len(selected) // _MAX_PRETEST_ROWS]
    subset = replace(table, indices=table.indices[selected], target=table.target[selected])
    candidate = _Candidate(name, kind, _encode_values(column.iloc[subset.indices], kind))
    return candidate.codes.max() >= 0 and _score_candidate(candidate, subset, responses, min_evidence) > 0


def _encode_values(column: pd.Series, kind: EntityKind) -> np.ndarray:
    if kind == EntityKind.UNNAMED_INTEGER:
        return pd.factorize(convert_to_numbers(column), sort=True)[0]
    codes, values = pd.factorize(column)
    is_missing = match_regex(cast_to_text(convert_series_to_arrow(pd.Series(values))), MISSING_VALUE_PATTERN)
    return np.where(np.append(is_missing, True)[codes], -1, codes)


def _can_split(codes: np.ndarray, table: _Table, is_attack: np.ndarray) -> bool:
    """Return whether attacks, benign rows and each large class have enough groups. A missing cell is one."""
    masks = [is_attack, ~is_attack]
    if len(table.classes) > 2:
        masks += [mask for code in table.classes if (mask := table.target == code).mean() >= 0.1]
    for mask in filter(np.any, masks):
        counts = np.bincount(codes[mask] + 1, minlength=2)
        group_count = counts[0] + np.count_nonzero(counts[1:])
        if group_count < _MIN_CLASS_GROUPS or counts[1:].max() > _MAX_GROUP_FRACTION * counts.sum():
            return False
    return True


def _sample_groups(codes: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return about _MAX_CLASS_ROWS of `indices` at most, as whole groups or large parts of them."""
    if len(indices) <= _MAX_CLASS_ROWS:
        return indices
    sizes = np.bincount(codes[indices])
    group_fraction = _MAX_CLASS_ROWS / np.minimum(sizes, _MAX_GROUP_ROWS).sum()
    is_sampled = mix_bits(np.arange(1, len(sizes) + 1)) / 2.0**64 < group_fraction
    indices = indices[is_sampled[codes[indices]]]
    row_limit = _MAX_GROUP_ROWS * max(1, group_fraction)
    return indices[np.random.default_rng(0).random(len(indices)) * sizes[codes[indices]] < row_limit]


def _find_copies(
    candidate: _Candidate, table: _Table, indices: np.ndarray, sample: pd.DataFrame
) -> np.ndarray:
    """Return a mask of the sampled rows that repeat another row of their group, and so are no evidence."""
    if candidate.kind == EntityKind.NAMED:  # A host may well send equal rows.
        return np.zeros(len(indices), bool)
    hashes = hash_rows(sample) + mix_bits(candidate.codes[indices] + 1)
    is_copy = pd.Series(hashes).duplicated().to_numpy()
    if candidate.kind == EntityKind.ID and is_copy.any():  # Rows whose times differ are different events.
        return is_copy & table.frame.iloc[table.indices[indices]].duplicated().to_numpy()
    return is_copy


def _score_candidate(
    candidate: _Candidate, table: _Table, responses: list[str], min_evidence: float
) -> float:
    """Return the total log evidence over labels and features, for ranking; 0 if `candidate` is no group."""
    codes, kind = candidate.codes, candidate.kind
    features = table.features[[name for name in responses if name != candidate.name]]
    label_counts = np.zeros((len(table.classes), codes.max() + 1), np.int32)
    feature_evidence, total_evidence, neighbor_statistics = [np.zeros(1)], 0.0, [np.zeros(1)]
    for class_counts, code in zip(label_counts, table.classes, strict=True):
        class_indices = np.flatnonzero((table.target == code) & (codes >= 0))
        if not len(indices := _sample_groups(codes, class_indices)):
            continue
        sample = features.iloc[table.indices[indices]]
        is_copy = _find_copies(candidate, table, indices, sample)
        class_counts += np.bincount(codes[class_indices], minlength=len(class_counts))
        np.subtract.at(class_counts, codes[indices[is_copy]], 1)
        # Within a class, so that a column which only predicts the label shows no similarity in the features.
        counts, sizes = count_by_group(binarize_features(sample[~is_copy]), codes[indices[~is_copy]])
        evidence = compute_log_evidence(counts, sizes)
        feature_evidence.append(evidence)
        total_evidence += np.maximum(evidence, 0).sum() * len(class_indices) / len(indices)
        neighbor_statistics.append(compute_neighbor_statistics(counts, sizes)[evidence > min_evidence / 2])
    label_counts = label_counts[:, label_counts.any(axis=0)]
    sizes = label_counts.sum(axis=0)
    repeated_fraction = np.max(
        label_counts[:, sizes > 1].sum(axis=1) / np.maximum(label_counts.sum(axis=1), 1)
    )
    if repeated_fraction < (_MIN_UNNAMED_REPEATED_FRACTION if kind.is_unnamed else _MIN_REPEATED_FRACTION):
        return 0.0
    label_evidence = float(average_log_evidence(compute_log_evidence(label_counts, sizes)))
    has_similar_features = average_log_evidence(np.concatenate(feature_evidence)) > min_evidence
    has_similar_labels = label_evidence > min_evidence
    if kind.is_unnamed:
        has_similar_labels &= estimate_correlation(label_counts, sizes) >= _MIN_UNNAMED_LABEL_CORRELATION
    if (
        kind == EntityKind.UNNAMED_INTEGER
    ):  # Adjacent values of a measurement are alike; adjacent ids are not.
        has_similar_features &= np.concatenate(neighbor_statistics).max() < _MAX_NEIGHBOR_STATISTIC
        has_similar_labels &= compute_neighbor_statistics(label_counts, sizes).max() < _MAX_NEIGHBOR_STATISTIC
    if not has_similar_features and not has_similar_labels:
        return 0.0
    return (total_evidence + max(label_evidence, 0)) * (0.5 if kind.is_unnamed else 1)


def _select_one_row_per_group(outer: _Candidate, inner: _Candidate) -> _Candidate | None:
    """Return `outer` with one row per group of `inner`, or None unless those groups are nested in its own."""
    representatives = np.zeros(inner.codes.max() + 2, np.intp)
    representatives[inner.codes] = np.arange(len(inner.codes))
    row_representatives = representatives[inner.codes]
    is_nested = (outer.codes == outer.codes[row_representatives])[inner.codes >= 0]
    is_selected = (row_representatives == np.arange(len(inner.codes))) & (inner.codes >= 0)
    codes = np.where(is_selected, outer.codes, -1)
    return (
        replace(outer, codes=codes) if is_nested.mean() >= _MIN_NESTED_FRACTION and codes.max() >= 0 else None
    )
