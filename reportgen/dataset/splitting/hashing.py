"""64-bit hashes of values and rows.

Stored runs hold these hashes and splits are derived from them, so no result here may ever change. That
includes every salt string, and the three normalizers, which are deliberate copies of functions in
`dataset.parsing` so that those can evolve.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import pandas as pd

from reportgen.dataset.parsing.matrix import get_numeric_mask, make_block_slices

EMPTY_HASH = np.uint64(0)
_BATCH_ROWS = 1 << 16
_NAME_SEPARATORS = re.compile(r"[\s_\-\ufeff]+")
_INTEGER_WITH_DECIMALS = re.compile(r"(-?\d+)[.,]0+")
_MAX_FLOAT32 = np.float32(1e37)


def _normalize_name(name: str) -> str:
    return _NAME_SEPARATORS.sub("", unicodedata.normalize("NFKC", name)).casefold().lstrip("#") or name


def _normalize_value(value: object) -> str:
    text = str(value).strip()
    match = _INTEGER_WITH_DECIMALS.fullmatch(text)
    return match[1] if match else text


def _normalize_numbers(numbers: pd.DataFrame) -> np.ndarray:
    """Return a float32 matrix of shape (columns, rows)."""
    with np.errstate(over="ignore"):
        return numbers.to_numpy(np.float32, na_value=np.nan).T.clip(-_MAX_FLOAT32, _MAX_FLOAT32)


def mix_bits(values: np.ndarray) -> np.ndarray:
    """Apply the SplitMix64 finalizer, a bijection on uint64 that maps 0 to 0."""
    mixed = values.astype(np.uint64)
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def hash_texts(texts: Iterable[str]) -> np.ndarray:
    """Return the 64-bit BLAKE2b digest of each text, and EMPTY_HASH for ""."""
    digests = (
        blake2b(text.encode(errors="replace"), digest_size=8).digest() if text else bytes(8) for text in texts
    )
    return np.frombuffer(b"".join(digests), dtype="<u8")


def hash_values(column: pd.Series, *, fold_case: bool = False) -> np.ndarray:
    """Return one hash per cell, equal for 7, 7.0 and " 7", and EMPTY_HASH for a missing cell."""
    codes, values = pd.factorize(column)
    texts = [*map(_normalize_value, values.tolist()), ""]  # Code -1, a missing cell, selects the last.
    return hash_texts(map(str.casefold, texts) if fold_case else texts)[codes]


def hash_names(names: list[str]) -> np.ndarray:
    """Return one salt per column name. Case and separators count only between otherwise equal names."""
    keys = [_normalize_name(name) for name in names]
    key_counts = Counter(keys)
    return hash_texts(
        f"column {key if key_counts[key] == 1 else name}" for key, name in zip(keys, names, strict=True)
    )


def hash_rows(frame: pd.DataFrame) -> np.ndarray:
    """Return, for each row of a typed frame, the sum of its non-missing cells' hashes, salted by column.

    The result is independent of column order and of columns that are empty.
    """
    salts = hash_names(frame.columns.tolist())
    is_numeric = get_numeric_mask(frame)
    row_hashes = np.zeros(len(frame), np.uint64)
    for start in range(0, len(frame) if is_numeric.any() else 0, _BATCH_ROWS):
        batch = slice(start, start + _BATCH_ROWS)
        numbers = _normalize_numbers(frame.iloc[batch].loc[:, is_numeric])
        row_hashes[batch] = hash_matrix(numbers, salts[is_numeric])
    for column_index in np.flatnonzero(~is_numeric):
        cell_hashes = hash_values(frame.iloc[:, column_index])
        row_hashes += mix_bits(cell_hashes ^ salts[column_index]) * (cell_hashes != EMPTY_HASH)
    return row_hashes


def hash_matrix(matrix: np.ndarray, salts: np.ndarray) -> np.ndarray:
    """Return the row hashes of a float32 `matrix` of shape (columns, rows), given one salt per column."""
    row_hashes = np.zeros(matrix.shape[1], np.uint64)
    for block in make_block_slices(len(matrix), matrix.shape[1], max_cells=1 << 16):
        values = matrix[block] + np.float32(0)  # Converts -0.0 to 0.0.
        cell_hashes = mix_bits(values.view(np.uint32) ^ salts[block, None])
        cell_hashes *= ~np.isnan(values)
        row_hashes += cell_hashes.sum(axis=0)
    return row_hashes


def hash_to_uniform(keys: np.ndarray, seed: int, salt: str) -> np.ndarray:
    """Map each uint64 key to a float in [0, 1), independently for each `seed` and `salt`."""
    return (mix_bits(keys ^ hash_texts([f"{salt} {seed}"])) >> np.uint64(11)) / 2.0**53


def find_members(values: np.ndarray, sorted_values: np.ndarray) -> np.ndarray:
    """Return whether each of `values` is in `sorted_values`."""
    if not len(sorted_values):
        return np.zeros(len(values), bool)
    return np.asarray(sorted_values.take(np.searchsorted(sorted_values, values), mode="clip") == values)


def sample_bottom_k(priorities: np.ndarray, indices: np.ndarray, max_count: int) -> np.ndarray:
    """Return up to `max_count` of `indices`, in ascending order of `priorities[indices]`.

    With priorities from `hash_to_uniform`, this is a random sample that is independent of row order.
    """
    if len(indices) > max_count:
        indices = indices[np.argpartition(priorities[indices], max_count)[:max_count]]
    return indices[np.argsort(priorities[indices], kind="stable")]
