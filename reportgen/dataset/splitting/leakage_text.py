"""The rules that decide whether a text column gives the label away.

Legitimate text may predict the label perfectly, through many words. A leak does so through one word, or
through a few values at one position, such as the directory or the family in a file's path.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.parsing.strings import cast_to_text, convert_series_to_arrow, match_regex
from reportgen.dataset.splitting.leakage_rules import ALPHA, SampleLabels

_MAX_TEXT_LENGTH = 300
_MAX_TOKENS = 50
_MAX_POSITION_VALUES = 100  # More values at one position are a vocabulary, not a list of families.
_MAX_POSITIONS = 6  # From each end of a path.
_MIN_CLASS_WORD_RATE = 0.25
_MIN_CLASS_WORD_RATIO = 50

# RE2 patterns of lowercase text.
_URL = r"^([a-z]+://|www\.|([\w-]+\.)+[a-z]{2,}/)"
_PATH = (
    r"^([a-z]:|[\w.~-]*)[/\\](\S*|.*[/\\]\S*)$"
    r"|^\S+\.(exe|dll|sys|apk|bin|elf|jar|msi|pdf|docx?|xlsx?|eml|pcap|json|txt|csv|log|vir|js|ps1|dat|raw)$"
)
_CLASS_WORD = (
    r"malware|malicious|benign|goodware|cleanware|virus|trojan|ransom|phishing|(false|true)[ _-]?positive"
)
_PATH_CLASS_WORD = r"(^|[^a-z])(clean|normal|legit(imate)?|ham|spam|phish|attacks?|mal|infected)($|[^a-z])"


def encode_text(column: pd.Series, target: np.ndarray) -> list[np.ndarray]:
    """Return encodings of `column`, one value per row, of which each may leak the label by itself.

    They are the most discriminative frequent word, the whole text, its first word and, in paths, each part.
    """
    texts = _normalize_text(column)
    words = pc.split_pattern_regex(pc.replace_substring_regex(texts, r"^\PL+", ""), r"\PL+")
    encodings = _encode_best_word(words, target)
    positions = [_encode_cells(texts), _encode_position(words, 0)]
    if not _is_path_column(texts):
        # Values that occur once are pooled, so random names beside dictionary words would look like a leak.
        return encodings + [codes for codes in positions if _is_enumeration(codes, target)]
    parts = pc.split_pattern_regex(pc.replace_substring_regex(texts, r"\d+", ""), r"[/\\_. -]")
    positions += [_encode_position(parts, index) for index in range(-_MAX_POSITIONS, _MAX_POSITIONS)]
    return encodings + [
        codes for codes in positions if np.sum(np.bincount(codes) > 1) <= _MAX_POSITION_VALUES
    ]


def has_class_word(column: pd.Series, labels: SampleLabels) -> bool:
    """Return whether a word such as "malware" is common in one class's text, and nearly absent otherwise."""
    texts = _normalize_text(column)
    if match_regex(texts, _URL).mean() > 0.5:  # An attacker writes the URL, not the analyst.
        return False
    pattern = f"{_CLASS_WORD}|{_PATH_CLASS_WORD}" if _is_path_column(texts) else _CLASS_WORD
    codes = _encode_cells(pc.extract_regex(texts, f"(?P<word>{pattern.replace('(', '(?:')})").flatten()[0])
    counts = np.array(
        [np.bincount(codes[labels.target == code], minlength=codes.max() + 1) for code in (0, 1)]
    )
    sizes, counts = counts.sum(axis=1, keepdims=True), counts[:, 1:]
    rates = counts / sizes
    specific_counts = np.sum(counts * (rates >= _MIN_CLASS_WORD_RATIO * rates[::-1]), axis=1, keepdims=True)
    p_values = labels.column_count * (sizes / sizes.sum()) ** specific_counts
    return bool(np.any((specific_counts >= _MIN_CLASS_WORD_RATE * sizes) & (p_values < ALPHA)))


def _normalize_text(column: pd.Series) -> pa.Array:
    texts = pc.fill_null(cast_to_text(convert_series_to_arrow(column)), "")
    return pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, _MAX_TEXT_LENGTH))


def _is_path_column(texts: pa.Array) -> bool:
    return bool(np.mean(match_regex(texts, _PATH) & ~match_regex(texts, _URL)) > 0.8)


def _encode_cells(cells: pa.Array) -> np.ndarray:
    """Return a code from 1 per distinct cell, and 0 for null."""
    return np.asarray(pc.fill_null(cells.dictionary_encode().indices, -1).to_numpy() + 1)


def _encode_position(lists: pa.Array, index: int) -> np.ndarray:
    """Return the code of each list's item at `index`, which may be negative; 0 if the list is too short."""
    offsets = lists.offsets.to_numpy()
    indices = (offsets[:-1] if index >= 0 else offsets[1:]) + index
    is_outside = (indices < offsets[:-1]) | (indices >= offsets[1:])
    return _encode_cells(lists.values.take(pa.array(indices, mask=is_outside)))


def _encode_best_word(words: pa.Array, target: np.ndarray) -> list[np.ndarray]:
    """Return the indicator of the frequent word whose rate differs most between classes, if any."""
    is_word = pc.utf8_length(words.values).to_numpy() > 1
    if not is_word.any():
        return []
    codes, row_indices = (
        _encode_cells(words.values)[is_word],
        pc.list_parent_indices(words).to_numpy()[is_word],
    )
    vocabulary = np.argsort(-np.bincount(codes), kind="stable")[:_MAX_TOKENS]
    indicators = np.zeros((len(vocabulary) + 1, len(target)), np.float32)  # The last row takes other words.
    indicators[pd.Index(vocabulary).get_indexer(pd.Index(codes)), row_indices] = 1
    rates = [indicators[:-1, target == code].mean(axis=1) for code in range(target.max() + 1)]
    return [indicators[np.ptp(rates, axis=0).argmax()]]


def _is_enumeration(codes: np.ndarray, target: np.ndarray) -> bool:
    """Return whether a few repeated values cover most rows of every class."""
    counts = np.bincount(codes)
    coverage = np.bincount(target, counts[codes] > 1) / np.bincount(target)
    return bool(np.sum(counts > 1) <= _MAX_POSITION_VALUES and coverage.min() >= 0.5)
