"""Record types for the results of selection on validation rows."""

from typing import Literal

from reportgen.schema.base import FrozenModel
from reportgen.schema.detectors import DetectorPlan
from reportgen.schema.metrics import ConstraintStatus, OperatingPoint, OptionKey, PerformanceCurve

type ConstraintKey = Literal["min_recall", "max_fpr", "analysts", "max_false_blocks_per_day"]
# Why nothing is blocked: costs.false_block is unset, it exceeds the saving, or no bound meets the limit.
type BlockingStatus = Literal["on", "off", "too_costly", "limit_unprovable"]
type SelectionReason = Literal["alone", "cost", "constraints", "tie", "textbook"]


class CandidateFit(FrozenModel):
    """The outcome of fitting one model with one class weight."""

    model: str  # A registry name, the name of a caller's classifier, or "score" for the existing detector.
    weight: float
    has_probabilities: bool = True  # Whether the scores are probabilities.
    fit_seconds: float = 0
    sampled_rows: int | None = None  # The approximate size of the training subsample, if one was drawn.
    sampled_from_rows: int | None = None  # The training rows from which it was drawn.
    error: str | None = None


class CandidateSummary(CandidateFit):
    """Metrics on the screening rows, which all candidates share; macro averages with many classes."""

    cost: float | None = None
    point: OperatingPoint | None = None
    accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    roc_auc: float | None = None
    within_noise: bool = False  # Not significantly costlier than the chosen candidate.
    final_cost: float | None = None  # Finalists only, on all validation rows.
    final_status: ConstraintStatus | None = None
    chosen: bool = False


class ConstraintResult(FrozenModel):
    """One constraint at one threshold. `limit`, `estimate` and `bound` share the unit of the key."""

    key: ConstraintKey
    limit: float
    estimate: float
    bound: float  # One-sided.
    status: ConstraintStatus
    additional_validation_rows: int | None = None  # To prove an unproven constraint; null if infeasible.
    additional_labelled_rows: int | None = None  # Table rows that yield that many validation rows.
    additional_class: Literal["attack", "benign"] | None = None  # The class of those rows.


class TeamPlan(FrozenModel):
    """A team size, in shifts per day, and the threshold selected for it."""

    shifts: float
    threshold: float | None


class BlockingPlan(FrozenModel):
    """The thresholds at which blocking would pay up to the highest cost of a false block."""

    threshold: float
    block_threshold: float


class DetectorChoice(FrozenModel):
    """Everything that is fixed before a test row is scored; the content of choice.json."""

    model: str
    weight: float
    threshold: float | None
    block_threshold: float | None = None  # Scores from here up are blocked, in every option of this detector.
    blocking_status: BlockingStatus = "off"
    blocking_plan: BlockingPlan | None = None  # Where nothing is blocked.
    status: ConstraintStatus
    constraints: list[ConstraintResult]
    conflict: bool  # No threshold satisfies the recall floor together with the other constraints.
    alpha: float  # Of each constraint's bound: 1 - confidence, divided by the number of candidates compared.
    cost: float  # On validation rows.
    point: OperatingPoint | None
    recall_floor: float  # The target recall of the "floor" option.
    recall_floor_shifts: float | None  # The one-sided upper bound on the shifts that this option needs.
    options: dict[OptionKey, float | None]  # The threshold of each option.
    threshold_grid: list[float]  # The thresholds of the cost table.
    teams: list[TeamPlan]
    incumbent_cheaper: bool = False  # The existing detector costs no more on validation rows.
    detectors: DetectorPlan | None = None  # With data.score.


class SensitivityCell(FrozenModel):
    """Threshold selection repeated with another attack prevalence and miss cost."""

    attack_share: float
    miss_cost: float  # With data.damage: the mean loss, with every row's loss scaled by the same factor.
    best: OperatingPoint  # The minimum-cost threshold within the job's constraints.
    chosen_cost: float  # The cost at the chosen threshold.
    overflows: bool  # The chosen threshold is within capacity at the job's prevalence, but not at this one.
    changes_recommendation: bool  # `overflows`, or `chosen_cost` exceeds `best.cost` by over 10%.


class StabilityRange(FrozenModel):
    """The parameter values between which the recommendation holds; null if it holds to the search limit."""

    low: float | None
    high: float | None


class SensitivityAnalysis(FrozenModel):
    """The dependence of the recommendation on the attack prevalence and the miss cost."""

    attack_shares: list[float]
    miss_costs: list[float]
    cells: list[SensitivityCell]  # Ordered by `attack_share`, then `miss_cost`.
    miss_cost_range: StabilityRange  # Searched from 0.001 to 1,000 times the job's value.
    attack_share_range: StabilityRange


class ValidationSummary(FrozenModel):
    """The validation rows and the candidates compared on them."""

    method: Literal["folds", "holdout"]
    cost_unit: Literal["day", "row"]  # Of the costs of the candidates and of the choice.
    attacks: int
    benign: int
    screening_rows: int
    candidates: list[CandidateSummary]
    majority_class_cost: float  # On the screening rows: never alerting, or always predicting the mode.
    selection_reason: SelectionReason
    roc_auc: float | None
    curve: PerformanceCurve | None
    mean_loss: float | None  # Per attack: costs.miss, or the mean of data.damage.

    @property
    def chosen_index(self) -> int:
        """The index of the chosen candidate in `candidates`."""
        return next(index for index, candidate in enumerate(self.candidates) if candidate.chosen)


class SelectionResult(FrozenModel):
    """Everything that is computed from the validation scores."""

    validation: ValidationSummary
    choice: DetectorChoice
    sensitivity: SensitivityAnalysis | None
