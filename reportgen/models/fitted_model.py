"""One fitted model: its preprocessing and its predictor."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.models.encoding import FeatureEncoder
from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.base import Predictor
from reportgen.models.predictors.factory import load_predictor
from reportgen.models.preprocessing import FeatureTransformer
from reportgen.models.text.scorer import NgramScorer
from reportgen.models.validation import State, get_indices, get_value, require_condition


@dataclass(frozen=True)
class FittedModel:
    """Maps its input matrix to class scores, identically in validation, in test and after loading."""

    transformer: FeatureTransformer
    predictor: Predictor
    class_indices: np.ndarray  # The class of each predictor output; a training set may lack some classes.
    text_scorers: tuple[NgramScorer, ...] = ()  # Give the margins of each of the encoder's `text_inputs`.

    def predict_class_scores(
        self, matrix: FeatureMatrix, class_count: int, thread_count: int = 1
    ) -> np.ndarray:
        """Return scores in [0, 1] of shape (rows, class_count); 0 for a class that was not trained."""
        scores = np.zeros((matrix.shape[0], class_count))
        if not len(scores):
            return scores
        with np.errstate(all="ignore"):  # An invalid result is rejected below.
            transformed = self.transformer.transform(matrix)
            scores[:, self.class_indices] = self.predictor.predict_scores(transformed, thread_count)
        require_condition(np.isfinite(scores).all(), "the model returned NaN or infinite scores")
        return scores

    def to_state(self) -> State:
        return {
            "transformer": self.transformer.to_state(),
            "predictor": self.predictor.to_state(),
            "class_indices": self.class_indices,
            "text_scorers": [scorer.to_state() for scorer in self.text_scorers],
        }

    @classmethod
    def from_state(cls, state: State, encoder: FeatureEncoder, class_count: int) -> Self:
        class_indices = get_indices(state, "class_indices", class_count)
        require_condition(
            0 < len(class_indices) == len(set(class_indices)), "class_indices must be unique and not empty"
        )
        transformer = FeatureTransformer.from_state(
            state["transformer"], encoder.category_counts, encoder.feature_count
        )
        feature_count = len(transformer.get_source_indices(encoder.feature_count))
        predictor = load_predictor(state["predictor"], feature_count, len(class_indices))
        entries = get_value(state, "text_scorers", list)
        require_condition(len(entries) == len(encoder.text_inputs), "text_scorers does not match text_inputs")
        scorers = tuple(NgramScorer.from_state(entry, encoder.margin_count) for entry in entries)
        return cls(transformer, predictor, class_indices, scorers)
