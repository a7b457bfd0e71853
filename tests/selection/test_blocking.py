import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import binomtest, norm

from tests.metrics.factories import make_context, make_gaussian_samples, run_evaluation, run_selection

TEAM = {"analysts": 3}


def draw_samples(seed, benign_count=6000):
    return make_gaussian_samples(np.random.default_rng(seed), 2000, benign_count, separation=5)


def test_select_blocking_with_cheap_false_blocks_frees_the_team_and_cuts_misses():
    plain, blocking = (
        run_evaluation(make_context(operations=TEAM, costs=costs), draw_samples(0), draw_samples(1))
        for costs in ({}, {"false_block": 100})
    )
    assert blocking.daily.chosen.blocks.value > 30
    assert blocking.daily.chosen.misses.value < plain.daily.chosen.misses.value
    assert blocking.test.blocked.tp <= blocking.test.chosen.tp
    assert (plain.daily.chosen.blocks.high, plain.test.blocked) == (0, None)


def test_select_blocking_prices_unobserved_false_blocks():
    # No validation row would be blocked falsely, but the upper bound is 5 a day.
    choice = run_selection(make_context(operations=TEAM, costs={"false_block": 5000}), draw_samples(0)).choice
    assert (choice.block_threshold, choice.blocking_status) == (None, "too_costly")


def test_select_blocking_with_unprovable_limit_blocks_nothing():
    context = make_context(costs={"false_block": 1}, selection={"max_false_blocks_per_day": 1})
    choice = run_selection(context, draw_samples(0)).choice
    assert (choice.block_threshold, choice.blocking_status, choice.status) == (
        None,
        "limit_unprovable",
        "met",
    )


def test_select_blocking_with_limit_reported_as_met_holds_in_population():
    context = make_context(
        costs={"false_block": 1}, selection={"max_false_blocks_per_day": 30}, report={"workload": True}
    )
    choices = [run_selection(context, draw_samples(seed, 3000)).choice for seed in range(25)]
    false_blocks = 9950 * norm.cdf(-2.5 - logit([choice.block_threshold for choice in choices]))
    assert {choice.status for choice in choices} == {"met"}
    assert binomtest(int((false_blocks <= 30).sum()), 25, 0.95, alternative="less").pvalue > 0.01


def test_plan_blocking_without_false_block_cost_reports_break_even():
    daily = run_evaluation(make_context(operations=TEAM), draw_samples(0), draw_samples(1)).daily
    offer = daily.blocking_offer
    assert offer.saving > 0
    cost_at_break_even = offer.daily.cost.value + offer.daily.false_blocks.high * offer.max_false_block_cost
    assert cost_at_break_even == pytest.approx(daily.chosen.cost.value)
