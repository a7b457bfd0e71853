"""The block threshold, selected together with the review threshold on validation rows."""

from dataclasses import replace

import numpy as np

from reportgen.metrics.intervals import Quantile
from reportgen.metrics.operating_curve import RateQuantiles
from reportgen.metrics.policy import DecisionPolicy
from reportgen.schema.selection import BlockingPlan, BlockingStatus
from reportgen.selection.candidate import CandidateResult
from reportgen.selection.threshold import ThresholdOptimizer

GRID_SIZE = 24  # Block thresholds tried, at geometrically spaced counts of false positives.


def select_blocking(candidate: CandidateResult) -> tuple[CandidateResult, BlockingStatus]:
    """Return `candidate` with the cheapest pair of thresholds, or unchanged and the reason.

    The raw optimum lies just above the highest benign score and predicts no false block, so false blocks are
    priced at their upper bound. The limit on them is never relaxed: not blocking always satisfies it.
    """
    context, scenario = candidate.context, candidate.context.scenario
    if not context.can_block:
        return candidate, "off"
    block_indices = _list_block_indices(candidate)
    indices = block_indices
    if (limit := context.max_false_blocks) is not None:
        indices = [i for i in indices if _bound_false_blocks(candidate, i, candidate.limits.alpha) <= limit]

    def compute_sort_key(result: CandidateResult) -> tuple[int, float]:
        threshold, index = result.ranking_threshold, result.curve.block_index
        excess = _bound_false_blocks(candidate, index) - scenario.benign_volume * candidate.sweep.fpr[index]
        return threshold.relaxed_constraint_count, threshold.cost + excess * scenario.false_block_cost

    best = min([candidate, *(_add_blocking(candidate, index) for index in indices)], key=compute_sort_key)
    if best.curve.block_threshold is not None:
        return best, "on"
    return candidate, "limit_unprovable" if block_indices and not indices else "too_costly"


def plan_blocking(candidate: CandidateResult) -> BlockingPlan | None:
    """Return the thresholds that block the most attacks per false block, at its upper bound."""
    indices = _list_block_indices(candidate)
    if not indices:
        return None
    index = max(
        indices, key=lambda index: candidate.sweep.recall[index] / _bound_false_blocks(candidate, index)
    )
    context = replace(candidate.context, scenario=replace(candidate.context.scenario, false_block_cost=0))
    limits = replace(candidate.limits, max_false_blocks=None)
    result = _add_blocking(replace(candidate, context=context, limits=limits), index)
    threshold, block_threshold = result.ranking_threshold.policy.threshold, result.curve.block_threshold
    if threshold is None or block_threshold is None:
        return None
    return BlockingPlan(threshold=threshold, block_threshold=block_threshold)


def _list_block_indices(candidate: CandidateResult) -> list[int]:
    """Return the lowest threshold for each count of false positives on the grid, if it flags an attack."""
    sweep = candidate.sweep
    counts = np.concatenate([[0], np.geomspace(1, sweep.benign_count, GRID_SIZE).round()])
    indices = np.searchsorted(sweep.fp, counts, side="right") - 1
    # Benign rows below the last attack would be blocked for nothing.
    indices = np.unique(np.searchsorted(sweep.tp, sweep.tp[indices]))
    return indices[sweep.tp[indices] > 0].tolist()


def _bound_false_blocks(candidate: CandidateResult, index: int, alpha: float | None = None) -> float:
    """Return the upper bound on the benign items per day that threshold `index` flags."""
    if not index:
        return 0
    upper = Quantile.from_alpha(alpha or 1 - candidate.context.confidence, is_upper=True)
    labelled = replace(candidate.curve, production=None)
    fpr = labelled.compute_quantiles(index, RateQuantiles(upper, upper)).fpr
    return float(candidate.context.scenario.benign_volume * fpr)


def _add_blocking(candidate: CandidateResult, block_index: int) -> CandidateResult:
    """Return `candidate` blocking at `block_index`, with the cheapest review threshold for that."""
    block_threshold = candidate.optimizer.build_policy(block_index).threshold
    optimizer = ThresholdOptimizer(candidate.curve.with_block_threshold(block_threshold))
    result = optimizer.find_cheapest(candidate.context.scenario, candidate.limits)
    if result.threshold_index <= block_index:  # Nothing is reviewed, so the two thresholds coincide.
        result = result._replace(
            policy=DecisionPolicy(optimizer.build_policy(result.threshold_index).threshold)
        )
        optimizer = ThresholdOptimizer(candidate.curve.with_block_threshold(result.policy.threshold))
    return replace(candidate, optimizer=optimizer, ranking_threshold=result)
