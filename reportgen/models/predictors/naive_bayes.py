"""Gaussian naive Bayes."""

from typing import override

import numpy as np
from scipy.special import logsumexp

from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.base import Predictor
from reportgen.models.validation import State, get_array, require_condition


class NaiveBayesPredictor(Predictor):
    """An independent normal distribution per class and feature, evaluated in the arrays' own precision."""

    def __init__(self, state: State, feature_count: int, class_count: int) -> None:
        super().__init__(state, feature_count, class_count)
        self._priors = get_array(state, "priors", (class_count,))
        self._means = get_array(state, "means", (class_count, feature_count))
        self._variances = get_array(state, "variances", (class_count, feature_count))
        require_condition((self._variances > 0).all(), "variances must be positive")

    @override
    def predict_scores(self, matrix: FeatureMatrix, thread_count: int = 1) -> np.ndarray:
        log_likelihoods = []
        for prior, means, variances in zip(self._priors, self._means, self._variances, strict=True):
            log_normalizer = -0.5 * np.sum(np.log(2 * np.pi * variances))
            distances = np.sum((matrix - means) ** 2 / variances, axis=1)
            log_likelihoods.append(np.log(prior) + (log_normalizer - 0.5 * distances))
        joint = np.stack(log_likelihoods).T
        return np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
