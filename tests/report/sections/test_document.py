from reportgen.schema.dataset import ColumnExclusion, RowExclusion
from reportgen.schema.reasons import COLUMN_EXCLUSION_PHRASES, ROW_EXCLUSION_PHRASES
from tests.report.parsed_report import ParsedReport, edit_record


def test_build_report_view_no_alerts_gives_undefined_precision(get_report):
    assert "Precision Flagged items that were attacks undefined" in get_report("chance_level").text


def test_build_report_view_damage_column_uses_row_losses_and_job_currency(get_report):
    report = get_report("damage")
    assert "each miss costs its own “loss”" in report.page_one
    assert "Losses by year" in report.text
    assert "$" not in report.text


def test_build_report_view_no_workload_omits_analysts_and_money(get_report):
    report = get_report("no_workload")
    assert not any(word in report.page_one for word in ("analyst", "a day", "$", "attack"))
    assert "Relative errors" in report.text


def test_build_report_view_non_probability_scores_omit_default_threshold_option(get_report):
    report = get_report("score_only")
    assert "0.50" not in report.text


def test_build_report_view_lists_every_candidate_including_failed(get_report):
    text = get_report("all_models").text
    assert "<b>fit failed</b> for" in text
    assert all(name in text for name in ("Nearest neighbours", "Naive Bayes", "Random forest", "XGBoost"))


def test_build_report_view_every_exclusion_code_prints_its_phrase(get_report):
    def render_text(**data):
        record_json = edit_record(get_report("chance_level").record_json, lambda r: r["data"].update(data))
        return ParsedReport(record_json).text

    for code in ColumnExclusion:
        assert f"port {COLUMN_EXCLUSION_PHRASES[code]}" in render_text(excluded={"port": code})
    for code in RowExclusion:
        outcome = "copies of others" if code == "duplicate" else f"left out ({ROW_EXCLUSION_PHRASES[code]})"
        assert f"1,200 rows were {outcome}" in render_text(rows_set_aside={code: 1200})
