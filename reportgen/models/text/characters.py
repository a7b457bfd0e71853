"""A text column as one array of Unicode code points, and the character statistics of each cell."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.parsing.strings import cast_to_text, convert_series_to_arrow

MAX_TEXT_LENGTH = 20_000  # Characters. The rest of a cell is ignored.
MAX_CHUNK_CHARACTERS = 200_000  # Bounds the temporary arrays, which take about 200 bytes per character.
BOUNDARY = "\n"  # Encloses each cell, so that n-grams can express "starts with" and "ends with".

# The subject of a tree rule on each column of `compute_statistics`, before the column's name.
STATISTIC_NAMES = (
    "the length of",
    "the number of words in",
    "the number of distinct characters in",
    "the percentage of digits in",
    "the percentage of capitals in",
    "the percentage of symbols in",
)

_ASCII_SIZE = 128
_ASCII_CATEGORIES = np.array([unicodedata.category(chr(code)) for code in range(_ASCII_SIZE)])
WORD_CATEGORIES = ("L", "M", "N")  # Letters, combining marks and numbers, as Unicode category prefixes.


class CodePoints(NamedTuple):
    """The characters of consecutive cells, each enclosed in BOUNDARY. Arrays have shape (characters,)."""

    codes: np.ndarray  # uint32.
    rows: np.ndarray  # The index of each character's cell.

    @classmethod
    def from_texts(cls, texts: pa.Array) -> CodePoints:
        joined = BOUNDARY.join(f"{BOUNDARY}{text}" for text in texts.to_pylist()) + BOUNDARY * bool(texts)
        rows = np.repeat(np.arange(len(texts), dtype=np.uint32), get_lengths(texts) + 2)
        return cls(np.frombuffer(joined.encode("utf-32-le"), "<u4"), rows)

    def match_categories(self, prefixes: tuple[str, ...]) -> np.ndarray:
        """Return a mask of the characters whose Unicode general category starts with one of `prefixes`."""
        table = np.zeros(self.codes.max(initial=_ASCII_SIZE) + 1, bool)
        for prefix in prefixes:
            table[:_ASCII_SIZE] |= np.strings.startswith(_ASCII_CATEGORIES, prefix)
        others = pd.unique(self.codes[self.codes >= _ASCII_SIZE])
        table[others] = [unicodedata.category(chr(code)).startswith(prefixes) for code in others]
        return table[self.codes]


def factorize_texts(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Return each row's index into the distinct cells, and those cells. A missing cell is empty."""
    texts = cast_to_text(convert_series_to_arrow(column)).fill_null("")
    encoded = pc.utf8_slice_codeunits(texts, 0, MAX_TEXT_LENGTH).dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


def get_lengths(texts: pa.Array) -> np.ndarray:
    return pc.utf8_length(texts).to_numpy()


def split_chunks(texts: pa.Array) -> Iterator[pa.Array]:
    """Yield at least one slice of `texts`, each of about MAX_CHUNK_CHARACTERS characters."""
    chunk_indices = np.cumsum(get_lengths(texts) + 2) // MAX_CHUNK_CHARACTERS
    starts = [0, *(np.flatnonzero(np.diff(chunk_indices)) + 1)]
    for start, stop in zip(starts, [*starts[1:], len(texts)], strict=True):
        yield texts[start:stop]


def sort_distinct(keys: np.ndarray) -> np.ndarray:
    """Return the distinct `keys` in ascending order, sorting `keys` in place. Faster than `np.unique`."""
    keys.sort()
    return keys[mark_run_starts(keys)]


def mark_run_starts(values: np.ndarray) -> np.ndarray:
    """Return a mask of the entries that differ from their predecessor."""
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start


def compute_statistics(column: pd.Series) -> np.ndarray:
    """Return float32 of shape (len(column), len(STATISTIC_NAMES))."""
    text_indices, texts = factorize_texts(column)
    return np.concatenate([_compute_chunk_statistics(chunk) for chunk in split_chunks(texts)])[text_indices]


def _compute_chunk_statistics(texts: pa.Array) -> np.ndarray:
    points, lengths = CodePoints.from_texts(texts), get_lengths(texts)

    def count_by_cell(rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=len(texts))

    is_word = points.match_categories(WORD_CATEGORIES)
    distinct_keys = sort_distinct(points.rows.astype(np.int64) << 32 | points.codes)
    percentages = [
        100 * count_by_cell(points.rows[points.match_categories(prefixes)]) / np.maximum(lengths, 1)
        for prefixes in (("Nd",), ("Lu",), ("P", "S"))
    ]
    word_counts = count_by_cell(points.rows[is_word & mark_run_starts(is_word)])
    distinct_counts = count_by_cell(distinct_keys >> 32) - 1  # Without BOUNDARY.
    return np.column_stack([lengths, word_counts, distinct_counts, *percentages]).astype(np.float32)
