from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

from benchmarks.sampling import ATTACK_SHARE, DETECTOR_KINDS, SimulatedDetector, run_trial
from reportgen.inference.allocation import RELATIVE_FLOORS, BudgetAllocator, ScoreBins
from reportgen.inference.reservoir import StratifiedReservoir
from reportgen.inference.sample_summary import find_useful_size
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.sampling_design import find_max_alert_weight

POLICY = DecisionPolicy(2.5, 4)


def make_population(seed, item_count=50_000, kind="strong", policy=POLICY):
    """Return (bins, population)."""
    rng = np.random.default_rng(seed)
    detector = SimulatedDetector.draw_detector(rng, kind)
    bins = ScoreBins.from_samples(detector.draw_samples(rng, np.arange(3000) < 300), policy)
    return bins, detector.draw_samples(rng, rng.random(item_count) < ATTACK_SHARE)


def make_allocator(bins, scores):
    return BudgetAllocator(bins, np.bincount(bins.assign_bins(scores), minlength=len(bins)), ATTACK_SHARE)


def draw_sample(bins, scores, size, seed=0, batch_count=1):
    reservoir = StratifiedReservoir(bins, size, seed)
    for keys in np.array_split(np.arange(len(scores), dtype=np.uint64), batch_count):
        reservoir.add_items(keys, scores[keys])
    return reservoir.draw_sample(make_allocator(bins, scores).allocate_budget(size))


@pytest.mark.parametrize("seed", range(40))
def test_draw_sample_any_population_has_exact_size_and_totals(seed):
    rng = np.random.default_rng(seed)
    item_count, size = int(10 ** rng.uniform(0, 4.5)), int(10 ** rng.uniform(1.31, 3.5))
    policy = [POLICY, DecisionPolicy(None), DecisionPolicy(-9), DecisionPolicy(1)][seed % 4]
    bins, population = make_population(seed, item_count, DETECTOR_KINDS[seed % 5], policy)
    scores = np.where(rng.random(item_count) < rng.choice([0, 0, 0.3, 1]), np.nan, population.score)
    keys, weights = draw_sample(bins, scores, size)
    assert len(set(keys)) == len(keys) == min(size, item_count)
    assert weights.min() >= 1
    expected = np.bincount(policy.assign_actions(scores), minlength=3)
    assert np.bincount(policy.assign_actions(scores[keys]), weights, 3) == pytest.approx(expected)


def test_draw_sample_weights_have_floor_and_are_recognized_as_strata():
    bins, population = make_population(0)
    keys, weights = draw_sample(bins, population.score, 1000)
    assert weights.max() <= 1.02 * 50 / min(RELATIVE_FLOORS)
    sample = replace(population.select(keys), weight=weights)
    assert find_max_alert_weight(sample, POLICY.threshold) < weights.max() / 3
    assert abs(np.corrcoef(np.arange(1000), sample.score)[0, 1]) < 0.1


def test_draw_sample_depends_on_seed_but_not_on_batches():
    bins, population = make_population(1)
    expected, _ = draw_sample(bins, population.score, 200)
    assert draw_sample(bins, population.score, 200, batch_count=37)[0].tolist() == expected.tolist()
    assert len(np.intersect1d(draw_sample(bins, population.score, 200, seed=1)[0], expected)) < 20


def test_draw_sample_inclusion_frequencies_match_weights():
    bins, population = make_population(2, 400)
    counts, weights_by_row = np.zeros(400), np.zeros(400)
    for seed in range(200):
        keys, weights = draw_sample(bins, population.score, 60, seed)
        counts[keys] += 1
        weights_by_row[keys] = weights
    assert chisquare(counts, 200 / weights_by_row).pvalue > 0.01


def test_find_useful_size_is_least_budget_with_bound_below_twice_the_estimate():
    bins, population = make_population(3, 400_000, "weak")
    allocator = make_allocator(bins, population.score)
    size = find_useful_size(allocator, 0.95, None)
    enough, fewer = (
        allocator.allocate_budget(budget).predict_missed_fraction(0.95, None)
        for budget in (size, int(0.85 * size))
    )
    assert enough.high / enough.value <= 2 < fewer.high / fewer.value
    assert find_useful_size(make_allocator(bins, population.score[:500]), 0.95, None) is None


def test_allocate_budget_strong_detector_beats_uniform_and_nears_best_allocation():
    for seed in range(4):
        trial = run_trial("strong", seed)
        assert trial["estimated_to_uniform"] < 1 < trial["estimated_to_best"] < 1.5
        assert trial["estimated_covered"]
