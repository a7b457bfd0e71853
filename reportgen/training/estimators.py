"""Fits one estimator on one training batch, and converts it to a FittedModel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from sklearn.pipeline import Pipeline
lazy from sklearn.utils.validation import has_fit_parameter

from reportgen.models.fitted_model import FittedModel
from reportgen.models.inspection import get_native_importances
from reportgen.models.isolation import limit_native_threads, log_warnings
from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.factory import create_predictor
from reportgen.models.preprocessing import FeatureTransformer
from reportgen.models.registry import Estimator, ModelSpec
from reportgen.models.text.scorer import NgramScorer
from reportgen.training.sampling import resample_by_weight


@dataclass(frozen=True)
class TrainingBatch:
    """The encoded training rows of one fit."""

    matrix: FeatureMatrix
    target: np.ndarray  # Class indices; shape (rows,).
    sample_weights: np.ndarray  # Shape (rows,).
    category_counts: list[int]  # The number of codes in each leading category column of `matrix`.


def fit_model(
    spec: ModelSpec,
    batch: TrainingBatch,
    seed: int,
    thread_count: int = 1,
    text_scorers: tuple[NgramScorer, ...] = (),
) -> tuple[FittedModel, np.ndarray | None]:
    """Return the model, and its estimator's importance of each column of `batch.matrix` if it has any."""
    assert spec.input_format != "table"
    with log_warnings():
        transformer = FeatureTransformer.fit(batch.matrix, batch.category_counts, spec.input_format)
        class_indices, target = np.unique(batch.target, return_inverse=True)
        matrix = transformer.transform(batch.matrix)
        estimator = spec.build_estimator(len(class_indices), seed, thread_count)
        categorical_indices = list(range(len(batch.category_counts)))
        fit_parameters = (
            {spec.categorical_parameter: categorical_indices} if spec.categorical_parameter else {}
        )
        with limit_native_threads():  # Entered after `build_estimator`, which imports the library.
            fit_estimator(estimator, matrix, target, batch.sample_weights, **fit_parameters)
        predictor = create_predictor(
            estimator, matrix.shape[1], len(class_indices), allow_estimator=not spec.is_builtin
        )
        feature_count = batch.matrix.shape[1]
        importances = get_native_importances(
            estimator, transformer.get_source_indices(feature_count), feature_count
        )
    return FittedModel(transformer, predictor, class_indices, text_scorers), importances


def fit_estimator(
    estimator: Estimator, inputs: Any, target: np.ndarray, weights: np.ndarray, **fit_parameters: Any
) -> None:
    """Pass `weights` to `fit`, or resample the rows of `inputs` if `fit` takes no `sample_weight`."""
    final_step, prefix = estimator, ""
    if isinstance(estimator, Pipeline):
        final_step, prefix = estimator[-1], f"{estimator.steps[-1][0]}__"
    if has_fit_parameter(final_step, "sample_weight"):
        fit_parameters[f"{prefix}sample_weight"] = weights
    else:
        row_indices = resample_by_weight(weights)
        inputs, target = inputs.take(row_indices, axis=0), target[row_indices]
    estimator.fit(inputs, target, **fit_parameters)
