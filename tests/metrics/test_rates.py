import numpy as np
import pytest
from scipy.stats import binomtest, norm

from reportgen.metrics.rates import (
    RateEstimator,
    compute_paired_margin,
    count_effective_errors,
    estimate_rate,
)
from reportgen.metrics.samples import Samples
from tests.metrics.factories import assert_coverage, make_samples


def make_unscored_samples(row_count, group_size=None):
    row_indices = np.arange(row_count)
    group = None if group_size is None else row_indices // group_size
    return Samples(row_index=row_indices, is_attack=np.ones(row_count, dtype=bool), cluster=group)


@pytest.mark.parametrize(("event_count", "row_count"), [(0, 500), (3, 40), (40, 40), (522, 544)])
def test_estimate_rate_without_groups_matches_clopper_pearson(event_count, row_count):
    rate = estimate_rate(
        make_unscored_samples(row_count), np.arange(row_count) < event_count, confidence=0.95
    )
    expected = binomtest(event_count, row_count).proportion_ci()
    assert (rate.low, rate.high) == pytest.approx((expected.low, expected.high))


def test_estimate_rate_with_fully_correlated_groups_counts_each_group_once():
    rate = estimate_rate(make_unscored_samples(800, group_size=8), np.arange(800) < 80, confidence=0.95)
    expected = binomtest(10, 100).proportion_ci()
    assert (rate.low, rate.high) == pytest.approx((expected.low, expected.high))


def test_count_effective_errors_with_independent_rows_in_groups_keeps_most_rows():
    is_event = np.random.default_rng(0).random(20_000) < 0.2
    assert count_effective_errors(make_unscored_samples(20_000, group_size=10), is_event).total > 20_000 / 1.2


@pytest.mark.parametrize(("group_size", "standard_error"), [(None, 4), (4, 8)])
def test_compute_paired_margin_sums_squares_by_group(group_size, standard_error):
    margin = compute_paired_margin(make_unscored_samples(16, group_size), np.ones(16), confidence=0.99)
    assert margin == pytest.approx(norm.ppf(0.995) * standard_error)


@pytest.mark.parametrize("seed", range(10))
def test_accumulate_events_matches_direct_sums(seed):
    rng = np.random.default_rng(seed)
    samples = make_samples(
        np.ones(30), np.ones(30), weight=rng.uniform(1, 9, 60), cluster=rng.integers(12, size=60)
    )
    estimator, order = RateEstimator(samples, samples.is_attack), rng.permutation(60)
    running_sums = np.array(estimator.accumulate_events(order))
    for count in range(1, 61):
        assert running_sums[:, count] == pytest.approx(estimator.sum_events(order[:count]))


@pytest.mark.parametrize(
    ("cluster_count", "size_sigma", "correlation"), [(30, 0, 0.99), (100, 1.5, 0.9), (12, 1, 0.2)]
)
def test_estimate_rate_with_correlated_clusters_covers_population(cluster_count, size_sigma, correlation):
    rng, intervals = np.random.default_rng(cluster_count), []
    for _ in range(200):
        cluster = np.repeat(
            np.arange(cluster_count), np.ceil(rng.lognormal(2, size_sigma, cluster_count)).astype(int)
        )
        latent = rng.normal(0, correlation**0.5, cluster_count)[cluster]
        is_event = rng.normal(latent, (1 - correlation) ** 0.5) < norm.ppf(0.05)
        intervals.append(estimate_rate(make_samples(cluster, [], cluster=cluster), is_event, confidence=0.95))
    assert_coverage(intervals, 0.05)
