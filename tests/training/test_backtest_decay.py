from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from reportgen.schema.backtest import Backtest, BacktestPeriod
from reportgen.training.backtest_decay import analyze_costs

START, PERIOD_DAYS, PERIOD_COUNT = datetime(2025, 1, 1, tzinfo=UTC), 30, 10
MODELS, SCORED = np.indices((PERIOD_COUNT, PERIOD_COUNT))
AGES = (abs(SCORED - MODELS) - 0.5) * PERIOD_DAYS
PERIODS = [
    BacktestPeriod(
        first_date=START + timedelta(days=index * PERIOD_DAYS),
        median_date=START + timedelta(days=(index + 0.5) * PERIOD_DAYS),
        last_date=START + timedelta(days=(index + 1) * PERIOD_DAYS),
        attacks=100,
        benign=100,
    )
    for index in range(PERIOD_COUNT)
]


def analyze_matrix(matrix, retraining_cost=500):
    costs = np.where(MODELS == SCORED, None, matrix.astype(float)).tolist()
    return analyze_costs(PERIODS, costs, retraining_cost, 0.95)


def generate_noise(seed):
    """Return a period effect, a model effect and a residual, summed."""
    rng = np.random.default_rng(seed)
    period_effects, model_effects = rng.normal(0, 500, (2, PERIOD_COUNT))
    return period_effects[SCORED] + model_effects[MODELS] + rng.normal(0, 300, AGES.shape)


@pytest.mark.parametrize(
    ("retraining_cost", "extrapolation"), [(500, "below"), (50_000, None), (1_000_000, "above")]
)
def test_analyze_costs_linear_decay_gives_square_root_rule(retraining_cost, extrapolation):
    result = analyze_matrix(10_000 + 10 * AGES + 700 * SCORED, retraining_cost)
    # The interval T minimizes 10 * T / 2 + retraining_cost / T.
    assert result.retrain_interval_days == pytest.approx((2 * retraining_cost / 10) ** 0.5, rel=0.1)
    assert (result.status, result.extrapolation) == ("decay", extrapolation)
    best = min(result.options, key=lambda option: option.decay_cost + option.retraining_cost)
    assert best.interval_days == result.retrain_interval_days
    assert best.retraining_cost == pytest.approx(retraining_cost / best.interval_days)


def test_analyze_costs_harder_periods_leave_points_unbiased():
    points = analyze_matrix(10_000 + 10 * AGES + 700 * SCORED).points
    assert [point.age_days for point in points] == pytest.approx(15 + 30 * np.arange(9))
    assert [point.increase.value for point in points] == pytest.approx(300 * np.arange(9), abs=0.01)
    assert points[0].cost.value == pytest.approx(10_000 + 10 * 15 + 700 * 5)
    assert [point.model_count for point in points] == list(range(9, 0, -1))


def test_analyze_costs_only_old_models_lack_new_attacks_gives_full_slope():
    result = analyze_matrix(10_000 + 10 * AGES * (SCORED > MODELS), 50_000)
    assert result.retrain_interval_days == pytest.approx(100, rel=0.1)


def test_analyze_costs_free_retraining_advises_one_day():
    assert analyze_matrix(10_000 + 10 * AGES, 0).retrain_interval_days == 1


@pytest.mark.parametrize(
    "matrix",
    [
        pytest.param(0 * AGES, id="perfect"),
        pytest.param(5000 + 0 * AGES, id="constant"),
        pytest.param(5000 + 900 * SCORED, id="harder periods"),
        pytest.param(15_000 - 900 * MODELS, id="better models"),
        pytest.param(15_000 - 10 * AGES, id="improving with age"),
        pytest.param(15_000 + 0.1 * AGES, id="negligible decay"),
    ],
)
def test_analyze_costs_no_age_effect_gives_no_interval(matrix):
    result = analyze_matrix(matrix)
    assert (result.status, result.retrain_interval_days, result.options) == ("no_decay", None, [])


def test_analyze_costs_noise_rarely_claims_decay_and_intervals_cover_zero():
    results = [analyze_matrix(10_000 + generate_noise(seed)) for seed in range(100)]
    assert sum(result.status == "decay" for result in results) <= 5
    increases = [point.increase for result in results for point in result.points[1:]]
    assert np.mean([increase.low <= 0 <= increase.high for increase in increases]) >= 0.93


def test_analyze_costs_stored_result_is_reproduced():
    result = analyze_matrix(10_000 + 20 * AGES + generate_noise(0))
    stored = Backtest.model_validate_json(result.model_dump_json())
    assert analyze_costs(stored.periods, stored.costs, 500, 0.95) == stored == result
