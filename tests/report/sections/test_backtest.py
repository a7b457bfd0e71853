import pytest

from reportgen.report.sections.retraining import format_frequency
from tests.report.parsed_report import ParsedReport, edit_record, parse_number


def test_build_backtest_section_decay_gives_the_interval_and_marks_the_assumed_cost(get_report):
    report = get_report("decay")
    backtest = report.record.backtest
    assert backtest.status == "decay"
    assert format_frequency(backtest.retrain_interval_days) in report.page_one
    assert "One retraining costs $500 (assumed)" in report.page_one
    assert "cost_by_age" in report.view.collect_figures()
    for row, option in zip(report.get_rows("intervals"), backtest.options, strict=True):
        assert parse_number(row[2]) == pytest.approx(500 * 365 / option.interval_days, rel=0.005)


def test_describe_retraining_cost_given_value_is_not_marked(get_report):
    record_json = edit_record(
        get_report("decay").record_json, lambda r: r["assumed"].remove("costs.retraining")
    )
    assert "One retraining costs $500." in ParsedReport(record_json).page_one


@pytest.mark.parametrize(
    ("extrapolation", "expected"),
    [
        (None, "Retrain it on recent data about every 45 days."),
        ("below", "Retrain it as often as new labels arrive, ideally every 45 days."),
        ("above", "It ages slowly, and the data cover only its first"),
    ],
)
def test_describe_interval_extrapolation_is_stated(get_report, extrapolation, expected):
    def set_interval(record):
        record["backtest"].update(retrain_interval_days=45, extrapolation=extrapolation)

    assert expected in ParsedReport(edit_record(get_report("decay").record_json, set_interval)).page_one


def test_build_backtest_section_stable_population_advises_no_schedule(get_report):
    report = get_report("no_decay")
    assert "No decay with age is measurable." in report.page_one
    assert "cost_by_age" in report.view.collect_figures()
    assert "Retrain it" not in report.text and "One retraining" not in report.text


def test_build_skipped_backtest_note_table_without_dates_gives_the_reason(get_report):
    report = get_report("no_team")
    assert "how fast the detector ages, because the table has no dates" in report.text
    assert "cost_by_age" not in report.view.collect_figures()
