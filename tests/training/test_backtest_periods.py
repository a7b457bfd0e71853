from dataclasses import replace

import numpy as np
import pytest

from reportgen.metrics.samples import Samples
from reportgen.training.backtest_periods import SECONDS_PER_DAY, sample_periods


def make_samples(row_count=6000, day_count=360, attack_fraction=0.3):
    """Return rows whose daily volume grows linearly."""
    rng = np.random.default_rng(0)
    return Samples(
        row_index=np.arange(row_count),
        is_attack=rng.random(row_count) < attack_fraction,
        time=np.sort(np.sqrt(rng.random(row_count))) * day_count * SECONDS_PER_DAY,
    )


def test_sample_periods_growing_volume_gives_equal_consecutive_periods():
    sample = sample_periods(make_samples(), 10_000, 0)
    sizes = np.bincount(sample.period_indices)
    assert len(sizes) == 12
    assert sizes.max() < 1.15 * sizes.min()
    assert (np.diff(sample.period_indices) >= 0).all()
    assert [period.attacks + period.benign for period in sample.periods] == sizes.tolist()


def test_sample_periods_row_limit_keeps_rare_attacks_and_weight_totals():
    samples = make_samples(100_000, attack_fraction=0.01)
    sample = sample_periods(samples, 8000, 0)
    assert len(sample.indices) == pytest.approx(8000, rel=0.05)
    assert sample.samples.is_attack.sum() == samples.is_attack.sum()
    assert sample.samples.weight.sum() == pytest.approx(100_000, rel=0.05)


def test_sample_periods_cases_and_clusters_stay_whole():
    samples = make_samples()
    samples = replace(samples, case=np.arange(6000) // 3, cluster=np.arange(6000) // 6)
    sample = sample_periods(samples, 3000, 0)
    cases, clusters = sample.samples.case, sample.samples.cluster
    assert set(np.unique_counts(cases).counts) == {3}
    assert len(set(zip(cases, sample.period_indices, strict=True))) == len(set(cases))
    assert len(set(zip(clusters, sample.is_threshold_row, strict=True))) == len(set(clusters))


@pytest.mark.parametrize(("month_count", "expected"), [(5, "too_few_periods"), (8, 8)])
def test_sample_periods_monthly_dates_never_splits_a_date(month_count, expected):
    times = (np.arange(6000) % month_count) * 30.0 * SECONDS_PER_DAY
    sample = sample_periods(replace(make_samples(), time=times), 10_000, 0)
    assert (sample if isinstance(sample, str) else len(sample.periods)) == expected


def test_sample_periods_unusable_table_gives_reason():
    samples = make_samples()
    assert sample_periods(make_samples(day_count=10), 8000, 0) == "too_few_periods"
    assert sample_periods(make_samples(300), 8000, 0) == "too_few_rows"
    assert sample_periods(replace(samples, is_attack=np.arange(6000) > 4000), 8000, 0) == "too_few_rows"


def test_sample_periods_one_outlying_date_does_not_extend_the_span():
    samples = make_samples(day_count=2)
    samples.time[0] = -3650 * SECONDS_PER_DAY
    assert sample_periods(samples, 8000, 0) == "too_few_periods"


def test_sample_periods_burst_of_attacks_does_not_shrink_the_periods():
    samples = make_samples(attack_fraction=0.15)
    samples.is_attack[3000:3600] = True
    sample = sample_periods(samples, 10_000, 0)
    assert len(sample.periods) == 12
    assert min(min(period.attacks, period.benign) for period in sample.periods) >= 60
