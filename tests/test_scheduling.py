"""Runs the code blocks of docs/scheduling.md with a scheduler's minimal environment."""

import configparser
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.factories import make_table, write_csv
from tests.helpers import PROJECT_ROOT, invoke_cli

MINIMAL_ENVIRONMENT = {"PATH": "/usr/bin:/bin"}


@pytest.fixture
def get_code_blocks(tmp_path):
    """Return a function from language to code blocks, with paths rewritten to sys.prefix and tmp_path."""
    page = (PROJECT_ROOT / "docs/scheduling.md").read_text()
    page = page.replace("/opt/reportgen", sys.prefix).replace("/srv/detector", str(tmp_path))
    return lambda language: re.findall(f"```{language}\n(.*?)```", page, re.S)


@pytest.fixture
def write_job_inputs(get_code_blocks, tmp_path):
    """Return a function that writes the documented job and a table. A large separation passes the gate."""

    def write_files(separation):
        [job] = get_code_blocks("toml")
        models_section = '[models]\ncandidates = ["logistic"]\nweights = [1]\n'
        (tmp_path / "nightly.toml").write_text(job + models_section)
        (tmp_path / "exports").mkdir()
        frame = make_table(5000, separation=0)
        # Several weak features, because a single perfect one would be excluded as a leak.
        for index in range(6):
            noise = make_table(5000, seed=index + 1, separation=0)["a"]
            frame[f"x{index}"] = noise + separation * (frame["verdict"] == "attack")
        write_csv(frame, tmp_path / "exports/march.csv")

    return write_files


def run_subprocess(arguments, working_directory, **environment):
    return subprocess.run(
        arguments,
        cwd=working_directory,
        env=MINIMAL_ENVIRONMENT | environment,
        capture_output=True,
        text=True,
    )


def test_cron_recipe_passed_gate_prints_nothing(get_code_blocks, write_job_inputs, tmp_path):
    write_job_inputs(separation=3)
    line = get_code_blocks("crontab")[0].splitlines()[-1].split(maxsplit=5)[5]
    process = run_subprocess(["/bin/sh", "-c", line], "/")
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
    assert invoke_cli("verify", tmp_path / "output/nightly/latest-passed").exit_code == 0


def test_systemd_recipe_failed_gate_logs_and_exits_3(get_code_blocks, write_job_inputs):
    write_job_inputs(separation=0.5)
    service = configparser.ConfigParser()
    service.read_string(get_code_blocks("ini")[0])
    process = run_subprocess(shlex.split(service["Service"]["ExecStart"]), "/")
    assert process.returncode == 3
    assert "Gate max_alerts_per_day: failed" in process.stderr


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_recipe_units_pass_systemd_analyze(get_code_blocks, tmp_path):
    units = {tmp_path / Path(text.splitlines()[0]).name: text for text in get_code_blocks("ini")}
    for path, text in units.items():
        path.write_text(text)
    process = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert process.returncode == 0
    assert "reportgen." not in process.stderr


def test_workflow_recipe_outputs_pdf_path_only_if_published(get_code_blocks, write_job_inputs, tmp_path):
    script = yaml.safe_load(get_code_blocks("yaml")[0])["jobs"]["evaluate"]["steps"][0]["run"]
    step, outputs = ["bash", "-e", "-c", script], tmp_path / "outputs"
    assert run_subprocess(step, tmp_path, GITHUB_OUTPUT=str(outputs)).returncode == 2
    write_job_inputs(separation=0.5)
    assert run_subprocess(step, tmp_path, GITHUB_OUTPUT=str(outputs)).returncode == 3
    assert outputs.read_text() == f"pdf=\npdf={(tmp_path / 'output/nightly/latest/report.pdf').resolve()}\n"
