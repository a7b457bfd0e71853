"""Record types for daily workload: team sizes, blocking, production rows and priced slices."""

from typing import Literal

from reportgen.schema.base import FrozenModel
from reportgen.schema.metrics import (
    ConfidenceInterval,
    DailyForecast,
    OperatingPoint,
)


class TeamResult(FrozenModel):
    """One team size at the threshold selected for it on validation rows, with costs from test rows."""

    shifts: float
    threshold: float | None
    current: bool
    capacity: float
    people: float  # Not rounded.
    validation: OperatingPoint
    daily: DailyForecast
    marginal_misses_saved: float | None  # Per added shift, up to the next team size.
    marginal_saving: float | None  # The same in currency, net of the added analyst time.
    busy_alerts: float
    busy_misses: float


class ConflictResolution(FrozenModel):
    """A change that resolves conflicting constraints. Its cost is measured on test rows."""

    kind: Literal["add_analysts", "accept_misses", "shorten_triage", "accept_false_alarms"]
    value: float  # By `kind`: total shifts, attainable recall, minutes per alert, or false-positive rate.
    misses: float
    cost: float
    fpr: float | None = None  # selection.max_fpr must also rise to this value.


class BreakEvenCosts(FrozenModel):
    detector_miss_cost: float | None  # The miss cost above which the choice is cheaper than no detector.
    larger_team_shifts: float | None  # The cheapest team on validation rows, if larger than the current one.
    larger_team_miss_cost: float | None  # The miss cost above which that team is cheaper.


class BlockingOffer(FrozenModel):
    """`choice.blocking_plan` on test rows. `daily.cost` and `saving` leave the harm of false blocks out."""

    threshold: float
    block_threshold: float
    daily: DailyForecast
    saving: float  # Per day, against the chosen option.
    max_false_block_cost: (
        float | None
    )  # `saving` per false block at their upper bound; null without a saving.


class ProductionSummary(FrozenModel):
    """The test half of the unlabelled production rows, at the chosen thresholds."""

    items: int
    flagged_rate: ConfidenceInterval
    labelled_flagged_rate: ConfidenceInterval  # What the labelled test rows and the attack share predict.
    verdict: Literal["same", "higher", "lower"]  # Of production; "same" if not significantly different.


class PricedSliceValue(FrozenModel):
    """One day's alerts that have this value, and the effect of suppressing its rows.

    A case counts under the value of each of its flagged rows, and is suppressed only if it has no other.
    """

    name: str
    alerts: ConfidenceInterval
    precision: float | None  # The fraction of these alerts that are attacks.
    analyst_hours: float
    review_cost: float
    suppressed_alerts: float
    suppression_saving: float  # Analyst time, and the harm of false alarms and false blocks.
    added_misses: ConfidenceInterval
    added_loss: ConfidenceInterval


class PricedSlice(FrozenModel):
    column: str
    values: list[PricedSliceValue]  # Those with a flagged row, by decreasing alerts.


class WorkloadAnalysis(FrozenModel):
    attacks: float
    attack_share: float  # The job's, or else the weighted table's.
    alert_cost: float  # The price of reviewing one alert.
    capacity: float | None
    chosen: DailyForecast
    default: DailyForecast
    alerts_per_false_positive: float  # Daily alerts that one false positive in the test rows represents.
    teams: list[TeamResult]
    conflict_resolutions: list[ConflictResolution]
    break_even: BreakEvenCosts
    blocking_offer: BlockingOffer | None = None
    production: ProductionSummary | None = None
    priced_slices: list[PricedSlice] = []  # For the existing detector if it is recommended, else the chosen.
