import pytest

from tests.report.parsed_report import ParsedReport, edit_record, parse_number


def test_build_decision_page_redundant_detector_is_retired_and_the_rest_described(get_report):
    report = get_report("detectors")
    today, kept = report.get_rows("summary")
    assert report.headline.startswith("Retire “sandbox”")
    assert report.view.decision.steps[0].title == "Retire “sandbox”."
    assert "flagged by any of “endpoint” and “gateway”" in report.page_one
    assert report.get_highlighted_labels() == ["Without “sandbox”"]
    assert (today[-3], kept[-3]) == ("$750,000", "$150,000")
    saving = parse_number(report.view.decision.key_metrics[3].value)
    assert saving == pytest.approx(parse_number(today[-2]) - parse_number(kept[-2]), rel=0.02)


def test_build_detector_section_saving_is_license_plus_alerts_minus_loss(get_report):
    report = get_report("detectors")
    rows = report.get_rows("retirements")
    assert [row[:2] for row in rows] == [["endpoint", "keep"], ["gateway", "keep"], ["sandbox", "retire"]]
    for _, _, license_cost, alerts, loss, saving in rows:
        expected = parse_number(license_cost) + parse_number(alerts) - parse_number(loss)
        assert parse_number(saving.split()[0]) == pytest.approx(expected, rel=0.02)
    assert f"likely {rows[2][-1].partition(' ')[2]}" in report.page_one


def test_build_detector_section_unique_catches_match_the_overlap_patterns(get_report):
    report = get_report("detectors")
    counts = {tuple(one.names): one.attacks for one in report.record.detector_comparison.patterns}
    for row in report.get_rows("standalone"):
        assert parse_number(row[-2]) == counts.get((row[0].split()[1],), 0)
    title = report.view.collect_figures()["detector_overlap"].title
    assert sum(parse_number(word) for word in title.split() if "%" in word) == pytest.approx(100, abs=0.2)


def test_list_retirement_steps_new_detector_names_the_licenses_that_it_ends(get_report):
    report = get_report("detectors_replaced")
    assert report.headline.startswith("Replace today’s setup")
    assert "once the new detector is running. That ends $750,000 a year in licenses" in report.page_one


def test_build_detector_section_single_detector_appears_only_with_a_license(get_report):
    report = get_report("keep_existing")
    licensed = ParsedReport(edit_record(report.record_json, lambda r: r["detectors"][0].update(license=9000)))
    assert "is worth its cost" not in report.text
    assert licensed.get_rows("retirements")[0][:3] == ["vendor", "keep", "$9,000"]


def test_build_plans_setups_priced_on_other_rows_keep_the_retirement_as_a_step_only(get_report):
    def change_alerts(record):
        record["detector_comparison"]["any_of"]["daily"]["alerts"]["value"] += 1

    report = ParsedReport(edit_record(get_report("detectors").record_json, change_alerts))
    assert "Retire “sandbox”." in [step.title for step in report.view.decision.steps]
    assert "Without “sandbox”" not in report.page_one
    assert "This table uses the labelled data alone" in report.text
