"""Describes the selected detector for the record: training size, feature importances and tree rules."""

from collections.abc import Sequence

import numpy as np

from reportgen.models.detector import EnsembleDetector, ModelDetector
from reportgen.models.fitted_model import FittedModel
from reportgen.models.inspection import (
    MAX_PERMUTED_ROWS,
    compute_feature_importances,
    compute_table_importances,
)
from reportgen.models.rules import extract_tree_rules
from reportgen.schema.model import ModelSummary, TreeRule
from reportgen.training.fit_result import FitResult
from reportgen.training.fitting import FitTask
from reportgen.training.search import CandidateSearch
lazy from reportgen.models.table_detector import TableDetector


def summarize_detector(
    search: CandidateSearch, detector: ModelDetector, task: FitTask, results: Sequence[FitResult]
) -> ModelSummary:
    """`task` and `results` are the fits of `detector`, from `search.finalize_candidate`."""
    fitter = search.fitter
    screened_indices = np.flatnonzero(search.is_screened)
    row_indices = np.random.default_rng(fitter.seed).permutation(screened_indices)[:MAX_PERMUTED_ROWS]
    target = fitter.target[row_indices]
    if isinstance(detector, EnsembleDetector):
        native_importances = [result.native_importances for result in results]
        matrix = fitter.encode_rows(row_indices, task.fold)
        importances = compute_feature_importances(detector, native_importances, matrix, target, fitter.seed)
    else:
        assert isinstance(detector, TableDetector)
        table = fitter.dataset.features.iloc[row_indices]
        importances = compute_table_importances(detector, table, target, fitter.seed)
    available_count = fitter.count_training_rows(task.fold)
    return ModelSummary(
        ensemble_size=len(results),
        training_rows=task.row_count,
        sampled_from_rows=available_count if 0 < task.row_count < available_count else None,
        is_pretrained=task.spec.is_pretrained,
        feature_importances=importances,
        rules=_extract_rules(search, task, results[0]),
    )


def _extract_rules(
    search: CandidateSearch, selected_task: FitTask, selected_result: FitResult
) -> list[TreeRule]:
    """Return the rules of the first small tree among the selected fit and the screening fits."""
    fitter = search.fitter
    screened = zip(search.screening_tasks, search.screening_results, strict=True)
    for task, result in ((selected_task, selected_result), *screened):
        if task.spec.is_small_tree and isinstance(result.model, FittedModel):
            batch = fitter.build_batch(task.fold, task.row_count)
            class_names = fitter.dataset.summary.classes or ["benign", "attack"]
            return extract_tree_rules(result.model, fitter.encoder, batch.matrix, batch.target, class_names)
    return []
