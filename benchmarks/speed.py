"""Wall time of a complete run, PDF included, against the glue job with its HTML report."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.markdown import ResultRow
from benchmarks.paths import RUNS_DIRECTORY, WORK_DIRECTORY
from benchmarks.peer_runner import run_peer
from benchmarks.reportgen_runner import measure_command, measure_job
from benchmarks.tables import write_split_files

TABLE_NAMES = ("clamp", "cicids_web", "drebin", "nsl_kdd_full")
REPORT_LIBRARIES = ("skore", "evidently")
PYTHON_CALL = (
    "import sys, reportgen; reportgen.run(sys.argv[1], label='label', test=sys.argv[2], output=sys.argv[3])"
)


def _measure_tools(train_path: Path, test_path: Path) -> dict[str, float]:
    """Return {column heading: seconds} for one run of each tool."""
    python_command = (sys.executable, "-c", PYTHON_CALL, train_path, test_path, RUNS_DIRECTORY)
    seconds = {
        "Command": measure_job(train_path, "--label", "label", "--test", test_path)[0].seconds,
        "Python call": measure_command(*python_command).seconds,
    }
    for library in REPORT_LIBRARIES:
        arguments = (train_path, test_path, 0, library, WORK_DIRECTORY / "glue.html")
        seconds[f"Glue, {library}"] = run_peer(library, "glue_job.py", *arguments)["seconds"]
    return seconds


def run_suite(data_directory: Path, repeat_count: int = 3) -> Iterator[ResultRow]:
    for table in TABLE_NAMES:
        paths = write_split_files(table, 0, data_directory)
        repeats = [_measure_tools(*paths) for _ in range(repeat_count)]
        seconds = {name: median(repeat[name] for repeat in repeats) for name in repeats[0]}
        min_peer_seconds = min(seconds[f"Glue, {library}"] for library in REPORT_LIBRARIES)
        yield {
            "Table": table,
            "Rows": f"{sum(len(path.read_bytes().splitlines()) - 1 for path in paths):,}",
            **{name: f"{value:.1f} s" for name, value in seconds.items()},
            "Speedup": f"{min_peer_seconds / seconds['Command']:.1f}",
        }
