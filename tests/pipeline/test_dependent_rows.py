"""Under default settings, the daily ranges cover the chosen detector's result on fresh rows."""

import numpy as np
import pytest

from tests.pipeline import populations
from tests.pipeline.populations import draw_gaussian, run_fast_experiment

DAILY_ATTACKS, DAILY_BENIGN = 50, 9950
STEALTHY_PATTERN, BACKUP_PATTERN = [0.1, 0.2, -0.3, 0.4, 0.2, 0.0], [1.1, 0.9, 1.3, 1.0, 1.2, 0.8]


def draw_recurring_pair(rng, *arguments):
    return [populations.draw_recurring(rng, row_count, *arguments) for row_count in (6000, 60_000)]


# Name: a function of a generator that returns the labelled table and fresh rows.
POPULATIONS = {
    "hosts": lambda rng: (populations.draw_hosts(rng, 500, 12), populations.draw_hosts(rng, 40_000, 1)),
    "recurring_attack": lambda rng: draw_recurring_pair(rng, 1, 0.4, STEALTHY_PATTERN),
    "recurring_benign": lambda rng: draw_recurring_pair(rng, 0, 0.1, BACKUP_PATTERN),
    "waves": lambda rng: (
        populations.draw_waves(rng, 8000, 0, 365),
        populations.draw_waves(rng, 30_000, 366, 487),
    ),
    "post_triage": lambda rng: (
        populations.draw_triaged(rng, 4000),
        draw_gaussian(rng, 40_000, separation=2).assign(triage_minutes=np.nan),
    ),
}


def assert_covers_truth(daily, is_flagged, labels):
    recall, fpr = is_flagged[labels == 1].mean(), is_flagged[labels == 0].mean()
    assert daily.misses.low <= DAILY_ATTACKS * (1 - recall) <= daily.misses.high
    assert daily.alerts.low <= DAILY_ATTACKS * recall + DAILY_BENIGN * fpr <= daily.alerts.high


@pytest.mark.parametrize("name", POPULATIONS)
def test_run_experiment_dependent_rows_ranges_cover_truth(name):
    table, fresh = POPULATIONS[name](np.random.default_rng(0))
    experiment = run_fast_experiment(table)
    scores = experiment.training.detector.predict(fresh[experiment.dataset.summary.features]).score
    is_flagged = scores >= experiment.choice.threshold
    assert_covers_truth(experiment.evaluation.daily.chosen, is_flagged, fresh["label"])
    summary = experiment.dataset.summary
    assert (summary.group and summary.group.column) == ("src_ip" if name == "hosts" else None)
    assert summary.split == {"hosts": "group", "waves": "time"}.get(name, "hash")
    assert summary.features == populations.FEATURES


def run_vendor_experiment(table):
    settings = {"data__score": "vendor", "data__score_threshold": 3.5, "operations__attack_share": 0.005}
    return run_fast_experiment(table, models__candidates=[], **settings)


def test_run_experiment_sampled_export_with_weights_ranges_cover_truth():
    rng = np.random.default_rng(0)
    evaluation = run_vendor_experiment(populations.draw_sampled(rng, 30_000)).evaluation
    fresh = populations.add_vendor_score(draw_gaussian(rng, 100_000, separation=2.5))
    [existing] = [option for option in evaluation.options if option.key == "existing"]
    assert_covers_truth(existing.daily, fresh["vendor"] >= 3.5, fresh["label"])


def test_run_experiment_sampled_export_without_weights_has_no_daily_figures():
    table = populations.draw_sampled(np.random.default_rng(0), 30_000).drop(columns="sample_weight")
    experiment = run_vendor_experiment(table)
    assert experiment.evaluation.daily is None
    assert 5 < experiment.dataset.summary.sampling_jump.density_ratio < 20
