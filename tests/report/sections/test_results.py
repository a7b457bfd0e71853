import pytest

from tests.report.parsed_report import ParsedReport, edit_record, parse_number
from tests.report.sections.scenarios import get_section_report


def test_build_results_section_blocking_gives_two_by_three_matrix(get_report):
    report = get_report("blocking")
    flagged, blocked = report.record.test.chosen, report.record.test.blocked
    counts = [[parse_number(cell.split()[0]) for cell in row[1:]] for row in report.get_rows("outcomes")[:2]]
    assert counts == [
        [blocked.tp, flagged.tp - blocked.tp, flagged.fn],
        [blocked.fp, flagged.fp - blocked.fp, flagged.tn],
    ]


def test_build_sample_notes_weighted_cases_state_rows_and_effective_sizes():
    report = get_section_report("combined")
    test = report.record.test
    assert "The rates are weighted, and the counts are not." in report.text
    assert f"The test has {test.rows:,} cases, made of {4 * test.rows:,} rows." in report.text
    assert f"worth about {round(test.effective_attacks):,} independent ones" in report.text


def test_build_sample_notes_independent_rows_have_no_note(get_report):
    text = get_report("within_capacity").text
    assert not any(phrase in text for phrase in ("are weighted", "smaller than it looks", "count cases"))


def test_build_sample_notes_detection_delay_uses_largest_whole_unit(get_report):
    delay = {"cases": 40, "immediate_fraction": 0.25, "median": 600, "percentile_90": 5400}
    record_json = edit_record(
        get_report("cases").record_json, lambda record: record["test"]["cases"].update(detection_delay=delay)
    )
    expected = "Half were flagged within 10 minutes. Nine in ten were flagged within 1.5 hours."
    assert expected in ParsedReport(record_json).text


def test_build_sample_notes_recurring_pattern_states_lower_unseen_recall(get_report):
    report = get_report("recurring")
    recall = parse_number(report.text.partition("had never seen, recall was ")[2].split()[0])
    assert recall == pytest.approx(100 * report.record.test.unshared.recall.value, abs=0.06)
    assert recall < 100 * report.record.test.chosen.recall.value


def test_build_drift_blocks_rising_false_alarms_are_stated_and_plotted(get_report):
    report = get_report("drift")
    assert "The false-positive rate rose over time" in report.text
    assert {"recall_periods", "fpr_periods"} <= report.view.collect_figures().keys()


def test_build_validation_note_inconclusive_trend_claims_no_agreement(get_report):
    record_json = edit_record(
        get_report("within_capacity").record_json,
        lambda record: record["test"].update(recall_trend="same", fpr_trend="inconclusive"),
    )
    text = ParsedReport(record_json).text
    assert "cannot tell whether the test agrees" in text
    assert "The test agrees with validation." not in text
