"""Trains the candidates and selects the detector and its threshold, on development rows only."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.dataset.container import Dataset
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.samples import CandidatePredictions, ValidationPredictions
from reportgen.models.detector import DecisionRule, Detector, ScoreColumnDetector
from reportgen.models.isolation import limit_native_threads, log_warnings
from reportgen.models.parallel import TaskExecutor
from reportgen.models.registry import Estimator, ModelSpec
from reportgen.schema.job import Job
from reportgen.schema.model import SCORE_COLUMN_MODEL, ModelSummary
from reportgen.schema.selection import CandidateFit, SelectionResult
from reportgen.selection.selector import select_detector
from reportgen.selection.strategy import SelectionStrategy
from reportgen.training.strategy import TrainingStrategy
lazy from reportgen.training.ablation import compute_column_ablations
lazy from reportgen.training.fitting import CandidateFitter
lazy from reportgen.training.search import CandidateSearch, ProgressCallback
lazy from reportgen.training.summary import summarize_detector

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingResult:
    """The selected detector, and the validation predictions from which `decision` was made."""

    decision: SelectionResult
    detector: Detector
    summary: ModelSummary
    validation_predictions: ValidationPredictions
    executor: TaskExecutor
    spec: ModelSpec | None = None  # Of the selected candidate; None for a score column.

    @property
    def selected_index(self) -> int:
        """The index of the selected candidate in `validation_predictions.candidates`."""
        return self.decision.validation.chosen_index


def train_detector(
    job: Job,
    dataset: Dataset,
    *,
    training_strategy: TrainingStrategy,
    selection_strategy: SelectionStrategy,
    classifiers: Mapping[str, Estimator] | None = None,
    on_progress: ProgressCallback | None = None,
) -> TrainingResult:
    """Fit each model of `job` with each of `models.weights`, and select one candidate.

    `classifiers` are the caller's own estimators, by candidate name. A job without candidates selects a
    threshold for its `data.score` column. Raises InputError if every fit fails.
    """
    context = EvaluationContext.from_job(job, job.get_assumed_keys(), dataset.summary)
    executor = TaskExecutor.from_config(job.compute)
    if not job.models.candidates:
        predictions = _collect_existing_scores(context, dataset)
        decision = select_detector(context, predictions, selection_strategy)
        summary = ModelSummary(ensemble_size=0, training_rows=0)
        return TrainingResult(decision, ScoreColumnDetector(), summary, predictions, executor)

    specs = training_strategy.resolve_model_specs(job, classifiers or {})
    weights = dict.fromkeys(job.models.weights)
    candidates = [(spec, weight) for spec in specs for weight in ([1.0] if spec.is_pretrained else weights)]
    rule = _build_decision_rule(context, dataset)
    fitter = CandidateFitter(dataset, rule, training_strategy, executor, job.seed)
    search = CandidateSearch(context, fitter, selection_strategy, candidates, on_progress)
    predictions = search.validate_candidates()
    decision = select_detector(context, predictions, selection_strategy)
    if search.needs_holdout_validation(decision):
        logger.info("Validating the constraints of %s again on a single holdout", decision.choice.model)
        predictions = search.validate_on_holdout()
        decision = select_detector(context, predictions, selection_strategy)
    chosen_index = decision.validation.chosen_index
    task, results = search.finalize_candidate(chosen_index)
    detector = fitter.build_detector([result.model for result in results if result.model])
    with log_warnings(), limit_native_threads():
        summary = summarize_detector(search, detector, task, results)
    ablations = compute_column_ablations(context, search, predictions, chosen_index, selection_strategy)
    summary = summary.model_copy(update={"column_ablations": ablations})
    return TrainingResult(decision, detector, summary, predictions, executor, task.spec)


def _build_decision_rule(context: EvaluationContext, dataset: Dataset) -> DecisionRule:
    if dataset.summary.classes is None:
        return DecisionRule()
    # A pooled class that only test rows have is never predicted, so test labels cannot affect the choice.
    trained_class_count = int(dataset.target[~dataset.is_test].max()) + 1
    return DecisionRule(context.class_costs[:, :trained_class_count], dataset.summary.benign_class)


def _collect_existing_scores(context: EvaluationContext, dataset: Dataset) -> ValidationPredictions:
    """Return the score column as the only candidate. Nothing is fitted, so all development rows validate."""
    samples = dataset.select_samples(np.flatnonzero(~dataset.is_test), context.default_damage)
    samples = replace(samples, fold=np.zeros(len(samples), dtype=np.int8))
    prediction = samples.with_existing_scores().prediction
    fit = CandidateFit(model=SCORE_COLUMN_MODEL, weight=1, has_probabilities=False)
    candidate = CandidatePredictions(fit, screening=prediction, final=prediction)
    return ValidationPredictions(samples, np.ones(len(samples), dtype=bool), [candidate])
