"""The `Detector` interface, with its implementations: fitted models, and a score column."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self, override

import numpy as np
import pandas as pd

from reportgen.metrics.samples import Prediction
from reportgen.models.encoding import FeatureEncoder, append_margins
from reportgen.models.fitted_model import FittedModel
from reportgen.models.parallel import TaskExecutor
from reportgen.models.text.scorer import count_margins, score_texts
from reportgen.models.validation import State, get_array, get_value, require_condition
from reportgen.schema.dataset import FeatureType
lazy from reportgen.models.table_detector import TableDetector

MAX_BATCH_CELLS = 4_000_000
MIN_BATCH_ROWS = 500
MIN_BATCH_COUNT = 4  # Spreads even a small table over several cores.


class Detector(ABC):
    """Assigns each row a score, where higher means attack. Implementations are immutable and thread-safe."""

    feature_types: Mapping[str, FeatureType]  # The columns that `features` must have.

    @abstractmethod
    def predict(
        self,
        features: pd.DataFrame | None,
        existing_scores: np.ndarray | None = None,
        *,
        row_indices: np.ndarray | None = None,
        executor: TaskExecutor | None = None,
    ) -> Prediction:
        """Score the rows at `row_indices` (None: all), on `executor` (None: every local core)."""

    @abstractmethod
    def to_state(self) -> State:
        """Return the `detector` entry of the manifest, which `load_detector` reads."""


@dataclass(frozen=True)
class ScoreColumnDetector(Detector):
    """An existing detector, whose scores are a column of the table."""

    feature_types: Mapping[str, FeatureType] = field(default_factory=dict, init=False)

    @override
    def predict(
        self,
        features: pd.DataFrame | None,
        existing_scores: np.ndarray | None = None,
        *,
        row_indices: np.ndarray | None = None,
        executor: TaskExecutor | None = None,
    ) -> Prediction:
        assert existing_scores is not None
        scores = existing_scores if row_indices is None else existing_scores[row_indices]
        return Prediction(np.asarray(scores, dtype=np.float64))

    @override
    def to_state(self) -> State:
        return {"type": "score_column"}


@dataclass(frozen=True)
class DecisionRule:
    """Combines the models' class scores into an attack score and, with many classes, a predicted class."""

    class_costs: np.ndarray | None = None  # Shape (actual, predicted); None with two classes.
    benign_class: int | None = 0

    @property
    def class_count(self) -> int:
        return 2 if self.class_costs is None else len(self.class_costs)

    def predict(self, class_scores: np.ndarray) -> Prediction:
        """Combine `class_scores`, of shape (models, rows, classes)."""
        # The median reaches a threshold when most models do, so the threshold keeps the meaning that it had
        # for each model on its validation fold. A mean would shrink the scores towards the centre.
        if self.class_costs is None:
            return Prediction(np.median(class_scores[:, :, 1], axis=0))
        probabilities = class_scores.mean(axis=0)
        predicted_class = np.einsum("ia,ap->ip", probabilities, self.class_costs).argmin(axis=1)
        if self.benign_class is None:
            return Prediction(probabilities[np.arange(len(probabilities)), predicted_class], predicted_class)
        return Prediction(1 - np.median(class_scores[:, :, self.benign_class], axis=0), predicted_class)

    def to_state(self) -> State:
        return {"class_costs": self.class_costs, "benign_class": self.benign_class}

    @classmethod
    def from_state(cls, state: State) -> Self:
        costs = None if state["class_costs"] is None else get_array(state, "class_costs", (None, None), "fi")
        if costs is not None:
            is_valid = 0 < costs.shape[1] <= costs.shape[0] and np.isfinite(costs).all()
            require_condition(is_valid, "class_costs must be finite, with no more columns than rows")
        rule = cls(costs, None if state["benign_class"] is None else get_value(state, "benign_class", int))
        require_condition(0 <= (rule.benign_class or 0) < rule.class_count, "benign_class is out of range")
        return rule


class ModelDetector(Detector):
    """The fitted models of one candidate, one per validation fold, combined by `decision_rule`."""

    decision_rule: DecisionRule

    @property
    @abstractmethod
    def input_width(self) -> int:
        """The number of columns of a model's input."""

    @abstractmethod
    def predict_class_scores(self, table: pd.DataFrame) -> np.ndarray:
        """Return each model's class scores, with shape (models, rows, classes)."""

    @override
    def predict(
        self,
        features: pd.DataFrame | None,
        existing_scores: np.ndarray | None = None,
        *,
        row_indices: np.ndarray | None = None,
        executor: TaskExecutor | None = None,
    ) -> Prediction:
        assert features is not None
        if row_indices is None:
            if len(features) <= MIN_BATCH_ROWS:  # One batch: copying it and starting a pool would dominate.
                return self._predict_batch(features)
            row_indices = np.arange(len(features))
        batches = split_batches(row_indices, max(self.input_width, self.decision_rule.class_count))
        tasks = (partial(self._predict_batch, features.iloc[batch]) for batch in batches)
        return concatenate_predictions(list((executor or TaskExecutor()).run_tasks(tasks)))

    def _predict_batch(self, table: pd.DataFrame) -> Prediction:
        return self.decision_rule.predict(self.predict_class_scores(table))

    def _describe_features(self) -> list[State]:
        return [{"column": name, "type": value} for name, value in self.feature_types.items()]


def parse_feature_types(state: State) -> dict[str, FeatureType]:
    return {get_value(entry, "column", str): entry["type"] for entry in state["features"]}


@dataclass(frozen=True)
class EnsembleDetector(ModelDetector):
    """Models that read the matrix of `encoder`."""

    feature_types: Mapping[str, FeatureType]
    encoder: FeatureEncoder
    models: Sequence[FittedModel]
    decision_rule: DecisionRule

    @property
    @override
    def input_width(self) -> int:
        return self.encoder.feature_count

    @override
    def predict_class_scores(self, table: pd.DataFrame) -> np.ndarray:
        matrix = self.encoder.transform(table)
        margins = [
            score_texts(table[name], analyzer, [model.text_scorers[index] for model in self.models])
            for index, (name, analyzer) in enumerate(self.encoder.text_inputs)
        ]
        inputs = (append_margins(matrix, [values[i] for values in margins]) for i in range(len(self.models)))
        class_count = self.decision_rule.class_count
        pairs = zip(self.models, inputs, strict=True)
        return np.array([model.predict_class_scores(values, class_count) for model, values in pairs])

    @override
    def to_state(self) -> State:
        return {
            "type": "ensemble",
            "features": self._describe_features(),
            "encoder": self.encoder.to_state(),
            "models": [model.to_state() for model in self.models],
            "decision_rule": self.decision_rule.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        feature_types, rule = parse_feature_types(state), DecisionRule.from_state(state["decision_rule"])
        encoder = FeatureEncoder.from_state(state["encoder"], count_margins(rule.class_count))
        require_condition(
            encoder.feature_types.items() <= feature_types.items(), "the encoder reads an undeclared column"
        )
        models = [FittedModel.from_state(model, encoder, rule.class_count) for model in state["models"]]
        require_condition(models, "models must not be empty")
        return cls(feature_types, encoder, models, rule)


def load_detector(state: State) -> Detector:
    """Validate `state`, as written by `Detector.to_state`, and return its detector."""
    match state["type"]:
        case "score_column":
            return ScoreColumnDetector()
        case "ensemble":
            return EnsembleDetector.from_state(state)
        case "table":
            return TableDetector.from_state(state)
    raise ValueError(f"unknown detector type {state['type']!r}")


def split_batches(row_indices: np.ndarray, column_count: int) -> list[np.ndarray]:
    """Divide `row_indices` into at least one batch, of sizes that do not depend on the machine."""
    max_rows = max(MAX_BATCH_CELLS // column_count, MIN_BATCH_ROWS)
    row_count = len(row_indices)
    batch_count = max(-(-row_count // max_rows), min(row_count // MIN_BATCH_ROWS, MIN_BATCH_COUNT), 1)
    return np.array_split(row_indices, batch_count)


def concatenate_predictions(predictions: Sequence[Prediction]) -> Prediction:
    classes = [batch.predicted_class for batch in predictions if batch.predicted_class is not None]
    scores = np.concatenate([batch.score for batch in predictions])
    return Prediction(scores, np.concatenate(classes) if classes else None)
