"""Helpers that run the CLI in-process, as a subprocess, or as a subprocess with a breakpoint."""

import hashlib
import io
import json
import multiprocessing
import os
import pkgutil
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

lazy import pypdf

lazy from reportgen.cli.commands import app, main
lazy from reportgen.cli.runner import execute_command
lazy from reportgen.report.pdf.client import RenderedReports

FAST_MODEL_OPTIONS = ("--set", "models.candidates=logistic", "--set", "models.weights=1")
SCORE_ONLY_OPTIONS = ("--set", "data.score=vendor", "--set", "models.candidates=[]")
EXECUTABLE = str(Path(sys.executable).with_name("reportgen"))
PROJECT_ROOT = Path(__file__).resolve().parents[1]
TIMEOUT_SECONDS = 120


class StubRenderer:
    """Produces blank reports that carry the record's digest. PDF layout dominates a small run's time."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def wait_until_ready(self):
        pass

    def render_reports(self, record_json, attachments):
        digest, writer, pdf = hashlib.sha256(record_json).hexdigest(), pypdf.PdfWriter(), io.BytesIO()
        writer.add_blank_page(100, 100)
        writer.add_metadata({"/Keywords": f"reportgen-record:{digest}"})
        for name, content in attachments.items():
            writer.add_attachment(name, content)
        writer.write(pdf)
        return RenderedReports(f'<meta name="reportgen-record" content="{digest}">'.encode(), pdf.getvalue())


@contextmanager
def patch_renderer():
    with (
        patch("reportgen.cli.commands.ReportRenderer", StubRenderer),
        patch("reportgen.api.ReportRenderer", StubRenderer),
    ):
        yield


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def run_directory(self):
        assert self.json["run"], self.stderr
        return Path(self.json["run"])

    @property
    def record(self):
        return read_record(self.run_directory)


def invoke_cli(*arguments):
    """Run a command in this process and capture its output."""
    stdout, stderr = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(stdout), redirect_stderr(stderr):
        exit_code = execute_command(app, list(map(str, arguments)))
    return CommandResult(exit_code, stdout.buffer.getvalue().decode(), stderr.getvalue())


def run_cli_subprocess(*arguments, **options):
    """Run the installed executable. `options` are passed to `subprocess.run`."""
    process = subprocess.run([EXECUTABLE, *map(str, arguments)], capture_output=True, text=True, **options)
    return CommandResult(process.returncode, process.stdout, process.stderr)


def is_numpy_imported_before_renderer(statement, *arguments):
    """Execute `statement` in a new interpreter, which exits when it would start its first subprocess."""
    script = f"""
import subprocess, sys

class ExitingPopen(subprocess.Popen):
    def __init__(self, *arguments, **options):
        sys.exit(print("numpy" in sys.modules, flush=True))

subprocess.Popen = ExitingPopen
{statement}
"""
    process = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert process.stdout in ("True\n", "False\n"), process.stderr
    return process.stdout == "True\n"


def build_run_arguments(table_path, *extra_arguments):
    output_options = ("--output", table_path.parent / "output", "--json")
    job_options = ("--label", "verdict", "--set", "name=job", "--set", "data.id=name", *FAST_MODEL_OPTIONS)
    return [str(part) for part in ("run", table_path, *job_options, *output_options, *extra_arguments)]


def run_fast_job(table_path, *extra_arguments):
    """Run a one-candidate job with StubRenderer, publishing to output/job next to `table_path`."""
    with patch_renderer():
        return invoke_cli(*build_run_arguments(table_path, *extra_arguments))


def invoke_verify(run_path, *arguments):
    """Run `verify`, with StubRenderer if the run's reports were produced by it."""
    html_path = Path(run_path) / "report.html"
    has_stub_reports = Path(run_path).is_dir() and not (
        html_path.is_file() and b"<html" in html_path.read_bytes()
    )
    with patch_renderer() if has_stub_reports else nullcontext():
        return invoke_cli("verify", run_path, *arguments)


def read_record(run_directory):
    return json.loads((run_directory / "record.json").read_bytes())


@cache
def _get_forkserver_context():
    """Return a context whose server has the libraries loaded, so that each child starts quickly."""
    context = multiprocessing.get_context("forkserver")
    modules = ["pytest", "tests.helpers", "reportgen.cli.summary", "lightgbm", "pypdf"]
    context.set_forkserver_preload([*modules, "sklearn.linear_model", "scipy.stats"])
    return context


class CliProcess:
    """A CLI subprocess that writes both output streams to `log_path`.

    `breakpoint_at` is (target, call_number): the process blocks before that call (1-based) of the target,
    which is "module.function" or "module:Class.method". `max_file_size` is RLIMIT_FSIZE in bytes.
    """

    def __init__(self, arguments, log_path, breakpoint_at=None, max_file_size=None):
        context = _get_forkserver_context()
        self._connection, child_connection = context.Pipe()
        self._log_path = log_path
        self._process = context.Process(
            target=_run_child, args=(arguments, log_path, breakpoint_at, max_file_size, child_connection)
        )
        self._process.start()
        child_connection.close()

    def wait_for_breakpoint(self):
        assert self._connection.poll(TIMEOUT_SECONDS), self.output
        self._connection.recv()

    def resume_execution(self, max_file_size=None):
        self._connection.send(max_file_size)

    def send_signal(self, signal_number):
        os.kill(self._process.pid, signal_number)

    def wait_for_exit(self):
        self._process.join(TIMEOUT_SECONDS)
        return self._process.exitcode

    def kill_process(self):
        self._process.kill()
        self._process.join()

    @property
    def output(self):
        return self._log_path.read_text()


@contextmanager
def launch_cli(*arguments, **options):
    """Yield a CliProcess, and kill it on exit."""
    process = CliProcess(*arguments, **options)
    try:
        yield process
    finally:
        process.kill_process()


def _run_child(arguments, log_path, breakpoint_at, max_file_size, connection):
    descriptor = os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background test run inherits SIG_IGN.
    _limit_file_size(max_file_size)
    if breakpoint_at:
        _install_breakpoint(*breakpoint_at, connection)
    sys.argv = ["reportgen", *arguments]
    with patch_renderer():
        main()


def _limit_file_size(max_file_size):
    """Simulate a full disk: a write past `max_file_size` bytes is truncated, and the next one fails."""
    if max_file_size:
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))


def _install_breakpoint(target, call_number, connection):
    owner_name, _, attribute_name = target.rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    original_function, call_count = getattr(owner, attribute_name), 0

    def call_with_breakpoint(*arguments, **options):
        nonlocal call_count
        call_count += 1
        if call_count == call_number:
            connection.send(None)
            while not connection.poll(0.01):  # Poll, because a signal may be delivered to another thread.
                pass
            _limit_file_size(connection.recv())
        return original_function(*arguments, **options)

    setattr(owner, attribute_name, call_with_breakpoint)
