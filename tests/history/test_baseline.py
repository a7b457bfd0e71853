import shutil

import pandas as pd
import pytest

from tests.factories import copy_run, get_shared_run, make_table, write_csv
from tests.helpers import (
    SCORE_ONLY_OPTIONS,
    invoke_verify,
    run_fast_job,
)

GATE_OPTIONS = ("--set", "gate.no_worse_than=latest-passed")


def test_run_worse_detector_fails_gate_and_keeps_baseline(tmp_path):
    path = write_csv(make_table(2000, separation=2.5), tmp_path / "t.csv")
    first = run_fast_job(path, *GATE_OPTIONS)
    assert (first.exit_code, first.record["baseline"]["reference_run"]) == (0, None)
    worse = run_fast_job(path, *GATE_OPTIONS, "--set", "data.drop=[a, b]")
    assert (worse.exit_code, worse.record["baseline"]["comparison"]["verdict"]) == (3, "worse")
    assert invoke_verify(worse.run_directory, "--data").exit_code == 0
    same = run_fast_job(path, *GATE_OPTIONS)
    baseline = same.record["baseline"]
    assert (same.exit_code, baseline["reference_run"]["run"]) == (0, first.run_directory.name)
    assert baseline["comparison"]["difference"]["value"] == 0


@pytest.mark.parametrize(
    ("old_options", "new_options"),
    [
        ((), ()),
        (SCORE_ONLY_OPTIONS, SCORE_ONLY_OPTIONS),
        (("--set", "data.drop=port"), ()),
        ((), ("--set", "data.drop=port")),
        ((), ("--set", "data.drop=[a, b]")),
    ],
)
def test_prepare_comparison_grown_table_selects_only_unseen_rows(tmp_path, old_options, new_options):
    old = make_table(1000)
    first = run_fast_job(write_csv(old, tmp_path / "t.csv"), *old_options)
    grown = pd.concat([make_table(300, seed=1), old.iloc[::-1]], ignore_index=True)
    second = run_fast_job(
        write_csv(grown, tmp_path / "t.csv"), *GATE_OPTIONS, "--set", "seed=1", *new_options
    )
    old_test = pd.read_csv(first.run_directory / "scores.csv.gz").query("split == 'test'")["row"]
    seen = set(old["name"]) - set(old["name"][old_test])
    new_test = pd.read_csv(second.run_directory / "scores.csv.gz").query("split == 'test'")
    expected = [name not in seen for name in grown["name"][new_test["row"]]]
    assert (new_test["baseline_unseen"] == 1).tolist() == expected
    assert second.record["baseline"]["comparison"]["rows"] == sum(expected)


def test_prepare_comparison_new_rows_of_seen_group_count_as_seen(tmp_path):
    def make_host_table(seed):
        return make_table(1500, seed).assign(host=[f"host-{index % 150}" for index in range(1500)])

    group = ("--set", "data.group=host")
    first = run_fast_job(write_csv(make_host_table(0), tmp_path / "t.csv"), *group)
    second = run_fast_job(
        write_csv(make_host_table(1), tmp_path / "t.csv"), *group, *GATE_OPTIONS, "--set", "seed=1"
    )
    old, new = (
        pd.read_csv(r.run_directory / "scores.csv.gz").query("split == 'test'") for r in (first, second)
    )
    assert (new["baseline_unseen"] == 1).tolist() == (new["row"] % 150).isin(old["row"] % 150).tolist()


def test_run_multiclass_baseline_is_compared(tmp_path):
    old = get_shared_run("multiclass")
    path = shutil.copy(old.parents[2] / "table.csv", tmp_path / "t.csv")
    result = run_fast_job(path, "--set", f"gate.no_worse_than={old}")
    assert (result.exit_code, result.record["baseline"]["comparison"]["verdict"]) == (0, "same")
    assert invoke_verify(result.run_directory).exit_code == 0


def test_run_baseline_missing_columns_leaves_gate_undecided(tmp_path):
    path = write_csv(make_table().drop(columns="a"), tmp_path / "t.csv")
    result = run_fast_job(path, "--set", f"gate.no_worse_than={get_shared_run('plain')}")
    assert result.exit_code == 4
    assert result.record["baseline"]["reference_run"]["error"] == "missing_columns"


def test_run_changed_id_column_leaves_gate_undecided(tmp_path):
    path = write_csv(make_table().assign(ticket=lambda frame: "t-" + frame["name"]), tmp_path / "t.csv")
    gate = f"gate.no_worse_than={get_shared_run('score_only')}"
    result = run_fast_job(path, *SCORE_ONLY_OPTIONS, "--set", gate, "--set", "data.id=ticket")
    assert result.exit_code == 4
    assert "cannot be recognised" in result.stderr
    assert result.record["baseline"]["reference_run"]["error"] == "id_column_mismatch"


def test_find_baseline_missing_or_modified_run_raises_before_training(tmp_path):
    path, modified = write_csv(make_table(), tmp_path / "t.csv"), copy_run(get_shared_run("plain"), tmp_path)
    shutil.copy(get_shared_run("multiclass") / "model.zip", modified)
    (tmp_path / "output/job").mkdir(parents=True)
    (tmp_path / "output/job/latest-passed").symlink_to("archived")
    causes = {tmp_path / "gone": "does not exist", modified: "model.zip", "latest-passed": "no longer exists"}
    for baseline, cause in causes.items():
        result = run_fast_job(path, "--set", f"gate.no_worse_than={baseline}")
        assert result.exit_code == 2
        assert "gate.no_worse_than" in result.stderr and cause in result.stderr
        assert "Training" not in result.stderr
