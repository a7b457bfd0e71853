"""The table of options, the day's flow and the confusion matrix."""

import pytest

from reportgen.report.view import to_plain_text
from tests.report.parsed_report import parse_number
from tests.report.scenarios import SCENARIO_FACTORIES


def get_matrix_counts(report):
    return [[parse_number(cell.split()[0]) for cell in row[1:]] for row in report.get_rows("matrix")[:2]]


def get_key_metrics(report):
    return [to_plain_text(metric.value) for metric in report.view.decision.key_metrics]


def test_build_option_blocks_daily_values_follow_from_confusion_matrix(get_report):
    report = get_report("within_capacity")
    (tp, fn), (fp, tn) = get_matrix_counts(report)
    misses, alerts = 50 * fn / (tp + fn), 50 * tp / (tp + fn) + 9950 * fp / (fp + tn)
    label, *cells, _ = report.get_rows("summary")[1]
    time, loss = 365 * 20 * alerts, 365 * 5000 * misses
    assert report.get_highlighted_labels() == [label]
    assert parse_number(cells[0]) == pytest.approx(misses, abs=0.05)
    assert [parse_number(cell) for cell in cells[1:3]] == [round(alerts), 14]
    assert list(map(parse_number, cells[3:])) == pytest.approx([time, loss, time + loss], rel=0.005)


@pytest.mark.parametrize("name", [name for name in SCENARIO_FACTORIES if name != "special_characters"])
def test_build_option_blocks_any_scenario_total_is_the_sum_of_its_terms(get_report, name):
    report = get_report(name)
    for row in report.get_rows("summary") if report.record.daily else []:
        *terms, total = map(parse_number, row[4:-1])
        assert sum(terms) == pytest.approx(total, rel=0.01)


def test_build_option_blocks_larger_team_is_priced_with_every_alert_reviewed(get_report):
    report = get_report("small_team")
    expected = next(option for option in report.record.options if option.key == "cheapest").staffed
    row = report.get_rows("summary")[-1]
    assert row[0] == "This detector, larger team"
    assert parse_number(row[-2]) == pytest.approx(365 * expected.cost.value, rel=0.005)


def test_build_option_blocks_backlog_says_how_it_is_priced(get_report):
    report = get_report("spare_capacity")
    forecast = report.record.daily.chosen
    assert forecast.unreviewed_attacks > 0
    assert parse_number(report.get_rows("summary")[1][-2]) == pytest.approx(
        365 * forecast.cost.value, rel=0.005
    )
    assert "the unreviewed attacks count as missed" in report.page_one


def test_build_option_blocks_no_alerts_misses_every_attack(get_report):
    assert get_report("no_alerts").get_rows("summary")[0][1:4] == ["50", "0", "0"]


@pytest.mark.parametrize(
    "name", ["chance_level", "inverted", "failed_gate", "undecided_gate", "unseen_attacks"]
)
def test_build_option_blocks_rejected_detector_is_not_highlighted(get_report, name):
    assert get_report(name).get_highlighted_labels() == []
    assert "Deploy" not in get_report(name).page_one


@pytest.mark.parametrize("name", ["demo", "score_only", "existing_detector"])
def test_build_key_metrics_saving_is_the_difference_of_the_totals(get_report, name):
    report = get_report(name)
    today, chosen = report.get_rows("summary")[:2]
    expected = parse_number(today[-2]) - parse_number(chosen[-2])
    assert today[0].startswith("Today’s")
    assert parse_number(get_key_metrics(report)[3]) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("name", "label"), [("keep_existing", "Today’s detector"), ("baseline", "Current detector")]
)
def test_build_decision_page_kept_detector_is_the_one_described(get_report, name, label):
    report = get_report(name)
    kept = (report.record.incumbent or report.record.baseline.comparison).reference
    counts = kept.metrics
    assert report.get_highlighted_labels() == [label]
    assert get_matrix_counts(report) == [[counts.tp, counts.fn], [counts.fp, counts.tn]]
    assert parse_number(get_key_metrics(report)[1]) == round(kept.daily.alerts.value)
    assert f"score {counts.threshold:g} or more" in report.page_one
    assert 'data-figure="chosen.' not in report.html.partition("<table")[0]


def test_build_outcome_blocks_blocking_has_three_branches_and_three_columns(get_report):
    report = get_report("blocking")
    flagged, blocked = report.record.test.chosen, report.record.test.blocked
    flow = report.view.decision.exhibits[1].blocks[0].blocks[0]
    amounts = [parse_number(to_plain_text(branch.title).split()[0]) for branch in flow.branches]
    assert (len(amounts), sum(amounts)) == (3, 10_000)
    assert get_matrix_counts(report) == [
        [blocked.tp, flagged.tp - blocked.tp, flagged.fn],
        [blocked.fp, flagged.fp - blocked.fp, flagged.tn],
    ]


def test_build_outcome_blocks_cases_give_row_counts_and_time_to_detection(get_report):
    report = get_report("cases")
    case_count = report.record.test.rows
    assert f"The test: {case_count} cases ({4 * case_count:,} rows)" in report.page_one
    assert "Time to detection." in report.page_one
    assert "90% within 10 minutes" in report.page_one
