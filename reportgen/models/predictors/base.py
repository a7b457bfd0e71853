"""The `Predictor` interface."""

from abc import ABC, abstractmethod

import numpy as np
lazy from scipy.special import expit, softmax

from reportgen.models.matrix import FeatureMatrix
from reportgen.models.validation import State


class Predictor(ABC):
    """A thread-safe scoring function, defined entirely by `state`.

    A subclass's constructor checks `state` against `feature_count` and `class_count`, and raises ValueError
    for any shape or index that scoring could not safely use.
    """

    has_probabilities = True  # False if the scores are transformed margins.

    def __init__(self, state: State, feature_count: int, class_count: int) -> None:
        self._state = state

    @abstractmethod
    def predict_scores(self, matrix: FeatureMatrix, thread_count: int = 1) -> np.ndarray:
        """Return scores of shape (rows, class_count), which do not depend on `thread_count`."""

    def to_state(self) -> State:
        return self._state


def normalize_margins(margins: np.ndarray) -> np.ndarray:
    """Map margins of shape (rows, 1) or (rows, classes) to class scores. A binary margin of 0 gives 0.5."""
    return expit(margins * [-1, 1]) if margins.shape[1] == 1 else softmax(margins, axis=1)


def expand_binary_scores(scores: np.ndarray) -> np.ndarray:
    """Return shape (rows, classes) from that shape, or from a vector of positive-class probabilities."""
    return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores
