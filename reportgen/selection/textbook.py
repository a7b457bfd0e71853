"""The selection rules of the textbook protocol."""

from typing import override

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.costs import Scenario
from reportgen.metrics.policy import DecisionPolicy
from reportgen.schema.selection import SelectionReason
from reportgen.selection.candidate import CandidateResult
from reportgen.selection.constraints import ConstraintLimits
from reportgen.selection.operating_points import OptionPolicies, get_recall_floor
from reportgen.selection.strategy import SelectionStrategy
from reportgen.selection.threshold import ThresholdOptimizer, ThresholdResult

RANKING_POLICY = DecisionPolicy(0.5)
THRESHOLDS = [percent / 100 for percent in range(20, 81, 5)]


class TextbookSelection(SelectionStrategy):
    """Ranks by recall at 0.5, then takes the lowest false-positive rate in `THRESHOLDS` above the floor."""

    @override
    def get_min_recall(self, context: EvaluationContext) -> float:
        return get_recall_floor(context)

    @override
    def select_ranking_threshold(
        self, optimizer: ThresholdOptimizer, scenario: Scenario, limits: ConstraintLimits
    ) -> ThresholdResult:
        return optimizer.evaluate_policy(scenario, RANKING_POLICY)

    @override
    def compute_sort_key(self, candidate: CandidateResult) -> tuple[float, ...]:
        point = candidate.compute_operating_point(candidate.ranking_threshold.policy)
        return -point.recall, point.fpr, -point.f1

    @override
    def select_final_threshold(self, candidate: CandidateResult) -> ThresholdResult:
        min_recall = self.get_min_recall(candidate.context)
        points = [candidate.compute_operating_point(DecisionPolicy(threshold)) for threshold in THRESHOLDS]
        if feasible := [point for point in points if point.recall >= min_recall]:
            best = min(feasible, key=lambda point: (point.fpr, -point.f1))
        else:
            best = max(points, key=lambda point: point.recall)
        return candidate.optimizer.evaluate_policy(candidate.context.scenario, DecisionPolicy(best.threshold))

    @override
    def select_threshold_grid(self, candidate: CandidateResult, options: OptionPolicies) -> list[float]:
        return THRESHOLDS[::-1]

    @override
    def get_selection_reason(self, ranked: list[CandidateResult]) -> SelectionReason:
        return "textbook"
