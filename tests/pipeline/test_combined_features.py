"""Cases, blocking and production rows in one job, with weights, damage, a gate, `compare` and `verify`."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.factories import write_csv
from tests.helpers import invoke_cli, invoke_verify, patch_renderer
from tests.pipeline.populations import draw_incidents

JOB = """
[data]
files = "table.csv"
production = "week.parquet"
label = "label"
case = "incident"
damage = "loss"
score = "vendor"
score_threshold = 5

[operations]
attack_share = 0.02

[costs]
false_block = 10

[models]
candidates = "logistic"
weights = 1

[selection]
max_false_blocks_per_day = 150

[gate]
no_worse_than = "champion"
margin = 0.2
min_recall = 0.8
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Two runs of the job: the second has more rows. Half of the benign incidents are sampled."""
    directory, rng = tmp_path_factory.mktemp("combined"), np.random.default_rng(0)
    table = draw_incidents(rng, 5000, attack_share=0.2)
    numbers = table["incident"].str.removeprefix("INC-").astype(int)
    table = table.assign(sample_weight=2 - table["label"])[(table["label"] == 1) | (numbers % 2 == 0)]
    production = draw_incidents(rng, 20_000, attack_share=0.02).drop(columns=["label", "loss"])
    production.to_parquet(directory / "week.parquet")
    (directory / "job.toml").write_text(JOB)
    results = []
    for rows in (table[numbers[table.index] < 4500], table):
        write_csv(rows, directory / "table.csv")
        with patch_renderer():
            results.append(invoke_cli("run", directory / "job.toml", "--output", directory, "--json"))
        assert results[-1].exit_code == 0, results[-1].stderr
    return results


def test_run_combined_features_ranges_cover_truth(results, tmp_path):
    result, fresh = results[1], draw_incidents(np.random.default_rng(1), 40_000)
    fresh.to_parquet(tmp_path / "fresh.parquet")
    scored = pd.read_csv(
        io.StringIO(invoke_cli("score", result.run_directory, tmp_path / "fresh.parquet").stdout)
    )
    fresh["level"] = scored["action"].map({"allow": 0, "review": 1, "block": 2})
    cases = fresh.groupby("incident").agg({"label": "max", "level": "max", "loss": "sum"})
    benign, attack = pd.crosstab(cases["label"], cases["level"], normalize="index").to_numpy() * [
        [9800],
        [200],
    ]
    missed_loss = 200 * (cases["loss"] * (cases["level"] == 0))[cases["label"] == 1].mean()
    expected = {
        "misses": attack[0],
        "alerts": attack[1] + benign[1],
        "blocks": attack[2] + benign[2],
        "false_blocks": benign[2],
        "cost": missed_loss + 20 * (attack[1] + benign[1]) + 10 * benign[2],
    }
    daily = result.record["daily"]["chosen"]
    for key, value in expected.items():
        assert daily[key]["low"] <= value <= daily[key]["high"], key
        assert result.json["figures"][key] == daily[key]
    assert 0 < benign[2] <= 150


def test_run_combined_features_counts_cases_and_compares_with_champion(results):
    first, second = results
    record, scores = second.record, pd.read_csv(second.run_directory / "scores.csv.gz")
    assert scores.groupby("case")["split"].nunique().max() == 1
    cases = scores[scores["split"] == "test"].groupby("case")[["label", "score"]].max()
    is_flagged = cases["score"] >= record["choice"]["threshold"]
    counts = pd.crosstab(cases["label"], is_flagged).to_numpy().ravel().tolist()
    assert [record["test"]["chosen"][key] for key in ("tn", "fp", "fn", "tp")] == counts
    assert record["baseline"]["reference_run"]["run"] == first.run_directory.name
    assert record["baseline"]["comparison"]["rows"] == len(cases)
    assert 9500 < record["daily"]["production"]["items"] < 10_500


def test_verify_and_compare_combined_features_pass(results):
    first, second = (result.run_directory for result in results)
    for result in (
        invoke_verify(first),
        invoke_verify(second, "--data"),
        invoke_cli("compare", first, second),
    ):
        assert result.exit_code == 0, result.stdout + result.stderr
    assert str(first.parents[1]) not in (second / "record.json").read_text()
