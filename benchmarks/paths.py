"""Locations of generated files. Git ignores the work directory."""

from pathlib import Path

WORK_DIRECTORY = Path(__file__).parent / ".work"
RUNS_DIRECTORY = WORK_DIRECTORY / "runs"
TABLES_DIRECTORY = WORK_DIRECTORY / "tables"
CACHE_DIRECTORY = WORK_DIRECTORY / "results"
