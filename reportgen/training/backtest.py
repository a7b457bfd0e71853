"""Fits the chosen model on each period of the development rows, and prices it on every other period."""

import logging
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.dataset.container import Dataset
from reportgen.metrics.cases import aggregate_cases
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.samples import CandidatePredictions, Prediction, ValidationPredictions
from reportgen.models.detector import DecisionRule
from reportgen.models.parallel import TaskExecutor
from reportgen.models.registry import ModelSpec
from reportgen.schema.backtest import Backtest, BacktestSkipReason
from reportgen.schema.job import Job
from reportgen.schema.selection import CandidateFit
from reportgen.selection.blocking import select_blocking
from reportgen.selection.ranking import screen_candidates
from reportgen.selection.strategy import SelectionStrategy
from reportgen.training.strategy import TrainingStrategy
from reportgen.training.trainer import TrainingResult
lazy from reportgen.training.backtest_decay import analyze_costs
lazy from reportgen.training.backtest_periods import PeriodSample, sample_periods
lazy from reportgen.training.fitting import CandidateFitter

logger = logging.getLogger(__name__)

# Each sampled row is fitted once and scored by every model. The sample is this fraction of the development
# rows within these limits, which keeps the backtest below a third of the job's time without reading a clock.
SAMPLE_FRACTION = 0.125
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 8_000, 100_000
TEXT_ROW_COST = 3  # A row with text counts as this many, since each model extracts its n-grams again.
MIN_CAPACITY_ROWS = 10  # The false positives of one period that fill the team's queue.


def run_backtest(
    job: Job,
    context: EvaluationContext,
    dataset: Dataset,
    training: TrainingResult,
    training_strategy: TrainingStrategy,
    selection_strategy: SelectionStrategy,
) -> Backtest:
    """Return the cost by age of the model that `training` chose, or a skip reason. Reads no test row."""
    if reason := _find_skip_reason(job, context, training_strategy):
        return Backtest(skip_reason=reason)
    if training.spec is None or training.spec.is_pretrained:
        return Backtest(skip_reason="score_only")
    if dataset.samples.time is None:
        return Backtest(skip_reason="no_dates")
    row_indices = np.flatnonzero(~dataset.is_test & ~np.isnan(dataset.samples.time))
    max_rows = int(np.clip(SAMPLE_FRACTION * len(row_indices), MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS))
    if "text" in dataset.summary.feature_types.values():
        max_rows //= TEXT_ROW_COST
    # Only the attack score is priced, and a fit on many classes would take a multiple of the time.
    samples = replace(dataset.select_samples(row_indices, context.default_damage), class_index=None)
    sample = sample_periods(samples, max_rows, job.seed)
    if isinstance(sample, str):
        return Backtest(skip_reason=sample)

    validation = training.decision.validation
    fit = validation.candidates[validation.chosen_index]
    evaluator = _PeriodEvaluator(
        context=_build_period_context(context, sample),
        dataset=_select_rows(dataset, row_indices[sample.indices], sample),
        sample=sample,
        spec=training.spec,
        fit=fit,
        training_strategy=training_strategy,
        selection_strategy=selection_strategy,
        seed=job.seed,
    )
    logger.info(
        "Backtesting %s on %d rows in %d periods", fit.model, len(sample.indices), len(sample.periods)
    )
    tasks = (partial(evaluator.compute_costs, index) for index in range(len(sample.periods)))
    costs = list(training.executor.run_tasks(tasks))
    if not all(costs):
        return Backtest(skip_reason="fit_failed")
    return analyze_costs(sample.periods, costs, job.costs.retraining, context.confidence)


def _find_skip_reason(
    job: Job, context: EvaluationContext, strategy: TrainingStrategy
) -> BacktestSkipReason | None:
    conditions: dict[BacktestSkipReason, bool] = {
        "disabled": not job.models.backtest,
        "textbook": strategy.refits_selected_model,  # Its threshold does not belong to the deployed fit.
        "score_only": not context.has_trained_candidates,
        "no_dates": context.data.time is None,
        "numeric_time": context.data.is_time_numeric,
        "no_daily_cost": not context.has_workload,
    }
    return next((reason for reason, applies in conditions.items() if applies), None)


def _build_period_context(context: EvaluationContext, sample: PeriodSample) -> EvaluationContext:
    """Remove the licenses, which do not depend on age, and a capacity that `sample` cannot measure."""
    scenario = replace(context.scenario, license_cost=0)
    benign_count = min(period.benign for period in sample.periods)
    # If a few false positives filled the queue, their noise would hide any decay.
    if (scenario.capacity or 0) * benign_count < MIN_CAPACITY_ROWS * scenario.benign_volume:
        scenario = scenario.with_shift_count(None)
    return replace(context, scenario=scenario)


def _select_rows(dataset: Dataset, row_indices: np.ndarray, sample: PeriodSample) -> Dataset:
    return Dataset(
        features=dataset.features.iloc[row_indices],
        samples=sample.samples,
        fingerprint=dataset.fingerprint[row_indices],
        schema=dataset.schema,
        summary=dataset.summary,
        checks=[],
    )


@dataclass(frozen=True, kw_only=True)
class _PeriodEvaluator:
    """Repeats training and threshold selection inside one period. `dataset` holds the rows of `sample`."""

    context: EvaluationContext
    dataset: Dataset
    sample: PeriodSample
    spec: ModelSpec
    fit: CandidateFit
    training_strategy: TrainingStrategy
    selection_strategy: SelectionStrategy
    seed: int

    def compute_costs(self, period_index: int) -> list[float | None]:
        """Return the daily cost of this period's model on each other period; empty if the fit fails."""
        is_own = self.sample.period_indices == period_index
        is_fitted = is_own & ~self.sample.is_threshold_row
        if (prediction := self._predict_other_rows(is_fitted)) is None:
            return []
        samples = self.sample.samples.select(~is_fitted).with_prediction(prediction)
        period_indices = self.sample.period_indices[~is_fitted]
        own = samples.select(period_indices == period_index)
        validation = ValidationPredictions(
            own, np.ones(len(own), dtype=bool), [CandidatePredictions(self.fit, own.prediction)]
        )
        candidate, _ = select_blocking(
            screen_candidates(self.context, validation, self.selection_strategy)[0]
        )
        policy = self.selection_strategy.select_final_threshold(candidate).policy

        def compute_cost(index: int) -> float:
            curve = OperatingCurve.from_samples(aggregate_cases(samples.select(period_indices == index)))
            curve = curve.with_block_threshold(candidate.curve.block_threshold)
            return float(self.context.scenario.evaluate_policy(curve, policy).cost)

        return [
            None if index == period_index else compute_cost(index)
            for index in range(len(self.sample.periods))
        ]

    def _predict_other_rows(self, is_fitted: np.ndarray) -> Prediction | None:
        # With all other rows as fold 0, the encoder and the text scorers also see only the fitted rows.
        dataset = replace(self.dataset, samples=replace(self.dataset.samples, fold=is_fitted.astype(np.int8)))
        fitter = CandidateFitter(dataset, DecisionRule(), self.training_strategy, TaskExecutor(1), self.seed)
        (result,) = fitter.run_fits([fitter.create_task(self.spec, self.fit.weight, 0)], ~is_fitted)
        return result.prediction
