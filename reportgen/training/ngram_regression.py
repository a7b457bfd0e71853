"""Ridge regression on n-grams, each scaled by its naive Bayes log-count ratio (Wang and Manning, 2012)."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
lazy from scipy.sparse import csc_array

from reportgen.models.text.ngrams import ANALYZERS, NgramMatrix, extract_ngrams
from reportgen.models.text.scorer import NgramScorer

MAX_NGRAMS = 2**19
MAX_COEFFICIENTS = 2**21  # With many classes, this limits the n-grams.
RIDGE_PENALTY = 0.5  # For scaled rows whose mean squared norm is 1.
MIN_SCALE = 0.25  # Added to each ratio: an n-gram that is neutral alone may matter beside others.
MAX_ITERATIONS = 30
TOLERANCE = 1e-3  # On the residual's norm, relative to its initial value.
_TINY = np.float32(1e-20)


def fit_ngram_scorer(texts: pa.Array, analyzer: str, targets: np.ndarray, weights: np.ndarray) -> NgramScorer:
    """Fit each column of the boolean `targets` once with each column of `weights`. Both have a row per text.

    The scorer's margins are ordered by column of `weights`, then of `targets`. A text with weight 0 has no
    effect on that fit, so one call cross-fits all folds.
    """
    max_ngrams = min(MAX_NGRAMS, MAX_COEFFICIENTS // targets.shape[1])
    ngrams = _select_frequent_ngrams(extract_ngrams(texts, ANALYZERS[analyzer]), max_ngrams)
    fits = [_fit_ridge(ngrams.values, target[:, None], weights.astype(np.float32)) for target in targets.T]
    coefficients, intercepts = (np.stack(arrays, axis=-1) for arrays in zip(*fits, strict=True))
    return NgramScorer(ngrams.hashes, coefficients.reshape(-1, intercepts.size), intercepts.ravel())


def _select_frequent_ngrams(ngrams: NgramMatrix, max_count: int) -> NgramMatrix:
    if len(ngrams.hashes) <= max_count:
        return ngrams
    indices = np.sort(np.argsort(-np.diff(ngrams.values.indptr), kind="stable")[:max_count])
    return NgramMatrix(ngrams.values[:, indices], ngrams.hashes[indices])


def _fit_ridge(matrix: csc_array, target: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return coefficients of shape (n-grams, fits) and an intercept per fit. `target` has shape (rows, 1)."""

    def sum_by_ngram(values: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
        return csc_array((values, matrix.indices, matrix.indptr), shape=matrix.shape).T @ row_weights

    totals = weights.sum(axis=0) + _TINY
    prevalence = (weights * target).sum(axis=0) / totals
    # Each class's smoothing is proportional to its size, so an n-gram without occurrences has a ratio of 1.
    positive, negative = (
        sum_by_ngram(np.ones_like(matrix.data), weights * mask) / np.maximum(fraction, 1 / (totals + 1)) + 2
        for mask, fraction in ((target, prevalence), (~target, 1 - prevalence))
    )
    scales = np.abs(np.log(positive / negative)) + MIN_SCALE
    squared_norms = _multiply_columns(sum_by_ngram(np.square(matrix.data), weights), np.square(scales))
    scales *= np.sqrt(totals / np.maximum(squared_norms, 1))

    def multiply_hessian(vectors: np.ndarray) -> np.ndarray:
        return scales * (matrix.T @ (weights * (matrix @ (scales * vectors)))) + RIDGE_PENALTY * vectors

    gradients = scales * (matrix.T @ (weights * (target - prevalence)))
    return scales * _solve_conjugate_gradients(multiply_hessian, gradients), prevalence


def _multiply_columns(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the dot product of each pair of columns. BLAS would round differently by thread count."""
    return np.einsum("ij,ij->j", first, second)


def _solve_conjugate_gradients(multiply: Callable[[np.ndarray], np.ndarray], sides: np.ndarray) -> np.ndarray:
    """Solve `multiply(x) = sides` by column. Unlike SciPy's solver, one sparse product serves all columns."""
    solutions, residuals, directions = np.zeros_like(sides), sides.copy(), sides.copy()
    initial_norms = norms = _multiply_columns(residuals, residuals)
    for _ in range(MAX_ITERATIONS):
        # A converged column stops moving, so that its result is independent of the other columns.
        if not (is_active := norms > TOLERANCE**2 * initial_norms).any():
            break
        products = multiply(directions)
        steps = is_active * norms / (_multiply_columns(directions, products) + _TINY)
        solutions += steps * directions
        residuals -= steps * products
        previous_norms, norms = norms, _multiply_columns(residuals, residuals)
        directions *= is_active * norms / (previous_norms + _TINY)
        directions += residuals
    return solutions
