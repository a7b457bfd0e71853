"""Sparse matrices of hashed character and word n-grams, computed with array operations.

Stored models hold these hashes, so no result of an existing analyzer may change. Add an analyzer instead.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from scipy.sparse import csc_array

from reportgen.dataset.splitting.hashing import mix_bits
from reportgen.models.text.characters import (
    MAX_TEXT_LENGTH,
    WORD_CATEGORIES,
    CodePoints,
    mark_run_starts,
    sort_distinct,
    split_chunks,
)

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Odd, so a product depends on every bit of the prefix's hash.
_ROW_MASK = np.uint64(2**32 - 1)


class Analyzer(NamedTuple):
    """A way to divide text into tokens, and the n-grams of those tokens that are features."""

    hash_tokens: Callable[[CodePoints], tuple[np.ndarray, np.ndarray]]  # Returns uint64 hashes and rows.
    max_ngram_size: int
    max_length: int  # Characters read from each cell.
    ngrams_per_character: float  # Typical; for memory budgets.


class NgramMatrix(NamedTuple):
    """The n-grams that occur in each cell. Every row with an n-gram has unit Euclidean norm."""

    values: csc_array  # float32, shape (cells, len(hashes)).
    hashes: np.ndarray  # uint32, ascending: the n-gram of each column.


def _hash_characters(points: CodePoints) -> tuple[np.ndarray, np.ndarray]:
    return mix_bits(points.codes), points.rows


def _hash_words(points: CodePoints) -> tuple[np.ndarray, np.ndarray]:
    """A word is a run of WORD_CATEGORIES. Its hash is the sum of the hashes of (offset, character)."""
    is_word = points.match_categories(WORD_CATEGORIES)
    starts = np.flatnonzero(mark_run_starts(is_word)[is_word])
    codes = points.codes[is_word]
    offsets = np.arange(len(codes)) - np.repeat(starts, np.diff(starts, append=len(codes)))
    return np.add.reduceat(mix_bits(offsets << 32 | codes), starts), points.rows[is_word][starts]


ANALYZERS = {
    "characters": Analyzer(_hash_characters, 5, 2_000, 4),
    # Pairs outnumber words, so they would bury a few keywords in noise. Words alone have their own score.
    "words": Analyzer(_hash_words, 1, MAX_TEXT_LENGTH, 0.2),
    "word_pairs": Analyzer(_hash_words, 2, MAX_TEXT_LENGTH, 0.4),
}


def extract_ngrams(texts: pa.Array, analyzer: Analyzer) -> NgramMatrix:
    """Return the n-grams of the lowercased `texts`, which have no nulls."""
    texts = pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, analyzer.max_length))
    # Sorting (hash, row) pairs removes repeats and gives the column-major layout in one step.
    keys = sort_distinct(np.concatenate(list(_generate_keys(texts, analyzer))))
    rows = (keys & _ROW_MASK).astype(np.int32)
    keys >>= np.uint64(32)
    starts = np.flatnonzero(mark_run_starts(keys))
    norms = np.sqrt(np.maximum(np.bincount(rows, minlength=len(texts)), 1), dtype=np.float32)
    pointers = np.append(starts, len(keys)).astype(np.int32)
    values = csc_array(((1 / norms)[rows], rows, pointers), shape=(len(texts), len(starts)))
    return NgramMatrix(values, keys[starts].astype(np.uint32))


def _generate_keys(texts: pa.Array, analyzer: Analyzer) -> Iterator[np.ndarray]:
    """Yield uint64 keys with an n-gram's hash in the high 32 bits and its row in the low 32 bits."""
    first_row = 0
    for chunk in split_chunks(texts):
        tokens, rows = analyzer.hash_tokens(CodePoints.from_texts(chunk))
        rows, hashes = rows + np.uint32(first_row), tokens
        yield hashes & ~_ROW_MASK | rows
        for offset in range(1, analyzer.max_ngram_size):
            hashes = hashes[:-1] * _MULTIPLIER + tokens[offset:]
            yield (hashes & ~_ROW_MASK | rows[offset:])[rows[offset:] == rows[:-offset]]
        first_row += len(chunk)
