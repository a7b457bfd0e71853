"""Fault injection in real processes.

After each fault, every published run verifies, the ledger's hash chain is intact, and the next run succeeds.
"""

import hashlib
import json
import shlex
import signal
import subprocess
from contextlib import ExitStack

import pytest

from tests.factories import make_table, write_csv
from tests.helpers import (
    EXECUTABLE,
    build_run_arguments,
    invoke_verify,
    launch_cli,
    read_record,
    run_fast_job,
)

# Stage name -> (breakpoint, ledger entry count, published run count) at that breakpoint.
STAGES = {
    "reading": (("reportgen.pipeline.experiment.load_dataset", 1), 0, 0),
    "training": (("reportgen.console:LineProgressReporter.update_progress", 1), 0, 0),
    "freezing": (("reportgen.store.ledger:LockedLedger.append_entry", 1), 0, 0),
    "testing": (("reportgen.pipeline.experiment.evaluate_detector", 1), 1, 0),
    "saving": (("reportgen.store.writer:RunWriter.write_file", 3), 1, 0),
    "rendering": (("tests.helpers:StubRenderer.render_reports", 1), 1, 0),
    "publishing": (("reportgen.store.ledger:LockedLedger.append_entry", 2), 1, 0),
    "renaming": (("pathlib:Path.rename", 1), 2, 0),
    "linking": (("pathlib:Path.replace", 1), 2, 1),
}


@pytest.fixture
def table_path(tmp_path):
    return write_csv(make_table(300), tmp_path / "table.csv")


@pytest.fixture
def job_directory(tmp_path):
    return tmp_path / "output" / "job"


def launch_job(table_path, *extra_arguments, log_name="log", **options):
    return launch_cli(
        build_run_arguments(table_path, *extra_arguments), table_path.parent / log_name, **options
    )


def list_published_runs(job_directory):
    return sorted(job_directory.glob("2*"))


def list_hidden_paths(job_directory):
    return list(job_directory.glob(".*"))


def read_ledger_entries(job_directory):
    ledger = job_directory / "ledger.jsonl"
    lines = ledger.read_bytes().splitlines(keepends=True) if ledger.exists() else []
    hashes = [None, *(hashlib.sha256(line).hexdigest() for line in lines)]
    assert [json.loads(line)["previous"] for line in lines] == hashes[:-1]
    return list(map(json.loads, lines))


def assert_recovers(table_path, job_directory):
    initial_entries = read_ledger_entries(job_directory)
    next_result = run_fast_job(table_path)
    assert next_result.exit_code == 0
    assert read_ledger_entries(job_directory)[:-2] == initial_entries
    assert (job_directory / "latest").resolve() == next_result.run_directory
    assert not list_hidden_paths(job_directory)
    published_names = [entry["run"] for entry in read_ledger_entries(job_directory) if "exit_code" in entry]
    assert [run.name for run in list_published_runs(job_directory)] == sorted(published_names)
    for run in list_published_runs(job_directory):
        assert invoke_verify(run).exit_code == 0


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_run_signal_at_any_stage_leaves_consistent_store(table_path, job_directory, stage, signal_number):
    breakpoint_at, entry_count, run_count = STAGES[stage]
    with launch_job(table_path, breakpoint_at=breakpoint_at) as process:
        process.wait_for_breakpoint()
        process.send_signal(signal_number)
        assert process.wait_for_exit() == -signal_number
    assert len(read_ledger_entries(job_directory)) == entry_count
    is_completed = signal_number == signal.SIGTERM and entry_count == 2  # The ledger already lists the run.
    assert len(list_published_runs(job_directory)) == (1 if is_completed else run_count)
    if signal_number == signal.SIGTERM:
        assert not list_hidden_paths(job_directory)
        assert "Stopped by SIGTERM" in process.output and "Traceback" not in process.output
    assert_recovers(table_path, job_directory)


def test_run_interrupted_before_scoring_has_recorded_choice(table_path, job_directory):
    with launch_job(table_path, "--set", "costs.miss=90000", breakpoint_at=STAGES["testing"][0]) as process:
        process.wait_for_breakpoint()
        [staging_directory], [entry] = list_hidden_paths(job_directory), read_ledger_entries(job_directory)
        assert entry["choice"] == hashlib.sha256((staging_directory / "choice.json").read_bytes()).hexdigest()
        process.send_signal(signal.SIGINT)
        assert process.wait_for_exit() == -signal.SIGINT
    reuse = run_fast_job(table_path).record["reuse"]
    assert (reuse["other_choices"], reuse["overlap"]) == (1, 1)


@pytest.mark.parametrize("max_file_size", [1000, 4000, 30_000])
def test_run_file_size_limit_exits_1_without_partial_files(table_path, job_directory, max_file_size):
    with launch_job(table_path, max_file_size=max_file_size) as process:
        assert process.wait_for_exit() == 1
    assert "Cannot write to" in process.output and "Traceback" not in process.output
    assert not list_hidden_paths(job_directory) and not list_published_runs(job_directory)
    assert_recovers(table_path, job_directory)


def test_run_ledger_append_failure_publishes_nothing(table_path, job_directory):
    first_run = run_fast_job(table_path).run_directory
    with launch_job(table_path, breakpoint_at=STAGES["publishing"][0]) as process:
        process.wait_for_breakpoint()
        process.resume_execution(max_file_size=(job_directory / "ledger.jsonl").stat().st_size + 50)
        assert process.wait_for_exit() == 1
    events = [entry["event"] for entry in read_ledger_entries(job_directory)]
    assert events == ["frozen", "published", "frozen"]
    assert list_published_runs(job_directory) == [first_run] and not list_hidden_paths(job_directory)
    assert_recovers(table_path, job_directory)


def test_run_full_or_read_only_filesystem_exits_1(table_path, tmp_path):
    """Uses a 64 KiB tmpfs in a private mount namespace."""
    output, run_command = tmp_path / "output", shlex.join([EXECUTABLE, *build_run_arguments(table_path)])
    output.mkdir()
    mount = "mount -t tmpfs -o size=64k none output"
    if subprocess.run(f"unshare -Urm {mount}", shell=True, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("unprivileged mount namespaces are unavailable")
    remount = "mount -o remount,ro,bind output"
    script = f"{mount}; {run_command}; cp -a output after; {remount}; {run_command} 2> second.log"
    process = subprocess.run(
        ["unshare", "-Urm", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    full, read_only = map(json.loads, process.stdout.splitlines())
    assert (full["exit_code"], read_only["exit_code"]) == (1, 1)
    assert "No space left" in full["error"] and "Read-only" in read_only["error"]
    assert "Training" not in (tmp_path / "second.log").read_text()
    assert [file.name for file in (tmp_path / "after/job").iterdir()] == ["ledger.jsonl"]
    (tmp_path / "after").replace(output)
    assert_recovers(table_path, output / "job")


def test_run_uncreatable_output_directory_fails_before_training(table_path, tmp_path):
    (tmp_path / "output").touch()
    with launch_job(table_path) as process:
        assert process.wait_for_exit() == 1
    assert "Cannot write to" in process.output and "Training" not in process.output


def test_run_input_modified_after_reading_records_original_hash(table_path, job_directory):
    original = table_path.read_bytes()
    with launch_job(table_path, breakpoint_at=STAGES["training"][0]) as process:
        process.wait_for_breakpoint()
        write_csv(make_table(200, seed=1), table_path)
        process.resume_execution()
        assert process.wait_for_exit() == 0
    [run] = list_published_runs(job_directory)
    assert read_record(run)["data"]["sources"][0]["sha256"] == hashlib.sha256(original).hexdigest()
    assert_recovers(table_path, job_directory)
    table_path.write_bytes(original)
    assert invoke_verify(run, "--data").exit_code == 0


def test_run_eight_concurrent_processes_all_publish(table_path, job_directory):
    freeze_breakpoint = ("reportgen.store.writer:RunWriter.freeze_choice", 1)
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                launch_job(
                    table_path,
                    "--set",
                    f"costs.miss={1000 + index}",
                    log_name=f"{index}",
                    breakpoint_at=freeze_breakpoint,
                )
            )
            for index in range(8)
        ]
        for process in processes:
            process.wait_for_breakpoint()
        for process in processes:
            process.resume_execution()
        assert [process.wait_for_exit() for process in processes] == [0] * 8
    runs = list_published_runs(job_directory)
    assert len(read_ledger_entries(job_directory)) == 16
    assert (job_directory / "latest").resolve() == (job_directory / "latest-passed").resolve() == runs[-1]
    assert sorted(read_record(run)["reuse"]["other_choices"] for run in runs) == list(range(8))
    assert_recovers(table_path, job_directory)
