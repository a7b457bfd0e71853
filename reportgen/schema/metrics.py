"""Record types shared by selection and evaluation.

An attack is a positive: `fn` counts missed attacks and `fp` false alarms. A null threshold never alerts.
Daily values are per day of the job's scenario, or per row where `ValidationSummary.cost_unit` is "row".
"""

from typing import Literal

from reportgen.schema.base import FrozenModel

type ConstraintStatus = Literal["met", "unproven", "unmet"]
type ComparisonVerdict = Literal["better", "same", "worse"]  # "same": no significant difference.
type OptionKey = Literal[
    "chosen", "default", "cheapest", "floor", "team", "workload", "existing", "nothing", "everything"
]


class ConfidenceInterval(FrozenModel):
    """A point estimate and its two-sided interval at the job's confidence level."""

    value: float
    low: float
    high: float


ZERO_INTERVAL = ConfidenceInterval(value=0, low=0, high=0)


class ConfusionCounts(FrozenModel):
    """The unweighted binary confusion matrix at one threshold. A blocked row is a positive too."""

    threshold: float | None
    tp: int
    fp: int
    fn: int
    tn: int


class OperatingPoint(ConfusionCounts):
    """The observed weighted rates at one threshold, and the day that follows if every alert is reviewed."""

    recall: float
    fpr: float
    precision: float | None
    accuracy: float
    f1: float
    alerts: float
    misses: float
    analysts: float
    cost: float


class BinaryMetrics(ConfusionCounts):
    """Weighted rates with confidence intervals at one threshold; null where the denominator is 0."""

    recall: ConfidenceInterval | None
    precision: ConfidenceInterval | None
    fpr: ConfidenceInterval | None
    specificity: ConfidenceInterval | None
    accuracy: ConfidenceInterval | None
    error_rate: ConfidenceInterval | None
    f1: ConfidenceInterval | None


class DailyForecast(FrozenModel):
    """Expected workload and cost of one production day."""

    alerts: ConfidenceInterval  # `alerts` and `analysts` are the demand, not limited by capacity.
    analysts: ConfidenceInterval
    false_alarms: ConfidenceInterval  # Like `alerts`, without the blocked items.
    blocks: ConfidenceInterval = ZERO_INTERVAL
    false_blocks: ConfidenceInterval = ZERO_INTERVAL
    misses: ConfidenceInterval  # Includes attacks whose alerts are not reviewed.
    cost: ConfidenceInterval
    reviewed: float
    unreviewed_attacks: float
    miss_cost: float  # The five terms of `cost.value`.
    review_cost: float
    false_alarm_cost: float
    false_block_cost: float = 0
    license_cost: float = 0  # Of the existing detectors that this detector needs.
    precision: float | None  # At the production prevalence.
    mean_overflow_probability: float | None  # That the long-run mean of alerts exceeds capacity.
    overflow_day_probability: float | None = None  # That the alerts of one day exceed capacity.


class PerformanceCurve(FrozenModel):
    """Up to a few hundred operating points, by decreasing threshold; every alert is reviewed."""

    recall: list[float]
    fpr: list[float]
    precision: list[float | None]
    alerts: list[float]
    misses: list[float]


class ScoreHistogram(FrozenModel):
    """Row counts per score bin, by class."""

    scale: Literal["log-odds", "linear"]  # The scale on which `edges` are evenly spaced.
    edges: list[float]  # In score units.
    attacks: list[int]
    benign: list[int]
