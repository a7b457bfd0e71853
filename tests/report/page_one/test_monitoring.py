import pytest

from reportgen.formatting import format_percent
from tests.report.parsed_report import ParsedReport, edit_record

EVALUATIONS = ("evaluation_as_tested", "evaluation_worse", "evaluation_inconclusive")
TRAINING_PHRASES = (
    *("How the detector was chosen", "learned from", "Every candidate", "Training and validation"),
    *("new detector", "held back for the test", "agrees with validation", "Deploy", "during tuning"),
)


@pytest.mark.parametrize(
    ("name", "headline", "first_step"),
    [
        ("evaluation_as_tested", "Keep the detector: it still performs as tested", "Leave the detector"),
        ("evaluation_worse", "Retrain the detector: it no longer performs as tested", "Train it again"),
        ("evaluation_inconclusive", "Label more items: the new data cannot confirm", "Label more recent"),
    ],
)
def test_build_evaluation_headline_verdict_has_its_action(get_report, name, headline, first_step):
    report = get_report(name)
    assert report.headline.startswith(headline)
    assert report.view.decision.steps[0].title.startswith(first_step)


@pytest.mark.parametrize("name", EVALUATIONS)
def test_build_report_view_evaluation_counts_skipped_rows_and_claims_no_training(get_report, name):
    report = get_report(name)
    assert 0 < report.record.monitoring.seen_rows <= 500
    assert f"{report.record.monitoring.seen_rows} more rows were skipped as already seen" in report.page_one
    assert [phrase for phrase in TRAINING_PHRASES if phrase in report.text] == []


def test_build_comparison_table_recall_follows_from_both_confusion_matrices(get_report):
    report = get_report("evaluation_worse")
    _, *cells, verdict = report.get_rows("then-and-now")[0]
    tests = report.record.monitoring.comparison.original_metrics, report.record.test.chosen
    before, after = (format_percent(counts.tp / (counts.tp + counts.fn)) for counts in tests)
    assert ([cell.split()[0] for cell in cells], verdict) == ([before, after], "clearly worse")
    assert report.headline.endswith(f"catches {after} of attacks instead of {before}")
    assert "Performance check failed." in report.page_one


def test_build_evaluation_headline_outside_model_is_not_told_to_retrain(get_report):
    record_json = get_report("evaluation_worse").record_json
    report = ParsedReport(edit_record(record_json, lambda r: r["model"].update(is_pretrained=True)))
    assert report.headline.startswith("Replace or retune the detector")
    assert "trained elsewhere" in report.page_one


def test_build_evaluation_headline_failed_gate_without_decline_is_not_called_decay(get_report):
    record_json = get_report("evaluation_worse").record_json
    report = ParsedReport(
        edit_record(record_json, lambda r: r["monitoring"]["comparison"].update(verdict="same"))
    )
    assert report.headline.startswith("Review the detector: it failed your check")


def test_build_headline_table_of_only_alerts_gives_no_verdict_and_no_rate(get_report):
    def add_warning(record):
        record["checks"][0].update(code="only-alerts", result="warned", serious=True)

    report = ParsedReport(edit_record(get_report("evaluation_as_tested").record_json, add_warning))
    assert report.headline.startswith("Label a fair sample before deciding")
    assert "page: very little" in report.page_one
    assert not any(text in report.page_one for text in ("performs as tested", "alerts a day", "recall"))


def test_build_gate_section_evaluation_states_the_limit_as_a_proven_rise(get_report):
    def add_condition(record):
        cost = record["monitoring"]["comparison"]["cost"]["before"]["value"]
        bounds = {"limit": 0.1 * cost, "estimate": 0.2 * cost, "low": -0.1 * cost, "high": 0.5 * cost}
        record["gate"]["conditions"] = [{"key": "no_worse_than", "status": "passed"} | bounds]

    report = ParsedReport(edit_record(get_report("evaluation_as_tested").record_json, add_condition))
    assert report.get_rows("conditions")[0][1:3] == ["no proven rise of over 10%", "+20%"]
    assert "show no clear rise in cost since its original test" in report.page_one


def test_build_comparison_table_wider_forecast_range_is_explained(get_report):
    def widen_range(record):
        record["daily"]["chosen"]["alerts"]["high"] *= 3
        for option in record["options"]:
            option["daily"]["alerts"]["high"] *= 3

    report = ParsedReport(edit_record(get_report("evaluation_as_tested").record_json, widen_range))
    assert "To compare like with like" in report.page_one


def test_format_cost_change_bound_below_zero_cost_prints_as_a_full_saving(get_report):
    def lower_bound(record):
        condition = {"key": "no_worse_than", "limit": 0, "estimate": 0, "low": -1e12, "high": 0}
        record["gate"] |= {"status": "passed", "conditions": [condition | {"status": "passed"}]}

    report = ParsedReport(edit_record(get_report("evaluation_as_tested").record_json, lower_bound))
    assert "−100% to" in report.text
