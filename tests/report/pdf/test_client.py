import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from reportgen.exceptions import MachineError, ReportgenError
from reportgen.report.pdf.client import ReportRenderer
from tests.helpers import TIMEOUT_SECONDS

PARENT_SCRIPT = """
import sys
from reportgen.report.pdf.client import ReportRenderer
renderer = ReportRenderer()
renderer.wait_until_ready()
print("ready", flush=True)
sys.stdin.read()
"""


def has_exited(process):
    """An orphan remains a zombie where PID 1 does not reap it, as in many containers."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def install_fake_weasyprint(directory, monkeypatch, source):
    (directory / "weasyprint.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(directory))


def test_import_client_module_loads_no_large_library():
    script = "import sys, reportgen.report.pdf.client, reportgen.formatting; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "matplotlib", "weasyprint", "jinja2", "pydantic"} & set(modules)


def test_wait_until_ready_missing_pango_states_install_command(tmp_path, monkeypatch):
    install_fake_weasyprint(tmp_path, monkeypatch, "raise OSError('cannot load library libpango')")
    with ReportRenderer() as renderer, pytest.raises(MachineError, match=r"apt-get install libpango-1\.0-0"):
        renderer.wait_until_ready()


def test_wait_until_ready_worker_output_is_logged_not_printed(tmp_path, monkeypatch, caplog, capfd):
    source = """
import logging, os
print("to stdout \\x1b", flush=True)
logging.getLogger("weasyprint").error("layout error")
os._exit(7)
"""
    install_fake_weasyprint(tmp_path, monkeypatch, source)
    with ReportRenderer() as renderer, pytest.raises(MachineError, match="status 7"):
        renderer.wait_until_ready()
    assert {"to stdout [U+001B]", "weasyprint: layout error"} <= set(caplog.messages)
    assert capfd.readouterr() == ("", "")


def test_wait_until_ready_module_in_working_directory_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "weasyprint.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    with ReportRenderer() as renderer:
        renderer.wait_until_ready()
    assert not (tmp_path / "imported").exists()


def test_render_reports_killed_worker_raises_machine_error():
    with ReportRenderer() as renderer:
        renderer._process.kill()
        with pytest.raises(MachineError, match="status -9"):
            renderer.render_reports(b"{}", {})


def test_render_reports_invalid_record_raises(renderer):
    with pytest.raises(ReportgenError, match="could not be rendered"):
        renderer.render_reports(b"{}", {})


def test_report_renderer_parent_killed_worker_exits():
    command = [sys.executable, "-c", PARENT_SCRIPT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"ready\n"
        (worker,) = psutil.Process(parent.pid).children()
        assert not has_exited(worker)
        parent.kill()
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not has_exited(worker) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert has_exited(worker)
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def test_terminal_summary_imports_no_plotting_library():
    script = "import sys, reportgen.cli.summary; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"matplotlib", "weasyprint"} & set(modules.split())
