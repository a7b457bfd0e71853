"""Estimates cost by model age, and the cheapest retraining interval, from the backtest's cost matrix.

A cost depends on the period (some are harder for every model), on the model (some fits are luckier) and on
the model's age. Only the last is decay, so models are always compared within one period.
"""

from collections.abc import Sequence
from datetime import timedelta
from itertools import product

import numpy as np
from scipy.special import softmax, stdtrit

from reportgen.schema.backtest import AgePoint, Backtest, BacktestPeriod, RetrainingOption
from reportgen.schema.metrics import ConfidenceInterval

DECAY_ALPHA = 0.05
PERMUTATION_COUNT = 1999
MIN_RELATIVE_INCREASE = 0.05  # Of the youngest models' cost, at the oldest age.
# The curves 1 - exp(-(age / scale) ** shape): saturating, straight or delayed. Scales are in periods.
CURVE_SHAPES, CURVE_SCALES = (1, 2), np.geomspace(1, 64, 13)
MAX_EXTRAPOLATION_FACTOR = 4  # The longest interval, in multiples of the oldest age.
REFERENCE_INTERVALS = (7, 30, 91, 365)  # Days.
RELATIVE_ROUNDING_ERROR = 1e-9


def analyze_costs(
    periods: Sequence[BacktestPeriod],
    costs: Sequence[Sequence[float | None]],
    retraining_cost: float,
    confidence: float,
) -> Backtest:
    """Return the backtest in which `costs[i][j]` is the daily cost of the model of period i on period j.

    `retraining_cost` is that of one retraining. The diagonal of `costs` is ignored.
    """
    matrix = np.array(costs, dtype=np.float64)
    regression = _AgeRegression(periods, matrix)
    points = regression.estimate_points(confidence)
    result = Backtest(
        status="no_decay",
        p_value=_compute_p_value(matrix),
        points=points,
        periods=list(periods),
        costs=[list(row) for row in costs],
    )
    point_ages = np.array([point.age_days for point in points])
    fitted = regression.predict_increase(point_ages)
    fitted -= fitted[0]
    assert result.p_value is not None
    if result.p_value > DECAY_ALPHA or fitted[-1] <= MIN_RELATIVE_INCREASE * points[0].cost.value:
        return result

    intervals = np.arange(1, int(MAX_EXTRAPOLATION_FACTOR * point_ages[-1]) + 1)
    decay_costs = np.cumsum(regression.predict_increase(intervals - 0.5)) / intervals
    best = int(intervals[np.argmin(decay_costs + retraining_cost / intervals)])
    options = [
        RetrainingOption(
            interval_days=days, decay_cost=decay_costs[days - 1], retraining_cost=retraining_cost / days
        )
        for days in sorted({best, *(days for days in REFERENCE_INTERVALS if days <= point_ages[-1])})
    ]
    update = {
        "status": "decay",
        "retrain_interval_days": best,
        "extrapolation": "below" if best < point_ages[0] else "above" if best > point_ages[-1] else None,
        "points": [
            point.model_copy(update={"fitted_increase": value})
            for point, value in zip(points, fitted.tolist(), strict=True)
        ],
        "options": options,
    }
    return result.model_copy(update=update)


def _encode_levels(values: np.ndarray) -> np.ndarray:
    """Return one indicator column for each distinct value, in increasing order."""
    return (values[:, None] == np.unique(values)).astype(np.float64)


def _compute_residuals(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - design @ np.linalg.lstsq(design, values, rcond=RELATIVE_ROUNDING_ERROR)[0]


def _compute_p_value(matrix: np.ndarray) -> float:
    """Test whether models cost more on distant periods, against random orders of the periods (Mantel).

    Each model is also scored on earlier periods, which is what separates its luck from its age. The period is
    the sampling unit, so the test needs no assumption about weights, clusters or bursts within one.
    """
    count = len(matrix)
    models, periods = np.nonzero(~np.eye(count, dtype=bool))
    costs = matrix[models, periods]
    residuals = _compute_residuals(np.hstack([_encode_levels(models), _encode_levels(periods)]), costs)
    # NumPy keeps the stream of RandomState fixed, so that `verify` repeats it under any version.
    orders = np.random.RandomState(0).random_sample((PERMUTATION_COUNT + 1, count)).argsort(axis=1)
    orders[0] = np.arange(count)
    statistics = np.log(abs(orders[:, models] - orders[:, periods])) @ residuals
    return float(np.mean(statistics >= statistics[0] - RELATIVE_ROUNDING_ERROR * costs.sum()))


def _estimate_model_variance_ratio(matrix: np.ndarray) -> float:
    """Return the variance between models, without a trend, divided by the residual variance of one cost."""
    count = len(matrix)
    models, periods = np.nonzero(~np.eye(count, dtype=bool))
    costs = matrix[models, periods]
    design = np.column_stack([_encode_levels(periods), _encode_levels(abs(periods - models)), models])
    without_models, with_models = (
        np.square(_compute_residuals(columns, costs)).sum()
        for columns in (design, np.hstack([design, _encode_levels(models)]))
    )
    variance = with_models / (len(costs) - 3 * count + 3) + (RELATIVE_ROUNDING_ERROR * costs.max()) ** 2
    mean_square = (without_models - with_models) / (count - 2)
    return float(np.clip((mean_square / variance - 1) / (count - 1), 0, 100)) if variance else 0.0


class _AgeRegression:
    """Generalized least squares on the costs of later periods: fixed period and random model effects."""

    def __init__(self, periods: Sequence[BacktestPeriod], matrix: np.ndarray) -> None:
        models, scored = np.triu_indices(len(periods), 1)
        self._lags, self._period_count = scored - models, len(periods)
        self._ages = np.array(
            [
                (periods[period].median_date - periods[model].last_date) / timedelta(days=1)
                for model, period in zip(models.tolist(), scored.tolist(), strict=True)
            ]
        )
        self._period_days = np.ptp(self._ages) / (len(periods) - 2)
        covariance = np.eye(len(models)) + _estimate_model_variance_ratio(matrix) * (
            models[:, None] == models
        )
        self._whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        self._costs = self._whitening @ matrix[models, scored]
        self._period_design = self._whitening @ _encode_levels(scored)
        self._coefficients = self._fit_curves()

    def estimate_points(self, confidence: float) -> list[AgePoint]:
        """Return one point for each number of periods between a model and the rows that it scored."""
        count, lag_levels = self._period_count - 1, _encode_levels(self._lags)
        design = np.hstack([self._period_design, self._whitening @ lag_levels[:, 1:]])
        inverse = np.linalg.inv(design.T @ design)
        effects = inverse @ design.T @ self._costs
        variance = np.square(self._costs - design @ effects).sum() / (len(design) - len(effects))
        # The variance between models dominates, and it is estimated from this few of them.
        quantile = stdtrit(count - 1, (1 + confidence) / 2)

        def build_interval(contrast: np.ndarray, minimum: float = -np.inf) -> ConfidenceInterval:
            value, margin = contrast @ effects, quantile * np.sqrt(variance * contrast @ inverse @ contrast)
            low, value, high = np.maximum([value - margin, value, value + margin], minimum).tolist()
            return ConfidenceInterval(value=value, low=low, high=high)

        mean_period = np.concatenate([np.full(count, 1 / count), np.zeros(count - 1)])
        increases = np.hstack([np.zeros((count, count)), np.eye(count)[:, 1:]])
        return [
            AgePoint(
                age_days=self._ages[self._lags == lag].mean(),
                model_count=self._period_count - lag,
                cost=build_interval(mean_period + increase, 0),
                increase=build_interval(increase),
            )
            for lag, increase in enumerate(increases, start=1)
        ]

    def predict_increase(self, ages: np.ndarray) -> np.ndarray:
        """Return the daily cost at each of `ages`, in days, minus that at age 0. It never decreases."""
        return self._evaluate_curves(ages) @ self._coefficients

    def _evaluate_curves(self, ages: np.ndarray) -> np.ndarray:
        shapes, scales = np.array(list(product(CURVE_SHAPES, CURVE_SCALES))).T
        return -np.expm1(-((ages[:, None] / (scales * self._period_days)) ** shapes))

    def _fit_curves(self) -> np.ndarray:
        """Return each curve's height times its weight. Few ages cannot single out one curve."""
        costs = _compute_residuals(self._period_design, self._costs)
        curves = _compute_residuals(self._period_design, self._whitening @ self._evaluate_curves(self._ages))
        heights = np.maximum(costs @ curves, 0) / np.square(curves).sum(axis=0)
        errors = np.square(costs[:, None] - curves * heights).sum(axis=0)
        if not errors.all():
            return heights * (errors == 0) / np.count_nonzero(errors == 0)
        # The likelihood counts one observation per period and one per model, since costs share both.
        return heights * softmax(-self._period_count * np.log(errors))
