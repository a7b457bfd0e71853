import pytest

from reportgen.report.page_one.summary import summarize_decision
from tests.report.parsed_report import ACTION_VERBS, ParsedReport, edit_record
from tests.report.scenarios import SCENARIO_FACTORIES


@pytest.mark.parametrize("name", SCENARIO_FACTORIES)
def test_build_headline_any_scenario_is_one_action_and_equals_the_summary(get_report, name):
    report = get_report(name)
    summary = summarize_decision(report.record)
    assert report.headline.startswith(ACTION_VERBS)
    assert report.headline.split() == summary.headline.split()
    assert report.page_one.count(f"How far to trust this page: {summary.rating} ") == 1
    assert report.page_one.count("Next step:") == 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("demo", "Replace today’s detector: with the same team, the new one misses about"),
        ("within_capacity", "Deploy the detector: with today’s team, it misses about"),
        ("no_team", "Deploy the detector: with a team of about"),
        ("small_team", "Deploy the detector, but expect a backlog"),
        ("keep_existing", "Keep today’s detector: the new one does worse"),
        ("baseline", "Keep the current detector: the new one is not clearly better"),
        ("score_only", "people and move today’s threshold"),
        (
            "conflict",
            "Hire or lower your target: catching 98% of attacks takes more alerts than the team can review",
        ),
        ("failed_gate", "Do not release the detector: it failed its release check"),
        (
            "undecided_gate",
            "Hold the release: the test cannot confirm that the detector will catch at least 97.5%",
        ),
        ("drift", "Find out why false alarms are rising before you hire"),
        ("chance_level", "Do not use this detector: it is no better than guessing"),
        ("alert_all", "Review every item"),
        ("no_alerts", "Leave alerts off"),
        ("unseen_attacks", "Retrain the detector before relying on it"),
        ("no_workload", "of solved cases and wrongly flags"),
        ("fifty_classes", "right one of 50 classes"),
        ("insufficient_data", "Get more test data before deciding"),
        ("sampled", "Add sampling weights before deciding"),
    ],
)
def test_build_headline_scenario_states_its_action(get_report, name, expected):
    assert expected in get_report(name).headline


@pytest.mark.parametrize(
    "name", ["demo", "keep_existing", "failed_gate", "conflict", "inverted", "fifty_classes"]
)
def test_build_headline_too_few_rows_precedes_any_other_verdict(get_report, name):
    record_json = edit_record(get_report(name).record_json, lambda r: r["test"].update(effective_attacks=9))
    report = ParsedReport(record_json)
    assert report.headline.startswith("Get more test data before deciding")
    assert "How far to trust this page: very little" in report.page_one
    assert report.get_highlighted_labels() == []


def test_build_headline_one_test_attack_names_the_better_split(get_report):
    report = get_report("one_test_attack")
    assert report.record.test.chosen.tp + report.record.test.chosen.fn == 1
    assert report.headline.startswith("Get more test data")
    assert f"would put {report.record.data.better_split.test_attacks} attacks in the test" in report.page_one
    assert "no better than" not in report.page_one


def test_build_headline_no_false_alarm_at_high_volume_refuses_to_staff(get_report):
    report = get_report("high_volume")
    assert report.record.test.chosen.fp == 0
    assert report.headline.endswith("the test is too small to say how many people it takes")
    assert "unlabelled production items (data.production)" in report.page_one
    assert not any(
        claim in report.page_one for claim in ("keeps up", "is enough", "probably enough", "No hiring")
    )


def test_build_headline_few_false_alarms_in_a_small_test_gives_an_action_and_a_low_rating(get_report):
    report = get_report("multiclass")
    shifts = report.record.daily.chosen.analysts
    assert report.record.test.chosen.fp <= 3 and shifts.high > 3 * shifts.low
    assert report.headline.startswith("Deploy the detector")
    assert "How far to trust this page: very little" in report.page_one


def test_build_headline_backward_scores_are_called_inverted(get_report):
    report = get_report("inverted")
    assert report.record.test.roc_auc < 0.05
    assert "scores are inverted" in report.headline
    assert "guess" not in report.page_one


def test_build_headline_large_unconfirmed_gain_is_not_called_a_tie(get_report):
    def mark_as_unconfirmed(record):
        record["incumbent"]["verdict"] = "same"
        record["recommendation"] = {"detector": "existing", "reason": "not_better"}

    report = ParsedReport(edit_record(get_report("demo").record_json, mark_as_unconfirmed))
    assert (
        report.headline == "Keep today’s detector: the new one looks cheaper, but the test cannot confirm it"
    )
    assert "How far to trust this page: moderately" in report.page_one


def test_build_headline_baseline_that_cannot_be_scored_is_kept_without_a_highlight(get_report):
    def remove_comparison(record):
        record["baseline"].update(comparison=None, decayed=None, regression=None)
        record["baseline"]["reference_run"]["error"] = "missing_columns"
        record["recommendation"]["reason"] = "not_comparable"

    report = ParsedReport(edit_record(get_report("baseline").record_json, remove_comparison))
    assert report.headline == "Keep the current detector: the new one could not be compared with it"
    assert "Read the figures below as the new one’s." in report.page_one
    assert report.get_highlighted_labels() == []
