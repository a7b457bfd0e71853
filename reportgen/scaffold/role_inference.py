"""Infers the label column and candidates for the optional column roles from names and values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from reportgen.dataset.columns.label_vocabulary import normalize_label, parse_attack_word
from reportgen.dataset.parsing.column_names import split_words
from reportgen.dataset.parsing.conversion import convert_to_text

_MAX_CLASSES = 100
_MAX_NUMERIC_CLASSES = 20
_MAX_ROLE_CANDIDATES = 50
_MIN_CONFIDENT_SCORE = 2
_STRONG_LABEL_WORDS = {"label", "class", "verdict"}
_LABEL_WORDS = {"labels", "target", "truth", "y", "result", "outcome", "classification", "disposition"}
_WEAK_LABEL_WORDS = {"type", "category", "status"}
_ROLE_KEYWORDS = {
    "id": {"id", "uid", "uuid", "guid", "hash", "md5", "sha", "md5hash"},
    "group": {
        "host",
        "hostname",
        "user",
        "username",
        "account",
        "device",
        "sender",
        "customer",
        "ip",
        "orig",
    },
    "case": {"case", "incident", "ticket"},
    "slices": {
        *("family", "type", "category", "categories", "rule", "signature"),
        *("site", "region", "state", "protocol", "proto"),
    },
    "damage": {"loss", "damage", "cost", "amount", "affected"},
    "score": {"score", "risk", "probability", "positives", "positive", "detections"},
}


class LabelGuess(NamedTuple):
    column: str | None
    is_confident: bool  # The column's name or values identify it as a label.


def infer_label_column(frame: pd.DataFrame, column_types: Mapping[str, str]) -> LabelGuess:
    """Return the highest-scoring column, or else a binary one that is last or among the first three."""
    names = [name for name, column_type in column_types.items() if column_type in ("number", "category")]
    scores = {name: _score_label_candidate(name, frame, column_types[name]) for name in names}
    best_name = max(names, key=scores.__getitem__, default=None)
    if best_name is not None and scores[best_name] > 0:
        return LabelGuess(best_name, scores[best_name] >= _MIN_CONFIDENT_SCORE)
    for name in (*names[-1:], *names[:3]):
        fractions = frame[name].value_counts(normalize=True)
        if len(fractions) == 2 and fractions.min() >= 0.02:
            return LabelGuess(name, False)
    return LabelGuess(None, False)


def infer_file_labels(paths: Sequence[str]) -> list[str] | None:
    """Return a label per path if the file names identify both classes, like clean.csv and malware.csv."""
    attack_flags = [
        {parse_attack_word(word) for word in split_words(Path(path).name, keep_digits=False)} - {None}
        for path in paths
    ]
    if all(len(flags) == 1 for flags in attack_flags) and len(set().union(*attack_flags)) == 2:
        return ["attack" if True in flags else "benign" for flags in attack_flags]
    return None


def infer_column_roles(frame: pd.DataFrame, column_types: Mapping[str, str]) -> dict[str, list[str]]:
    """Map each optional column key of [data] to its candidate columns, in table order."""
    roles = {"time": [name for name, column_type in column_types.items() if column_type == "date"]}
    words = {name: set(split_words(name, keep_digits=False)) for name in column_types}
    for role, keywords in _ROLE_KEYWORDS.items():
        candidates = [name for name in column_types if words[name] & keywords][:_MAX_ROLE_CANDIDATES]
        roles[role] = [name for name in candidates if _is_suitable(role, frame[name], column_types[name])]
    return roles


def _score_label_name(name: str) -> float:
    words = split_words(name, keep_digits=False)
    match [word for word in words if word != "is"]:
        case [word] if word in _STRONG_LABEL_WORDS:
            return 3
        case [word] if word in _LABEL_WORDS or parse_attack_word(word) is not None:
            return 2
    return 1.5 if "label" in words else 0.5 * bool(_WEAK_LABEL_WORDS & set(words))


def _score_label_candidate(name: str, frame: pd.DataFrame, column_type: str) -> float:
    """Return a heuristic score from the column's name and values; 0 means that it is not a label."""
    score = _score_label_name(name)
    if not score and column_type != "category":
        return 0
    values = frame[name].dropna().drop_duplicates()
    if len(values) > (_MAX_NUMERIC_CLASSES if column_type == "number" else _MAX_CLASSES):
        return 0
    labels = map(normalize_label, convert_to_text(values).dropna())
    score += 2 * any(parse_attack_word(label) is False for label in labels)
    if len(values) < 2 and score < 1:  # For example, a status column whose only value is "Closed".
        return 0
    return score + 0.4 * (len(values) == 2) if score else 0


def _is_suitable(role: str, column: pd.Series, column_type: str) -> bool:
    if role in ("damage", "score"):
        return column_type == "number" and column.nunique() > 2
    distinct_count, row_count = column.nunique(), len(column)
    if role == "id":
        return distinct_count > 0.9 * row_count
    if role == "case":
        return column_type != "date" and 100 <= distinct_count <= 0.9 * row_count
    min_count, max_count = (10, row_count / 2) if role == "group" else (2, row_count / 5)
    return column_type == "category" and min_count <= distinct_count <= max_count
