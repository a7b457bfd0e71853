"""The rules of selection that depend on the protocol, and their default implementation."""

from abc import ABC, abstractmethod
from math import isclose
from typing import override

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.costs import Scenario
from reportgen.schema.selection import SelectionReason
from reportgen.selection.candidate import CandidateResult
from reportgen.selection.constraints import PROOF_PREMIUM, ConstraintLimits
from reportgen.selection.operating_points import OptionPolicies, select_threshold_grid
from reportgen.selection.threshold import ThresholdOptimizer, ThresholdResult


class SelectionStrategy(ABC):
    """How candidates are ranked and thresholds are selected."""

    @abstractmethod
    def get_min_recall(self, context: EvaluationContext) -> float | None:
        """Return the recall floor that constrains selection, or None."""

    @abstractmethod
    def select_ranking_threshold(
        self, optimizer: ThresholdOptimizer, scenario: Scenario, limits: ConstraintLimits
    ) -> ThresholdResult:
        """Return the threshold at which a candidate is compared with the others."""

    @abstractmethod
    def compute_sort_key(self, candidate: CandidateResult) -> tuple[float, ...]:
        """Return the key by which the best candidate sorts first."""

    @abstractmethod
    def select_final_threshold(self, candidate: CandidateResult) -> ThresholdResult:
        """Return the threshold to deploy if `candidate` is chosen."""

    @abstractmethod
    def select_threshold_grid(self, candidate: CandidateResult, options: OptionPolicies) -> list[float]:
        """Return the thresholds of the cost table, in decreasing order."""

    @abstractmethod
    def get_selection_reason(self, ranked: list[CandidateResult]) -> SelectionReason:
        """Return why the first of `ranked`, sorted by `compute_sort_key`, was chosen."""


class CostSelection(SelectionStrategy):
    """Minimizes the expected cost subject to the job's constraints."""

    @override
    def get_min_recall(self, context: EvaluationContext) -> float | None:
        return context.min_recall

    @override
    def select_ranking_threshold(
        self, optimizer: ThresholdOptimizer, scenario: Scenario, limits: ConstraintLimits
    ) -> ThresholdResult:
        return optimizer.find_cheapest(scenario, limits)

    @override
    def compute_sort_key(self, candidate: CandidateResult) -> tuple[float, ...]:
        # Proving capacity raises a candidate's cost, so one that cannot prove it is charged the premium.
        is_unproven = not candidate.is_multiclass and not candidate.constraint_evaluator.is_capacity_provable
        cost = float(f"{candidate.cost * (PROOF_PREMIUM if is_unproven else 1):.12g}")
        roc_auc = candidate.sweep.roc_auc if candidate.context.data.has_attacks else 0
        return (
            candidate.ranking_threshold.relaxed_constraint_count,
            cost,
            -round(roc_auc, 12),
            candidate.fit.model != "lightgbm",  # Among tied candidates, boosting tends to generalize best.
        )

    @override
    def select_final_threshold(self, candidate: CandidateResult) -> ThresholdResult:
        return candidate.ranking_threshold

    @override
    def select_threshold_grid(self, candidate: CandidateResult, options: OptionPolicies) -> list[float]:
        return select_threshold_grid(candidate, options)

    @override
    def get_selection_reason(self, ranked: list[CandidateResult]) -> SelectionReason:
        best, *others = ranked
        if not others:
            return "alone"
        next_lowest_cost = min(other.cost for other in others)
        if isclose(best.cost, next_lowest_cost, rel_tol=1e-11):
            return "tie"
        return "cost" if best.cost < next_lowest_cost else "constraints"
