import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, fisher_exact

from reportgen.history.significance import compute_mcnemar_p_value
from tests.factories import RUN_KINDS, get_shared_run, make_table, write_csv
from tests.helpers import (
    invoke_cli,
    read_record,
    run_fast_job,
)


def get_changes(result):
    return {change["key"]: change for change in result.json["changes"]}


@pytest.mark.parametrize("kind", RUN_KINDS)
def test_compare_runs_same_run_has_no_changes_and_any_kinds_compare(kind):
    result = invoke_cli("compare", get_shared_run(kind), get_shared_run(kind), "--json")
    assert not any(result.json["differences"].values())
    assert {(c["before"] - c["after"], c["beyond_noise"]) for c in result.json["changes"]} == {(0, False)}
    assert invoke_cli("compare", get_shared_run("plain"), get_shared_run(kind)).exit_code == 0


def test_compare_runs_harder_table_is_significant_and_recorded(tmp_path):
    path = tmp_path / "t.csv"
    before = run_fast_job(write_csv(make_table(1500, separation=3), path)).run_directory
    after = run_fast_job(
        write_csv(make_table(1600, seed=1, separation=0.5), path), "--set", "seed=7"
    ).run_directory
    result = invoke_cli("compare", before, after, "--json")
    assert {"Changed input: t.csv.", "Rows read went from 1,500 to 1,600."} <= set(
        result.json["differences"]["data"]
    )
    assert result.json["differences"]["job"] == ["seed went from 42 to 7."]
    tests = [read_record(run)["test"]["chosen"] for run in (before, after)]
    assert fisher_exact([[test["fn"], test["tp"]] for test in tests]).pvalue < 1e-4
    assert get_changes(result)["recall"]["beyond_noise"]
    assert "lower, by more than chance" in invoke_cli("compare", before, after).stdout
    previous = read_record(after)["previous"]
    for change in previous["changes"]:
        change["beyond_noise"] = change.pop("significant")
    assert (previous["run"], previous["changes"]) == (before.name, result.json["changes"])
    assert read_record(before)["previous"] is None


def test_compare_runs_same_test_rows_uses_paired_test(tmp_path):
    path = write_csv(make_table(3000), tmp_path / "t.csv")
    runs = [run_fast_job(path, "--set", f"costs.miss={cost}").run_directory for cost in (5000, 9000)]
    result = invoke_cli("compare", *runs, "--json")
    assert result.json["same_test_rows"]
    assert "costs.miss went from 5,000 to 9,000." in result.json["differences"]["job"]
    benign = pd.read_csv(runs[0] / "scores.csv.gz").query("split == 'test' and label == 0")["score"]
    old, new = (benign >= read_record(run)["choice"]["threshold"] for run in runs)
    p_value = binomtest(int((new & ~old).sum()), int((new != old).sum())).pvalue
    assert get_changes(result)["fpr"]["beyond_noise"] == (p_value < 0.01)
    # costs.miss affects only the cost metric.
    annotated_lines = [
        line for line in invoke_cli("compare", *runs).stdout.splitlines() if "different assumptions" in line
    ]
    assert [line.split()[0] for line in annotated_lines] == ["Cost"]


def test_compare_runs_same_population_is_not_significant(tmp_path):
    options = ("--set", "selection.protocol=textbook", "--set", "data.drop=name")
    runs = [
        run_fast_job(
            write_csv(make_table(seed=seed, separation=3), tmp_path / "t.csv"), *options
        ).run_directory
        for seed in (1, 2)
    ]
    assert not any(
        change["beyond_noise"] for change in get_changes(invoke_cli("compare", *runs, "--json")).values()
    )


@pytest.mark.parametrize(("fixed_count", "new_count"), [(0, 0), (0, 8), (3, 12), (5, 5)])
def test_compute_mcnemar_p_value_equals_binomial_tail(fixed_count, new_count):
    is_error_before = np.repeat([True, False, True, False], [fixed_count, new_count, 7, 9])
    is_error_after = np.repeat([False, True, True, False], [fixed_count, new_count, 7, 9])
    total = fixed_count + new_count
    tail = sum(math.comb(total, count) for count in range(fixed_count + 1)) / 2**total
    assert compute_mcnemar_p_value(is_error_before, is_error_after) == pytest.approx(min(1, 2 * tail))
