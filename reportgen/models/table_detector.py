"""The detector of a caller's Pipeline or fitted classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, override

import numpy as np
import pandas as pd

from reportgen.exceptions import InputError
from reportgen.models.detector import DecisionRule, ModelDetector, parse_feature_types
from reportgen.models.table_model import TableModel
from reportgen.models.validation import State, require_condition
from reportgen.schema.dataset import FeatureType


@dataclass(frozen=True)
class TableDetector(ModelDetector):
    """Models that read the named columns: a caller's Pipeline or fitted classifier."""

    feature_types: Mapping[str, FeatureType]
    models: Sequence[TableModel]
    decision_rule: DecisionRule

    @property
    @override
    def input_width(self) -> int:
        return len(self.feature_types)

    @override
    def predict_class_scores(self, table: pd.DataFrame) -> np.ndarray:
        class_count = self.decision_rule.class_count
        try:
            return np.array([model.predict_class_scores(table, class_count) for model in self.models])
        except (ValueError, TypeError) as error:  # For example, an encoder that rejects unknown categories.
            raise InputError(
                f"Your classifier cannot score these rows: {' '.join(str(error).split()).rstrip('.')}. "
                "Correct the rows, or make it accept missing values and unknown categories."
            ) from error

    @override
    def to_state(self) -> State:
        return {
            "type": "table",
            "features": self._describe_features(),
            "models": [model.to_state() for model in self.models],
            "decision_rule": self.decision_rule.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        feature_types, rule = parse_feature_types(state), DecisionRule.from_state(state["decision_rule"])
        models = [TableModel.from_state(model, feature_types, rule.class_count) for model in state["models"]]
        require_condition(models, "models must not be empty")
        return cls(feature_types, models, rule)
