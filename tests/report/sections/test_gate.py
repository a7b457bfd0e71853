import pytest

from tests.report.parsed_report import ParsedReport, edit_record, parse_number


def test_build_gate_section_cost_change_is_relative_to_baseline(get_report):
    report = get_report("baseline")
    comparison = report.record.baseline.comparison
    (row,) = (row for row in report.get_rows("conditions") if "current detector" in row[0])
    assert row[1] == "at most +10%"
    expected = 100 * comparison.difference.value / comparison.reference.cost
    assert parse_number(row[2]) == pytest.approx(expected, abs=0.5)
    assert "the champion does not change" in report.text


def test_build_baseline_blocks_regression_is_stated_as_cause_of_failure(get_report):
    regression = {"value": 500, "low": 100, "high": 900}
    record_json = edit_record(
        get_report("baseline").record_json, lambda record: record["baseline"].update(regression=regression)
    )
    assert "Detection has become worse, so the check fails." in ParsedReport(record_json).text
    assert "Detection has become worse" not in get_report("baseline").text


def test_build_gate_section_chance_condition_is_explained(get_report):
    condition = dict.fromkeys(("limit", "estimate", "low", "high")) | {
        "key": "better_than_chance",
        "status": "failed",
    }
    record_json = edit_record(
        get_report("chance_level").record_json,
        lambda record: record.update(gate={"status": "failed", "conditions": [condition]}),
    )
    report = ParsedReport(record_json)
    assert report.get_rows("conditions") == [["Better than guessing", "–", "–", "–", "failed"]]
    assert "A detector must beat guessing to pass." in report.text


def test_build_gate_section_changed_assumptions_are_not_called_more_than_chance(get_report):
    changes = [
        {"key": "cost", "before": 100, "after": 900, "significant": True, "same_assumptions": False},
        {"key": "blocks", "before": 10, "after": 40, "significant": True},
        {"key": "false_blocks", "before": 1, "after": 2, "significant": False},
    ]
    record_json = edit_record(
        get_report("baseline").record_json, lambda r: r["previous"].update(changes=changes)
    )
    text = ParsedReport(record_json).text
    assert "1 figure has clearly changed" in text
    assert "Cost a day $100 $900 the assumptions differ" in text
    assert "Blocked a day 10 40 more than chance False blocks a day 1.0 2.0 could be chance" in text
