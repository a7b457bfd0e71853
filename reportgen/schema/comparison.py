"""Record types for comparisons with other detectors, the gate and the recommendation."""

from typing import Literal

from reportgen.schema.base import FrozenModel
from reportgen.schema.metrics import (
    BinaryMetrics,
    ComparisonVerdict,
    ConfidenceInterval,
    ConfusionCounts,
    DailyForecast,
)

type GateStatus = Literal["passed", "failed", "undecided"]
type BaselineErrorCode = Literal[
    "model_unloadable",
    "missing_columns",
    "score_column_mismatch",
    "benign_class_mismatch",
    "id_column_mismatch",
]


class DetectorPerformance(FrozenModel):
    metrics: BinaryMetrics | None
    daily: DailyForecast | None
    accuracy: ConfidenceInterval | None  # With many classes.
    cost: float


class DetectorComparison(FrozenModel):
    """This run's detector (`candidate`) and a `reference`, on the same test rows with this job's costs."""

    rows: int
    candidate: DetectorPerformance
    reference: DetectorPerformance
    difference: ConfidenceInterval  # Candidate minus reference cost on these rows; a 99% interval.
    saving: ConfidenceInterval  # `reference.cost - candidate.cost`, at the confidence level of the job.
    verdict: ComparisonVerdict  # Of the candidate.


class BaselineRunSummary(FrozenModel):
    """The detector that the run of `gate.no_worse_than` recommended."""

    run: str
    created: str
    model: str
    threshold: float | None
    block_threshold: float | None = None
    test: ConfusionCounts | None  # On its own test rows, like the rates below.
    recall: ConfidenceInterval | None = None
    fpr: ConfidenceInterval | None = None
    accuracy: ConfidenceInterval | None = None  # With many classes.
    input_columns: list[str] = []  # Those that it reads. It pays the licenses among them.
    error: BaselineErrorCode | None = None  # Why it cannot score this run's rows.


class BaselineResult(FrozenModel):
    reference_run: BaselineRunSummary | None  # Null on a first run.
    comparison: DetectorComparison | None  # Null if it cannot be scored, or too few test rows are unseen.
    decayed: bool | None  # Significantly worse on this run's test rows than on its own.
    # The cost of the best detector on offer, minus (1 + margin) times the baseline's cost in its own test.
    regression: ConfidenceInterval | None = None


class GateCondition(FrozenModel):
    key: str  # A key of [gate], or "better_than_chance" if that is not established.
    limit: float | None
    estimate: float | None
    low: float | None  # One-sided bounds.
    high: float | None
    status: GateStatus


class GateResult(FrozenModel):
    status: GateStatus  # "passed" if there are no conditions.
    conditions: list[GateCondition]

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 3, "undecided": 4}[self.status]


class Recommendation(FrozenModel):
    """The detector that should be in use after this run.

    The reason is about the candidate, against the detector that it would replace.
    """

    detector: Literal["candidate", "existing", "baseline", "none"]
    reason: Literal["only_detector", "better", "not_better", "worse", "not_comparable", "gate", "chance"]
