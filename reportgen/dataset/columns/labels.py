"""Parse the label column, and fit the mapping from its values to attack and benign."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.dataset.columns.label_vocabulary import (
    is_benign_indicator,
    is_null_label,
    is_undecided_label,
    is_wildcard,
    match_label_keys,
    normalize_label,
    parse_attack_word,
    parse_boolean_word,
    parse_label_meaning,
)
from reportgen.dataset.parsing.strings import factorize_text
from reportgen.exceptions import InputError
from reportgen.formatting import format_count, format_list, format_names, quote_name, suggest_name
from reportgen.schema.job import DataConfig

# Binary label codes. UNLISTED is a value in neither data.positive nor data.negative.
ATTACK, BENIGN, UNLISTED, MISSING = 1, 0, -1, -2

_MAX_CONSECUTIVE_NUMERIC_CLASSES = 100
_MAX_SPARSE_NUMERIC_CLASSES = 20


@dataclass(frozen=True)
class LabelColumn:
    """One table's labels. All spellings of a value share the key that `normalize_label` gives."""

    keys: pd.Categorical  # One per row; missing where the row has no label.
    names: dict[str, str]  # Key: its most frequent spelling.
    counts: dict[str, int]  # Key: row count, in descending order.
    location: str  # The file and column, for error messages.
    column: str | None  # None if labels are assigned per file.
    undecided_counts: dict[str, int] = field(default_factory=dict)  # Rows per value such as "unknown".

    def format_counts(self) -> str:
        """Return the most frequent values with their row counts, for error messages."""
        items = [
            f"{quote_name(self.names[key])} ({format_count(row_count, 'row')})"
            for key, row_count in self.counts.items()
        ]
        return format_list(items, max_items=12)


@dataclass(frozen=True)
class LabelEncoding:
    """Maps label keys to binary codes. If one of the two sets is empty, it stands for all other keys."""

    positive: frozenset[str] = frozenset()
    negative: frozenset[str] = frozenset()
    is_multiclass: bool = False  # Each key is also a class.
    is_inferred: bool = False  # Derived from the values, not from the job.
    # Configured values with wildcards, for the keys that only a later table has.
    positive_patterns: frozenset[str] = frozenset()
    negative_patterns: frozenset[str] = frozenset()

    def encode_key(self, key: str) -> int:
        """Return ATTACK, BENIGN or UNLISTED."""
        if key in self.positive or key in self.negative:
            return ATTACK if key in self.positive else BENIGN
        for code, patterns in ((ATTACK, self.positive_patterns), (BENIGN, self.negative_patterns)):
            if match_label_keys(patterns, [key]):
                return code
        if self.positive and self.negative:
            return UNLISTED
        return BENIGN if self.positive else ATTACK

    def encode_labels(self, labels: LabelColumn) -> np.ndarray:
        """Return ATTACK, BENIGN, UNLISTED or MISSING for each row, as int8."""
        return np.array([*map(self.encode_key, labels.keys.categories), MISSING], np.int8)[labels.keys.codes]


def parse_labels(values: pd.Series, column: str | None, source_name: str, config: DataConfig) -> LabelColumn:
    """Normalize and count `values`. `column` and `source_name` locate them in error messages."""
    codes, texts = factorize_text(values)
    configured_keys = {normalize_label(value) for _, value in _list_configured_labels(config)}
    keys = [normalize_label(text) for text in texts]
    row_counts = np.bincount(codes, minlength=len(texts)).tolist()
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    undecided_counts: dict[str, int] = {}
    spellings = sorted(zip(row_counts, texts, keys, strict=True), key=lambda item: (-item[0], item[1]))
    for row_count, text, key in spellings:
        if not row_count or (key not in configured_keys and is_null_label(key)):
            continue
        if key not in configured_keys and is_undecided_label(key):
            undecided_counts[text] = row_count
        else:
            names.setdefault(key, text or "(empty)")
            counts[key] += row_count
    categories = pd.Index(sorted(counts), dtype="str")
    subject = f"the label column {quote_name(column)}" if column else "the per-file label"
    return LabelColumn(
        keys=pd.Categorical.from_codes(categories.get_indexer(keys)[codes], categories),
        names=names,
        counts=dict(counts.most_common()),
        location=f"{source_name}: {subject}",
        column=column,
        undecided_counts=undecided_counts,
    )


def fit_label_encoding(labels: LabelColumn, config: DataConfig) -> LabelEncoding:
    """Derive the encoding from `config` and the development table's `labels`."""
    if len(labels.counts) < 2:
        raise _make_single_class_error(labels)
    if config.positive or config.negative:
        return _fit_configured_encoding(labels, config)
    benign = frozenset([] if config.benign is None else [normalize_label(config.benign)])
    if len(labels.counts) > 2:
        _validate_class_values(labels)
        return LabelEncoding(negative=benign, is_multiclass=True)
    return LabelEncoding(negative=benign) if benign else _infer_binary_encoding(labels)


def _make_single_class_error(labels: LabelColumn) -> InputError:
    cause = f"has one class only, {labels.format_counts()}" if labels.counts else "has no label in any row"
    advice = "Add rows of the missing class, or set data.label to another column."
    for name, row_count in list(labels.undecided_counts.items())[:1]:
        advice += (
            f" {quote_name(name)} ({format_count(row_count, 'row')}) is taken as unlabelled; if it is a "
            "class, list it with --positive (data.positive) or --negative (data.negative)."
        )
    return InputError(
        f"{labels.location} {cause}. At least 10 attack rows and 10 benign rows are required. {advice}"
    )


def _fit_configured_encoding(labels: LabelColumn, config: DataConfig) -> LabelEncoding:
    """Expand the wildcards. A value that one list gives literally is exempt from the other's wildcards."""
    positive, negative = (
        frozenset(map(normalize_label, values)) for values in (config.positive, config.negative)
    )
    positive_patterns, negative_patterns = (
        frozenset(key for key in keys if is_wildcard(key) and key not in labels.counts)
        for keys in (positive, negative)
    )
    unlisted_keys = labels.counts.keys() - positive - negative
    positive |= match_label_keys(positive_patterns, unlisted_keys)
    negative |= match_label_keys(negative_patterns, unlisted_keys)
    if overlap := positive & negative:
        raise InputError(
            f"{format_names(sorted(overlap))} is in both data.positive and data.negative. Remove it from one."
        )
    return LabelEncoding(
        positive, negative, positive_patterns=positive_patterns, negative_patterns=negative_patterns
    )


def validate_configured_labels(
    labels: LabelColumn, test_labels: LabelColumn | None, config: DataConfig
) -> None:
    """Raise InputError if `config` lists a label value that occurs in neither table."""
    keys = {*labels.counts, *(test_labels.counts if test_labels else ())}
    for job_key, value in _list_configured_labels(config):
        key = normalize_label(value)
        if key in keys or (job_key != "data.benign" and match_label_keys([value], keys)):
            continue
        # Suggesting one of several similar values would put the others in the wrong class.
        prefix_count = sum(other.startswith(key.rstrip("*")) for other in keys)
        if prefix_count > 1 and job_key != "data.benign":
            hint = f" To list every value that starts with it, write {quote_name(value + '*')}."
        else:
            hint = "" if is_wildcard(key) else suggest_name(value, labels.names.values())
        raise InputError(
            f"{labels.location} has no value {quote_name(value)}, which {job_key} lists. "
            f"Its values are {labels.format_counts()}.{hint}"
        )


def extend_label_encoding(encoding: LabelEncoding, test_labels: LabelColumn) -> LabelEncoding:
    """Return an inferred `encoding` extended by the test set's new values, which must be known words."""
    if not encoding.is_inferred:
        return encoding
    meanings = {
        key: parse_label_meaning(key) for key in test_labels.counts if encoding.encode_key(key) == UNLISTED
    }
    if unknown_names := [test_labels.names[key] for key, meaning in meanings.items() if meaning is None]:
        raise InputError(
            f"{test_labels.location} contains {format_names(unknown_names)}, which the training table does "
            "not. List the benign values with --negative (data.negative); all other values are then attacks."
        )
    attack_keys = {key for key, is_attack in meanings.items() if is_attack}
    benign_keys = meanings.keys() - attack_keys
    return LabelEncoding(encoding.positive | attack_keys, encoding.negative | benign_keys, is_inferred=True)


def _list_configured_labels(config: DataConfig) -> list[tuple[str, str]]:
    """Return (job key, value) for each label value in `config`."""
    values_by_job_key = {
        "data.positive": config.positive,
        "data.negative": config.negative,
        "data.benign": [] if config.benign is None else [config.benign],
    }
    return [(job_key, value) for job_key, values in values_by_job_key.items() for value in values]


def _infer_binary_encoding(labels: LabelColumn) -> LabelEncoding:
    first_key, second_key = labels.counts
    for attack_key, benign_key in ((first_key, second_key), (second_key, first_key)):
        is_boolean_pair = (
            parse_boolean_word(attack_key)
            and parse_boolean_word(benign_key) is False
            and not is_benign_indicator(labels.column)
        )
        is_word_pair = parse_attack_word(benign_key) is False and parse_label_meaning(attack_key) is not False
        if is_boolean_pair or is_word_pair:
            return LabelEncoding(frozenset([attack_key]), frozenset([benign_key]), is_inferred=True)
    raise InputError(
        f"{labels.location} contains {labels.format_counts()}; the attack class cannot be inferred from "
        "these values. Specify it with --positive, or data.positive in a job file."
    )


def _validate_class_values(labels: LabelColumn) -> None:
    """Raise InputError if the values are identifiers or continuous measurements."""
    value_count, row_count = len(labels.counts), sum(labels.counts.values())
    numbers = pd.to_numeric(pd.Series(list(labels.counts)).str.replace(",", "."), errors="coerce")
    is_consecutive = (
        value_count <= _MAX_CONSECUTIVE_NUMERIC_CLASSES and numbers.max() - numbers.min() < 1.25 * value_count
    )
    is_sparse = value_count > _MAX_SPARSE_NUMERIC_CLASSES and not is_consecutive
    has_fractions = value_count > 5 and (numbers % 1 > 0).any()
    if value_count > max(10, row_count / 2) and not has_fractions:
        description = "an id"
    elif numbers.notna().mean() > 0.9 and (has_fractions or is_sparse):
        description = "a measurement"
    else:
        return
    raise InputError(
        f"{labels.location} has {value_count:,} distinct values in {format_count(row_count, 'row')}, so it "
        f"looks like {description}, not a class. Set --label (data.label) to the class column, or map the "
        "values to two classes with data.positive or data.negative."
    )
