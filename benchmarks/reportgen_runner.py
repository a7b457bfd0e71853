"""Measure reportgen as a subprocess, so that timings include interpreter start-up and imports."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.paths import RUNS_DIRECTORY

EXECUTABLE = Path(sys.executable).with_name("reportgen")
POLL_INTERVAL_SECONDS = 0.1


class Measurement(NamedTuple):
    seconds: float
    peak_memory_gib: float  # Resident memory of the process tree; 0 without `track_memory`.
    stdout: str


def measure_command(*command: object, expected_exit_code: int = 0, track_memory: bool = False) -> Measurement:
    """Run `command`. Raise SubprocessError if its exit code is not `expected_exit_code`."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start_time, peak_bytes = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=stdout, stderr=stderr)
        while track_memory and process.poll() is None:
            with suppress(psutil.Error):
                processes = (process, *process.children(recursive=True))
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in processes))
            time.sleep(POLL_INTERVAL_SECONDS)
        exit_code, seconds = process.wait(), time.perf_counter() - start_time
        stdout.seek(0)
        stderr.seek(0)
        if exit_code != expected_exit_code:
            raise subprocess.SubprocessError(
                f"{command} exited with {exit_code}, expected {expected_exit_code}: {stderr.read()}"
            )
        return Measurement(seconds, peak_bytes / 2**30, stdout.read())


def measure_job(*arguments: object, track_memory: bool = False) -> tuple[Measurement, Path]:
    """Run `reportgen run` with an empty output directory. Return the measurement and the run directory."""
    RUNS_DIRECTORY.mkdir(parents=True, exist_ok=True)
    output_directory = tempfile.mkdtemp(dir=RUNS_DIRECTORY)
    measurement = measure_command(
        EXECUTABLE, "run", *arguments, "--output", output_directory, "--json", track_memory=track_memory
    )
    return measurement, Path(json.loads(measurement.stdout)["run"])
