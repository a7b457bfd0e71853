import shutil

import pandas as pd
import pytest

from reportgen.store.score_table import deserialize_score_table, serialize_score_table
from tests.factories import RUN_KINDS, copy_run, get_shared_run, make_table, write_csv
from tests.helpers import (
    FAST_MODEL_OPTIONS,
    invoke_cli,
    invoke_verify,
    patch_renderer,
    read_record,
    run_fast_job,
)
from tests.verification.tampering import (
    edit_json,
    rewrite_all_hashes,
    run_checks,
)


@pytest.mark.parametrize("kind", RUN_KINDS)
def test_verify_every_kind_with_data_passes(kind):
    assert run_checks(get_shared_run(kind), "--data") == (0, {})


def test_verify_swapped_model_fails_unless_software_changed(run, tmp_path, monkeypatch):
    shutil.copy(
        run_fast_job(write_csv(make_table(seed=1), tmp_path / "other.csv")).run_directory / "model.zip", run
    )
    rewrite_all_hashes(run)
    assert run_checks(run) == (0, {})
    recorded_versions = read_record(run)["versions"]
    for versions, expected in (
        (recorded_versions | {"weasyprint": "999"}, 3),
        (recorded_versions | {"scikit-learn": "999"}, 4),
    ):
        monkeypatch.setattr("reportgen.store.provenance.get_versions", versions.copy)
        exit_code, checks = run_checks(run, "--data")
        assert exit_code == expected
        assert "the model gives another score" in checks["model"]["detail"]


def test_verify_edited_data_summary_fails_with_data(run):
    edit_json(run / "record.json", "data.rows_read", lambda rows: rows * 10)
    rewrite_all_hashes(run)
    exit_code, checks = run_checks(run, "--data")
    assert (exit_code, checks["model"]["detail"]) == (3, "data.rows_read is 6000, but the inputs give 600")


def test_verify_edited_damage_fails_with_data(tmp_path):
    path = write_csv(make_table().assign(loss=lambda rows: 100 + rows.index % 7), tmp_path / "t.csv")
    run = copy_run(run_fast_job(path, "--set", "data.damage=loss").run_directory, tmp_path / "archive")
    scores = deserialize_score_table((run / "scores.csv.gz").read_bytes())
    scores.loc[scores["label"] == 0, "damage"] = 1  # No metric uses these; only the inputs detect it.
    (run / "scores.csv.gz").write_bytes(serialize_score_table(scores))
    rewrite_all_hashes(run)
    exit_code, checks = run_checks(run, "--data")
    assert (exit_code, set(checks)) == (3, {"model"})
    assert '"damage"' in checks["model"]["detail"]


def test_verify_grown_or_missing_input_is_unavailable_and_edited_input_fails(tmp_path):
    frame, path = make_table(), tmp_path / "table.csv"
    run = run_fast_job(write_csv(frame, path)).run_directory
    with path.open("a") as file:
        file.write(make_table(5, seed=1).to_csv(index=False, header=False))
    exit_code, checks = run_checks(run, "--data")
    assert (exit_code, checks["inputs"]["result"]) == (4, "cannot check")
    assert "grown" in checks["inputs"]["detail"]
    write_csv(frame.assign(verdict="attack"), path)
    assert run_checks(run, "--data")[0] == 3
    path.unlink()
    assert (run_checks(run, "--data")[0], run_checks(run)[0]) == (4, 0)


def test_verify_new_glob_matches_are_ignored(tmp_path):
    write_csv(make_table(), tmp_path / "day-2.csv")
    run = run_fast_job(tmp_path / "day-*.csv").run_directory
    write_csv(make_table(seed=1), tmp_path / "day-1.csv")
    assert run_checks(run, "--data") == (0, {})


def test_verify_moved_inputs_are_found_by_hash(tmp_path):
    frame, old_directory, new_directory = make_table(), tmp_path / "then", tmp_path / "now"
    for verdict, rows in frame.groupby("verdict"):
        (old_directory / verdict).mkdir(parents=True)
        write_csv(rows.drop(columns="verdict"), old_directory / verdict / "1.csv.gz")
        shutil.copy(old_directory / verdict / "1.csv.gz", old_directory / verdict / "again.csv.gz")
    entries = ", ".join(f'{{path="{old_directory}/{v}/*.gz", label="{v}"}}' for v in ("benign", "attack"))
    with patch_renderer():
        run = invoke_cli(
            "run", "--set", f"data.files=[{entries}]", *FAST_MODEL_OPTIONS, "--output", tmp_path, "--json"
        ).run_directory
    old_directory.rename(new_directory)
    exit_code, checks = run_checks(run, "--data")
    assert exit_code == 4 and "--inputs" in checks["inputs"]["detail"]
    assert run_checks(run, "--inputs", new_directory) == (0, {})
    renamed = (new_directory / "attack/1.csv.gz").rename(tmp_path / "exhibit A")
    assert run_checks(run, "--inputs", new_directory / "benign")[0] == 4
    assert run_checks(run, "--inputs", new_directory / "benign", "--inputs", renamed) == (0, {})
    assert invoke_verify(run, "--inputs", old_directory).exit_code == 2


def test_verify_copy_replaces_overwritten_input(tmp_path):
    path = write_csv(make_table(), tmp_path / "table.csv")
    run, copy_path = run_fast_job(path).run_directory, shutil.copy(path, tmp_path / "kept.csv")
    write_csv(make_table(seed=1), path)
    assert run_checks(run, "--inputs", copy_path) == (0, {})


def test_verify_without_input_paths_file_needs_inputs_option(run):
    (run / "input-paths.json").unlink()
    assert run_checks(run) == (0, {})
    exit_code, checks = run_checks(run, "--data")
    assert exit_code == 4 and "--inputs" in checks["inputs"]["detail"]
    assert run_checks(run, "--inputs", get_shared_run("plain").parents[2] / "table.csv") == (0, {})


def test_verify_edited_input_paths_file_fails(run):
    (run / "input-paths.json").write_text('{"paths": ["other.csv"]}')
    exit_code, checks = run_checks(run, "--data")
    assert exit_code == 3
    assert {checks[name]["result"] for name in ("sums", "entries", "inputs")} == {"failed"}


def test_verify_two_sheets_of_one_workbook_passes(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as workbook:
        for seed in range(2):
            make_table(200, seed).to_excel(workbook, sheet_name=f"sheet{seed}", index=False)
    entries = ", ".join(f'{{path="{path}", sheet="sheet{seed}"}}' for seed in range(2))
    options = ("--set", f"data.files=[{entries}]", "--label", "verdict", *FAST_MODEL_OPTIONS)
    with patch_renderer():
        run = invoke_cli("run", *options, "--output", tmp_path, "--json").run_directory
    assert run_checks(run, "--inputs", path.rename(tmp_path / "archived")) == (0, {})


def test_verify_partitioned_directory_passes_after_it_is_moved(tmp_path):
    directory = tmp_path / "private" / "table"
    for port, rows in make_table().groupby("port"):
        (directory / f"port={port}").mkdir(parents=True)
        rows.drop(columns="port").to_parquet(directory / f"port={port}" / "part-0.parquet", index=False)
    result = run_fast_job(directory)
    assert "port" in result.record["data"]["features"]
    assert result.record["data"]["sources"][0]["name"] == "port=dns/part-0.parquet"
    assert b"private" not in (result.run_directory / "record.json").read_bytes()
    assert run_checks(result.run_directory, "--inputs", directory.rename(tmp_path / "moved")) == (0, {})
