"""The stages of a job that need no run directory: load, train, select and evaluate."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import pandas as pd

from reportgen.config.validation import validate_against_data, validate_settings
from reportgen.console import ProgressReporter
from reportgen.dataset.container import Dataset
from reportgen.dataset.loader import load_dataset
from reportgen.evaluation.predict import EvaluationOutput, evaluate_detector
from reportgen.history.baseline import BaselineRun
from reportgen.metrics.context import EvaluationContext
from reportgen.models.registry import check_native_libraries
from reportgen.protocols import get_protocol
from reportgen.schema.backtest import Backtest
from reportgen.schema.dataset import SplitPins
from reportgen.schema.evaluation import EvaluationResult
from reportgen.schema.job import Job, TableFile
from reportgen.schema.selection import DetectorChoice
from reportgen.selection.selector import select_detector
from reportgen.store.production import ProductionResult
from reportgen.store.score_table import build_score_table
from reportgen.training.backtest import run_backtest
from reportgen.training.trainer import TrainingResult, train_detector
lazy from reportgen.production.scoring import count_production_scores
lazy from reportgen.production.table import ProductionTable

logger = logging.getLogger(__name__)


class InputFrames(NamedTuple):
    """DataFrames that replace `data.files`, `data.test` and `data.production`."""

    files: pd.DataFrame | None = None
    test: pd.DataFrame | None = None
    production: pd.DataFrame | None = None


class ExperimentHooks:
    """Callbacks between the stages of `run_experiment`. This base class does nothing."""

    def prepare_training(self) -> None:
        """Called after all input is validated and before the first fit."""

    def freeze_choice(self, dataset: Dataset, choice: DetectorChoice) -> None:
        """Called with the final `choice`, before any test row is scored."""


@dataclass(frozen=True)
class Experiment:
    """The results of every stage, in memory."""

    context: EvaluationContext
    dataset: Dataset
    training: TrainingResult
    output: EvaluationOutput
    production: ProductionResult | None = None
    backtest: Backtest | None = None

    @property
    def choice(self) -> DetectorChoice:
        return self.training.decision.choice

    @property
    def evaluation(self) -> EvaluationResult:
        return self.output.result

    def build_score_table(self) -> pd.DataFrame:
        """Return the content of scores.csv.gz: the validation rows, then the test rows."""
        training, output = self.training, self.output
        return build_score_table(
            training.validation_predictions,
            training.selected_index,
            output.test_samples,
            output.baseline_predictions,
        )


def validate_job(job: Job, classifiers: Mapping[str, Any]) -> None:
    """Raise InputError for any configuration error that can be detected without the data."""
    validate_settings(job)
    get_protocol(job).validate_job(job, classifiers)


def include_production_frame(job: Job, frames: InputFrames) -> Job:
    """Return `job` for validation: a production DataFrame counts as the key that it replaces."""
    if frames.production is None:
        return job
    data_config = job.data.model_copy(update={"production": [TableFile(path="DataFrame")]})
    return job.model_copy(update={"data": data_config})


def run_experiment(
    job: Job,
    frames: Sequence[pd.DataFrame | None] = (),
    *,
    classifiers: Mapping[str, Any] | None = None,
    baseline: BaselineRun | None = None,
    pins: SplitPins | None = None,
    now: datetime | None = None,
    progress: ProgressReporter | None = None,
    hooks: ExperimentHooks | None = None,
) -> Experiment:
    """Load the data of `job`, train its candidates, select one and evaluate it. No file is written.

    `frames` are in the order of `InputFrames`. `baseline` is the run that `gate.no_worse_than` names, and
    `pins` are those of the job's last split. `now` is the reference time for the age of the data.
    """
    progress, hooks, protocol = progress or ProgressReporter(), hooks or ExperimentHooks(), get_protocol(job)
    frames = InputFrames(*frames)
    production_inputs = job.data.production if frames.production is None else [frames.production]
    validated_job = include_production_frame(job, frames)
    validate_job(validated_job, classifiers or {})

    progress.start_stage("Reading the data")
    baseline_schema = baseline.schema if baseline else None
    dataset = load_dataset(
        job, protocol.preparation, frames.files, frames.test, baseline_schema=baseline_schema, pins=pins
    )
    logger.info("Loaded %d rows with %d features", len(dataset), dataset.features.shape[1])
    validate_against_data(validated_job, dataset.summary)
    production_table = ProductionTable(production_inputs, job, dataset.summary) if production_inputs else None
    context = EvaluationContext.from_job(job, job.get_assumed_keys(), dataset.summary)
    check_native_libraries()
    hooks.prepare_training()

    progress.start_stage("Training and selecting")
    training = train_detector(
        job,
        dataset,
        training_strategy=protocol.training,
        selection_strategy=protocol.selection,
        classifiers=classifiers,
        on_progress=progress.update_progress,
    )
    production = None
    if production_table:
        training, production = _select_with_production(job, context, training, production_table, progress)
    choice = training.decision.choice
    logger.info("Selected model=%s weight=%s threshold=%s", choice.model, choice.weight, choice.threshold)
    backtest = run_backtest(job, context, dataset, training, protocol.training, protocol.selection)
    hooks.freeze_choice(dataset, choice)

    progress.start_stage("Testing")
    output = evaluate_detector(
        context,
        dataset,
        training.detector,
        training.decision,
        training.validation_predictions,
        now=now or datetime.now(UTC),
        executor=training.executor,
        baseline=baseline.prepare_comparison(job, dataset) if baseline else None,
        production=production.test if production else None,
    )
    return Experiment(context, dataset, training, output, production, backtest)


def _select_with_production(
    job: Job,
    context: EvaluationContext,
    training: TrainingResult,
    table: ProductionTable,
    progress: ProgressReporter,
) -> tuple[TrainingResult, ProductionResult]:
    """Score `table` with the trained detector, and select its thresholds again on the selection half."""
    progress.start_stage("Scoring the production rows")
    predictions, preliminary_choice = training.validation_predictions, training.decision.choice
    counts = count_production_scores(
        table,
        training.detector,
        predictions.get_scored_samples(training.selected_index),
        preliminary_choice,
        training.executor,
        progress.update_progress,
    )
    selection_half = counts.summarize_half(preliminary_choice, context.confidence, is_test=False)
    predictions = replace(predictions, production=selection_half)
    decision = select_detector(context, predictions, get_protocol(job).selection)
    test_half = counts.summarize_half(decision.choice, context.confidence, is_test=True)
    return (
        replace(training, decision=decision, validation_predictions=predictions),
        ProductionResult(table.sources, selection_half, test_half),
    )
