"""The rating, its findings and the assumptions."""

import pytest

from reportgen.formatting import format_approximate_percent, format_percent
from reportgen.report.page_one.summary import summarize_decision
from tests.report.parsed_report import ParsedReport, edit_record


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("demo", "The improvement is solid."),
        ("demo", "The weak spot is “backdoor”"),
        ("small_team", "probably too small for the average day"),
        ("unseen_attacks", "It misses kinds of attack that it never saw."),
        ("unseen_attacks", "“wiper”"),
        ("unseen_attacks", "The results were worse in the test than during tuning."),
        ("textbook", "The textbook’s target of catching 98% was missed."),
        ("textbook", "The threshold was chosen for another model."),
        ("baseline", "An earlier run tested another detector on up to"),
        ("baseline", "no decay"),
        ("longest_page", "“answer” seems to be an id or give the answer away"),
        ("longest_page", "data.keep"),
        ("hosts", "“src_ip” (detected automatically)"),
        ("hosts", "“triage_minutes” seems to be filled in after triage"),
        ("drift", "“timestamp” (detected automatically)"),
        ("weights", "Rows are weighted by “sample_weight” (detected automatically)."),
        ("weights", "are attacks (from the weighted table)"),
        ("production_agrees", "Production and labelled items agree."),
        ("production_disagrees", "Production and labelled items disagree."),
        ("keep_existing", "The labels may favour today’s detector."),
        ("blocking", "Wrong blocks cannot be ruled out."),
        ("no_team", "Confirm the assumptions before you budget."),
        ("frozen_model", "This model was trained elsewhere, on data that we cannot see."),
        ("multiclass", "named the right one of 4 classes"),
    ],
)
def test_build_decision_page_scenario_states_its_finding(get_report, name, expected):
    assert expected in get_report(name).page_one


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *[("within_capacity", "highly"), ("demo", "moderately"), ("production_disagrees", "moderately")],
        *[("high_volume", "very little"), ("one_test_attack", "very little"), ("sampled", "very little")],
    ],
)
def test_assess_trust_scenario_has_the_rating_of_its_gravest_finding(get_report, name, expected):
    assert summarize_decision(get_report(name).record).rating == expected


def test_list_risk_findings_rising_false_alarms_are_the_reason_for_the_rating(get_report):
    record = get_report("drift").record
    rates, reason = record.test.fpr_drift.block_rates, summarize_decision(record).reason
    assert reason.startswith("False alarms are rising.")
    assert f"{format_approximate_percent(rates[-1])} in the newest" in reason


def test_list_risk_findings_falling_recall_is_stated_as_rising_misses(get_report):
    drift = {"trend": "worse", "is_detected": True, "is_projected": False, "block_rates": [0.99, 0.8, 0.64]}
    record_json = edit_record(get_report("drift").record_json, lambda r: r["test"].update(recall_drift=drift))
    expected = (
        "Misses are rising. The detector missed 1% of attacks in the oldest data, and 36% in the newest."
    )
    assert expected in ParsedReport(record_json).page_one


def test_list_risk_findings_inconclusive_trend_is_not_called_agreement(get_report):
    def widen_gap(record):
        record["test"]["fpr_trend"], record["choice"]["point"]["fpr"] = "inconclusive", 0
        record["test"]["chosen"]["fpr"] = {"value": 0.51, "low": 0.1, "high": 0.9}

    text = ParsedReport(edit_record(get_report("within_capacity").record_json, widen_gap)).page_one
    assert "flagged 51% of benign items in the test but 0% during tuning" in text
    assert "too little data to tell" in text
    assert "page: moderately" in text
    assert "agree" not in text


def test_list_risk_findings_recurring_attack_states_recall_on_unseen_patterns(get_report):
    report = get_report("recurring")
    assert (
        f"It catches {format_percent(report.record.test.unshared.recall.value)} of those" in report.page_one
    )


def test_list_evidence_findings_zero_false_positives_states_upper_bound(get_report):
    report = get_report("no_errors")
    counts = report.record.test.chosen
    upper_bound = 9950 * (1 - 0.025 ** (1 / counts.tn))  # Clopper-Pearson, for 0 events.
    assert counts.fp == 0
    assert f"there could still be {round(upper_bound)}." in report.page_one


def test_build_assumption_blocks_only_default_values_are_marked(get_report):
    text = get_report("within_capacity").page_one
    assert "0.5% are attacks (assumed) · $5,000 lost for each miss (assumed)" in text
    assert "This advice holds for a miss that costs" in text
    assert "Source of the labels: not stated" in text
    assert "$5,000 lost for each miss · " in get_report("score_only").page_one
    assert "a miss that costs" not in get_report("score_only").page_one


def test_build_assumption_blocks_worse_test_omits_stability_ranges(get_report):
    assert "This advice holds" not in get_report("unseen_attacks").page_one
    assert "This advice holds" not in get_report("drift").page_one


def test_run_job_demo_with_production_rows_narrows_daily_alerts_threefold(get_report):
    labelled, measured = (get_report(name).record.daily.chosen.alerts for name in ("demo", "demo_production"))
    assert labelled.high - labelled.low >= 3 * (measured.high - measured.low)
    assert "Alerts were counted on" in get_report("demo_production").page_one
