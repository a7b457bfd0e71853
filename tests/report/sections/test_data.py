import pytest

from tests.report.parsed_report import ParsedReport, edit_record


@pytest.mark.parametrize(("name", "key"), [("hosts", "group"), ("drift", "time"), ("weights", "weight")])
def test_build_role_notes_detected_column_states_how_to_turn_it_off(get_report, name, key):
    report = get_report(name)
    note = report.text.partition(f"The column “{getattr(report.record.data, key).column}”")[2]
    assert f"set data.{key} = false" in note


def test_build_role_notes_unused_time_column_states_cause(get_report):
    role = {"column": "seen", "is_detected": True, "obstacle": "missing_times"}
    record_json = edit_record(get_report("no_team").record_json, lambda r: r["data"].update(time=role))
    assert "not split by this column, because too many rows have no time" in ParsedReport(record_json).text


def test_build_post_triage_blocks_state_both_results_and_data_keep(get_report):
    def add_ablation(record):
        record["data"]["excluded"]["verdict_time"] = "leak_post_triage"
        record["model"]["column_ablations"] = [
            {
                "column": "verdict_time",
                "with_column": {"cost": 10, "recall": 0.99, "fpr": 0.01, "roc_auc": 0.99},
                "without_column": {"cost": 40, "recall": 0.6, "fpr": 0.02, "roc_auc": 0.9},
            }
        ]

    report = ParsedReport(edit_record(get_report("no_team").record_json, add_ablation))
    assert report.get_rows("ablations") == [["verdict_time", "60%", "99%", "2%", "1%", "0.25×"]]
    assert "name the column in data.keep" in report.text


def test_build_data_section_mixed_encodings_are_stated_per_file(get_report):
    def set_sources(record):
        (source,) = record["data"]["sources"]
        files = {"a.csv": "utf_8", "b.csv": "gb18030", "c.parquet": None}
        record["data"]["sources"] = [
            source | {"name": name, "encoding": code} for name, code in files.items()
        ]

    text = ParsedReport(edit_record(get_report("no_team").record_json, set_sources)).text
    assert (
        "The text of a.csv was decoded as UTF-8. The text of b.csv was decoded as GB18030. The label" in text
    )
