import math

import pytest

from reportgen.formatting import format_exact
from reportgen.report.page_one.staffing import format_day_frequency
from tests.report.parsed_report import ParsedReport, edit_record, parse_number


def get_option(report, key):
    return next(option for option in report.record.options if option.key == key)


def count_people(alerts):
    """24 alerts a shift, 365 days a year, 215 shifts a person."""
    return math.ceil(math.ceil(alerts / 24) * 365 / 215)


def test_list_steps_saving_that_needs_hiring_states_the_people_first(get_report):
    report = get_report("needs_hiring")
    new, old = (count_people(get_option(report, key).daily.alerts.value) for key in ("chosen", "existing"))
    assert report.headline.startswith(f"Hire about {new - old} people and replace today’s detector")
    assert report.view.decision.steps[0].title.startswith(f"Plan to hire about {new - old} people")
    assert "If you cannot hire," in report.page_one
    assert report.get_rows("summary")[-1][0] == "New detector, today’s workload"


def test_list_steps_no_team_rounds_shifts_and_people_up(get_report):
    report = get_report("no_team")
    alerts = report.record.daily.chosen.alerts.value
    assert (
        f"a team of about {count_people(alerts)} people ({math.ceil(alerts / 24)} analyst shifts a day)"
        in report.page_one
    )


def test_list_steps_with_team_states_capacity(get_report):
    expected = "Keep today’s team of 14 people (8 analyst shifts a day). It can review 192 alerts"
    assert expected in get_report("within_capacity").page_one


def test_list_steps_cheaper_larger_team_is_offered_with_its_people(get_report):
    report = get_report("small_team")
    alerts = get_option(report, "cheapest").staffed.alerts.value
    expected = f"Optionally, hire {count_people(alerts) - 2} people"
    assert expected in report.page_one


def test_list_steps_conflict_lists_resolutions_before_the_threshold(get_report):
    phrases = [
        "Either hire about",
        "Or settle for catching",
        "Until you choose, send items",
    ]
    indices = [get_report("conflict").page_one.index(phrase) for phrase in phrases]
    assert indices == sorted(indices)


@pytest.mark.parametrize(("minutes", "is_offered"), [(10, True), (0.9, False)])
def test_list_steps_shorter_review_is_offered_only_if_realistic(get_report, minutes, is_offered):
    def set_minutes(record):
        resolutions = record["daily"]["conflict_resolutions"]
        next(item for item in resolutions if item["kind"] == "shorten_triage")["value"] = minutes

    report = ParsedReport(edit_record(get_report("conflict").record_json, set_minutes))
    assert (f"Or cut each review to {minutes} minutes" in report.page_one) == is_offered
    assert f"Cut each review to {minutes} minutes" in report.text


def test_find_smaller_hire_large_hire_offers_most_of_the_saving_with_fewer_people(get_report):
    report = get_report("needs_hiring")
    today, larger, smaller = (
        [parse_number(row[3]), parse_number(row[-2])] for row in report.get_rows("summary")[:3]
    )
    assert today[0] < smaller[0] < larger[0]
    assert today[1] - smaller[1] >= 0.6 * (today[1] - larger[1])
    assert f"Hiring only {smaller[0] - today[0]:.0f} people" in report.page_one


def test_describe_gate_request_undecided_recall_scales_the_test_by_the_squared_margins(get_report):
    report = get_report("undecided_gate")
    counts, (condition,) = report.record.test.chosen, report.record.gate.conditions
    ratio = (condition.estimate - condition.low) / (condition.estimate - 0.975)
    stated = parse_number(report.page_one.partition("would need roughly ")[2].split()[0])
    assert stated == pytest.approx((counts.tp + counts.fn) * ratio**2, rel=0.05)


def test_list_steps_lower_direction_uses_input_scale(get_report):
    report = get_report("score_lower")
    assert f"items that score {format_exact(-report.record.choice.threshold)} or less" in report.page_one
    assert "at most −30" in report.text
    assert "at at most" not in report.text


def test_list_steps_blocking_gives_both_thresholds(get_report):
    report = get_report("blocking")
    choice = report.record.choice
    assert f"automatically block items that score {choice.block_threshold} or more" in report.page_one
    assert f"others that score {choice.threshold} or more to an analyst" in report.page_one


def test_list_steps_sampled_export_explains_weights_and_gives_no_daily_figure(get_report):
    report = get_report("sampled")
    assert "add a column named sample_weight" in report.page_one
    assert (
        f"only about 1 in {report.record.data.sampling_jump.density_ratio:.0f} of the other"
        in report.page_one
    )
    assert not any(text in report.page_one for text in ("$", "alerts a day", "shift"))


def test_list_steps_too_few_benign_rows_offers_production_rows_before_labelling(get_report):
    record_json = edit_record(
        get_report("no_team").record_json, lambda r: r["test"].update(effective_benign=5)
    )
    text = ParsedReport(record_json).page_one
    assert text.index("unlabelled production items") < text.index("label more benign items")


@pytest.mark.parametrize(
    ("mean_probability", "day_probability", "expected"),
    [
        (0.01, 0.3, ["The team keeps up.", "on about 3 days in 10"]),
        (0.3, 0.02, ["probably enough, but the data cannot confirm it", "on about 2 days in 100"]),
        (0.7, 0.6, ["probably too small", "expect a backlog", "on about 6 days in 10"]),
    ],
)
def test_describe_overflow_claims_follow_their_own_probability(
    get_report, mean_probability, day_probability, expected
):
    def set_probabilities(record):
        for forecast in (record["daily"]["chosen"], *(option["daily"] for option in record["options"])):
            forecast.update(
                mean_overflow_probability=mean_probability, overflow_day_probability=day_probability
            )

    text = ParsedReport(edit_record(get_report("within_capacity").record_json, set_probabilities)).page_one
    assert [phrase for phrase in expected if phrase not in text] == []
    assert ("The team keeps up." in text) == (mean_probability <= 0.05)
    assert ("No hiring" in text) == (mean_probability < 0.5)


@pytest.mark.parametrize(
    ("probability", "expected"),
    [
        (0, "fewer than 1 day in 100"),
        (0.005, "about 1 day in 100"),
        (0.096, "about 1 day in 10"),
        (0.96, "nearly every day"),
    ],
)
def test_format_day_frequency_boundary_never_rounds_to_none_or_all(probability, expected):
    assert format_day_frequency(probability) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "passed_gate",
            "Release check passed. The detector met its conditions: catch at least 90% of attacks and",
        ),
        ("baseline", "catch at least 80% of attacks and cost no more than the current detector."),
        (
            "failed_gate",
            "Release check failed. The detector must catch at least 99.99% of attacks (the test gave",
        ),
        ("failed_gate", "There is no earlier run to compare it with."),
        ("undecided_gate", "The data cannot tell whether that holds."),
    ],
)
def test_build_release_status_scenario_names_its_conditions(get_report, name, expected):
    assert expected in get_report(name).page_one


@pytest.mark.parametrize(
    ("status", "expected"), [("undecided", "cannot tell"), ("failed", "costs clearly more")]
)
def test_build_release_status_costlier_than_baseline_is_never_called_noise(get_report, status, expected):
    def set_status(record):
        record["gate"]["status"] = record["gate"]["conditions"][-1]["status"] = status

    text = ParsedReport(edit_record(get_report("baseline").record_json, set_status)).page_one
    assert f"Release check {status}. The new detector must cost no more than the current detector" in text
    assert expected in text
    assert "within noise" not in text


def test_build_release_status_both_detectors_worsen_names_the_earlier_test(get_report):
    def add_regression(record):
        record["gate"]["status"] = record["gate"]["conditions"][-1]["status"] = "failed"
        record["baseline"].update(decayed=True, regression={"value": 900, "low": 500, "high": 1300})

    text = ParsedReport(edit_record(get_report("baseline").record_json, add_regression)).page_one
    assert "did in its own test (both now cost clearly more)" in text
    assert "The current detector has decayed." in text
