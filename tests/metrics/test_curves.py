import pytest

from reportgen.metrics.curves import build_score_histogram
from tests.metrics.factories import make_samples


@pytest.mark.parametrize(("low", "high"), [(0.1, 0.1 + 1e-16), (3e14, 3e14), (1e-300, 2e-300)])
def test_build_score_histogram_with_extreme_scale_counts_every_row(low, high):
    histogram = build_score_histogram(make_samples([high] * 20, [low] * 20), has_probabilities=False)
    assert (sum(histogram.attacks), sum(histogram.benign)) == (20, 20)


def test_build_score_histogram_with_infinite_scores_counts_them_in_the_outer_bins():
    samples = make_samples([float("inf"), 2.5], [-float("inf"), -1.5])
    histogram = build_score_histogram(samples, has_probabilities=False)
    assert (histogram.attacks[-1], histogram.benign[0]) == (2, 2)


def test_build_score_histogram_above_max_score_returns_none():
    assert build_score_histogram(make_samples([1e308] * 20, [-1e308] * 20), has_probabilities=False) is None
