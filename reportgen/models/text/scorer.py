"""Linear models on n-grams, whose margins are input columns of every other model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reportgen.models.text.characters import factorize_texts, split_chunks
from reportgen.models.text.ngrams import ANALYZERS, NgramMatrix, extract_ngrams
from reportgen.models.validation import State, get_array, require_condition


@dataclass(frozen=True)
class NgramScorer:
    """A linear function of the n-grams of one cell. An n-gram that is not in `hashes` adds nothing."""

    hashes: np.ndarray  # uint32, strictly ascending.
    coefficients: np.ndarray  # float32, shape (len(hashes), margins).
    intercepts: np.ndarray  # float32, shape (margins,).

    def compute_margins(self, ngrams: NgramMatrix) -> np.ndarray:
        """Return shape (cells, margins). Terms are added in hash order, so batching changes no result."""
        indices = np.searchsorted(self.hashes, ngrams.hashes)
        is_known = indices < len(self.hashes)
        is_known[is_known] = self.hashes[indices[is_known]] == ngrams.hashes[is_known]
        return ngrams.values[:, is_known] @ self.coefficients[indices[is_known]] + self.intercepts

    def to_state(self) -> State:
        return {"hashes": self.hashes, "coefficients": self.coefficients, "intercepts": self.intercepts}

    @classmethod
    def from_state(cls, state: State, margin_count: int) -> Self:
        hashes = get_array(state, "hashes", (None,), "u")
        require_condition((hashes[1:] > hashes[:-1]).all(), "hashes must be strictly ascending")
        coefficients = get_array(state, "coefficients", (len(hashes), margin_count))
        intercepts = get_array(state, "intercepts", (margin_count,))
        is_finite = np.isfinite(coefficients).all() and np.isfinite(intercepts).all()
        require_condition(is_finite, "coefficients and intercepts must be finite")
        return cls(hashes, coefficients, intercepts)


def count_margins(class_count: int) -> int:
    """Two classes share one margin; otherwise each class has its own, against the rest."""
    return 1 if class_count == 2 else class_count


def score_texts(column: pd.Series, analyzer: str, scorers: Sequence[NgramScorer]) -> np.ndarray:
    """Return shape (len(scorers), len(column), margins). Each distinct cell is analyzed once."""
    text_indices, texts = factorize_texts(column)
    chunks = (extract_ngrams(chunk, ANALYZERS[analyzer]) for chunk in split_chunks(texts))
    margins = [[scorer.compute_margins(ngrams) for scorer in scorers] for ngrams in chunks]
    return np.concatenate(margins, axis=1)[:, text_indices]
