"""Runs fits in parallel. Each fit trains outside one fold and scores that fold."""

import logging
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from reportgen.dataset.container import TEST_FOLD, Dataset
from reportgen.models.detector import (
    DecisionRule,
    EnsembleDetector,
    ModelDetector,
    split_batches,
)
from reportgen.models.encoding import FeatureEncoder, append_margins
from reportgen.models.fitted_model import FittedModel
from reportgen.models.matrix import FeatureMatrix
from reportgen.models.parallel import TaskExecutor
from reportgen.models.registry import ModelSpec
from reportgen.models.text.scorer import count_margins
from reportgen.schema.dataset import FeatureType
from reportgen.training.estimators import TrainingBatch, fit_model
from reportgen.training.fit_result import Fit, FitResult, run_fit
from reportgen.training.sampling import compute_class_weights, merge_duplicate_rows, subsample_rows
from reportgen.training.strategy import TrainingStrategy
from reportgen.training.text import TextFitter
lazy from reportgen.models.table_detector import TableDetector
lazy from reportgen.models.table_model import TableModel
lazy from reportgen.training.table_models import (
    adapt_pretrained_model,
    fit_table_model,
    validate_selected_columns,
)

logger = logging.getLogger(__name__)

NO_FOLD = TEST_FOLD  # As `FitTask.fold`: train on all development rows and score none.
MAX_ENCODER_ROWS = 100_000
MIN_ROWS_FOR_THREADS = 30_000  # In a smaller fit, synchronization outweighs the gain from threads.
TRIAL_ROW_COUNT = 50  # Shows which dtype a pretrained model accepts for categories.


class FitTask(NamedTuple):
    """One fit of `spec`, on about `row_count` of the development rows outside `fold`."""

    spec: ModelSpec
    weight: float  # One of `models.weights`.
    fold: int
    row_count: int


class CandidateFitter:
    """Creates and runs the fits of one dataset, which share an encoder and a decision rule."""

    def __init__(
        self,
        dataset: Dataset,
        decision_rule: DecisionRule,
        strategy: TrainingStrategy,
        executor: TaskExecutor,
        seed: int,
    ) -> None:
        self.dataset, self.strategy, self.seed = dataset, strategy, seed
        self.target, self.folds, self.is_development = dataset.target, dataset.fold, ~dataset.is_test
        self._decision_rule, self._executor = decision_rule, executor
        self._features, self._feature_types = dataset.features, dataset.summary.feature_types
        self._text_fitter = TextFitter(dataset, decision_rule.class_count, executor, seed)
        self.encoder = self._fit_encoder()

    def _fit_encoder(self) -> FeatureEncoder:
        row_indices, _ = subsample_rows(
            self.get_training_indices(0), self.target, MAX_ENCODER_ROWS, self.seed
        )
        margin_count = count_margins(self._decision_rule.class_count)
        return self.strategy.fit_encoder(self._features.iloc[row_indices], self._feature_types, margin_count)

    def with_column(self, column: pd.Series) -> Self:
        """Return a fitter that has the typed `column` as one more feature, and shares the text scorers."""
        name, fitter = str(column.name), copy(self)
        string_type: FeatureType = "category" if isinstance(column.dtype, pd.CategoricalDtype) else "text"
        fitter._features = pd.concat([self._features, column], axis=1)
        fitter._feature_types = self._feature_types | {
            name: "number" if column.dtype.kind in "fiub" else string_type
        }
        fitter.encoder = fitter._fit_encoder()
        return fitter

    def get_training_indices(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.is_development & (self.folds != fold))

    def count_training_rows(self, fold: int) -> int:
        return int(np.count_nonzero(self.is_development & (self.folds != fold)))

    def create_task(
        self, spec: ModelSpec, weight: float, fold: int, *, is_screening: bool = False
    ) -> FitTask:
        row_count = self.strategy.limit_training_rows(
            self.count_training_rows(fold), spec, self.encoder.feature_count, is_screening=is_screening
        )
        return FitTask(spec, weight, fold, 0 if spec.is_pretrained else row_count)

    def encode_rows(self, row_indices: np.ndarray, fold: int) -> FeatureMatrix:
        """Return development rows as the input of a model of `fold`, after `run_fits` on that fold."""
        margins = [
            fit.margins[row_indices] for fit in self._text_fitter.get_fits(fold, self.encoder.text_inputs)
        ]
        return append_margins(self.encoder.transform(self._features.iloc[row_indices]), margins)

    def build_batch(self, fold: int, max_rows: int) -> TrainingBatch:
        """Encode about `max_rows` training rows of `fold`."""
        row_indices, weights = self._draw_training_rows(fold, max_rows)
        matrix = self.encode_rows(row_indices, fold)
        return TrainingBatch(matrix, self.target[row_indices], weights, self.encoder.category_counts)

    def _draw_training_rows(self, fold: int, max_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of about `max_rows` rows, and their weights corrected for subsampling."""
        row_weights = self.dataset.samples.weight
        row_indices, probabilities = subsample_rows(
            self.get_training_indices(fold), self.target, max_rows, self.seed, row_weights
        )
        target, weights = self.target[row_indices], 1 / probabilities
        if row_weights is not None:
            factors = row_weights[row_indices]
            # With two classes the threshold accounts for the prevalence, so each class keeps its row count.
            if self._decision_rule.class_costs is None:
                factors = factors * np.bincount(target, weights)[target]
                factors /= np.bincount(target, weights * row_weights[row_indices])[target]
            weights *= factors
        return row_indices, weights / weights.mean()

    def build_detector(self, models: Sequence[FittedModel | TableModel]) -> ModelDetector:
        if encoded_models := [model for model in models if isinstance(model, FittedModel)]:
            return EnsembleDetector(self._feature_types, self.encoder, encoded_models, self._decision_rule)
        table_models = [model for model in models if isinstance(model, TableModel)]
        return TableDetector(self._feature_types, table_models, self._decision_rule)

    def run_fits(
        self, tasks: Sequence[FitTask], is_scored: np.ndarray, on_fit_done: Callable[[], None] = lambda: None
    ) -> list[FitResult]:
        """Return the result of each of `tasks`, with predictions for its fold's `is_scored` rows."""
        if not tasks:
            return []
        folds = sorted({task.fold for task in tasks if not task.spec.reads_table})
        self._text_fitter.fit_scorers(self._features, self.encoder.text_inputs, folds)
        # Tasks that share a batch become adjacent, so few batches are in memory at once.
        keys = [(task.fold, task.spec.reads_table, -task.row_count) for task in tasks]
        order = sorted(range(len(tasks)), key=keys.__getitem__)
        calls = self._generate_calls([tasks[index] for index in order], is_scored)
        results = {}
        for index, result in zip(order, self._executor.run_tasks(calls), strict=True):
            results[index] = result
            _log_result(tasks[index], result)
            on_fit_done()
        return [results[index] for index in range(len(tasks))]

    def _generate_calls(
        self, tasks: list[FitTask], is_scored: np.ndarray
    ) -> Iterator[Callable[[], FitResult]]:
        is_large = min(task.row_count for task in tasks) >= MIN_ROWS_FOR_THREADS
        thread_count = self._executor.get_threads_per_task(len(tasks)) if is_large else 1
        rule = self._decision_rule
        for (fold, reads_table), group in groupby(tasks, key=lambda task: (task.fold, task.spec.reads_table)):
            row_indices = np.flatnonzero(is_scored & self.is_development & (self.folds == fold))
            batches = split_batches(row_indices, max(self.encoder.feature_count, rule.class_count))
            inputs = [
                self._features.iloc[indices] if reads_table else self.encode_rows(indices, fold)
                for indices in batches
            ]
            class_sizes = self._sum_class_weights(fold)
            for row_count, batch_tasks in groupby(group, key=lambda task: task.row_count):
                batch = None if reads_table else self._merge_duplicates(self.build_batch(fold, row_count))
                for task in batch_tasks:
                    class_weights = compute_class_weights(class_sizes, task.weight, rule.benign_class)
                    if batch is None:
                        fit = self._prepare_table_fit(task, class_weights)
                    else:
                        fit = self._prepare_matrix_fit(task, batch, class_weights, thread_count)
                    yield partial(run_fit, fit, rule, inputs, thread_count)

    def _prepare_matrix_fit(
        self, task: FitTask, batch: TrainingBatch, class_weights: np.ndarray, thread_count: int
    ) -> Fit:
        scorers = tuple(fit.scorer for fit in self._text_fitter.get_fits(task.fold, self.encoder.text_inputs))
        batch = replace(batch, sample_weights=batch.sample_weights * class_weights[batch.target])
        return partial(fit_model, task.spec, batch, self.seed, thread_count, scorers)

    def _prepare_table_fit(self, task: FitTask, class_weights: np.ndarray) -> Fit:
        """Raise InputError if the caller's model does not match the table's columns or classes."""
        if task.spec.is_pretrained:
            trial_rows = self._features.iloc[np.flatnonzero(self.is_development)[:TRIAL_ROW_COUNT]]
            model = adapt_pretrained_model(task.spec, self.dataset.summary, trial_rows)
            return partial(_skip_fit, model)
        validate_selected_columns(task.spec, self.dataset.summary)
        row_indices, weights = self._draw_training_rows(task.fold, task.row_count)
        table, target = self._features.iloc[row_indices], self.target[row_indices]
        weights = weights * class_weights[target]
        return partial(fit_table_model, task.spec, self._feature_types, table, target, weights, self.seed)

    def _sum_class_weights(self, fold: int) -> np.ndarray:
        row_indices, weights = self.get_training_indices(fold), self.dataset.samples.weight
        return np.bincount(self.target[row_indices], None if weights is None else weights[row_indices])

    def _merge_duplicates(self, batch: TrainingBatch) -> TrainingBatch:
        if not self.strategy.merges_duplicates:
            return batch
        if (merged := merge_duplicate_rows(batch.matrix, batch.target, batch.sample_weights)) is None:
            return batch
        indices, weights = merged
        return TrainingBatch(batch.matrix[indices], batch.target[indices], weights, batch.category_counts)


def _skip_fit(model: TableModel) -> tuple[TableModel, None]:
    """Stand in for the fit of a pretrained model, which has no importances."""
    return model, None


def _log_result(task: FitTask, result: FitResult) -> None:
    logger.info(
        "Fit model=%s weight=%g fold=%d rows=%d: %s",
        *(task.spec.name, task.weight, task.fold, task.row_count),
        result.error or f"{result.seconds:.2f} s",
    )
