"""Encode the columns by which results are broken down."""

from itertools import pairwise

import numpy as np
import pandas as pd

from reportgen.dataset.parsing.numbers import convert_to_numbers
from reportgen.dataset.parsing.strings import factorize_text
from reportgen.schema.dataset import SliceNames

EMPTY_NAME = "(empty)"
POOLED_NAME = "(all others)"
POOLED_UNSEEN_NAME = "(others, not in training)"
_MAX_VALUES = 50
_MAX_UNBINNED_NUMBERS = 20
_BIN_COUNT = 5


def encode_slice(name: str, column: pd.Series, is_test: np.ndarray) -> tuple[np.ndarray, SliceNames]:
    """Return an int16 code per row, and the codes' names. A column of many numbers is binned."""
    codes, texts = factorize_text(column)
    if len(texts) > _MAX_UNBINNED_NUMBERS + 1:  # The last text is the empty cell's.
        numbers = convert_to_numbers(pd.Series(texts, dtype="str"))
        if np.mean(np.isnan(numbers)) < 0.1:
            codes, texts = _assign_quantile_bins(numbers[codes])
    return pool_slice_values(name, codes, [text or EMPTY_NAME for text in texts], is_test)


def pool_slice_values(
    name: str, codes: np.ndarray, texts: list[str], is_test: np.ndarray
) -> tuple[np.ndarray, SliceNames]:
    """Recode `codes`, which index `texts`, in descending order of test frequency.

    Values past _MAX_VALUES go to two pools: those that development rows have, and those that they lack.
    """
    merged_codes, values = pd.factorize(pd.Index(texts), sort=True)
    codes = merged_codes[codes]
    test_counts, development_counts = (
        np.bincount(codes[mask], minlength=len(values)) for mask in (is_test, ~is_test)
    )
    is_unseen = development_counts == 0
    order = np.lexsort((-development_counts, -test_counts))
    order = order[: np.count_nonzero(test_counts + development_counts)]
    named = order if len(order) <= _MAX_VALUES else order[: _MAX_VALUES - 2]
    pooled = order[len(named) :]
    names, unseen_codes = values[named].tolist(), np.flatnonzero(is_unseen[named]).tolist()
    new_codes = np.zeros(len(values), np.int16)
    new_codes[named] = np.arange(len(named))
    for pool_name, is_unseen_pool in ((POOLED_NAME, False), (POOLED_UNSEEN_NAME, True)):
        if len(members := pooled[is_unseen[pooled] == is_unseen_pool]):
            new_codes[members] = len(names)
            if is_unseen_pool:
                unseen_codes.append(len(names))
            names.append(pool_name)
    return new_codes[codes], SliceNames(column=name, values=names, unseen_codes=unseen_codes)


def _assign_quantile_bins(numbers: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return a bin code per number, and the bins' names. Edges are rounded to three significant digits."""
    quantiles = np.nanquantile(numbers, np.arange(1, _BIN_COUNT) / _BIN_COUNT, method="higher")
    edges = np.unique([float(f"{edge:.3g}") for edge in quantiles])
    if len(edges) < len(np.unique(quantiles)):  # Rounding merged edges, as it does for years.
        edges = np.unique(quantiles)
    edge_texts = [np.format_float_positional(edge, trim="-") for edge in edges]
    inner_names = [f"{low} to under {high}" for low, high in pairwise(edge_texts)]
    codes = np.where(np.isnan(numbers), len(edges) + 1, np.searchsorted(edges, numbers, side="right"))
    return codes, [f"under {edge_texts[0]}", *inner_names, f"{edge_texts[-1]} or more", ""]
