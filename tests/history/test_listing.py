import shutil

import pytest

from reportgen.report.history_page import compute_enclosing_ticks
from tests.factories import RUN_KINDS, copy_run, get_shared_run
from tests.helpers import (
    invoke_cli,
    read_record,
)


def test_history_every_kind_is_listed_in_order_with_trend_page(tmp_path):
    runs = sorted(copy_run(get_shared_run(kind), tmp_path / "<b>job") for kind in RUN_KINDS)
    (tmp_path / "<b>job/latest").symlink_to(runs[-1])
    shutil.copytree(runs[0], tmp_path / "<b>job/.draft")
    result = invoke_cli("history", tmp_path, "--json")
    assert [entry["run"] for entry in result.json["runs"]] == list(map(str, runs))
    for entry, run in zip(result.json["runs"], runs, strict=True):
        assert entry["figures"].get("recall") == (read_record(run)["test"]["chosen"] or {}).get("recall")
    page = (tmp_path / "history.html").read_text()
    assert page.count("<svg") == 7
    assert all(f'href="./%3Cb%3Ejob/{run.name}/report.html"' in page for run in runs)
    assert "<b>" not in page and "<script" not in page


def test_history_corrupt_and_archived_runs_are_noted(tmp_path):
    valid_run = copy_run(get_shared_run("plain"), tmp_path)
    (copy_run(get_shared_run("multiclass"), tmp_path) / "record.json").write_text("{")
    shutil.copy(get_shared_run("signed").parent / "ledger.jsonl", tmp_path)
    result = invoke_cli("history", tmp_path)
    assert result.exit_code == 0
    for expected_text in (valid_run.name, "record.json is not valid", "1 run no longer in this directory"):
        assert expected_text in result.stdout


def test_history_dereferenced_or_renamed_run_is_counted_once(tmp_path):
    run = get_shared_run("plain")
    directory = shutil.copytree(run.parent, tmp_path / "job")
    assert [entry["run"] for entry in invoke_cli("history", directory, "--json").json["runs"]] == [
        str(directory / run.name)
    ]
    (directory / run.name).rename(directory / "March")
    output = invoke_cli("history", directory).stdout
    assert ": 1 run\n" in output and "no longer" not in output


def test_history_output_is_directory_exits_2(tmp_path):
    result = invoke_cli("history", get_shared_run("plain").parent, "--output", tmp_path)
    assert result.exit_code == 2 and "is a directory" in result.stderr


def test_history_directory_without_runs_exits_2(tmp_path):
    for directory in (tmp_path, tmp_path / "missing", get_shared_run("plain")):
        assert invoke_cli("history", directory).exit_code == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("low", "high"), [(0, 0), (1, 1), (0.93, 1), (0.0004, 0.0021), (12, 48_000)])
def test_compute_enclosing_ticks_any_range_is_enclosed(low, high):
    ticks = compute_enclosing_ticks(low, high)
    assert ticks[0] <= low <= high <= ticks[-1] + 1e-12
    assert 2 <= len(ticks) <= 6
