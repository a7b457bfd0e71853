import pytest

from reportgen.report.context import ReportContext
from reportgen.report.sections.options import build_option_rows, explain_rejections
from tests.report.scenarios import SCENARIO_FACTORIES


def test_explain_rejections_option_cheaper_on_test_rows_gives_the_limit(get_report):
    context = ReportContext(get_report("insufficient_data").record)
    assert context.plans["cheapest"].daily.cost.value < context.plans["chosen"].daily.cost.value
    text = " ".join(explain_rejections(context, build_option_rows(context)))
    assert "“Cheapest” did better in the test, but it caught" in text


@pytest.mark.parametrize("name", ["chance_level", "keep_existing", "failed_gate"])
def test_build_option_rows_rejected_detector_is_not_called_recommended(get_report, name):
    rows = build_option_rows(ReportContext(get_report(name).record))
    assert not any("recommended" in row.names for row in rows)


@pytest.mark.parametrize("name", SCENARIO_FACTORIES)
def test_build_option_rows_options_of_one_row_have_one_cost(get_report, name):
    context = ReportContext(get_report(name).record)
    for row in build_option_rows(context) if context.record.daily else []:
        costs = [context.plans[key].daily.cost.value for key in row.keys]
        assert costs == pytest.approx([row.forecast.cost.value] * len(costs))


def test_build_threshold_table_note_names_the_source_of_the_alerts(get_report):
    assert "Alerts include the attacks that are caught" in get_report("within_capacity").text
    assert "Alerts are counted on the unlabelled production items" in get_report("production_agrees").text
