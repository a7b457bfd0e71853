"""The `data.score` column: an existing detector's scores, on any scale and in either direction."""

import re

import numpy as np
import pandas as pd

from reportgen.dataset.columns.label_vocabulary import (
    is_null_label,
    is_undecided_label,
    match_label_keys,
    normalize_label,
    parse_attack_word,
    parse_label_meaning,
)
from reportgen.dataset.parsing.numbers import convert_to_numbers
from reportgen.dataset.parsing.strings import factorize_text
from reportgen.exceptions import InputError
from reportgen.formatting import format_names, quote_name
from reportgen.schema.dataset import ExistingDetector
from reportgen.schema.job import DataConfig
from reportgen.schema.job_types import ScoreDirection

_ALERT_WORDS = frozenset(
    """alert alerted block blocked deny denied detected flag flagged hit match quarantine quarantined
    suspicious""".split()  # noqa: SIM905
)
_PASS_VERDICT = re.compile(
    r"allow(ed)?|none|ok|pass(ed)?|undetected|(clean|unrated) (file|site)|nothing found"
    r"|not? (alert|detect|found|infect|malware|match|threat|virus)[a-z ]*"
)
_FAILED_SCAN = re.compile(
    r"error|fail(ed|ure)|(confirmed )?time ?out|(type )?unsupported|unable to process.*|not scanned|skipped"
)
_SEVERITY_WORDS = frozenset(
    """critical elevated high info informational low major medium minor moderate notice severe
    warning""".split()  # noqa: SIM905
)
_THREAT_NAME_WORDS = frozenset(
    {"eicar", "gen", "generic", "heur", "pua", "pup", "troj", "w32", "win32", "win64"}
)
_MIN_UNDETECTED_FRACTION = 0.05
_MAX_INVALID_FRACTION = 0.05
_REVERSAL_STANDARD_ERRORS = 3
_MAX_SAMPLE_ROWS = 100_000


def parse_scores(column: pd.Series, config: DataConfig, location: str) -> np.ndarray:
    """Return float64 scores in the column's own direction. Verdicts and threat names become 1 and 0."""
    numbers = convert_to_numbers(column)
    is_non_numeric = np.isnan(numbers)
    codes, texts = factorize_text(column[is_non_numeric])
    keys = [normalize_label(text) for text in texts]
    verdicts = _parse_verdicts(keys, config)
    if is_non_numeric.all():
        verdicts = _resolve_threat_names(keys, verdicts, np.bincount(codes, minlength=len(keys)))
    is_continuous = not _is_binary(numbers)
    # Among continuous scores a word is NaN and never alerts, which would be wrong for "malicious".
    is_invalid = np.array([verdict is None or (is_continuous and verdict == 1) for verdict in verdicts])
    max_invalid_count = max(1, _MAX_INVALID_FRACTION * len(column)) if is_continuous else 0
    if is_invalid[codes].sum() > max_invalid_count:
        invalid_texts = [texts[code] for code in np.flatnonzero(is_invalid)]
        raise InputError(
            f"{location} contains {format_names(invalid_texts)}. It must contain either numbers only, or "
            "verdicts: yes and no, malicious and clean, a threat name or nothing, or the label's own values."
        )
    if is_continuous:
        return numbers
    scores = numbers.copy()
    scores[is_non_numeric] = np.array(verdicts, float)[codes]
    return scores


def _parse_verdicts(keys: list[str], config: DataConfig) -> list[float | None]:
    """Return 1 for an alert, 0 for a pass, NaN for a missing verdict and None for an unknown word."""
    negative_values, key_set = [*config.negative, *filter(None, [config.benign])], set(keys)
    configured: dict[str, float] = dict.fromkeys(match_label_keys(negative_values, key_set), 0)
    configured |= dict.fromkeys(
        match_label_keys(config.positive, key_set) - set(map(normalize_label, negative_values)), 1
    )
    return [configured[key] if key in configured else _parse_verdict_word(key) for key in keys]


def _parse_verdict_word(key: str) -> float | None:
    words = re.sub("[_-]", " ", key)
    if is_null_label(key) or is_undecided_label(key) or _FAILED_SCAN.fullmatch(words):
        return np.nan
    if key in _ALERT_WORDS or _PASS_VERDICT.fullmatch(words):
        return key in _ALERT_WORDS
    return parse_label_meaning(key)


def _resolve_threat_names(
    keys: list[str], verdicts: list[float | None], row_counts: np.ndarray
) -> list[float | None]:
    """Return `verdicts` with 1 for each threat name and 0 for nothing, if the column has that form.

    Short codes and severity levels are not threat names: they cannot all be assumed to alert.
    """
    entries = [entry for entry in zip(keys, verdicts, row_counts.tolist(), strict=True) if entry[2]]
    names = [key for key, verdict, _ in entries if verdict is None]
    undetected_count = sum(count for key, verdict, count in entries if verdict == 0 or is_null_label(key))
    has_typical_names = 2 * sum(map(_has_threat_word, names)) > len(names)
    is_enumeration = any(
        len(name) < 3 or not name.strip("0123456789/ ") or not _SEVERITY_WORDS.isdisjoint(name.split())
        for name in names
    )
    if (
        names
        and not has_typical_names
        and (is_enumeration or undetected_count < _MIN_UNDETECTED_FRACTION * row_counts.sum())
    ):
        return verdicts
    # Beside an explicit pass, such as "clean", an empty cell is a row that was not scanned.
    null_verdict = np.nan if any(verdict == 0 for _, verdict, _ in entries) else 0
    if not names and not any(verdict == 1 for _, verdict, _ in entries):
        return verdicts
    return [
        1 if verdict is None else null_verdict if is_null_label(key) and np.isnan(verdict) else verdict
        for key, verdict in zip(keys, verdicts, strict=True)
    ]


def _has_threat_word(name: str) -> bool:
    return any(
        word in _THREAT_NAME_WORDS or parse_attack_word(word) for word in re.findall("[a-z0-9]+", name)
    )


def _is_binary(scores: np.ndarray) -> bool:
    return bool(np.all((scores == 0) | (scores == 1) | np.isnan(scores)))


def fit_existing_detector(
    column: str, scores: np.ndarray, is_attack: np.ndarray, config: DataConfig, score_index: int = 0
) -> ExistingDetector:
    """Determine direction and threshold from the development rows' `scores`. `missing_count` is 0.

    `score_index` is the position of `column` in `config.score_columns`.
    """
    if np.isnan(scores).all():
        raise InputError(
            f"The data.score column {quote_name(column)} has no score outside the test rows. "
            "Fill it for the training rows too, or remove data.score."
        )
    directions: list[ScoreDirection | None] = config.list_by_score_column(config.score_direction)
    direction = directions[score_index] or ("lower" if _is_reversed(scores, is_attack) else "higher")
    threshold, is_binary = (
        config.list_by_score_column(config.score_threshold)[score_index],
        _is_binary(scores),
    )
    if threshold is not None and 5 <= threshold <= 100 and np.nanmax(scores) <= 1 and not is_binary:
        raise InputError(
            f"data.score_threshold is {threshold:g}, but no score in {quote_name(column)} exceeds 1. "
            f"A cell such as {threshold:g}% is read as {threshold / 100:g}: give the threshold on that scale."
        )
    if threshold is not None and direction == "lower":
        threshold = 0.0 - threshold  # Unlike negation, this never gives -0.0.
    is_verdict = is_binary and threshold is None
    return ExistingDetector(
        column=column,
        direction=direction,
        is_binary=is_verdict,
        threshold=1 if is_verdict else threshold,
        missing_count=0,
    )


def normalize_score_direction(scores: np.ndarray, detector: ExistingDetector) -> np.ndarray:
    """Return `scores` on the stored scale, where higher means attack."""
    return scores if detector.direction == "higher" else float(detector.is_binary) - scores


def _is_reversed(scores: np.ndarray, is_attack: np.ndarray) -> bool:
    """Return whether attacks score significantly lower than benign rows, by the Mann-Whitney test."""
    class_scores = (scores[mask & ~np.isnan(scores)] for mask in (is_attack, ~is_attack))
    attacks, benign = (np.sort(values[:: 1 + len(values) // _MAX_SAMPLE_ROWS]) for values in class_scores)
    if not len(attacks) or not len(benign):
        return False
    doubled_ranks = np.searchsorted(benign, attacks, "left") + np.searchsorted(benign, attacks, "right")
    roc_area = doubled_ranks.mean() / 2 / len(benign)
    standard_error = np.sqrt((len(attacks) + len(benign) + 1) / (12 * len(attacks) * len(benign)))
    return bool(roc_area < 0.5 - _REVERSAL_STANDARD_ERRORS * standard_error)
