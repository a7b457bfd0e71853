"""The rules of training that depend on the protocol."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import override

import numpy as np
import pandas as pd

from reportgen.metrics.samples import Samples
from reportgen.models.encoding import FeatureEncoder
from reportgen.models.registry import TEXTBOOK_MODEL, Estimator, ModelSpec, resolve_model_spec
from reportgen.schema.dataset import FeatureType
from reportgen.schema.job import Job
from reportgen.training.sampling import draw_by_unit

MAX_TRAINING_CELLS = 150_000_000
MAX_SCREENING_TRAINING_ROWS = 40_000
MAX_SCREENING_ROWS = 50_000
MIN_SCREENING_CLASS_ROWS = 2_500  # Or cases. This minimum and the next take precedence over the maximum.
MIN_SCREENING_CLASS_CLUSTERS = 200


class TrainingStrategy(ABC):
    """Which models are fitted, and on which rows."""

    refits_selected_model: bool  # The detector is a new fit on all development rows, not the validated fits.
    merges_duplicates: bool  # A fit may replace many equal rows by a few, with their summed weight.

    @abstractmethod
    def resolve_model_specs(self, job: Job, classifiers: Mapping[str, Estimator]) -> list[ModelSpec]:
        """Return the models to fit. Raise InputError for an unknown model or parameter."""

    @abstractmethod
    def fit_encoder(
        self, table: pd.DataFrame, feature_types: Mapping[str, FeatureType], margin_count: int
    ) -> FeatureEncoder:
        """Return the encoder that all candidates share, fitted on the training rows `table`."""

    @abstractmethod
    def limit_training_rows(
        self, row_count: int, spec: ModelSpec, feature_count: int, *, is_screening: bool
    ) -> int:
        """Return how many of `row_count` available rows one fit of `spec` uses."""

    @abstractmethod
    def select_screening_rows(self, is_holdout: np.ndarray, samples: Samples, seed: int) -> np.ndarray:
        """Return the subset of the mask `is_holdout` on which all candidates are compared."""


class DefaultTrainingStrategy(TrainingStrategy):
    """Fits the job's candidates, and subsamples large tables to bound time and memory."""

    refits_selected_model = False
    merges_duplicates = True

    @override
    def resolve_model_specs(self, job: Job, classifiers: Mapping[str, Estimator]) -> list[ModelSpec]:
        parameters = job.models.params
        return [
            resolve_model_spec(name, parameters.get(name, {}), classifiers) for name in job.models.candidates
        ]

    @override
    def fit_encoder(
        self, table: pd.DataFrame, feature_types: Mapping[str, FeatureType], margin_count: int
    ) -> FeatureEncoder:
        return FeatureEncoder.fit(table, feature_types, margin_count=margin_count)

    @override
    def limit_training_rows(
        self, row_count: int, spec: ModelSpec, feature_count: int, *, is_screening: bool
    ) -> int:
        row_count = min(row_count, spec.max_training_rows, MAX_TRAINING_CELLS // max(feature_count, 1))
        return min(row_count, MAX_SCREENING_TRAINING_ROWS) if is_screening else row_count

    @override
    def select_screening_rows(self, is_holdout: np.ndarray, samples: Samples, seed: int) -> np.ndarray:
        if (row_count := is_holdout.sum()) <= MAX_SCREENING_ROWS:
            return is_holdout
        target = samples.target[is_holdout]

        def count_smallest_class(units: np.ndarray | None) -> int:
            if units is None:
                return int(min(size for size in np.bincount(target) if size))
            return int(pd.Series(units[is_holdout]).groupby(target).nunique().min())

        sampling_rate = max(
            MAX_SCREENING_ROWS / row_count,
            MIN_SCREENING_CLASS_ROWS / count_smallest_class(samples.case),
            0
            if samples.cluster is None
            else MIN_SCREENING_CLASS_CLUSTERS / count_smallest_class(samples.cluster),
        )
        return is_holdout & (draw_by_unit(samples, seed) < sampling_rate)


class TextbookTrainingStrategy(TrainingStrategy):
    """Fits an imputer and a small tree on every row and column, in double precision."""

    # A flaw of the recipe, reproduced on purpose: the threshold was selected for a different fit.
    refits_selected_model = True
    merges_duplicates = False

    @override
    def resolve_model_specs(self, job: Job, classifiers: Mapping[str, Estimator]) -> list[ModelSpec]:
        return [TEXTBOOK_MODEL]

    @override
    def fit_encoder(
        self, table: pd.DataFrame, feature_types: Mapping[str, FeatureType], margin_count: int
    ) -> FeatureEncoder:
        return FeatureEncoder.fit(table, feature_types, dtype="float64", drop_near_constant=False)

    @override
    def limit_training_rows(
        self, row_count: int, spec: ModelSpec, feature_count: int, *, is_screening: bool
    ) -> int:
        return row_count

    @override
    def select_screening_rows(self, is_holdout: np.ndarray, samples: Samples, seed: int) -> np.ndarray:
        return is_holdout
