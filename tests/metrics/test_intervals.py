import pytest
from scipy.stats import chi2, hypergeom

from reportgen.metrics.intervals import ErrorCount, Quantile, WeightedSum, compare_error_rates


@pytest.mark.parametrize("error_count", range(0, 30, 2))
def test_compare_error_rates_matches_hypergeometric_tails(error_count):
    null_distribution = hypergeom(1300, 30 + error_count, 300)
    is_worse, is_better = (
        null_distribution.sf(error_count - 1) <= 0.01,
        null_distribution.cdf(error_count) <= 0.01,
    )
    expected = "worse" if is_worse else "better" if is_better else "same"
    assert compare_error_rates(ErrorCount(30, 1000), ErrorCount(error_count, 300)) == expected


@pytest.mark.parametrize("loss_count", [1, 7, 60])
def test_weighted_sum_with_unit_losses_matches_exact_poisson_interval(loss_count):
    expected = chi2.ppf(0.025, 2 * loss_count) / 2, chi2.ppf(0.975, 2 * loss_count + 2) / 2
    losses = WeightedSum(loss_count, loss_count, 1)
    bounds = [
        losses.compute_quantile(Quantile.from_alpha(0.025, is_upper=is_upper)) for is_upper in (False, True)
    ]
    assert bounds == pytest.approx(expected)
