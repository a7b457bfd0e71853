"""Schedules the fits: every candidate is screened on fold 0, and only the finalists are fully validated."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from reportgen.dataset.container import FOLD_COUNT
from reportgen.exceptions import InputError
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.samples import CandidatePredictions, Prediction, ValidationPredictions
from reportgen.models.detector import concatenate_predictions
from reportgen.models.registry import ModelSpec
from reportgen.schema.selection import CandidateFit, SelectionResult
from reportgen.selection.ranking import screen_candidates, select_finalists
from reportgen.selection.strategy import SelectionStrategy
from reportgen.training.fit_result import FitResult
from reportgen.training.fitting import NO_FOLD, CandidateFitter, FitTask

type ProgressCallback = Callable[[int, int], None]  # Receives the completed and the planned number of fits.

# Cross-validation gives five times the validation rows for five times the work, so it is for scarce data.
MAX_CROSS_VALIDATION_ROWS = 50_000
MAX_IMBALANCED_CROSS_VALIDATION_ROWS = 250_000
MIN_MINORITY_ROWS = 2_500  # With fewer rows outside the largest class, a table counts as imbalanced.
# The median of the fold models trims each one's highest scores, so a threshold among those scores has a
# lower recall than it had in cross-validation.
MIN_CROSS_VALIDATED_RECALL = 0.75


class CandidateSearch:
    """The fits of every (model, weight) candidate. Candidates are identified by their index."""

    def __init__(
        self,
        context: EvaluationContext,
        fitter: CandidateFitter,
        selection_strategy: SelectionStrategy,
        candidates: Sequence[tuple[ModelSpec, float]],
        on_progress: ProgressCallback | None = None,
    ) -> None:
        self._context, self._selection_strategy, self._on_progress = context, selection_strategy, on_progress
        self.fitter, self._fold_count = fitter, _choose_fold_count(fitter)
        self.is_screened = fitter.strategy.select_screening_rows(
            fitter.folds == 0, fitter.dataset.samples, fitter.seed
        )
        self.screening_tasks = [
            fitter.create_task(spec, weight, 0, is_screening=True) for spec, weight in candidates
        ]
        self.screening_results: list[FitResult] = []
        self._final_results: dict[int, list[FitResult]] = {}  # By finalist: one result per fold.
        self._completed_count, self._planned_count = 0, len(candidates) + self._fold_count - 1

    @property
    def _is_validation(self) -> np.ndarray:
        return self.fitter.is_development & (self.fitter.folds < self._fold_count)

    def validate_candidates(self) -> ValidationPredictions:
        """Screen all candidates and validate the finalists. Raise InputError if every fit fails."""
        self.screening_results = self._run_fits(self.screening_tasks, self.is_screened)
        self._screen_fallbacks()
        return self._validate_finalists()

    def _screen_fallbacks(self) -> None:
        """Repeat each failed fit with its model's `fallback_format`. If that fails too, the error stays."""
        tasks = {
            index: task._replace(spec=replace(task.spec, input_format=task.spec.fallback_format))
            for index, task in enumerate(self.screening_tasks)
            if task.spec.fallback_format and self.screening_results[index].error
        }
        for index, result in zip(tasks, self._run_fits(list(tasks.values()), self.is_screened), strict=True):
            if not result.error:
                self.screening_tasks[index], self.screening_results[index] = tasks[index], result

    def needs_holdout_validation(self, selection: SelectionResult) -> bool:
        """Return whether a constraint met in cross-validation may not hold for the fold models' median."""
        choice = selection.choice
        met_keys = {constraint.key for constraint in choice.constraints if constraint.status == "met"}
        if choice.block_threshold is None:  # Without blocking, this limit holds for any scores.
            met_keys.discard("max_false_blocks_per_day")
        if self._fold_count == 1 or not met_keys or choice.point is None:
            return False
        spec = self.screening_tasks[selection.validation.chosen_index].spec
        if spec.is_pretrained:  # One model scored every fold.
            return False
        has_low_recall = "min_recall" in met_keys and choice.point.recall < MIN_CROSS_VALIDATED_RECALL
        # A block threshold lies among the highest scores. Trimming those moves blocks into the queue.
        depends_on_blocking = choice.block_threshold is not None and "analysts" in met_keys
        return has_low_recall or depends_on_blocking or not spec.has_continuous_scores

    def validate_on_holdout(self) -> ValidationPredictions:
        """Validate the finalists again on fold 0 alone, so that the detector is a single model."""
        self._fold_count, self._final_results = 1, {}
        return self._validate_finalists()

    def finalize_candidate(self, candidate_index: int) -> tuple[FitTask, list[FitResult]]:
        """Return the fits that form the finalist's detector, with the task of the first."""
        if not self.fitter.strategy.refits_selected_model:
            task, results = self._create_task(candidate_index, 0), self._final_results[candidate_index]
            return task, results[:1] if task.spec.is_pretrained else results
        task = self._create_task(candidate_index, NO_FOLD)
        (result,) = self._run_fits([task], self._is_validation)
        if result.error:
            raise InputError(
                f"The final fit of {task.spec.name} failed ({result.error}). Check the features."
            )
        return task, [result]

    def _create_task(self, candidate_index: int, fold: int) -> FitTask:
        screening_task = self.screening_tasks[candidate_index]
        return self.fitter.create_task(screening_task.spec, screening_task.weight, fold)

    def _run_fits(self, tasks: Sequence[FitTask], is_scored: np.ndarray) -> list[FitResult]:
        self._planned_count = max(self._planned_count, self._completed_count + len(tasks))
        return self.fitter.run_fits(tasks, is_scored, self._report_progress)

    def _report_progress(self) -> None:
        self._completed_count += 1
        if self._on_progress:
            self._on_progress(self._completed_count, self._planned_count)

    def _validate_finalists(self) -> ValidationPredictions:
        while not self._final_results:  # Repeats with the remaining candidates if every finalist fails.
            ranked = screen_candidates(self._context, self._collect_predictions(), self._selection_strategy)
            if not ranked:
                errors = dict.fromkeys(
                    f"{task.spec.name} ({result.error})"
                    for task, result in zip(self.screening_tasks, self.screening_results, strict=True)
                )
                raise InputError(
                    f"Every candidate failed: {'; '.join(errors)}. "
                    "Correct models.params, or add other models to models.candidates."
                )
            self._fit_finalists(select_finalists(ranked))
        return self._collect_predictions()

    def _fit_finalists(self, candidate_indices: list[int]) -> None:
        """Fit each candidate on every fold. A screening fit is reused if neither side of it was sampled."""
        is_fold_complete = np.array_equal(self.is_screened, self.fitter.folds == 0)
        tasks = {
            (index, fold): task
            for index in candidate_indices
            for fold in range(self._fold_count)
            if (task := self._create_task(index, fold)) != self.screening_tasks[index] or not is_fold_complete
        }
        new_results = dict(zip(tasks, self._run_fits(list(tasks.values()), self._is_validation), strict=True))
        for index in candidate_indices:
            results = [
                new_results.get((index, fold), self.screening_results[index])
                for fold in range(self._fold_count)
            ]
            if failure := next((result for result in results if result.error), None):
                self.screening_results[index] = failure
            else:
                self._final_results[index] = results

    def _collect_predictions(self) -> ValidationPredictions:
        is_validation = self._is_validation
        samples = self.fitter.dataset.select_samples(
            np.flatnonzero(is_validation), self._context.default_damage
        )
        candidates = [
            CandidatePredictions(self._describe_fit(index), result.prediction, self._merge_folds(index))
            for index, result in enumerate(self.screening_results)
        ]
        return ValidationPredictions(samples, self.is_screened[is_validation], candidates)

    def _describe_fit(self, candidate_index: int) -> CandidateFit:
        task, result = self.screening_tasks[candidate_index], self.screening_results[candidate_index]
        available_count = self.fitter.count_training_rows(task.fold)
        is_sampled = 0 < task.row_count < available_count
        return CandidateFit(
            model=task.spec.name,
            weight=task.weight,
            has_probabilities=result.model is None or result.model.predictor.has_probabilities,
            fit_seconds=round(result.seconds, 3),
            sampled_rows=task.row_count if is_sampled else None,
            sampled_from_rows=available_count if is_sampled else None,
            error=result.error,
        )

    def _merge_folds(self, candidate_index: int) -> Prediction | None:
        """Return a finalist's out-of-fold predictions in row order, or None for another candidate."""
        if not (results := self._final_results.get(candidate_index)):
            return None
        score, predicted_class = concatenate_predictions(
            [fit.prediction for fit in results if fit.prediction]
        )
        indices = np.argsort(np.argsort(self.fitter.folds[self._is_validation], kind="stable"))
        return Prediction(score[indices], None if predicted_class is None else predicted_class[indices])


def _choose_fold_count(fitter: CandidateFitter) -> int:
    class_sizes = np.bincount(fitter.target[fitter.is_development])
    is_imbalanced = class_sizes.sum() - class_sizes.max() < MIN_MINORITY_ROWS
    max_rows = MAX_IMBALANCED_CROSS_VALIDATION_ROWS if is_imbalanced else MAX_CROSS_VALIDATION_ROWS
    return FOLD_COUNT if class_sizes.sum() <= max_rows and not fitter.dataset.summary.holdout_only else 1
