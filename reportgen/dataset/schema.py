"""The column types and score scale that were fitted on a training table, applied to later tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.exceptions import InputError
from reportgen.formatting import format_names, quote_name
from reportgen.schema.dataset import DataSummary, ExistingDetector, FeatureType, Source
lazy from reportgen.dataset.columns.detector_scores import normalize_score_direction
lazy from reportgen.dataset.columns.roles import format_source_names, parse_role_column, resolve_column
lazy from reportgen.dataset.io.reader import RawTable
lazy from reportgen.dataset.parsing.column_names import match_names
lazy from reportgen.dataset.parsing.conversion import (
    convert_columns,
    convert_to_text,
    list_non_numeric_values,
)
lazy from reportgen.metrics.detector_sets import combine_scores

# Stored in model.zip. They are listed here so that renaming a field cannot silently change that format.
_STORED_FEATURE_TYPES = ("number", "category", "text")
_STORED_DETECTOR_KEYS = ("column", "direction", "is_binary", "threshold", "missing_count")


def _serialize_detector(detector: ExistingDetector) -> dict[str, Any]:
    values = {key: getattr(detector, key) for key in _STORED_DETECTOR_KEYS}
    if detector.members:
        values["members"] = [
            _serialize_detector(member) | {"is_threshold_selected": member.is_threshold_selected}
            for member in detector.members
        ]
    return values


@dataclass(frozen=True)
class TransformedTable:
    """Every row of a table, in the form that a detector scores."""

    features: pd.DataFrame
    existing_scores: np.ndarray | None  # Higher means attack. None if the schema or table has no such column.
    ids: pd.Series | None  # None if the table has no `data.id` column.
    sources: list[Source]


@dataclass(frozen=True)
class DatasetSchema:
    """The input that a detector expects."""

    feature_types: Mapping[str, FeatureType]  # In column order. Empty if no model was trained.
    existing_detector: ExistingDetector | None = None
    coerce_numeric: bool = False  # A number feature that holds only text is missing, not an error.

    @classmethod
    def from_summary(cls, summary: DataSummary) -> Self:
        return cls(summary.feature_types, summary.existing_detector, summary.coerce_numeric)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form that `from_dict` reads."""
        detector = self.existing_detector
        return {
            "features": [{"column": name, "type": value} for name, value in self.feature_types.items()],
            "existing_detector": detector and _serialize_detector(detector),
            "coerce_numeric": self.coerce_numeric,
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Invert `to_dict`. Raises KeyError, TypeError or ValueError if `values` is malformed."""
        feature_types = {entry["column"]: entry["type"] for entry in values["features"]}
        for name, feature_type in feature_types.items():
            if not isinstance(name, str) or feature_type not in _STORED_FEATURE_TYPES:
                raise ValueError(f"invalid feature: column={name!r}, type={feature_type!r}")
        detector, coerce_numeric = values["existing_detector"], values["coerce_numeric"]
        if not isinstance(coerce_numeric, bool):
            raise ValueError(f"coerce_numeric must be a boolean; got {coerce_numeric!r}")
        existing_detector = None if detector is None else ExistingDetector.model_validate(detector)
        return cls(feature_types, existing_detector, coerce_numeric)

    def transform(self, table: RawTable) -> TransformedTable:
        """Type every row of `table`. No label is needed; a missing feature column raises InputError."""
        features = self.transform_features(table, fix="Add the columns that the run's table had.")
        id_name = table.config.id
        id_column = match_names([id_name], table.frame.columns).get(id_name) if id_name else None
        ids = None if id_column is None else convert_to_text(table.frame[id_column])
        return TransformedTable(features, self._transform_scores(table), ids, table.sources)

    def transform_features(self, table: RawTable, *, fix: str) -> pd.DataFrame:
        """Return the validated features of `table`. `fix` ends the error message for a missing column."""
        features = self.try_convert_features(table)
        if features is None:
            matches = match_names(self.feature_types, table.frame.columns)
            missing_names = format_names(name for name in self.feature_types if name not in matches)
            raise InputError(
                f"{format_source_names(table)} lacks {missing_names}, which the detector requires. {fix}"
            )
        if not self.coerce_numeric:
            self._validate_numeric_columns(table, features)
        return features

    def try_convert_features(self, table: RawTable) -> pd.DataFrame | None:
        """Return the feature columns of `table` under the schema's names, or None if any is missing."""
        matches = match_names(self.feature_types, table.frame.columns)
        if len(matches) < len(self.feature_types):
            return None
        column_types = {matches[name]: value for name, value in self.feature_types.items()}
        features = convert_columns(table.frame, column_types, table.config)
        return features.set_axis(pd.Index(list(self.feature_types), dtype="str"), axis=1)

    def _validate_numeric_columns(self, table: RawTable, features: pd.DataFrame) -> None:
        """Reject a number column in another notation, which would otherwise be scored as entirely missing."""
        text_columns = table.frame.select_dtypes(exclude="number").columns
        for name, column in match_names(self.feature_types, text_columns).items():
            if self.feature_types[name] != "number" or features[name].notna().any():
                continue
            # A single distinct value may be a sentinel such as "timeout".
            if len(values := list_non_numeric_values(table.frame[column])) > 1:
                raise InputError(
                    f"{format_source_names(table)}: column {quote_name(column)} holds no numbers, only text "
                    f"such as {quote_name(values[0])}. Use the same number format as the training table."
                )

    def _transform_scores(self, table: RawTable) -> np.ndarray | None:
        """The score columns are required only if there are no features."""
        detector = self.existing_detector
        if detector is None:
            return None
        names = [member.column for member in detector.column_detectors]
        if self.feature_types and len(match_names(names, table.frame)) < len(names):
            return None
        columns = (
            parse_role_column(table, "score", resolve_column(table, name, "data.score")) for name in names
        )
        scores = map(
            normalize_score_direction, map(np.asarray, columns), detector.column_detectors, strict=True
        )
        return combine_scores(detector, list(scores))
