import logging
import os
import pty
import subprocess
import sys
import warnings
from contextlib import suppress
from unittest.mock import patch

import pytest

from reportgen.cli.commands import app
from tests.factories import make_table, write_csv
from tests.helpers import (
    EXECUTABLE,
    FAST_MODEL_OPTIONS,
    invoke_cli,
    invoke_verify,
    is_numpy_imported_before_renderer,
    patch_renderer,
    run_cli_subprocess,
    run_fast_job,
)


@pytest.fixture(autouse=True)
def use_temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["missing.csv", "--label", "verdict"], "missing.csv"),
        (["https://example.invalid/t.csv", "--label", "verdict"], "only local files are read"),
        (["missing.toml"], "missing.toml"),
        (["t.csv", "--label", "verdikt"], '"verdict"'),
        (["t.csv", "--label", "verdict", "--positive", "evil"], "evil"),
        (["t.csv", "--label", "verdict", "--set", "costs.mis=1"], '"costs.miss"'),
        (["t.csv", "--lable", "verdict"], "--lable"),
        (["t.csv", "--label"], "--label"),
    ],
)
def test_run_invalid_input_exits_2_with_one_message_and_no_files(tmp_path, arguments, expected_text):
    write_csv(make_table(), tmp_path / "t.csv")
    with patch_renderer():
        result = invoke_cli("run", "--quiet", "--json", *arguments)
    assert (result.exit_code, result.json["exit_code"], result.json["run"]) == (2, 2, None)
    assert expected_text in result.json["error"]
    assert result.stderr == f"Error: {result.json['error']}\n"
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize(
    "arguments", [["--help"], ["run", "--help"], ["run", "key.toml"], ["run", "model.toml"]]
)
def test_main_help_or_invalid_job_imports_no_heavy_library(tmp_path, arguments):
    (tmp_path / "key.toml").write_text('data.fils = "t.csv"')
    (tmp_path / "model.toml").write_text('data.files = "t.csv"\nmodels.candidates = ["tre"]')
    result = run_cli_subprocess(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.exit_code == (0 if "--help" in arguments else 2)
    assert "typer" in imported_modules and not imported_modules & {"numpy", "rich", "jinja2"}


def test_run_job_file_glob_resolves_against_job_directory(tmp_path):
    job_directory = tmp_path / "jobs [old]"
    job_directory.mkdir()
    write_csv(make_table(), job_directory / "t.csv")
    (job_directory / "j.toml").write_text('[data]\nfiles = "*.csv"\nlabel = "verdict"')
    with patch_renderer():
        result = invoke_cli("run", job_directory / "j.toml", *FAST_MODEL_OPTIONS, "--json")
    assert result.record["data"]["rows_read"] == 600


def test_main_without_command_prints_help_and_exits_2():
    result = invoke_cli()
    assert result.exit_code == 2
    assert "verify" in result.stdout


def test_main_as_module_prints_version():
    assert subprocess.check_output([sys.executable, "-m", "reportgen", "--version"]).startswith(b"reportgen ")


def test_run_negative_label_and_redirected_stderr_prints_plain_lines(tmp_path):
    frame = make_table(classes=("1", "-1"))
    with patch_renderer():
        result = invoke_cli(
            "run",
            write_csv(frame, tmp_path / "t.csv"),
            "--label",
            "verdict",
            "--positive",
            "-1",
            *FAST_MODEL_OPTIONS,
        )
    run_directory = (tmp_path / "output/t/latest").resolve()
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr.endswith(f"Report: {run_directory / 'report.pdf'}\n")
    assert "Training" in result.stderr and "\x1b" not in result.stderr and "\r" not in result.stderr
    assert '"attack_values": [\n   "-1"' in (run_directory / "record.json").read_text()


def test_run_control_characters_in_key_are_escaped():
    result = invoke_cli("run", "--set", "[bold]\x1b[2J\u202e=1")
    assert '"[bold][U+001B][2J[U+202E]" is not a known key' in result.stderr


def test_run_internal_error_exits_1_with_one_json_object(tmp_path):
    def print_and_raise(*_, **__):
        print("library output")
        raise KeyError("oops")

    with patch("reportgen.pipeline.experiment.evaluate_detector", print_and_raise):
        result = run_fast_job(write_csv(make_table(), tmp_path / "t.csv"))
    assert (result.exit_code, result.json["run"]) == (1, None)
    assert "Traceback" in result.stderr
    assert [path.name for path in (tmp_path / "output/job").iterdir()] == ["ledger.jsonl"]


def test_run_demo_on_terminal_draws_progress_bars(tmp_path):
    master_fd, slave_fd = pty.openpty()
    environment, output = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(
        [EXECUTABLE, "run", *FAST_MODEL_OPTIONS], stderr=slave_fd, env=environment
    ) as process:
        os.close(slave_fd)
        with suppress(OSError):  # Linux raises EIO once the slave side is closed.
            while chunk := os.read(master_fd, 4096):
                output += chunk
    os.close(master_fd)
    [pdf] = tmp_path.glob("output/*/2*/report.pdf")
    assert process.returncode == 0
    assert b"\x1b[" in output and b"synthetic" in output and f"Report: {pdf}".encode() in output


def test_init_writes_runnable_job_and_never_overwrites(tmp_path):
    write_csv(make_table(), tmp_path / "flows.csv")
    assert invoke_cli("init", "flows.csv", "--output", "jobs/j.toml").exit_code == 0
    with patch_renderer():
        assert invoke_cli("run", "jobs/j.toml", *FAST_MODEL_OPTIONS).exit_code == 0
    (tmp_path / "flows.toml").write_text("existing content")
    assert invoke_cli("init", "flows.csv").exit_code == 2
    assert (tmp_path / "flows.toml").read_text() == "existing content"


@pytest.mark.parametrize("command_name", [command.name for command in app.registered_commands])
def test_help_every_command_lists_verbose(command_name):
    assert "--verbose" in invoke_cli(command_name, "--help").stdout


@pytest.mark.filterwarnings("always::UserWarning")
@pytest.mark.parametrize("verbose", [False, True])
def test_command_logs_and_warnings_are_printed_only_with_verbose(tmp_path, verbose):
    def emit_diagnostics(*_, **__):
        logging.getLogger("reportgen.scaffold").debug("first\x1b[2J\nsecond")
        logging.getLogger("library").debug("library detail")
        logging.getLogger("library").warning("library message")
        warnings.warn("python warning", stacklevel=1)
        return tmp_path / "job.toml"

    handlers = list(logging.getLogger().handlers)
    with patch("reportgen.cli.commands.write_job_file", emit_diagnostics):
        result = invoke_cli("init", "t.csv", "--json", *(["--verbose"] if verbose else []))
    expected_texts = [
        "DEBUG reportgen.scaffold: first[U+001B][2J\nDEBUG reportgen.scaffold: second\n",
        "WARNING library: library message\n",
        "UserWarning: python warning",
    ]
    assert result.json["exit_code"] == 0
    assert [text in result.stderr for text in expected_texts] == [verbose] * 3
    assert "library detail" not in result.stderr
    assert logging.getLogger().handlers == handlers


@pytest.mark.parametrize("arguments", [["run"], ["verify", "run"], ["render", "run", "--output", "reports"]])
def test_command_starts_renderer_before_importing_numpy(arguments):
    assert not is_numpy_imported_before_renderer("from reportgen.cli import main; main()", *arguments)


@pytest.mark.parametrize(
    ("arguments", "redirection", "exit_code", "expected_text"),
    [
        ("--version", ">&-", 1, "Standard output is closed"),
        ("--help", ">&-", 1, "Standard output is closed"),
        ("init t.csv", "<&- >&-", 0, "Wrote t.toml"),
        ("run missing.toml --json", ">&-", 2, "missing.toml"),
        ("run missing.toml", "2>&-", 2, ""),
    ],
)
def test_main_closed_stream_gives_no_traceback(tmp_path, arguments, redirection, exit_code, expected_text):
    write_csv(make_table(100), tmp_path / "t.csv")
    command = ["sh", "-c", f'"$0" {arguments} {redirection}', EXECUTABLE]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (exit_code, "")
    assert expected_text in process.stderr and "Traceback" not in process.stderr


def test_run_and_score_file_name_that_is_not_utf8_succeed(tmp_path):
    name = os.fsdecode(b"caf\xe9")
    (tmp_path / name).mkdir()
    path = write_csv(make_table(), tmp_path / name / f"{name}.csv")
    with patch_renderer():
        result = invoke_cli(
            "run", path, "--label", "verdict", *FAST_MODEL_OPTIONS, "--output", name, "--json"
        )
    assert (result.exit_code, result.record["job"]["name"]) == (0, "caf\ufffd")
    assert invoke_verify(result.run_directory, "--data").exit_code == 0
    assert len(invoke_cli("score", result.run_directory, path).stdout.splitlines()) == 601
