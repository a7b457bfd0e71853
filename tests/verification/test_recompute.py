import json

import pytest

from reportgen.verification.mismatches import find_mismatches, format_mismatches
from tests.helpers import (
    read_record,
)
from tests.verification.tampering import (
    edit_json,
    edit_scores,
    rewrite_all_hashes,
    rewrite_checksums,
    run_checks,
)


@pytest.mark.parametrize(
    ("key_path", "transform", "expected_text"),
    [
        ("test.chosen.fn", lambda n: n + 1, "test.chosen.fn"),
        ("daily.chosen.cost.value", lambda cost: cost * (1 - 1e-7), "daily.chosen.cost.value"),
        ("test.chosen.recall.low", lambda low: low + 0.01, "test.chosen.recall.low"),
        ("validation.candidates.0.cost", lambda cost: cost / 2, "validation.candidates[0].cost"),
        ("data.test.benign", lambda n: n * 10, "data.test.benign"),
        ("job.costs.miss", lambda cost: cost / 2, "the scores give"),
        ("choice.threshold", lambda threshold: threshold * 0.999, "choice.threshold"),
    ],
)
def test_verify_edited_metric_with_rehashing_fails(run, key_path, transform, expected_text):
    edit_json(run / "record.json", key_path, transform)
    rewrite_checksums(run)
    assert {"reports", "entries"} <= set(run_checks(run)[1])
    (run / "choice.json").write_text(json.dumps(read_record(run)["choice"]))
    rewrite_all_hashes(run)
    exit_code, checks = run_checks(run)
    assert exit_code == 3
    assert expected_text in checks["figures"]["detail"]


@pytest.mark.parametrize(
    ("key_path", "expected"),
    [
        ("test.chosen.fn", 3),
        ("test.chosen.recall.value", 3),
        ("daily.chosen.cost.value", 3),
        ("job.costs.miss", 3),
        ("validation.candidates.0.cost", 4),
        ("test.chosen.recall.low", 4),
    ],
)
def test_verify_changed_software_fails_only_for_invariant_metrics(run, key_path, expected):
    edit_json(run / "record.json", key_path, lambda value: value * 2 + 1 if value >= 1 else value / 2)
    edit_json(run / "record.json", "versions.reportgen", lambda _: "0.0.1")
    rewrite_all_hashes(run)
    exit_code, checks = run_checks(run)
    assert (exit_code, set(checks)) == (expected, {"figures"})


def test_verify_edited_score_fails(run):
    edit_scores(run, 3, lambda score: score * (1 - 1e-15))
    rewrite_checksums(run)
    assert "scores.csv.gz" in run_checks(run)[1]["hashes"]["detail"]
    edit_scores(run, 3, lambda score: 1 - round(score))
    rewrite_all_hashes(run)
    assert set(run_checks(run)[1]) == {"figures"}


def test_find_mismatches_ignores_only_rounding():
    assert not list(find_mismatches({"a": [0.1 + 0.2, None]}, {"a": [0.3, None]}))
    assert format_mismatches(
        list(find_mismatches({"a": [10**12], "b": 0.0}, {"a": [10**12 + 1], "b": None}))
    ).split("; ") == [
        "a[0] is 1000000000000, but the scores give 1000000000001",
        "b is 0.0, but the scores give null",
    ]
