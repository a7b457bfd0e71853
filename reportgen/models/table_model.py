"""A caller's Pipeline or fitted classifier, which reads the table's named columns, not an encoded matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd

from reportgen.dataset.parsing.conversion import convert_columns
from reportgen.models.estimator_structure import find_fitted_categories
from reportgen.models.predictors.estimator import EstimatorPredictor
from reportgen.models.validation import State, get_indices, get_strings, require_condition
from reportgen.schema.dataset import FeatureType
from reportgen.schema.job import DataConfig

# How the columns are passed: a DataFrame whose category columns have the dtype "str" or "category", an
# array, or the only column as a Series.
type TableContainer = Literal["frame", "categorical_frame", "array", "series"]


@dataclass(frozen=True)
class TableInput:
    """The columns that an estimator reads, in its order, and their container."""

    feature_types: Mapping[str, FeatureType]
    names: list[str]  # The estimator's spelling of each of `feature_types`.
    container: TableContainer = "frame"

    def convert_table(self, table: pd.DataFrame, originals: Mapping[str, dict[Any, Any]]) -> Any:
        """Return the estimator's input, with dtypes that do not depend on the values in `table`.

        `originals` maps, by name, a parsed value (None if missing) to the value that the estimator expects.
        """
        columns = {}
        for name, (column, feature_type) in zip(self.names, self.feature_types.items(), strict=True):
            values = table[column].astype(np.float64 if feature_type == "number" else "str")
            if mapping := originals.get(name):
                cells = values.astype(object).where(values.notna(), None)
                values = pd.Series([mapping.get(cell, cell) for cell in cells], table.index, dtype=object)
                values = values.where(values.notna(), np.nan)
            elif feature_type == "text":  # Vectorizers reject NaN.
                values = values.fillna("")
            elif feature_type == "category" and self.container == "categorical_frame":
                values = values.astype("category")
            columns[name] = values
        frame = pd.DataFrame(columns).reset_index(drop=True)
        if self.container == "series":
            return frame.iloc[:, 0].fillna("")
        return frame.to_numpy() if self.container == "array" else frame


@dataclass(frozen=True)
class TableModel:
    """Maps typed columns to class scores, identically in validation, in test and after loading."""

    table_input: TableInput
    predictor: EstimatorPredictor
    class_indices: np.ndarray  # The class of each predictor output. Outputs of one class are summed.
    is_pretrained: bool = False  # Fitted by the caller, on values that the reader has not parsed.

    @cached_property
    def original_values(self) -> dict[str, dict[Any, Any]]:
        """Undoes the parsing of a pretrained encoder's categories: "yes" is read as 1, and "-" as missing."""
        types = dict(zip(self.table_input.names, self.table_input.feature_types.values(), strict=True))
        categories = find_fitted_categories(self.predictor.estimator) if self.is_pretrained else {}
        mappings = {}
        for name in categories.keys() & types.keys():
            values = pd.DataFrame({name: pd.Series(categories[name], dtype=object)})
            parsed = convert_columns(values, {name: types[name]}, DataConfig())[name].astype(object)
            mapping = dict(zip(parsed.where(parsed.notna(), None), categories[name], strict=True))
            if any(key != value and not pd.isna(value) for key, value in mapping.items()):
                mappings[name] = mapping
        return mappings

    def predict_class_scores(
        self, table: pd.DataFrame, class_count: int, thread_count: int = 1
    ) -> np.ndarray:
        """Return scores in [0, 1] of shape (rows, class_count); 0 for a class that was not trained."""
        scores = np.zeros((len(table), class_count))
        if not len(table):
            return scores
        outputs = self.predictor.predict_scores(self.table_input.convert_table(table, self.original_values))
        shape = (len(table), len(self.class_indices))
        require_condition(outputs.shape == shape, f"the model returned shape {outputs.shape}, not {shape}")
        require_condition(np.isfinite(outputs).all(), "the model returned NaN or infinite scores")
        for output, class_index in zip(outputs.T, self.class_indices, strict=True):
            scores[:, class_index] += output
        return np.minimum(scores, 1)

    def to_state(self) -> State:
        return {
            "columns": list(self.table_input.feature_types),
            "names": self.table_input.names,
            "container": self.table_input.container,
            "predictor": self.predictor.to_state(),
            "class_indices": self.class_indices,
            "is_pretrained": self.is_pretrained,
        }

    @classmethod
    def from_state(cls, state: State, feature_types: Mapping[str, FeatureType], class_count: int) -> Self:
        require_condition(state["container"] in get_args(TableContainer.__value__), "unknown container")
        types = {column: feature_types[column] for column in get_strings(state, "columns")}
        names = get_strings(state, "names")
        require_condition(len(names) == len(types), "names does not match columns")
        class_indices = get_indices(state, "class_indices", class_count)
        predictor = EstimatorPredictor.from_state(state["predictor"], len(names), len(class_indices))
        table_input = TableInput(types, names, state["container"])
        return cls(table_input, predictor, class_indices, state["is_pretrained"] is True)
