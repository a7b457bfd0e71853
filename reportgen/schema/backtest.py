"""Record types of the backtest: cost by model age, and the retraining interval. Costs are per day."""

from datetime import datetime
from typing import Literal

from reportgen.schema.base import FrozenModel
from reportgen.schema.metrics import ConfidenceInterval

type BacktestSkipReason = Literal[
    "disabled",  # models.backtest is false.
    "textbook",
    "score_only",  # The detector is a score column or a fitted estimator, so it cannot be retrained.
    "no_daily_cost",  # The run has no daily figures to compare with costs.retraining.
    "no_dates",
    "numeric_time",  # data.time holds plain numbers, whose unit is unknown.
    "too_few_periods",  # The dates span too few days, or have too few distinct values.
    "too_few_rows",  # A period would have too few attacks or benign rows.
    "fit_failed",
]


class BacktestPeriod(FrozenModel):
    """Consecutive development rows. Dates are in UTC, and the counts are of the sampled rows or cases."""

    first_date: datetime
    median_date: datetime
    last_date: datetime  # The origin of the model that was fitted on this period.
    attacks: int
    benign: int


class AgePoint(FrozenModel):
    """The models that are the same number of periods older than the rows that they scored."""

    age_days: float
    model_count: int
    cost: ConfidenceInterval  # In an average period. Each model has one period's rows, so it is pessimistic.
    increase: ConfidenceInterval  # Over the first point, on the same rows.
    fitted_increase: float | None = None  # The curve from which the interval follows; only with decay.


class RetrainingOption(FrozenModel):
    """The mean daily costs of retraining every `interval_days`."""

    interval_days: int
    decay_cost: float  # Over a model of age 0.
    retraining_cost: float


class Backtest(FrozenModel):
    """Every field but `periods` and `costs` follows from those two and the job."""

    status: Literal["decay", "no_decay", "not_run"] = "not_run"
    skip_reason: BacktestSkipReason | None = None  # Null with "not_run" if the run had no backtest stage.
    retrain_interval_days: int | None = None  # Only with "decay".
    # The interval is below the age of the first point, or above that of the last.
    extrapolation: Literal["below", "above"] | None = None
    p_value: float | None = None  # Against costs that do not depend on the order of the periods.
    points: list[AgePoint] = []
    options: list[RetrainingOption] = []  # By increasing interval, the advised one included.
    periods: list[BacktestPeriod] = []
    costs: list[list[float | None]] = []  # [i][j]: the model of period i on period j; null where i == j.
