"""The only code of a run that scores test rows. It is called once, after the choice is frozen."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from reportgen.dataset.container import Dataset
from reportgen.evaluation.evaluator import evaluate_scores
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.production import ProductionPredictions
from reportgen.metrics.samples import BaselinePredictions, Prediction, ScoredSamples, ValidationPredictions
from reportgen.models.detector import Detector
from reportgen.models.parallel import TaskExecutor
from reportgen.schema.comparison import BaselineRunSummary
from reportgen.schema.evaluation import EvaluationResult
from reportgen.schema.selection import SelectionResult


@dataclass(frozen=True)
class BaselineInputs:
    """What is needed to score the run that `gate.no_worse_than` names on this run's rows."""

    summary: BaselineRunSummary
    detector: Detector | None  # None if `summary.error` is set.
    is_unseen: np.ndarray  # bool, shape (n_dataset_rows,): rows that it was not trained or selected on.
    class_names: list[str] | None = None  # By the class indices that `detector` predicts.
    existing_scores: np.ndarray | None = None  # Of every dataset row, under the baseline run's `data.score`.


@dataclass(frozen=True)
class EvaluationOutput:
    """The evaluation, and the test predictions that the score table stores."""

    result: EvaluationResult
    test_samples: ScoredSamples
    baseline_predictions: BaselinePredictions | None


def evaluate_detector(
    context: EvaluationContext,
    dataset: Dataset,
    detector: Detector,
    selection: SelectionResult,
    predictions: ValidationPredictions,
    *,
    now: datetime,
    executor: TaskExecutor | None = None,
    baseline: BaselineInputs | None = None,
    production: ProductionPredictions | None = None,
) -> EvaluationOutput:
    """Score the test rows of `dataset` with `detector`, and evaluate `selection` on them.

    `predictions` are the validation predictions that `selection` was made from. `now` is the reference
    time for the age of the data. `production` is the half of the production rows that serves the test.
    """
    test_indices = np.flatnonzero(dataset.is_test)
    prediction = detector.predict(
        dataset.features, dataset.samples.existing_score, row_indices=test_indices, executor=executor
    )
    test = dataset.select_samples(test_indices, context.default_damage).with_prediction(prediction)
    validation = predictions.get_scored_samples(selection.validation.chosen_index)
    baseline_run = baseline.summary if baseline else None
    baseline_predictions = _predict_baseline(dataset, baseline, test_indices) if baseline else None
    result = evaluate_scores(
        context, selection, validation, test, now, baseline_run, baseline_predictions, production
    )
    return EvaluationOutput(result, test, baseline_predictions)


def _predict_baseline(
    dataset: Dataset, baseline: BaselineInputs, test_indices: np.ndarray
) -> BaselinePredictions | None:
    is_unseen = baseline.is_unseen[test_indices]
    if baseline.detector is None or not is_unseen.any():
        return None
    prediction = baseline.detector.predict(
        dataset.baseline_features, baseline.existing_scores, row_indices=test_indices[is_unseen]
    )
    class_names, predicted_class = dataset.summary.classes, None
    if class_names and baseline.class_names and prediction.predicted_class is not None:
        # Map its class indices to this run's; a class that this table lacks becomes -1.
        predicted_class = pd.Index(class_names).get_indexer(baseline.class_names)[prediction.predicted_class]
    if predicted_class is None and not dataset.summary.has_attacks:
        return None
    return BaselinePredictions(is_unseen, Prediction(prediction.score, predicted_class))
