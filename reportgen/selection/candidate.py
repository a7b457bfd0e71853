"""One candidate's validation result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.metrics.confusion import ThresholdSweep
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.multiclass import compute_confusion_costs
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import compute_paired_margin
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.metrics import OperatingPoint
from reportgen.schema.selection import CandidateFit
from reportgen.selection.constraints import ConstraintEvaluator, ConstraintLimits
from reportgen.selection.threshold import ThresholdOptimizer, ThresholdResult


@dataclass(frozen=True)
class CandidateResult:
    """A candidate's scores on a set of validation rows, and the threshold at which it is ranked."""

    context: EvaluationContext
    fit: CandidateFit
    limits: ConstraintLimits
    optimizer: ThresholdOptimizer
    ranking_threshold: ThresholdResult

    @property
    def curve(self) -> OperatingCurve:
        return self.optimizer.curve

    @property
    def sweep(self) -> ThresholdSweep:
        return self.optimizer.sweep

    @property
    def samples(self) -> ScoredSamples:
        return self.sweep.samples

    @property
    def is_multiclass(self) -> bool:
        return self.samples.class_index is not None

    @cached_property
    def constraint_evaluator(self) -> ConstraintEvaluator:
        return ConstraintEvaluator(self.curve, self.context.scenario, self.limits)

    @cached_property
    def row_costs(self) -> np.ndarray:
        """Each row's term of the cost; shape (n_samples,)."""
        if self.is_multiclass:
            return compute_confusion_costs(self.context, self.samples)
        return self.context.scenario.compute_row_costs(self.curve, self.ranking_threshold.policy)

    @cached_property
    def cost(self) -> float:
        """The scenario's cost at `ranking_threshold`; with many classes, the mean confusion cost."""
        return float(self.row_costs.sum()) if self.is_multiclass else self.ranking_threshold.cost

    def compute_operating_point(self, policy: DecisionPolicy) -> OperatingPoint:
        """Return the point estimates under `policy` in the job's scenario."""
        return self.context.scenario.compute_operating_point(self.curve, policy)

    def is_within_noise(self, other: CandidateResult) -> bool:
        """Return whether the cost is not significantly higher than that of `other` on the same rows."""
        differences = self.row_costs - other.row_costs
        margin = compute_paired_margin(self.samples, differences, confidence=self.context.confidence)
        return bool(differences.sum() <= margin)
