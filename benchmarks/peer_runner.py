"""Run a peer tool as a subprocess, in its own virtual environment."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.paths import CACHE_DIRECTORY, WORK_DIRECTORY

SCRIPTS_DIRECTORY = Path(__file__).parent / "peers"
REQUIREMENTS = {
    "flaml": ["flaml[automl]"],
    "skore": ["skore"],
    "skrub": ["skrub"],
    "evidently": ["evidently>=0.7,<0.8", "pandas<3"],
}
# pandas 2 has no wheel for Python 3.15. The other environments use this interpreter.
PYTHON_VERSIONS = {"evidently": "3.14"}


def ensure_environment(environment: str) -> Path:
    """Create the virtual environment named `environment` unless it exists. Return its interpreter."""
    directory = WORK_DIRECTORY / f"env-{environment}"
    python = directory / "bin" / "python"
    marker = directory / "installed"  # Written last, so that a failed installation is retried.
    if not marker.exists():
        interpreter = PYTHON_VERSIONS.get(environment, sys.executable)
        subprocess.run(["uv", "venv", "-q", "--clear", "--python", interpreter, directory], check=True)
        install_command = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", str(python)]
        subprocess.run([*install_command, *REQUIREMENTS[environment]], check=True)
        marker.touch()
    return python


def run_peer(environment: str, script: str, *arguments: object) -> dict[str, Any]:
    """Run `script` in `environment`. Return its test confusion counts and wall time in seconds."""
    command = list(map(str, (ensure_environment(environment), SCRIPTS_DIRECTORY / script, *arguments)))
    start_time = time.perf_counter()
    process = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(process.stdout.splitlines()[-1]) | {"seconds": time.perf_counter() - start_time}


def load_or_compute_result(key: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Cache the result of `compute` on disk under `key`, so that an interrupted suite can resume."""
    path = CACHE_DIRECTORY / f"{key}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())
