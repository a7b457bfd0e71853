"""Record types for the existing detectors of `data.score`: their overlap, combination and retirement.

Thresholds are on the stored scale, where higher means attack. Counts are of cases if the job has cases.
Savings are per day, or per row where `ValidationSummary.cost_unit` is "row", and every alert is reviewed.
"""

from typing import Literal

from reportgen.schema.base import FrozenModel
from reportgen.schema.comparison import DetectorComparison
from reportgen.schema.metrics import BinaryMetrics, ConfidenceInterval, DailyForecast

type AdviceReason = Literal[
    "saving",  # Retire: its license and alerts cost significantly more than what only it catches.
    "duplicate",  # Retire: a detector that is kept flags exactly the same rows.
    "useful",  # Keep: what only it catches is worth significantly more than its license and alerts.
    "no_saving",  # Keep: dropping it saves nothing by the estimate, which is not significant.
    "unproven",  # Keep: dropping it may save, but the rows do not establish that.
    "min_recall",  # Keep: the others do not reach selection.min_recall or gate.min_recall.
    "feature",  # Keep: the recommended model reads its score.
    "threshold",  # Keep: it pays at another threshold of `data.score`; see `DetectorPlan`.
    "combination",  # Keep: the trained combination is better than today's setup, and needs it.
]


class CombinationTerm(FrozenModel):
    """One detector's contribution to the log-odds of the trained combination."""

    name: str
    knots: list[float]  # Increasing scores. The contribution is linear between them and constant outside.
    values: list[float]  # At each knot.
    alert_value: float  # Added where the detector alerts.
    missing_value: float  # The contribution where it has no score.


class TrainedCombination(FrozenModel):
    """An additive logistic model of the detectors' scores."""

    intercept: float
    terms: list[CombinationTerm]
    threshold: float | None = None  # On its probability.


class DetectorPlan(FrozenModel):
    """What the validation rows decide about the existing detectors. The test rows can only veto it."""

    thresholds: list[float | None]  # In the order of data.score. Null never alerts.
    retirement_order: list[str]  # The detectors proposed for retirement.
    # Without a trained model: those that cost more than they save today, but not at the cheapest threshold.
    needed_at_other_threshold: list[str] = []
    combination: TrainedCombination | None = None  # With several detectors.


class SetupResult(FrozenModel):
    """Some of the detectors, in use together, on the test rows."""

    names: list[str]
    test: BinaryMetrics
    daily: DailyForecast | None  # With the current team. Its cost includes the licenses of `names`.


class DetectorAdvice(FrozenModel):
    """One existing detector.

    The savings are those of not having it, beside the other detectors that are kept.
    """

    name: str
    advice: Literal["keep", "retire"]
    reason: AdviceReason
    license: float  # Per year.
    threshold: float | None
    is_threshold_selected: bool  # The job gives none, so it is the cheapest on non-test rows.
    is_feature: bool  # The trained candidate reads its score, and pays its license.
    duplicate_of: str | None = None
    alone: SetupResult
    roc_auc: float
    unique_attacks: int  # Test rows that no other detector of data.score flags.
    unique_false_alarms: int
    unique_recall: ConfidenceInterval | None  # Their weighted fractions of each class.
    unique_fpr: ConfidenceInterval | None
    # The fields below are null where the table was sampled with unknown weights.
    saving: ConfidenceInterval | None  # On the test rows: license + `alert_saving` - `added_loss`.
    alert_saving: float | None
    added_loss: float | None
    added_misses: float | None
    # The lower bound on the validation and test rows together, corrected for the number of detectors.
    min_saving: float | None
    required_attacks: int | None = None  # If "unproven": the labelled attacks that would settle it.


class OverlapPattern(FrozenModel):
    """The test rows that exactly the detectors `names` flag."""

    names: list[str]  # Empty for the rows that none flags.
    attacks: int
    benign: int
    attack_fraction: float  # Weighted, of all attacks.
    benign_fraction: float


class DetectorSetComparison(FrozenModel):
    """Two or more existing detectors on the same test rows."""

    any_of: SetupResult  # Today's setup; equal to the "existing" option.
    kept: SetupResult  # Any of the detectors whose advice is "keep".
    combination: SetupResult  # `choice.detectors.combination`.
    combination_comparison: DetectorComparison  # The combination (`candidate`) against `any_of`.
    best: Literal["any_of", "kept", "combination"]
    patterns: list[OverlapPattern]  # The most frequent, by decreasing sum of the two fractions.
    # Entry [i][j] is the weighted fraction of the class that detectors i and j both flag.
    shared_recall: list[list[float]]
    shared_fpr: list[list[float]]
