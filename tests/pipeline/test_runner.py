"""End-to-end tests, from input table to run directory."""

import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from reportgen.exceptions import MachineError
from tests.factories import get_shared_run, make_table, write_csv
from tests.helpers import StubRenderer, invoke_cli, invoke_verify, patch_renderer, read_record, run_fast_job


def get_confusion_counts(metrics):
    return [metrics[key] for key in ("tn", "fp", "fn", "tp")]


def assert_counts_match_scores(run_directory, labels):
    record, scores = read_record(run_directory), pd.read_csv(run_directory / "scores.csv.gz")
    assert scores["label"].tolist() == labels[scores["row"]].astype(int).tolist()
    test = scores[scores["split"] == "test"]
    for name, threshold in (("chosen", record["choice"]["threshold"]), ("default", 0.5)):
        matrix = confusion_matrix(test["label"], test["score"] >= threshold)
        assert get_confusion_counts(record["test"][name]) == matrix.ravel().tolist()


def test_run_job_publishes_files_with_counts_matching_scores():
    run_directory = get_shared_run("signed")
    assert {path.name for path in run_directory.parent.iterdir()} == {
        run_directory.name,
        "champion",
        "latest",
        "latest-passed",
        "ledger.jsonl",
    }
    assert (run_directory / "report.pdf").read_bytes().startswith(b"%PDF")
    assert_counts_match_scores(run_directory, make_table()["verdict"] == "attack")


def test_run_job_records_ids_of_listed_rows():
    record = read_record(get_shared_run("plain"))
    listed_errors = [*record["failures"]["worst_misses"], *record["failures"]["worst_false_alarms"]]
    assert listed_errors
    assert record["row_ids"] == {str(error["row"]): f"item-0-{error['row']}" for error in listed_errors}


def test_run_job_on_one_core_reproduces_scores_and_choice(tmp_path):
    path, models = write_csv(make_table(), tmp_path / "t.csv"), ("--set", "models.candidates=[lightgbm]")
    first, second = run_fast_job(path, *models), run_fast_job(path, *models, "--set", "compute.cores=1")
    assert first.run_directory != second.run_directory
    for name in ("scores.csv.gz", "choice.json", "seen.npz"):
        assert (first.run_directory / name).read_bytes() == (second.run_directory / name).read_bytes()
    assert second.record["reuse"]["other_choices"] == 0


def test_run_job_detects_test_reuse_across_features_and_files(tmp_path):
    path, test = write_csv(make_table(), tmp_path / "t.csv"), make_table(200, seed=1)
    run_fast_job(path, "--test", write_csv(test, tmp_path / "test.csv"))
    retuned = run_fast_job(path, "--test", tmp_path / "test.csv", "--set", "data.drop=vendor").record["reuse"]
    assert (retuned["other_choices"], retuned["overlap"]) == (1, 1)
    mixed = write_csv(pd.concat([make_table(150, seed=2), test[:50]]), tmp_path / "mixed.csv")
    assert run_fast_job(path, "--test", mixed, "--set", "costs.miss=777").record["reuse"]["overlap"] == 0.25


def test_run_job_flipped_test_labels_leave_choice_unchanged(tmp_path):
    path, test = write_csv(make_table(), tmp_path / "t.csv"), make_table(300, seed=1)
    flipped = test.assign(verdict=test["verdict"].map({"attack": "benign", "benign": "attack"}))
    models = ("--set", "models.candidates=[tree, logistic]", "--set", "models.weights=[1, 4]")
    original, altered = (
        run_fast_job(path, "--test", write_csv(frame, tmp_path / "test.csv"), *models)
        for frame in (test, flipped)
    )
    assert (original.run_directory / "choice.json").read_bytes() == (
        altered.run_directory / "choice.json"
    ).read_bytes()
    tn, fp, fn, tp = get_confusion_counts(original.record["test"]["chosen"])
    assert get_confusion_counts(altered.record["test"]["chosen"]) == [fn, tp, tn, fp]


@pytest.mark.parametrize(("shift", "exit_code"), [(-0.3, 0), (0, 4), (0.3, 3)])
def test_run_job_gate_sets_exit_code_and_still_publishes(tmp_path, shift, exit_code):
    recall = read_record(get_shared_run("plain"))["test"]["chosen"]["recall"]["value"]
    gate = f"gate.min_recall={min(1, recall + shift)}"
    result = run_fast_job(write_csv(make_table(), tmp_path / "t.csv"), "--set", gate, "--quiet")
    assert result.exit_code == result.json["exit_code"] == exit_code
    assert (result.run_directory.parent / "latest-passed").exists() == (exit_code == 0)
    assert ("Gate min_recall" in result.stderr) if exit_code else (result.stderr == "")
    assert invoke_verify(result.run_directory).exit_code == 0


@pytest.mark.parametrize("key", ["signing.key", "report.logo"])
def test_run_job_invalid_key_or_logo_fails_before_reading(tmp_path, key):
    path = write_csv(make_table(), tmp_path / "t.csv")
    result = run_fast_job(path, "--set", f"{key}={path}")
    assert result.exit_code == 2
    assert key in result.stderr and "Reading" not in result.stderr


def test_run_job_missing_system_library_fails_before_training(tmp_path, monkeypatch):
    def raise_machine_error(_):
        raise MachineError("Install Pango.")

    monkeypatch.setattr(StubRenderer, "wait_until_ready", raise_machine_error)
    result = run_fast_job(write_csv(make_table(), tmp_path / "t.csv"))
    assert (result.exit_code, result.json["error"]) == (1, "Install Pango.")
    assert "Training" not in result.stderr and not (tmp_path / "output").exists()


def test_run_job_clamp_matches_reference_counts(shared_data, tmp_path):
    path = shared_data / "clamp/ClaMP_Integrated-5184.csv"
    arguments = ("run", path, "--label", "class", "--output", tmp_path, "--json")
    with patch_renderer():
        default, textbook = (
            invoke_cli(*arguments),
            invoke_cli(*arguments, "--set", "selection.protocol=textbook"),
        )
    assert_counts_match_scores(default.run_directory, pd.read_csv(path)["class"])
    record = textbook.record
    assert (record["choice"]["weight"], record["choice"]["threshold"]) == (2, 0.2)
    assert get_confusion_counts(record["test"]["chosen"]) == [435, 63, 6, 538]
    assert get_confusion_counts(record["test"]["default"]) == [453, 45, 6, 538]
    assert [invoke_verify(result.run_directory, "--data").exit_code for result in (default, textbook)] == [
        0,
        0,
    ]
