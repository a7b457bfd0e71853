"""Checks, before training, that a run can be published to the output directory."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import filelock

from reportgen.exceptions import MachineError
from reportgen.store.layout import LEDGER_FILE, RUN_LINKS, translate_write_errors
from reportgen.store.ledger import read_ledger


def check_job_directory(job_directory: Path) -> None:
    """Raise a ReportgenError unless a run can be published to `job_directory`. Creates nothing lasting.

    Probes writes, file locks and symbolic links in the nearest existing ancestor, and validates the ledger.
    """
    with translate_write_errors(job_directory):
        existing = next(path for path in (job_directory, *job_directory.parents) if os.path.lexists(path))
        with tempfile.TemporaryDirectory(prefix=".probe-", dir=existing) as probe_directory:
            _probe_file_system(Path(probe_directory), job_directory)
        ledger_path = job_directory / LEDGER_FILE
        read_ledger(ledger_path)
        if ledger_path.exists():
            ledger_path.open("a+b").close()
    for link in (job_directory / name for name in RUN_LINKS):
        if link.is_dir() and not link.is_symlink():
            raise MachineError(f"{link} must be a symbolic link to a run, but is a directory. Move it away.")


def _probe_file_system(probe_directory: Path, job_directory: Path) -> None:
    with (probe_directory / "file").open("xb", buffering=0) as file:
        file.write(b"probe")
        with _require_feature("file locks (flock)", job_directory):
            filelock.lock_descriptor(file.fileno(), blocking=False)
    with _require_feature("symbolic links", job_directory):
        (probe_directory / "link").symlink_to("file")


@contextmanager
def _require_feature(feature: str, job_directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MachineError(
            f"Cannot use {feature} in {job_directory}: {error.strerror or error}. "
            "Set --output to a directory on a file system that supports them, and copy the runs afterwards."
        ) from error
