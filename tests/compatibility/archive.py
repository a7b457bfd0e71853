"""Access to the archives of runs that released versions wrote. See generate_runs.py."""

import tarfile
import tempfile
from functools import cache
from pathlib import Path

_temporary_directory = tempfile.TemporaryDirectory(prefix="reportgen-stored-runs-")


def get_archive_path(format_version):
    return Path(__file__).with_name(f"format-{format_version}.tar.xz")


@cache
def extract_archive(format_version=1):
    """Return the root of the extracted archive. It is shared between tests: copy before modifying.

    The root contains inputs/, jobs/NAME.toml, output/NAME/, public.pem and demo/, a run without inputs.
    """
    root = Path(_temporary_directory.name).resolve() / f"format-{format_version}"
    with tarfile.open(get_archive_path(format_version)) as archive:
        archive.extractall(root, filter="data")
    return root


def get_run_directory(job_name, format_version=1):
    """Return the directory of the latest run of `job_name`."""
    root = extract_archive(format_version)
    return root / "demo" if job_name == "demo" else (root / "output" / job_name / "latest").resolve()
