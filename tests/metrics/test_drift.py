from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from reportgen.metrics.drift import estimate_drift
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.samples import ScoredSamples
from tests.metrics.factories import assert_coverage, make_context, make_samples

POLICY = DecisionPolicy(0)
NEXT_PERIOD = np.linspace(1, 2, 200)


def simulate_periods(rng, get_attack_mean, get_benign_mean):
    """Return the drift and the forecast. Validation spans the times -1 to 0, and the test 0 to 1."""

    def draw_period(start):
        time = rng.uniform(start, start + 1, 2000)
        attack_scores, benign_scores = (
            rng.normal(get_attack_mean(time[:600])),
            rng.normal(get_benign_mean(time[600:])),
        )
        return make_samples(attack_scores, benign_scores, time=time)

    validation, test = draw_period(-1), draw_period(0)
    drift = estimate_drift(validation, test, POLICY)
    curve = replace(OperatingCurve.from_samples(test), drift=drift)
    return drift, Forecaster(curve, POLICY, 0.95).predict_day(make_context().scenario)


def test_estimate_drift_with_stable_population_rarely_widens_or_reports_a_trend():
    rng = np.random.default_rng(0)
    drifts = [simulate_periods(rng, lambda t: 0 * t + 1.5, lambda t: 0 * t - 2)[0] for _ in range(150)]
    summaries = [estimate.summary for drift in drifts for estimate in drift]
    assert np.mean([summary.is_detected for summary in summaries]) < 0.1
    assert np.mean([summary.trend != "same" for summary in summaries]) < 0.03


@pytest.mark.parametrize("slope", [0.2, 0.4])
def test_estimate_drift_with_steady_drift_projects_next_period(slope):
    rng = np.random.default_rng(0)
    forecasts = [
        simulate_periods(rng, lambda t: 1.5 - slope * t, lambda t: slope * t - 2)[1] for _ in range(80)
    ]
    expected_misses = 50 * norm.cdf(slope * NEXT_PERIOD - 1.5).mean()
    expected_false_alarms = 9950 * norm.cdf(slope * NEXT_PERIOD - 2).mean()
    for name, expected in (("misses", expected_misses), ("false_alarms", expected_false_alarms)):
        intervals = [getattr(daily, name) for daily in forecasts]
        assert_coverage(intervals, expected, level=0.9)
        assert 1 / 1.4 < np.mean([interval.value for interval in intervals]) / expected < 1.4


def test_estimate_drift_with_false_alarms_rising_to_a_third_reports_worse_trend():
    drift, _ = simulate_periods(np.random.default_rng(0), lambda t: 0 * t + 2, lambda t: t - 1.3)
    assert (drift.fpr.summary.trend, drift.recall.summary.trend) == ("worse", "same")
    assert drift.fpr.summary.block_rates[0] < 0.03 < 0.3 < drift.fpr.summary.block_rates[-1]


def test_estimate_drift_with_one_time_value_is_not_measured():
    test = make_samples(np.ones(50), -np.ones(50), time=np.zeros(100))
    assert estimate_drift(None, test, POLICY).recall.summary is None


def test_estimate_drift_with_ranks_moving_far_from_the_threshold_keeps_a_usable_interval():
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 2000)
    is_attack = rng.random(len(time)) < 0.5
    wave_levels = np.array([10, 30, 20, 40])[np.minimum(time * 4, 3).astype(int)]
    is_flagged = np.where(is_attack, rng.random(len(time)) < 0.98, rng.random(len(time)) < 0.02)
    scores = np.where(is_flagged, wave_levels, -5) + rng.normal(size=len(time))
    test = ScoredSamples(row_index=np.arange(len(time)), is_attack=is_attack, score=scores, time=time)
    drift = estimate_drift(None, test, DecisionPolicy(0)).recall
    assert drift.summary.is_detected
    assert -1 <= drift.offsets.low < 0
