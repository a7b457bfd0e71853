"""Comparison of candidates on the same validation rows. Results are keyed by candidate index."""

from reportgen.metrics.cases import aggregate_cases
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import NEVER_ALERT
from reportgen.metrics.samples import ScoredSamples, ValidationPredictions
from reportgen.schema.selection import CandidateFit
from reportgen.selection.candidate import CandidateResult
from reportgen.selection.constraints import ConstraintLimits
from reportgen.selection.strategy import SelectionStrategy
from reportgen.selection.threshold import ThresholdOptimizer, ThresholdResult

MAX_FINALISTS = 3


def screen_candidates(
    context: EvaluationContext, predictions: ValidationPredictions, strategy: SelectionStrategy
) -> dict[int, CandidateResult]:
    """Evaluate every fitted candidate on the screening rows, best first.

    Those rows are too few for confidence bounds, so constraints are applied to the point estimates.
    """
    samples = predictions.samples.select(predictions.is_screened)
    results = {
        index: _evaluate_candidate(context, strategy, entry.fit, samples.with_prediction(entry.screening))
        for index, entry in enumerate(predictions.candidates)
        if entry.screening is not None
    }
    return _sort_results(results, strategy)


def select_finalists(results: dict[int, CandidateResult]) -> list[int]:
    """Return the index of each model's best candidate, if it is within noise of the overall best.

    `results` is ordered best first, as `screen_candidates` returns it.
    """
    best = next(iter(results.values()))
    index_by_model: dict[str, int] = {}
    for index, result in results.items():
        index_by_model.setdefault(result.fit.model, index)
    indices = [index for index in index_by_model.values() if results[index].is_within_noise(best)]
    return indices[:MAX_FINALISTS]


def rank_finalists(
    context: EvaluationContext, predictions: ValidationPredictions, strategy: SelectionStrategy
) -> dict[int, CandidateResult]:
    """Evaluate the finalists on all validation rows, best first. Constraints use confidence bounds."""
    alpha = _compute_corrected_alpha(context, predictions)
    results = {
        index: _evaluate_candidate(context, strategy, entry.fit, predictions.get_scored_samples(index), alpha)
        for index, entry in enumerate(predictions.candidates)
        if entry.final is not None
    }
    return _sort_results(results, strategy)


def _compute_corrected_alpha(context: EvaluationContext, predictions: ValidationPredictions) -> float:
    """Apply the Bonferroni correction for the candidates that are compared on all validation rows.

    With folds those are the finalists; on a holdout, every fitted candidate.
    """
    has_folds = predictions.has_folds
    compared = [entry.final if has_folds else entry.screening for entry in predictions.candidates]
    return (1 - context.confidence) / sum(prediction is not None for prediction in compared)


def _evaluate_candidate(
    context: EvaluationContext,
    strategy: SelectionStrategy,
    fit: CandidateFit,
    samples: ScoredSamples,
    alpha: float | None = None,
) -> CandidateResult:
    limits = ConstraintLimits(
        min_recall=strategy.get_min_recall(context),
        max_fpr=context.max_fpr,
        max_false_blocks=context.max_false_blocks,
        alpha=alpha,
    )
    curve = OperatingCurve.from_samples(aggregate_cases(samples), has_probabilities=fit.has_probabilities)
    return evaluate_curve(context, strategy, fit, limits, curve)


def evaluate_curve(
    context: EvaluationContext,
    strategy: SelectionStrategy,
    fit: CandidateFit,
    limits: ConstraintLimits,
    curve: OperatingCurve,
) -> CandidateResult:
    """Return the candidate `fit` with the ranking threshold that `strategy` selects from `curve`."""
    optimizer = ThresholdOptimizer(curve)
    threshold = ThresholdResult(NEVER_ALERT, threshold_index=0, cost=0)
    if context.data.has_attacks:
        threshold = strategy.select_ranking_threshold(optimizer, context.scenario, limits)
    return CandidateResult(context, fit, limits, optimizer, threshold)


def _sort_results(
    results: dict[int, CandidateResult], strategy: SelectionStrategy
) -> dict[int, CandidateResult]:
    return dict(sorted(results.items(), key=lambda item: strategy.compute_sort_key(item[1])))
