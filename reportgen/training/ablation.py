"""Measures what each column that is excluded as a post-triage leak would add in validation."""

from dataclasses import replace

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.samples import CandidatePredictions, ValidationPredictions
from reportgen.schema.model import ColumnAblation, ScreeningMetrics
from reportgen.selection.candidate import CandidateResult
from reportgen.selection.ranking import screen_candidates
from reportgen.selection.strategy import SelectionStrategy
from reportgen.training.search import CandidateSearch

MAX_ABLATED_COLUMNS = 5  # Each takes one fit.


def compute_column_ablations(
    context: EvaluationContext,
    search: CandidateSearch,
    predictions: ValidationPredictions,
    candidate_index: int,
    strategy: SelectionStrategy,
) -> list[ColumnAblation]:
    """Repeat the screening fit of the candidate at `candidate_index` with each column added in turn."""
    columns = search.fitter.dataset.post_triage_features
    if columns is None or search.screening_tasks[candidate_index].spec.is_pretrained:
        return []
    task, without_column = search.screening_tasks[candidate_index], predictions.candidates[candidate_index]
    ablations = []
    for name in columns.columns[:MAX_ABLATED_COLUMNS]:
        (result,) = search.fitter.with_column(columns[name]).run_fits([task], search.is_screened)
        if result.error:
            continue
        candidates = [without_column, CandidatePredictions(without_column.fit, result.prediction)]
        results = screen_candidates(context, replace(predictions, candidates=candidates), strategy)
        without, added = _summarize_result(results[0]), _summarize_result(results[1])
        ablations.append(ColumnAblation(column=name, with_column=added, without_column=without))
    return ablations


def _summarize_result(result: CandidateResult) -> ScreeningMetrics:
    if not result.context.data.has_attacks:
        return ScreeningMetrics(cost=result.cost, recall=None, fpr=None, roc_auc=None)
    point = result.compute_operating_point(result.ranking_threshold.policy)
    return ScreeningMetrics(
        cost=result.cost, recall=point.recall, fpr=point.fpr, roc_auc=result.sweep.roc_auc
    )
