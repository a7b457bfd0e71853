import numpy as np
import pytest
from scipy import stats

from reportgen.dataset.detection.similarity import compute_log_evidence, count_by_group, estimate_correlation


def test_compute_log_evidence_random_counts_equal_scipy_likelihood_ratio():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 12, 30)
    counts = rng.binomial(sizes, rng.beta(1, 2, 30))
    rate = counts.sum() / sizes.sum()
    ratios = [
        np.prod(stats.betabinom.pmf(counts, sizes, total * rate, total * (1 - rate)))
        / np.prod(stats.binom.pmf(counts, sizes, rate))
        for total in 1 / np.array([0.005, 0.03, 0.1, 0.3, 0.6, 0.95]) - 1
    ]
    assert compute_log_evidence(counts[None], sizes)[0] == pytest.approx(np.log(np.mean([*ratios, 1])))


@pytest.mark.parametrize("rate", [0.005, 0.5])
def test_compute_log_evidence_independent_rows_rarely_exceed_100(rate):
    rng = np.random.default_rng(0)
    counts, sizes = count_by_group(rng.random((1000, 600)) < rate, rng.zipf(1.3, 600) % 300)
    assert np.mean(compute_log_evidence(counts, sizes) > np.log(100)) <= 0.01


def test_estimate_correlation_beta_distributed_rates_give_their_correlation():
    rng, sizes = np.random.default_rng(0), np.full(5000, 10)
    counts = rng.binomial(sizes, rng.beta(1, 2, 5000))
    assert estimate_correlation(counts[None], sizes) == pytest.approx(1 / (1 + 2 + 1), abs=0.02)
