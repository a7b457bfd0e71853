import math
import re

import pytest

from tests.report.parsed_report import ParsedReport, edit_record, extract_text, parse_number
from tests.report.sections.scenarios import get_section_report


def parse_money(text):
    scale = 1e6 if text.endswith("M") else 1e9 if text.endswith("bn") else 1
    return parse_number(text.rstrip("Mbn")) * scale


def list_highlighted_rows(report):
    later_pages = report.html.partition('id="workload"')[2]
    return list(map(extract_text, re.findall(r'<tr class="highlighted">.*?</tr>', later_pages)))


@pytest.mark.parametrize("name", ["demo", "conflict", "small_team", "no_team"])
def test_build_workload_section_each_total_is_time_plus_loss(get_report, name):
    report = get_report(name)
    rows = report.get_rows("all-options") + report.get_rows("sizes")
    assert len(rows) > 5
    for row in rows:
        time, loss, total = map(parse_money, row[-3:])
        assert time + loss == pytest.approx(total, rel=0.011)


def test_build_workload_section_recommended_option_has_recorded_price(get_report):
    report = get_report("demo")
    (row,) = (row for row in report.get_rows("all-options") if row[0].startswith("Recommended"))
    assert parse_money(row[-1]) == pytest.approx(365 * report.record.daily.chosen.cost.value, rel=0.005)


@pytest.mark.parametrize("table", ["thresholds", "candidates", "dense scenarios"])
def test_build_report_view_unpriced_tables_have_no_money(get_report, table):
    rows = get_report("demo").get_rows(table)
    assert rows
    assert not any("$" in cell for row in rows for cell in row)


def test_build_team_blocks_people_are_rounded_up(get_report):
    report = get_report("demo")
    expected = [str(math.ceil(team.shifts * 365 / 215)) for team in report.record.daily.teams]
    assert [row[1] for row in report.get_rows("sizes")] == expected


def test_build_report_view_rejected_candidate_is_not_highlighted(get_report):
    report = get_report("keep_existing")
    assert report.record.recommendation.detector == "existing"
    (row,) = list_highlighted_rows(report)
    assert row.startswith("Today’s detector")
    assert "A typical day with today’s detector" in report.text


def test_build_workload_section_day_and_mean_overflow_are_distinct(get_report):
    def set_probabilities(record):
        for option in record["options"]:
            option["daily"] |= {"overflow_day_probability": 0.3, "mean_overflow_probability": 0.12}

    text = ParsedReport(edit_record(get_report("within_capacity").record_json, set_probabilities)).text
    assert "exceed that on 30% of days" in text
    assert "backlog keeps growing, is 12%" in text


@pytest.mark.parametrize(
    ("name", "expected"),
    [("production_agrees", "Production agrees"), ("production_disagrees", "Production raises more alerts")],
)
def test_build_workload_section_production_rows_state_verdict(get_report, name, expected):
    report = get_report(name)
    assert expected in report.text
    assert f"of {report.record.daily.production.items:,} unlabelled production items" in report.text


def test_build_workload_section_uncertain_alerts_offer_production_rows_before_labels(get_report):
    text = get_report("high_volume").text.partition("The number of alerts is uncertain.")[2]
    assert 0 < text.index("unlabelled production rows") < text.index("More labelled benign items")


def test_build_blocking_blocks_blocking_off_states_break_even_cost(get_report):
    report = get_report("demo")
    offer = report.record.daily.blocking_offer
    price = re.search(r"It pays if a false block costs less than (\S+)\. ", report.text)[1]
    assert parse_number(price) == pytest.approx(offer.saving / offer.daily.false_blocks.high, rel=0.05)


def test_build_blocking_blocks_unprovable_limit_states_required_rows():
    report = get_section_report("unprovable_blocking")
    assert report.record.choice.blocking_status == "limit_unprovable"
    row_count = parse_number(re.search(r"proving it takes about ([\d,]+)", report.text)[1])
    # With that many rows, a rate at the limit gives no false block with probability alpha.
    assert (1 - 0.5 / 9950) ** row_count == pytest.approx(report.record.choice.alpha, rel=0.02)


def test_build_priced_slice_blocks_benign_only_rule_adds_no_miss():
    report = get_section_report("combined")
    values = {value.name: value for value in report.record.daily.priced_slices[0].values}
    rows = {row[0]: row for row in report.get_rows("priced")}
    assert rows.keys() == values.keys()
    assert rows["noisy"][2] == "0%"
    assert rows["noisy"][6].startswith("up to")
    assert parse_money(rows["noisy"][4]) == pytest.approx(365 * 20 * values["noisy"].alerts.value, rel=0.01)


def test_build_workload_section_no_workload_lists_options_by_counts(get_report):
    report = get_report("no_workload")
    chosen = report.record.test.chosen
    (row,) = (row for row in report.get_rows("all-options") if row[0].startswith("Recommended"))
    assert list(map(parse_number, row[2:5])) == [chosen.tp, chosen.fn, chosen.fp]
