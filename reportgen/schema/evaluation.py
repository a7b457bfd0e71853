"""Record types for the results of the frozen choice on test rows."""

from typing import Literal

from reportgen.schema.base import FrozenModel
from reportgen.schema.comparison import BaselineResult, DetectorComparison, GateResult, Recommendation
from reportgen.schema.detectors import DetectorAdvice, DetectorSetComparison
from reportgen.schema.metrics import (
    BinaryMetrics,
    ComparisonVerdict,
    ConfidenceInterval,
    DailyForecast,
    OperatingPoint,
    OptionKey,
    PerformanceCurve,
    ScoreHistogram,
)
from reportgen.schema.workload import WorkloadAnalysis

MIN_EFFECTIVE_ROWS = 10

# "inconclusive": the rates differ by an amount that matters, but the rows are too few to confirm it.
type TrendVerdict = Literal["better", "same", "worse", "inconclusive"]


class OptionResult(FrozenModel):
    """One alternative operating point.

    The values of `key`, in order: the chosen threshold; 0.5; the minimum cost with unlimited capacity; the
    recall floor; the minimum cost within capacity, by the point estimates; the same within the existing
    detector's workload; the existing detector; no alerts; and review of every row without a detector.
    """

    key: OptionKey
    threshold: float | None  # On the existing detector's scale for "existing"; null for "everything".
    validation: OperatingPoint
    test: BinaryMetrics
    daily: DailyForecast | None  # With the current team.
    staffed: DailyForecast | None  # With unlimited capacity.


class ThresholdRow(FrozenModel):
    threshold: float
    validation: OperatingPoint
    test: OperatingPoint


class SliceResult(FrozenModel):
    name: str
    unseen: bool = False
    attacks: int
    benign: int
    fn: int
    fp: int
    recall: ConfidenceInterval | None
    fpr: ConfidenceInterval | None
    accuracy: ConfidenceInterval | None  # Of the predicted class, with many classes.


class SliceColumnResult(FrozenModel):
    column: str
    values: list[SliceResult]  # By decreasing error count.


class MisclassifiedRow(FrozenModel):
    row: int
    score: float | None
    damage: float | None


class YearlyMisses(FrozenModel):
    year: int
    attacks: int
    missed: int
    loss: float
    missed_loss: float


class ErrorAnalysis(FrozenModel):
    slices: list[SliceColumnResult]
    periods: list[SliceResult]  # Of the test rows.
    validation_periods: list[SliceResult]
    worst_misses: list[MisclassifiedRow]  # By decreasing damage if given, otherwise by increasing score.
    worst_false_alarms: list[MisclassifiedRow]
    years: list[YearlyMisses]


class ClassMetrics(FrozenModel):
    precision: ConfidenceInterval | None
    recall: ConfidenceInterval | None
    specificity: ConfidenceInterval | None
    f1: ConfidenceInterval | None


class ClassResult(ClassMetrics):
    name: str
    rows: int


class ClassConfusion(FrozenModel):
    actual: str
    predicted: str
    rows: int
    cost: float


class MulticlassReport(FrozenModel):
    accuracy: ConfidenceInterval
    majority_accuracy: float  # Of always predicting the most frequent validation class.
    cost_per_row: float
    per_class: list[ClassResult]
    macro: ClassMetrics
    weighted: ClassMetrics
    costliest: list[ClassConfusion]


class RateDrift(FrozenModel):
    """The variation of recall, or of the false-positive rate, over the validation and test periods."""

    trend: ComparisonVerdict  # A linear trend in the rate, at the 1% level.
    is_detected: bool  # The daily ranges include the variation between periods.
    is_projected: bool  # The trend is steady, and the daily estimates continue it for one more period.
    block_rates: list[float]  # In consecutive blocks of equally many rows, oldest first.


class DetectionDelay(FrozenModel):
    """The time from a detected case's first attack row to its first flagged row, in the unit of `time`."""

    cases: int
    immediate_fraction: float
    median: float
    percentile_90: float


class CaseSummary(FrozenModel):
    """The rows behind the test cases."""

    rows: int
    attack_rows: int
    flagged_rows: int
    detection_delay: DetectionDelay | None


class PerformanceSummary(FrozenModel):
    """Metrics on the test rows or cases. The fields about alerts are null where no class is benign."""

    rows: int
    chosen: BinaryMetrics | None
    blocked: BinaryMetrics | None = None  # At `choice.block_threshold`: those of `chosen` that are blocked.
    default: BinaryMetrics | None
    roc_auc: float | None
    average_precision: float | None
    better_than_chance: bool  # The scores, or the predicted classes, significantly outperform guessing.
    is_inverted: bool = False  # Attacks score significantly lower than benign rows.
    effective_attacks: float  # The number of independent, equally weighted rows with the same precision.
    effective_benign: float
    curve: PerformanceCurve | None
    histogram: ScoreHistogram | None
    recall_trend: TrendVerdict | None  # Test against validation, at the chosen threshold.
    fpr_trend: TrendVerdict | None
    recall_drift: RateDrift | None = None  # With time.
    fpr_drift: RateDrift | None = None
    cases: CaseSummary | None = None
    shared: BinaryMetrics | None  # Test rows whose feature values also occur in training.
    unshared: BinaryMetrics | None  # The other test rows: unseen patterns.
    classes: list[str] | None
    matrix: list[list[int]] | None  # Rows actual, columns predicted.
    class_report: MulticlassReport | None

    @property
    def has_too_few_rows(self) -> bool:
        """Whether a class has too few independent test rows for any verdict on the detector."""
        counts = [self.effective_attacks, self.effective_benign] if self.chosen else [self.effective_attacks]
        return min(counts) < MIN_EFFECTIVE_ROWS


class EvaluationResult(FrozenModel):
    """Everything that is computed from the choice and the test scores."""

    test: PerformanceSummary
    daily: WorkloadAnalysis | None  # Null if report.workload is false or no class is benign.
    options: list[OptionResult]
    thresholds: list[ThresholdRow]
    failures: ErrorAnalysis
    incumbent: DetectorComparison | None  # Against data.score, if candidates were trained.
    baseline: BaselineResult | None  # With gate.no_worse_than.
    gate: GateResult
    recommendation: Recommendation
    detectors: list[DetectorAdvice] = []  # One per column of data.score.
    detector_comparison: DetectorSetComparison | None = None  # With several columns.
