"""`data.production`, from its files to the daily figures."""

import numpy as np
import pytest
from scipy.stats import norm

from reportgen.config.loader import load_job, parse_setting
from reportgen.dataset.demo import generate_demo_table
from reportgen.exceptions import InputError
from reportgen.pipeline import experiment as experiment_module
from reportgen.pipeline import run_experiment
from tests.factories import write_csv
from tests.pipeline.populations import (
    FEATURES,
    add_vendor_score,
    draw_gaussian,
    draw_hosts,
    draw_incidents,
    run_fast_experiment,
)

TABLE = add_vendor_score(draw_gaussian(np.random.default_rng(0), 2000))
PRODUCTION = add_vendor_score(draw_gaussian(np.random.default_rng(1), 60_000, attack_share=0.005))


def count_flagged(result, threshold, name="detector"):
    halves = (getattr(half, name) for half in (result.selection, result.test))
    return sum(half.count_flagged(np.array([threshold]))[0] for half in halves)


def get_width(interval):
    return interval.high - interval.low


def test_run_experiment_production_rows_narrow_the_range_around_the_truth():
    settings = {"data__score": "vendor", "data__score_threshold": 4}
    plain, measured = (run_fast_experiment(TABLE, rows, **settings) for rows in (None, PRODUCTION))
    scores, threshold = measured.training.detector.predict(PRODUCTION).score, measured.choice.threshold
    expected_count = np.sum(scores >= threshold)
    assert count_flagged(measured.production, threshold) == pytest.approx(expected_count, rel=0.001)
    assert count_flagged(measured.production, 4, "existing") == np.sum(PRODUCTION["vendor"] >= 4)
    alerts = measured.evaluation.daily.chosen.alerts
    assert alerts.low <= 10_000 * expected_count / len(scores) <= alerts.high
    assert get_width(alerts) < get_width(plain.evaluation.daily.chosen.alerts) / 3
    [existing] = [option.daily.alerts for option in measured.evaluation.options if option.key == "existing"]
    expected_alerts = 9950 * norm.sf(4 / np.sqrt(3)) + 50 * norm.sf(4, 3 * 3.5 / np.sqrt(6), np.sqrt(3))
    assert existing.low <= expected_alerts <= existing.high


def test_run_experiment_production_files_give_same_choice_as_frame_whatever_their_labels(tmp_path):
    rows = PRODUCTION[:4000]
    rows[:1500].assign(label="unknown").to_parquet(tmp_path / "a.parquet")
    rows[1500:][FEATURES].to_parquet(tmp_path / "b.parquet")
    expected = run_fast_experiment(TABLE, rows, data__drop="vendor")
    actual = run_fast_experiment(TABLE, data__drop="vendor", data__production=str(tmp_path / "*.parquet"))
    assert (actual.choice, actual.evaluation.daily) == (expected.choice, expected.evaluation.daily)
    assert [source.rows for source in actual.production.sources] == [1500, 2500]


def test_run_experiment_production_cases_span_files(tmp_path):
    rng = np.random.default_rng(0)
    table, rows = draw_incidents(rng, 800), draw_incidents(rng, 3000, attack_share=0.005)
    paths = [str(write_csv(rows[index::3], tmp_path / f"{index}.csv")) for index in range(3)]
    actual = run_fast_experiment(table, data__case="incident", data__drop="loss", data__production=paths)
    case_scores = rows.assign(score=actual.training.detector.predict(rows).score).groupby("incident")["score"]
    result, threshold = actual.production, actual.choice.threshold
    assert result.selection.detector.item_count + result.test.detector.item_count == 3000
    assert count_flagged(result, threshold) == np.sum(case_scores.max() >= threshold)


@pytest.mark.parametrize("has_group_column", [True, False])
def test_run_experiment_production_groups_raise_design_effect(has_group_column):
    rng = np.random.default_rng(0)
    table, rows = draw_hosts(rng, 500, 6), draw_hosts(rng, 500, 40, attack_share=0.005)
    test = run_fast_experiment(table, rows if has_group_column else rows[FEATURES]).production.test.detector
    if has_group_column:  # A host's 40 rows are nearly equal, and stay in one half.
        assert test.item_count % 40 == 0 and 30 < test.design_effect < 42
    else:  # A half has 20 rows of each host.
        assert 15 < test.design_effect < 40


@pytest.mark.parametrize(
    ("rows", "settings", "expected"),
    [
        (PRODUCTION[:300].drop(columns="f3"), {}, 'b.csv lacks "f3"'),
        (PRODUCTION[:300], {"data__case": "host"}, "data.case"),
        (PRODUCTION[:300].assign(w=range(1, 301)), {"data__weight": "w"}, "unequal weights"),
    ],
)
def test_run_experiment_unusable_later_production_file_raises_before_training(
    tmp_path, monkeypatch, rows, settings, expected
):
    monkeypatch.delattr(experiment_module, "train_detector")
    table = TABLE.assign(host=[f"h{index // 2}" for index in TABLE.index], w=1)
    table = table.drop(columns=[name for name in ("host", "w") if name not in settings.values()])
    paths = [str(write_csv(frame, tmp_path / name)) for frame, name in ((table, "a.csv"), (rows, "b.csv"))]
    with pytest.raises(InputError, match=f"^data.production: .*{expected}"):
        run_fast_experiment(table, data__production=paths, **settings)


@pytest.mark.parametrize(
    ("row_count", "settings", "expected"),
    [(0, {}, "no rows"), (199, {}, "199 rows"), (999, {"data__group": "site"}, "3 groups")],
)
def test_run_experiment_small_production_table_raises_before_training(
    tmp_path, monkeypatch, row_count, settings, expected
):
    monkeypatch.delattr(experiment_module, "train_detector")
    rows = PRODUCTION[:row_count].assign(site=np.arange(row_count) % 3)
    table = TABLE.assign(site=TABLE.index % 200) if settings else TABLE
    with pytest.raises(InputError, match=f"^data.production: .*{expected}"):
        run_fast_experiment(table, data__production=str(write_csv(rows, tmp_path / "p.csv")), **settings)


def test_run_experiment_demo_with_production_rows_has_three_times_narrower_alerts():
    job = load_job([], [parse_setting("models.candidates=lightgbm"), parse_setting("models.weights=1")])
    rows = generate_demo_table(200_000, seed=1, attack_fraction=job.operations.attack_share)
    plain, measured = (
        run_experiment(job, (None, None, frame)).evaluation.daily.chosen.alerts for frame in (None, rows)
    )
    assert get_width(measured) < get_width(plain) / 3, (plain, measured)


def test_run_experiment_production_rows_on_cluster_match_local_result():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    options = {"data__score": "vendor", "models__candidates": ["tree"]}
    expected = run_fast_experiment(TABLE, PRODUCTION[:4000], **options)
    with distributed.LocalCluster(
        **settings, dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
    ) as cluster:
        options["compute__scheduler"] = cluster.scheduler_address
        actual = run_fast_experiment(TABLE, PRODUCTION[:4000], **options)
    assert (actual.choice, actual.evaluation.daily) == (expected.choice, expected.evaluation.daily)
