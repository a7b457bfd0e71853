"""Each way of running a detector, with the one forecast that prices it throughout the report."""

from dataclasses import dataclass
from typing import Literal

from reportgen.schema.evaluation import OptionResult
from reportgen.schema.metrics import BinaryMetrics, DailyForecast, OptionKey
from reportgen.schema.model import SCORE_COLUMN_MODEL
from reportgen.schema.record import Record

# "kept" is data.score without the retired detectors, and "smaller_hire" one of `daily.teams`.
type PlanKey = OptionKey | Literal["baseline", "kept", "smaller_hire"]

# These are priced with the current team even above its capacity, so unreviewed attacks count as misses.
CURRENT_TEAM_KEYS: tuple[OptionKey, ...] = ("chosen", "existing", "team")


@dataclass(frozen=True)
class Plan:
    """A detector at its thresholds, with a team."""

    key: PlanKey
    threshold: float | None
    block_threshold: float | None
    metrics: BinaryMetrics | None  # On the test rows; for the baseline, on those that it never saw.
    forecast: DailyForecast | None  # None without a workload.
    is_score_column: bool  # The thresholds apply to `data.score`.
    needs_larger_team: bool = False  # It exceeds the current capacity, and `forecast` reviews every alert.
    min_shift_count: float | None = (
        None  # The team that resolves a conflict of limits, with its safety margin.
    )

    @property
    def daily(self) -> DailyForecast:
        """`forecast`, for a caller that requires a workload."""
        assert self.forecast
        return self.forecast


def build_plans(record: Record) -> dict[PlanKey, Plan]:
    """Return a plan for each option of `record`, and for a baseline run and a retirement."""
    plans: dict[PlanKey, Plan] = {option.key: _build_option_plan(record, option) for option in record.options}
    if record.baseline and (run := record.baseline.reference_run):
        reference = record.baseline.comparison.reference if record.baseline.comparison else None
        metrics, forecast = (reference.metrics, reference.daily) if reference else (None, None)
        plans["baseline"] = Plan(
            "baseline", run.threshold, run.block_threshold, metrics, forecast, run.model == SCORE_COLUMN_MODEL
        )
    sets = record.detector_comparison
    # With production rows, the setups are priced from labelled rows, and so cannot stand beside the options.
    if sets and sets.kept.names != sets.any_of.names and sets.any_of.daily == plans["existing"].forecast:
        threshold = 1 if sets.kept.names else None
        plans["kept"] = Plan("kept", threshold, None, sets.kept.test, sets.kept.daily, True)
    return plans


def select_recommended_plan(record: Record, plans: dict[PlanKey, Plan]) -> Plan | None:
    """Return the plan of `record.recommendation`; None if it names no detector or no class is benign."""
    keys: dict[str, PlanKey] = {"candidate": "chosen", "existing": "existing", "baseline": "baseline"}
    key = keys.get(record.recommendation.detector)
    is_todays_setup = key == "existing" or (key == "chosen" and record.choice.model == SCORE_COLUMN_MODEL)
    if is_todays_setup and "kept" in plans and not record.monitoring:
        return plans["kept"]
    return plans.get(key) if key and record.data.has_attacks else None


def _build_option_plan(record: Record, option: OptionResult) -> Plan:
    capacity = record.daily.capacity if record.daily else None
    is_over_capacity = bool(option.daily and capacity is not None and option.daily.alerts.value > capacity)
    # Options that differ in name only must have the same price.
    has_current_team = any(
        other.key in CURRENT_TEAM_KEYS and other.daily == option.daily for other in record.options
    )
    resolutions = record.daily.conflict_resolutions if record.daily and option.key == "floor" else []
    min_shift_count = next((item.value for item in resolutions if item.kind == "add_analysts"), None)
    needs_larger_team = (is_over_capacity and not has_current_team) or min_shift_count is not None
    can_block = option.key not in ("existing", "nothing", "everything")
    return Plan(
        key=option.key,
        threshold=option.threshold,
        block_threshold=record.choice.block_threshold if can_block else None,
        metrics=option.test,
        forecast=option.staffed if needs_larger_team else option.daily,
        is_score_column=option.key == "existing" or record.choice.model == SCORE_COLUMN_MODEL,
        needs_larger_team=needs_larger_team,
        min_shift_count=min_shift_count,
    )
