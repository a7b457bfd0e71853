"""Tampering with format 1 runs. tests/compatibility checks that the unmodified runs pass."""

import ast
import json
from pathlib import Path

import pandas as pd
import pytest

from reportgen.store.score_table import deserialize_score_table, serialize_score_table
from reportgen.verification import format_1
from tests.compatibility.archive import extract_archive, get_run_directory
from tests.factories import copy_run
from tests.helpers import invoke_cli, patch_renderer, read_record
from tests.verification.tampering import edit_json, edit_scores, rewrite_all_hashes


def verify_stored_run(*arguments):
    """Return the exit code and, by name, the details of the checks that did not pass."""
    with patch_renderer():
        result = invoke_cli("verify", *arguments, "--json")
    return result.exit_code, {
        c["check"]: c["detail"] for c in result.json["checks"] if c["result"] != "passed"
    }


def test_format_1_imports_nothing_from_reportgen():
    nodes = ast.walk(ast.parse(Path(format_1.__file__).read_text()))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports and not [statement for statement in imports if "reportgen" in statement]


def test_recompute_metrics_full_queue_reviews_ties_pro_rata():
    operations = {"items_per_day": 100, "attack_share": 0.4, "analysts": 1}
    job = {
        "operations": operations | {"hours_per_analyst": 5, "minutes_per_alert": 10},  # 30 reviews a day.
        "costs": {"miss": 1, "analyst_hour": 6, "false_alarm": 2},
        "data": {"damage": "loss"},
        "report": {"workload": True},
    }
    choice = {"threshold": 0.5, "options": {"chosen": 0.5, "default": 0.5}}
    record = {"job": job, "choice": choice, "data": {"classes": None}}
    scores = [0.9, 0.5, 0.5, None, 0.5, 0.1, 0.1]  # An attack row is 10 a day, and a benign row 20.
    table = pd.DataFrame(
        {"split": "test", "label": [1, 1, 1, 1, 0, 0, 0], "score": scores, "damage": [8, 4, 2, 1, 0, 0, 0]}
    )
    metrics = format_1.recompute_metrics(record, table)
    daily = metrics["daily"]["chosen"]
    assert [metrics["test"]["chosen"][key] for key in ("tp", "fp", "fn", "tn")] == [3, 1, 1, 2]
    # 10 alerts score 0.9 and 40 score 0.5, of which half are reviewed.
    expected = {"alerts": 50, "misses": 20, "cost": 10 * (1 + (4 + 2) / 2) + 30 * 1 + 20 * 2}
    assert {key: daily[key]["value"] for key in expected} == pytest.approx(expected)


def test_verify_format_1_lists_what_is_not_recomputed():
    with patch_renderer():
        result = invoke_cli("verify", get_run_directory("tree-py315") / "report.pdf", "--json")
    assert (result.exit_code, result.json["result"]) == (0, "passed")
    for expected_text in ("intervals", "the reports' text"):
        assert any(expected_text in text and "format 1" in text for text in result.json["not_recomputed"])


@pytest.mark.parametrize(
    ("job_name", "key_path", "expected_text"),
    [
        ("tree-py311", "test.chosen.fn", "test.chosen.fn"),
        ("tree-py311", "test.chosen.recall.value", "test.chosen.recall.value"),
        ("tree-py311", "test.roc_auc", "test.roc_auc"),
        ("tree-py311", "data.test.benign", "data.test.benign"),
        ("tree-py311", "job.operations.items_per_day", "daily.chosen.alerts.value"),
        ("groups-py315", "daily.chosen.cost.value", "daily.chosen.cost.value"),
        ("score-py315", "options.1.staffed.misses.value", "options[1].staffed.misses.value"),
        ("no-benign-tree-py311", "test.class_report.accuracy.value", "test.class_report.accuracy.value"),
    ],
)
def test_verify_format_1_edited_metric_fails(tmp_path, job_name, key_path, expected_text):
    run = copy_run(get_run_directory(job_name), tmp_path)
    edit_json(run / "record.json", key_path, lambda value: value + 1)
    assert "sums" in verify_stored_run(run)[1]
    rewrite_all_hashes(run)
    for path in (run, run / "report.pdf"):
        exit_code, details = verify_stored_run(path)
        assert (exit_code, set(details)) == (3, {"figures"})
        assert expected_text in details["figures"]


def test_verify_format_1_edited_test_label_fails(tmp_path):
    run = copy_run(get_run_directory("logistic-py315"), tmp_path)
    edit_scores(run, 2, lambda label: 1 - int(label))
    rewrite_all_hashes(run)
    exit_code, details = verify_stored_run(run)
    assert (exit_code, set(details)) == (3, {"figures"})


def test_verify_format_1_edited_choice_file_fails(tmp_path):
    run = copy_run(get_run_directory("logistic-py315"), tmp_path)
    (run / "choice.json").write_text(json.dumps(read_record(run)["choice"] | {"risk": 0.3}))
    rewrite_all_hashes(run)
    exit_code, details = verify_stored_run(run)
    assert (exit_code, set(details)) == (3, {"choice"})


@pytest.mark.parametrize(
    ("job_name", "column", "transform", "expected"),
    [
        ("logistic-py315", "label", lambda label: 1 - label, '"label"'),
        ("no-benign-tree-py311", "class", lambda index: int(index == 0), '"class"'),
        ("logistic-py315", "row", lambda _: 10**9, "row index"),
    ],
)
def test_verify_format_1_edited_validation_row_fails_with_data(
    tmp_path, job_name, column, transform, expected
):
    run = copy_run(get_run_directory(job_name), tmp_path)
    table = deserialize_score_table((run / "scores.csv.gz").read_bytes())
    table.loc[0, column] = transform(table.loc[0, column])
    (run / "scores.csv.gz").write_bytes(serialize_score_table(table))
    rewrite_all_hashes(run)
    assert verify_stored_run(run) == (0, {})
    exit_code, details = verify_stored_run(run, "--inputs", extract_archive() / "inputs")
    assert exit_code == 3 and expected in details["model"]


def test_verify_format_1_swapped_model_does_not_pass_with_data(tmp_path):
    run = copy_run(get_run_directory("logistic-py315"), tmp_path)
    (run / "model.skops").write_bytes((get_run_directory("tree-py315") / "model.skops").read_bytes())
    assert verify_stored_run(run)[0] == 3
    rewrite_all_hashes(run)
    exit_code, details = verify_stored_run(run, "--inputs", extract_archive() / "inputs")
    assert exit_code == 4 and "the model gives another score" in details["model"]


def test_verify_format_1_data_reads_recorded_paths(tmp_path):
    run, inputs_directory = copy_run(get_run_directory("tree-py315"), tmp_path), extract_archive() / "inputs"
    edit_json(
        run / "record.json", "data.sources.0.path", lambda path: str(inputs_directory / Path(path).name)
    )
    rewrite_all_hashes(run)
    assert verify_stored_run(run, "--data") == (0, {})
