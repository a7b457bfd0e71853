"""Runs VERIFY.txt's commands and formulas, and `verify`, on each combination of job features."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from reportgen.metrics.samples import ScoredSamples
from reportgen.store.model_loader import load_run_detector
from reportgen.store.reader import open_run
from reportgen.store.score_table import deserialize_score_table
from reportgen.verification.inputs import locate_inputs, restore_input_paths
from reportgen.verification.production import compare_production_scores
from tests.factories import write_csv
from tests.helpers import invoke_cli, invoke_verify, run_fast_job
from tests.history.nightly import make_night_table
from tests.store.test_verify_instructions import run_instructions
from tests.verification.tampering import edit_json, rewrite_all_hashes, run_checks

WEIGHTS, CASES, DAMAGE = "data.weight=w", "data.case=incident", "data.damage=loss"
BLOCKING, PRODUCTION = "costs.false_block=30", "data.production={directory}/private-directory/week.csv"
SETTINGS = {
    "plain": ["operations.hours_per_analyst=5", "costs.false_alarm=3"],
    "weights": [WEIGHTS],
    "cases": [CASES, DAMAGE],
    "blocking": [BLOCKING, "operations.analysts=1"],
    "production": [PRODUCTION, "data.score=vendor"],
    "all": [WEIGHTS, CASES, DAMAGE, BLOCKING, PRODUCTION],
}


def make_full_table(seed):
    rng, frame = np.random.default_rng(seed), make_night_table(seed, row_count=6000)
    is_mixed = rng.random(len(frame)) < 0.05  # These rows join a case of the other class.
    case_indices = (frame.index // 6 * 2 + frame.index % 2).to_numpy() ^ is_mixed
    return frame.assign(
        incident=[f"case-{seed}-{index}" for index in case_indices],
        w=rng.choice([1, 2.5, 7], len(frame))[case_indices],
        loss=rng.integers(100, 9000, len(frame)),
    )


@pytest.fixture(scope="module", params=SETTINGS)
def result(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    (directory / "private-directory").mkdir()
    production = make_full_table(1).query("verdict == 'benign'").drop(columns=["verdict", "w", "loss"])
    write_csv(production, directory / "private-directory/week.csv")
    settings = [setting.format(directory=directory) for setting in SETTINGS[request.param]]
    unused_columns = [
        name for name in ("incident", "w", "loss") if not any(f"={name}" in s for s in settings)
    ]
    table_path = write_csv(make_full_table(0).drop(columns=unused_columns), directory / "t.csv")
    result = run_fast_job(table_path, *(part for setting in settings for part in ("--set", setting)))
    assert bool(result.record["test"]["blocked"]) == (BLOCKING in settings)
    return result


def read_measured_values(record, outputs):
    """Return the names that the commands give, in the order of VERIFY.txt, after checking the counts."""
    outputs, values = [list(map(float, text.split())) for text in outputs], {}
    for key, names in (("chosen", ("r", "f")), ("blocked", ("rb", "fb"))):
        if metrics := record["test"][key]:
            tp, fp, fn, tn = outputs.pop(0)
            assert [tp, fp, fn, tn] == [metrics[name] for name in ("tp", "fp", "fn", "tn")]
            rates = outputs.pop(0) if record["data"]["weight"] else [tp / (tp + fn), fp / (fp + tn)]
            assert rates == pytest.approx([metrics["recall"]["value"], metrics["fpr"]["value"]])
            values |= zip(names, rates, strict=True)
    names = ["L"] * bool(record["job"]["data"]["damage"])
    names += ["a", "ab"][: 1 + ("rb" in values)] * bool(record["production_sources"])
    return values | {name: value for name, [value] in zip(names, outputs, strict=True)}


def test_build_arithmetic_sections_commands_and_formulas_give_recorded_day(result):
    record, (_, *outputs) = result.record, run_instructions(result.run_directory)
    hash_count = 7 + bool(record["production_sources"])
    assert outputs[:hash_count] == ["1\n"] * hash_count
    job, text = record["job"], (result.run_directory / "VERIFY.txt").read_text()
    values = job["operations"] | job["costs"] | read_measured_values(record, outputs[hash_count:])
    values |= {"V": values["items_per_day"], "p": record["daily"]["attack_share"]}
    for name, expression in re.findall(r"^(\w+) += (.*)$", text, re.M):
        values[name] = eval(expression, values)
    assert values["alert_cost"] == pytest.approx(record["daily"]["alert_cost"])
    [daily] = [option["staffed"] for option in record["options"] if option["key"] == "chosen"]
    for name in ("alerts", "false_alarms", "blocks", "false_blocks", "analysts", "misses", "cost"):
        assert values.get(name, 0) == pytest.approx(daily[name]["value"]), name


def test_verify_run_any_features_passes_with_data_and_as_lone_pdf(result, tmp_path):
    assert run_checks(result.run_directory, "--data") == (0, {})
    assert "figures" not in run_checks(shutil.copy(result.run_directory / "report.pdf", tmp_path))[1]
    assert b"private-directory" not in (result.run_directory / "record.json").read_bytes()


def test_compare_runs_any_features_pairs_a_run_with_itself(result):
    comparison = invoke_cli("compare", result.run_directory, result.run_directory, "--json").json
    changes = {change["key"]: change["beyond_noise"] for change in comparison["changes"]}
    assert comparison["same_test_rows"] and not any(changes.values())
    assert ("false_blocks" in changes) == bool(result.record["test"]["blocked"])


@pytest.mark.parametrize("result", ["production"], indirect=True)
def test_verify_production_run_detects_edits_and_finds_moved_input(result, tmp_path):
    run = shutil.copytree(result.run_directory, tmp_path / "run")
    (run / "input-paths.json").unlink()
    table_path = result.run_directory.parents[2] / "t.csv"
    assert "week.csv" in run_checks(run, "--inputs", table_path)[1]["inputs"]["detail"]
    assert run_checks(run, "--inputs", table_path.parent) == (0, {})
    shutil.copy(result.run_directory / "input-paths.json", run)
    levels = deserialize_score_table((run / "production.csv.gz").read_bytes())
    levels.loc[levels["score"].isna() & (levels["split"] == "test"), "count"] += 500
    levels.to_csv(run / "production.csv.gz", index=False)
    assert {"hashes", "sums"} <= set(run_checks(run)[1])
    rewrite_all_hashes(run)
    assert set(run_checks(run)[1]) == {"figures"}
    stored = open_run(run)
    with restore_input_paths(stored.record.job, locate_inputs(stored, [])) as job:
        validation_rows = ScoredSamples.from_columns(pd.read_csv(run / "scores.csv.gz").query("fold >= 0"))
        assert "other scores" in compare_production_scores(
            stored, job, load_run_detector(stored), validation_rows
        )
    edit_json(
        run / "record.json", "hashes", lambda hashes: {k: v for k, v in hashes.items() if "prod" not in k}
    )
    assert run_checks(run)[0] == 3


def test_build_arithmetic_sections_projected_drift_is_stated(tmp_path):
    frame = make_night_table(0, vendor_separation=3, row_count=20_000)[["name", "vendor", "verdict"]]
    frame["seen"] = pd.date_range("2026-01-01", periods=len(frame), freq="10min")
    frame["vendor"] += (frame["verdict"] == "benign") * frame.index / len(frame)
    settings = ("data.time=seen", "data.score=vendor", "models.candidates=[]")
    options = (part for setting in settings for part in ("--set", setting))
    result = run_fast_job(write_csv(frame, tmp_path / "t.csv"), *options)
    assert result.record["test"]["fpr_drift"]["is_projected"]
    assert "\nDRIFT." in (result.run_directory / "VERIFY.txt").read_text()
    assert invoke_verify(result.run_directory, "--data").exit_code == 0
