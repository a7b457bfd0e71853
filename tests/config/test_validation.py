from pathlib import Path

import pytest

from reportgen.config.loader import load_job, parse_setting
from reportgen.exceptions import InputError
from reportgen.pipeline import validate_job
from reportgen.schema.job import MAX_CONFIDENCE
from reportgen.schema.job_types import parse_duration
from tests.factories import make_table, write_csv
from tests.helpers import run_fast_job

TEXTBOOK, FILE_WEIGHT = "selection.protocol=textbook", 'data.files=[{path="t.csv", weight=5}]'


def load_settings(*settings):
    return load_job([Path("t.csv")], [parse_setting(setting) for setting in settings])


@pytest.mark.parametrize(
    ("settings", "expected_keys"),
    [
        (["data.case_window=1h"], ["data.case_window", "data.case,"]),
        (["data.case=a", "data.case_window=1h", "data.time=false"], ["data.case_window", "data.time"]),
        (["selection.max_false_blocks_per_day=0"], ["max_false_blocks_per_day", "costs.false_block"]),
        (["gate.margin=0.1"], ["gate.margin", "gate.no_worse_than"]),
        (["costs.false_block=0", "report.workload=false"], ["costs.false_block", "report.workload"]),
        (["data.production=p.csv", "report.workload=false"], ["data.production", "report.workload"]),
        (["data.weight=w", TEXTBOOK], ["data.weight", "selection.protocol"]),
        ([FILE_WEIGHT, TEXTBOOK], ["data.files.weight", "selection.protocol"]),
        (["data.case=a", TEXTBOOK], ["data.case", "selection.protocol"]),
        (["costs.false_block=1", TEXTBOOK], ["costs.false_block", "selection.protocol"]),
        (["data.production=p.csv", TEXTBOOK], ["data.production", "selection.protocol"]),
        (["data.weight=w", FILE_WEIGHT], ["data.weight", "data.files.weight"]),
        (['data.production={path="p.csv", weight=2}'], ["data.production.weight", "data.files"]),
    ],
)
def test_validate_job_conflicting_keys_error_names_both(settings, expected_keys):
    with pytest.raises(InputError) as exception_info:
        validate_job(load_settings(*settings), {})
    assert [key for key in expected_keys if key in str(exception_info.value)] == expected_keys


@pytest.mark.parametrize(
    ("settings", "expected_keys"),
    [
        (["costs.false_block=1"], ["costs.false_block", "data.benign"]),
        (["data.production=t.csv"], ["data.production", "data.benign"]),
        (["data.case=incident", "data.benign=ok"], ["data.case", "data.benign"]),
    ],
)
def test_run_key_that_needs_two_classes_exits_2_before_training(tmp_path, settings, expected_keys):
    table = make_table(classes=("ok", "worm", "spy")).assign(incident=range(600))
    options = [part for setting in settings for part in ("--set", setting)]
    result = run_fast_job(write_csv(table, tmp_path / "t.csv"), *options)
    assert result.exit_code == 2 and "Training" not in result.stderr
    assert [key for key in expected_keys if key in result.json["error"]] == expected_keys


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("data.group=true", "data.group must be a column name, or false to turn detection off"),
        ("data.weight=[a, b]", "data.weight must be a column name"),
        ("data.case_window=soon", 'data.case_window must be a positive duration such as "90s"'),
        ("data.case_window=0", "data.case_window must be a positive duration"),
        ("selection.confidence=0.9999999999999999", "selection.confidence must be less than or equal to"),
        ("selection.confidence=95", "for 5%, write 0.05"),
    ],
)
def test_load_job_invalid_value_gives_one_line(setting, expected):
    with pytest.raises(InputError) as exception_info:
        load_settings(setting)
    [line] = str(exception_info.value).splitlines()
    assert expected in line


def test_run_highest_confidence_gives_finite_ranges(tmp_path):
    options = ("--set", f"selection.confidence={MAX_CONFIDENCE}", "--set", "selection.min_recall=0.5")
    result = run_fast_job(write_csv(make_table(), tmp_path / "t.csv"), *options)
    assert result.exit_code == 0, result.stderr
    assert 0 < result.json["figures"]["recall"]["low"] < result.json["figures"]["recall"]["high"] <= 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [("90s", 90), ("1H", 3600), ("1h30m", 5400), ("1.5 days", 129_600), ("2w", 1_209_600)]
    + [(text, None) for text in ("", "1", "h", "0h", "-1h", "1M", "1 month", "1h!")],
)
def test_parse_duration_returns_seconds_or_none(text, expected):
    assert parse_duration(text) == expected


def test_load_job_production_and_font_file_resolve_against_job_file(tmp_path):
    path = tmp_path / "job.toml"
    path.write_text('data = { files = "t.csv", production = "week/*.parquet" }\nreport.font = "a.TTF"')
    job = load_job([path])
    assert job.data.production[0].path == str(tmp_path / "week/*.parquet")
    assert job.report.font == str(tmp_path / "a.TTF")
    assert load_job([path], [parse_setting("report.font=Noto Sans")]).report.font == "Noto Sans"
