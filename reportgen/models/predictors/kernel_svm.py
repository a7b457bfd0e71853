"""The kernel support vector machine, evaluated with NumPy in libsvm's order of operations."""

from itertools import combinations, pairwise
from typing import override

import numpy as np
from scipy.special import expit, inv_boxcox

from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.base import Predictor, normalize_margins
from reportgen.models.validation import State, get_array, get_indices, get_value, require_condition

KERNELS = ("linear", "poly", "rbf", "sigmoid")
MAX_BLOCK_CELLS = 2**16  # Of a temporary array, so that it fits in the cache.
MIN_PAIRWISE_PROBABILITY = 1e-7  # This and the next two are libsvm's constants.
COUPLING_TOLERANCE = 0.005
MAX_COUPLING_ITERATIONS = 100


class KernelSvmPredictor(Predictor):
    """One decision function per pair of classes, over support vectors that are grouped by class."""

    def __init__(self, state: State, feature_count: int, class_count: int) -> None:
        super().__init__(state, feature_count, class_count)
        self._class_count, self._pairs = class_count, list(combinations(range(class_count), 2))
        self._vectors = get_array(state, "support_vectors", (None, feature_count))
        vector_count = len(self._vectors)
        counts = get_indices(state, "support_counts", vector_count + 1, class_count)
        require_condition(0 < counts.sum() == vector_count, "support_counts does not match support_vectors")
        self._class_vectors = [np.arange(*bounds) for bounds in pairwise([0, *counts.cumsum()])]
        self._coefficients = get_array(state, "dual_coefficients", (class_count - 1, vector_count))
        self._intercepts = get_array(state, "intercepts", (len(self._pairs),))
        self._kernel, self._degree = get_value(state, "kernel", str), get_value(state, "degree", int)
        self._gamma, self._offset = get_value(state, "gamma", float), get_value(state, "coef0", float)
        require_condition(self._kernel in KERNELS, f"kernel must be one of {KERNELS}; got {self._kernel!r}")
        self.has_probabilities = state["platt_parameters"] is not None
        if self.has_probabilities:
            self._platt_parameters = get_array(state, "platt_parameters", (2, len(self._pairs)))
        self._is_one_vs_rest = get_value(state, "is_one_vs_rest", bool)
        require_condition(
            self._is_one_vs_rest or self.has_probabilities or class_count <= 3,
            "decision_function_shape='ovo' does not give one score per class",
        )

    @override
    def predict_scores(self, matrix: FeatureMatrix, thread_count: int = 1) -> np.ndarray:
        rows = np.ascontiguousarray(matrix, dtype=np.float64)
        block_size = max(MAX_BLOCK_CELLS // len(self._vectors), 1)
        blocks = (rows[start : start + block_size] for start in range(0, len(rows), block_size))
        margins = np.concatenate([self._compute_margins(block) for block in blocks])
        if self.has_probabilities:
            return _couple_probabilities(self._compute_pairwise_probabilities(margins))
        if self._class_count == 2:
            return normalize_margins(-margins)
        return normalize_margins(self._count_votes(margins) if self._is_one_vs_rest else margins)

    def _compute_kernel(self, rows: np.ndarray) -> np.ndarray:
        """Return shape (rows, support vectors). One dot product per cell is independent of the batch."""
        if self._kernel == "rbf":
            distances = np.empty((len(rows), len(self._vectors)))
            block_size = max(MAX_BLOCK_CELLS // rows.size, 1)
            for start in range(0, len(self._vectors), block_size):
                differences = rows[:, None] - self._vectors[start : start + block_size]
                distances[:, start : start + block_size] = np.vecdot(differences, differences)
            # With lambda 0 this is the C library's exp, as in libsvm; np.exp rounds differently on AVX-512.
            return inv_boxcox(-self._gamma * distances, 0)
        products = np.vecdot(rows[:, None], self._vectors)
        if self._kernel == "linear":
            return products
        products = self._gamma * products + self._offset
        return np.tanh(products) if self._kernel == "sigmoid" else _compute_power(products, self._degree)

    def _compute_margins(self, rows: np.ndarray) -> np.ndarray:
        """Return shape (rows, pairs), positive where the pair's first class wins."""
        kernel = self._compute_kernel(rows)
        margins = np.empty((len(rows), len(self._pairs)))
        for pair_index, (first, second) in enumerate(self._pairs):
            terms = [
                kernel[:, vectors] * self._coefficients[row, vectors]
                for row, vectors in (
                    (second - 1, self._class_vectors[first]),
                    (first, self._class_vectors[second]),
                )
            ]
            margins[:, pair_index] = np.hstack(terms).cumsum(axis=1)[:, -1]  # A strictly sequential sum.
        return margins + self._intercepts

    def _count_votes(self, margins: np.ndarray) -> np.ndarray:
        """Return each class's pairwise wins, plus a term in (-1/3, 1/3) that breaks ties by total margin."""
        votes, totals = np.zeros((2, len(margins), self._class_count))
        for margin, (first, second) in zip(margins.T, self._pairs, strict=True):
            votes[:, first] += margin >= 0
            votes[:, second] += margin < 0
            totals[:, first] += margin
            totals[:, second] -= margin
        return votes + totals / (3 * (np.abs(totals) + 1))

    def _compute_pairwise_probabilities(self, margins: np.ndarray) -> np.ndarray:
        """Return shape (rows, classes, classes): P(class i | class i or j) by Platt scaling."""
        slopes, intercepts = self._platt_parameters
        probabilities = expit(-(margins * slopes + intercepts))
        probabilities = probabilities.clip(MIN_PAIRWISE_PROBABILITY, 1 - MIN_PAIRWISE_PROBABILITY)
        result = np.zeros((len(margins), self._class_count, self._class_count))
        first, second = np.transpose(self._pairs)
        result[:, first, second], result[:, second, first] = probabilities, 1 - probabilities
        return result


def _compute_power(base: np.ndarray, exponent: int) -> np.ndarray:
    """Return `base ** exponent` by repeated squaring, which rounds identically on every processor."""
    result = np.ones_like(base)
    while exponent > 0:
        if exponent % 2:
            result *= base
        base, exponent = base * base, exponent // 2
    return result


def _couple_probabilities(pairwise_probabilities: np.ndarray) -> np.ndarray:
    """Return class probabilities p by minimizing p'Qp: the second method of Wu, Lin and Weng (2004)."""
    row_count, class_count, _ = pairwise_probabilities.shape
    quadratic = -pairwise_probabilities * pairwise_probabilities.transpose(0, 2, 1)
    diagonal = np.arange(class_count)
    quadratic[:, diagonal, diagonal] = np.square(pairwise_probabilities).sum(axis=1)
    probabilities = np.full((row_count, class_count), 1 / class_count)
    for _ in range(max(MAX_COUPLING_ITERATIONS, class_count)):
        gradient = (quadratic * probabilities[:, None]).sum(axis=2)
        objective = (probabilities * gradient).sum(axis=1)
        is_active = np.abs(gradient - objective[:, None]).max(axis=1) >= COUPLING_TOLERANCE / class_count
        if not is_active.any():
            break
        for index in range(class_count):
            curvature = quadratic[:, index, index]
            step = np.where(is_active, (objective - gradient[:, index]) / curvature, 0)
            probabilities[:, index] += step
            objective = (objective + step * (step * curvature + 2 * gradient[:, index])) / (1 + step) ** 2
            gradient = (gradient + step[:, None] * quadratic[:, index]) / (1 + step[:, None])
            probabilities /= 1 + step[:, None]
    return probabilities
