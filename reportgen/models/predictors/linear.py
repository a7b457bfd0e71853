"""Logistic regression and the linear support vector machine."""

from typing import override

import numpy as np

from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.base import Predictor, normalize_margins
from reportgen.models.validation import State, get_array, get_value


class LinearPredictor(Predictor):
    """One margin per class, or a single margin for two classes."""

    def __init__(self, state: State, feature_count: int, class_count: int) -> None:
        super().__init__(state, feature_count, class_count)
        margin_count = 1 if class_count == 2 else class_count
        coefficients = get_array(state, "coefficients", (margin_count, feature_count))
        self._coefficients = np.ascontiguousarray(coefficients, dtype=np.float64)
        self._intercepts = get_array(state, "intercepts", (margin_count,))
        self.has_probabilities = get_value(state, "has_probabilities", bool)

    @override
    def predict_scores(self, matrix: FeatureMatrix, thread_count: int = 1) -> np.ndarray:
        # Unlike einsum, a BLAS product rounds a row differently depending on its position in the batch.
        rows = np.ascontiguousarray(matrix, dtype=np.float64)
        return normalize_margins(np.einsum("ij,kj->ik", rows, self._coefficients) + self._intercepts)
