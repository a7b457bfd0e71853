from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import norm

from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.selection.constraints import ConstraintLimits
from reportgen.selection.threshold import ThresholdOptimizer
from tests.metrics.factories import make_context, make_gaussian_samples, make_samples, run_selection


def compute_expected_cost(samples, threshold):
    recall, fpr = (
        np.mean(samples.score[mask] >= threshold) for mask in (samples.is_attack, ~samples.is_attack)
    )
    return 50 * (1 - recall) * 5000 + (50 * recall + 9950 * fpr) * 20


def compute_population_cost(threshold):
    return 250_000 * norm.cdf(logit(threshold) - 2) + 199_000 * norm.cdf(-2 - logit(threshold))


@pytest.mark.parametrize("seed", range(15))
def test_find_cheapest_with_few_distinct_scores_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    samples = make_samples(rng.binomial(30, 0.6, 300), rng.binomial(30, 0.25, 700))
    choice = run_selection(make_context(), samples, has_probabilities=False).choice
    min_cost = min(compute_expected_cost(samples, threshold) for threshold in range(32))
    assert choice.cost == pytest.approx(min_cost, rel=1e-3)
    assert choice.cost == pytest.approx(compute_expected_cost(samples, choice.threshold))
    assert choice.threshold.is_integer()


@pytest.mark.parametrize("has_probabilities", [True, False])
def test_find_cheapest_has_lower_population_cost_than_empirical_minimum(has_probabilities):
    rng, scenario = np.random.default_rng(0), make_context().scenario
    smoothed_costs, empirical_costs = [], []
    for _ in range(60):
        samples = make_gaussian_samples(rng, 400, 400)
        curve = OperatingCurve.from_samples(samples, has_probabilities=has_probabilities)
        optimizer, sweep = ThresholdOptimizer(curve), curve.sweep
        policy = optimizer.find_cheapest(scenario, ConstraintLimits()).policy
        smoothed_costs.append(compute_population_cost(policy.threshold))
        empirical_index = scenario.compute_outcome(curve.rates).cost.argmin()
        empirical_costs.append(compute_population_cost(sweep.distinct_scores[empirical_index - 1]))
    assert np.mean(smoothed_costs) < np.mean(empirical_costs)


def test_find_cheapest_returns_short_decimal_between_scores():
    samples = make_samples([0.99731, 0.9991], [0.2, 0.99412])
    assert run_selection(make_context(), samples).choice.threshold == 0.996


def test_find_cheapest_with_constant_scores_alerts_on_all_or_none_by_cost():
    samples = make_samples([0.3] * 50, [0.3] * 50)
    assert run_selection(make_context(), samples).choice.point.fn == 0
    assert run_selection(make_context(costs={"miss": 1000}), samples).choice.threshold is None


@pytest.mark.parametrize("finite_count", [0, 2, 300])
def test_find_cheapest_with_infinite_scores_selects_as_with_extreme_finite_scores(finite_count):
    finite_scores = np.linspace(1, 2, finite_count)
    samples = make_samples([np.inf] * 50 + [*finite_scores], [-np.inf] * 50 + [*-finite_scores])
    choice = run_selection(make_context(), samples, has_probabilities=False).choice
    finite_samples = replace(samples, score=samples.score.clip(-3, 3))
    expected = run_selection(make_context(), finite_samples, has_probabilities=False).choice.point
    assert (choice.point.fn, choice.point.fp) == (0, expected.fp)


def test_find_cheapest_with_high_damage_row_lowers_threshold():
    samples = make_samples([0.9] * 99 + [0.2], [0.3] * 10 + [0.1] * 90)
    with_damage = replace(samples, damage=np.r_[[100.0] * 99, 1e6, np.zeros(100)])
    assert run_selection(make_context(), samples).choice.point.fn == 1
    assert run_selection(make_context(data={"damage": "loss"}), with_damage).choice.point.fn == 0
