from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import beta, binomtest, norm

from tests.metrics.factories import (
    assert_coverage,
    make_gaussian_samples,
    make_samples,
    make_samples_from_counts,
    predict_day,
)


def test_predict_day_with_defaults_matches_documented_example():
    daily = predict_day(make_samples_from_counts(96, 4, 1, 99))
    assert (daily.misses.value, daily.alerts.value, daily.cost.value) == pytest.approx((2, 147.5, 12950))
    assert daily.analysts.value == pytest.approx(147.5 / 24)
    assert daily.precision == pytest.approx(48 / 147.5)


def test_predict_day_propagates_exact_intervals():
    daily = predict_day(make_samples_from_counts(96, 4, 1, 99), costs={"false_alarm": 2})
    recall, fpr = binomtest(96, 100).proportion_ci(), binomtest(1, 100).proportion_ci()
    assert daily.misses.high == pytest.approx(50 * (1 - recall.low))
    assert daily.alerts.low == pytest.approx(50 * recall.low + 9950 * fpr.low)
    max_cost = 50 * (1 - recall.low) * 5000 + 50 * recall.low * 20 + 9950 * fpr.high * 22
    assert daily.cost.high == pytest.approx(max_cost)


def test_predict_day_without_false_positives_has_positive_upper_bound():
    daily = predict_day(make_samples_from_counts(100, 0, 0, 500))
    assert daily.false_alarms.high == pytest.approx(9950 * (1 - 0.025 ** (1 / 500)))


def test_predict_day_with_threshold_above_all_scores_allows_alerts():
    assert predict_day(make_samples_from_counts(0, 100, 0, 500), 0.95).alerts.high > 70


def test_predict_day_with_null_threshold_is_exact():
    daily = predict_day(make_samples_from_counts(0, 100, 0, 500), None)
    assert (daily.alerts.high, daily.misses.low, daily.cost.low) == (0, 50, 250_000)


def test_predict_day_over_capacity_reviews_highest_scores_then_ties_pro_rata():
    # Per day, 25 attacks score 0.9, and 20 attacks and 99.5 false alarms tie at 0.6. Capacity is 48.
    samples = make_samples([0.9] * 50 + [0.6] * 40 + [0.1] * 10, [0.6] + [0.1] * 99)
    daily = predict_day(samples, operations={"analysts": 2})
    misses = 50 - 25 - 20 * 23 / 119.5
    assert (daily.alerts.value, daily.reviewed) == pytest.approx((144.5, 48))
    assert (daily.misses.value, daily.cost.value) == pytest.approx((misses, misses * 5000 + 48 * 20))


def test_predict_day_near_capacity_widens_miss_interval():
    samples = make_gaussian_samples(np.random.default_rng(0), 500, 500, separation=6)
    unlimited, limited = predict_day(samples), predict_day(samples, operations={"analysts": 4})
    assert limited.misses.value == unlimited.misses.value
    assert limited.misses.high > 3 * unlimited.misses.high


def test_predict_day_overflow_probability_matches_monte_carlo():
    rng = np.random.default_rng(0)
    alerts = 50 * beta(96.5, 4.5).rvs(200_000, rng) + 9950 * beta(2.5, 498.5).rvs(200_000, rng)
    daily = predict_day(make_samples_from_counts(96, 4, 2, 498), operations={"analysts": 4})
    assert daily.mean_overflow_probability == pytest.approx((alerts > 96).mean(), abs=0.005)


def test_predict_day_with_damage_weights_misses_by_row():
    samples = make_samples_from_counts(3, 1, 0, 4, damage=np.array([10, 10, 10, 400, 7, 7, 7, 7.0]))
    daily = predict_day(samples, data={"damage": "loss"})
    assert daily.miss_cost == pytest.approx(50 * 400 / 4)
    assert daily.cost.low < daily.cost.value < daily.cost.high


@pytest.mark.parametrize("shift_count", [None, 1, 4])
def test_predict_day_intervals_cover_population_values(shift_count):
    rng, threshold = np.random.default_rng(1), 0.55
    log_odds = np.linspace(8, logit(threshold), 4000)
    true_alerts = 50 * norm.cdf(2 - log_odds)
    alerts = true_alerts + 9950 * norm.cdf(-2 - log_odds)
    reviewed = min(alerts[-1], 24 * (shift_count or np.inf))
    misses = 50 - np.interp(reviewed, alerts, true_alerts)
    expected = {"misses": misses, "alerts": alerts[-1], "cost": misses * 5000 + reviewed * 20}
    forecasts = [
        predict_day(make_gaussian_samples(rng, 200, 600), threshold, operations={"analysts": shift_count})
        for _ in range(200)
    ]
    for name, value in expected.items():
        assert_coverage([getattr(daily, name) for daily in forecasts], value)


def test_predict_day_overflow_day_probability_matches_simulated_days():
    rng = np.random.default_rng(0)
    mean_alerts = 50 * beta(960.5, 40.5).rvs(200_000, rng) + 9950 * beta(20.5, 9980.5).rvs(200_000, rng)
    daily = predict_day(make_samples_from_counts(960, 40, 20, 9980), operations={"analysts": 3})
    assert daily.overflow_day_probability == pytest.approx((rng.poisson(mean_alerts) > 72).mean(), abs=0.005)
    assert daily.mean_overflow_probability < daily.overflow_day_probability


def test_predict_day_with_block_threshold_takes_blocks_off_the_queue():
    samples = make_samples([0.99] * 80 + [0.6] * 16 + [0.1] * 4, [0.99] + [0.6] * 9 + [0.1] * 990)
    daily = predict_day(samples, block_threshold=0.9, costs={"false_block": 200, "false_alarm": 3})
    assert (daily.blocks.value, daily.false_blocks.value) == pytest.approx((49.95, 9.95))
    assert (daily.alerts.value, daily.misses.value) == pytest.approx((8 + 89.55, 2))
    assert daily.cost.value == pytest.approx(2 * 5000 + 97.55 * 20 + 89.55 * 3 + 9.95 * 200)
    assert daily.false_blocks.high == pytest.approx(9950 * binomtest(1, 1000).proportion_ci().high)
    assert daily.false_alarms.low == pytest.approx(9950 * binomtest(9, 1000).proportion_ci().low)


def test_predict_day_over_capacity_still_catches_blocked_attacks():
    samples = make_samples([0.99] * 80 + [0.6] * 20, [0.6] + [0.1] * 99)
    daily = predict_day(samples, block_threshold=0.9, operations={"analysts": 1})
    assert daily.misses.value == pytest.approx(10 - 10 * 24 / 109.5)


def test_predict_day_with_equal_thresholds_has_no_alerts():
    daily = predict_day(
        make_samples_from_counts(96, 4, 1, 99), block_threshold=0.5, operations={"analysts": 1}
    )
    assert (daily.alerts.high, daily.overflow_day_probability) == (0, 0)
    assert daily.misses.high == pytest.approx(50 * binomtest(4, 100).proportion_ci().high)


@pytest.mark.parametrize("seed", range(5))
def test_predict_day_with_integer_weights_matches_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    samples = replace(make_gaussian_samples(rng, 80, 120, 2), damage=rng.uniform(1, 9000, 200))
    counts, job_sections = (
        rng.integers(1, 9, 200),
        {"operations": {"analysts": 20}, "data": {"damage": "loss"}},
    )
    weighted = predict_day(replace(samples, weight=counts * 0.37), **job_sections)
    repeated = predict_day(samples.select(np.repeat(np.arange(200), counts)), **job_sections)
    for name in ("alerts", "misses", "cost"):
        assert getattr(weighted, name).value == pytest.approx(getattr(repeated, name).value)
        assert getattr(weighted, name).high > getattr(repeated, name).high


@pytest.mark.parametrize("max_weight", [10, 200])
def test_predict_day_with_every_alert_and_a_sample_of_the_rest_covers_population(max_weight):
    rng, forecasts = np.random.default_rng(max_weight), []
    for _ in range(150):
        samples = make_gaussian_samples(rng, 1000, 5000)
        weights = np.where(samples.score >= 0.5, 1.0, max_weight)
        forecasts.append(predict_day(replace(samples, weight=weights).select(rng.random(6000) < 1 / weights)))
    assert_coverage([daily.misses for daily in forecasts], 50 * norm.cdf(-2))
    assert_coverage([daily.alerts for daily in forecasts], 50 * norm.cdf(2) + 9950 * norm.cdf(-2))
