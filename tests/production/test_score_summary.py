import numpy as np
import pytest

from reportgen.metrics.production import ProductionScores
from reportgen.production import score_summary
from reportgen.production.score_summary import GroupCounter, ScoreCounter, select_probe_thresholds


def count_scores(batches):
    counter = ScoreCounter()
    for batch in batches:
        counter.add_scores(batch)
    return ProductionScores(*counter.compute_levels(), counter.item_count)


@pytest.mark.parametrize("order", ["random", "increasing", "decreasing"])
def test_compute_levels_any_order_with_ties_counts_within_tolerance(order, monkeypatch):
    monkeypatch.setattr(score_summary, "CHUNK_SIZE", 70_000)
    rng = np.random.default_rng(0)
    scores = rng.normal(size=400_000)
    scores[::9], scores[::1000], scores[:2] = 0.25, np.nan, [np.inf, -np.inf]
    scores = {"random": scores, "increasing": np.sort(scores), "decreasing": np.sort(scores)[::-1]}[order]
    actual = count_scores(np.array_split(scores, 13))
    ordered = np.sort(scores[~np.isnan(scores)])
    expected = len(ordered) - np.searchsorted(ordered, ordered)
    counts = actual.count_flagged(ordered)
    assert np.all((expected * 0.999 <= counts) & (counts <= expected))
    assert np.array_equal(counts[-1000:], expected[-1000:])
    assert (actual.item_count, actual.counts.sum()) == (400_000, len(ordered))
    assert len(actual.scores) < 10_000
    unbatched = count_scores([scores])
    assert np.array_equal(unbatched.scores, actual.scores) and np.array_equal(unbatched.counts, actual.counts)


def test_compute_levels_only_missing_scores_counts_items():
    actual = count_scores([np.full(5, np.nan)])
    assert (actual.item_count, actual.count_flagged(np.array([0.0])).tolist()) == (5, [0])


def estimate_design_effect(scores, groups, threshold):
    counter = GroupCounter(select_probe_thresholds(scores, threshold))
    counter.add_scores(scores, groups)
    return counter.estimate_design_effect(threshold, 0.95)


@pytest.mark.parametrize(("group_count", "group_size"), [(500, 40), (40_000, 5)])
def test_estimate_design_effect_is_group_size_for_equal_rows_and_one_for_independent(group_count, group_size):
    rng = np.random.default_rng(1)
    groups = np.repeat(rng.integers(2**64, size=group_count, dtype=np.uint64), group_size)
    equal_scores = np.repeat(rng.random(group_count), group_size)
    assert estimate_design_effect(equal_scores, groups, 0.9) == pytest.approx(group_size, rel=0.12)
    assert estimate_design_effect(rng.random(len(groups)), groups, 0.9) == pytest.approx(1, abs=0.15)


def test_estimate_design_effect_no_flagged_group_uses_lower_thresholds():
    rng = np.random.default_rng(2)
    scores, groups = np.repeat(rng.random(300), 50), np.repeat(np.arange(300, dtype=np.uint64), 50)
    assert estimate_design_effect(scores, groups, 2.0) == pytest.approx(50, rel=0.05)


def test_estimate_design_effect_skewed_groups_interval_covers_rate():
    rng, covered = np.random.default_rng(3), []
    for _ in range(150):
        sizes = rng.lognormal(2.5, 1, 300).astype(int) + 1
        scores = np.repeat(rng.normal(size=300), sizes) * 0.8 + rng.normal(size=sizes.sum()) * 0.6
        effect = estimate_design_effect(scores, np.repeat(np.arange(300, dtype=np.uint64), sizes), 1.96)
        production = ProductionScores(np.empty(0), np.empty(0), len(scores), effect)
        interval = production.build_moments(np.sum(scores >= 1.96)).compute_interval(0.95)
        covered.append(interval.low <= 0.025 <= interval.high)
    assert np.mean(covered) >= 0.92  # 0.95 less two standard errors.
