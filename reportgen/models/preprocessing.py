"""Converts the encoder's matrix to the input format of one model. Fitted on that model's training rows."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from reportgen.models.matrix import FeatureMatrix
from reportgen.models.validation import State, get_array, get_indices, get_value, require_condition

MAX_ONE_HOT_COLUMNS = 40  # Per category column.
MIN_SCALE = 1e-6

# "ordinal" keeps the category codes, "one_hot" expands them, and "scaled" also standardizes and imputes.
type InputFormat = Literal["ordinal", "one_hot", "scaled"]


@dataclass(frozen=True)
class LogScaler:
    """Standardizes the signed logarithm of each column, and replaces a missing value by the mean."""

    missing_columns: np.ndarray  # Indices of the columns that get an appended missing-value indicator.
    mean: np.ndarray  # One per output column, as is `scale`.
    scale: np.ndarray

    @classmethod
    def fit(cls, matrix: FeatureMatrix) -> Self:
        missing_columns = np.flatnonzero(np.isnan(matrix).any(axis=0))
        values = _compute_signed_log(matrix, missing_columns)
        value_counts = np.maximum((~np.isnan(values)).sum(axis=0), 1)
        mean = np.nansum(values, axis=0, dtype=np.float64) / value_counts
        squared_deviations = np.square(values - mean.astype(values.dtype))
        scale = np.sqrt(np.nansum(squared_deviations, axis=0, dtype=np.float64) / value_counts)
        # A binary column has a fixed scale; standardizing a rare flag would make it dominate every distance.
        log_one = np.log1p(values.dtype.type(1))
        is_binary = ((values == 0) | (values == log_one) | np.isnan(values)).all(axis=0)
        scale = np.where(is_binary | (scale < MIN_SCALE), np.log(2) / 2, scale)
        return cls(missing_columns, mean.astype(values.dtype), scale.astype(values.dtype))

    def transform(self, matrix: FeatureMatrix) -> FeatureMatrix:
        values = _compute_signed_log(matrix, self.missing_columns)
        values -= self.mean
        values /= self.scale
        return np.nan_to_num(values, copy=False)

    def to_state(self) -> State:
        return {"missing_columns": self.missing_columns, "mean": self.mean, "scale": self.scale}

    @classmethod
    def from_state(cls, state: State, feature_count: int) -> Self:
        missing_columns = get_indices(state, "missing_columns", feature_count)
        shape = (feature_count + len(missing_columns),)
        mean, scale = get_array(state, "mean", shape), get_array(state, "scale", shape)
        require_condition(np.isfinite(mean).all() and (scale > 0).all(), "mean or scale is out of range")
        return cls(missing_columns, mean, scale)


def _compute_signed_log(matrix: FeatureMatrix, missing_columns: np.ndarray) -> FeatureMatrix:
    """Append the missing-value indicators, then compress counts and sizes that span orders of magnitude."""
    if len(missing_columns):
        matrix = np.hstack([matrix, np.isnan(matrix[:, missing_columns])], dtype=matrix.dtype)
    return np.copysign(np.log1p(np.abs(matrix)), matrix)


@dataclass(frozen=True)
class FeatureTransformer:
    """One-hot encodes the leading category columns, then applies `scaler` if there is one."""

    one_hot_counts: list[int]  # Indicator columns per category column; empty if the codes are kept.
    scaler: LogScaler | None = None

    @classmethod
    def fit(cls, matrix: FeatureMatrix, category_counts: list[int], input_format: InputFormat) -> Self:
        if input_format == "ordinal":
            return cls([])
        encoder = cls([min(count, MAX_ONE_HOT_COLUMNS) for count in category_counts])
        if input_format == "one_hot":
            return encoder
        return cls(encoder.one_hot_counts, LogScaler.fit(encoder.transform(matrix)))

    def transform(self, matrix: FeatureMatrix) -> FeatureMatrix:
        if counts := self.one_hot_counts:
            indicators = [matrix[:, [index]] == np.arange(count) for index, count in enumerate(counts)]
            matrix = np.hstack([*indicators, matrix[:, len(counts) :]], dtype=matrix.dtype)
        return self.scaler.transform(matrix) if self.scaler else matrix

    def get_source_indices(self, feature_count: int) -> np.ndarray:
        """Return, for each output column, the index of its source among the `feature_count` inputs."""
        repeats = [*self.one_hot_counts, *[1] * (feature_count - len(self.one_hot_counts))]
        sources = np.repeat(np.arange(feature_count), repeats)
        return np.concatenate([sources, sources[self.scaler.missing_columns]]) if self.scaler else sources

    def to_state(self) -> State:
        return {"one_hot_counts": self.one_hot_counts, "scaler": self.scaler and self.scaler.to_state()}

    @classmethod
    def from_state(cls, state: State, category_counts: list[int], feature_count: int) -> Self:
        counts = get_value(state, "one_hot_counts", list)
        is_consistent = len(counts) in (0, len(category_counts)) and all(
            isinstance(count, int) and 0 <= count <= category_counts[index]
            for index, count in enumerate(counts)
        )
        require_condition(is_consistent, "one_hot_counts does not match the encoder's categories")
        if state["scaler"] is None:
            return cls(counts)
        return cls(counts, LogScaler.from_state(state["scaler"], feature_count + sum(counts) - len(counts)))
