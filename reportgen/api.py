"""`reportgen.run`, `evaluate` and `load`: the Python equivalents of `run`, `evaluate` and `score`."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

lazy import pandas as pd

from reportgen.config.loader import Setting, load_job, parse_key
from reportgen.console import open_progress_reporter
from reportgen.exceptions import InputError
from reportgen.report.pdf.client import ReportRenderer
lazy from reportgen.inference.scorer import Scorer
lazy from reportgen.pipeline.evaluation_job import load_evaluation_job
lazy from reportgen.pipeline.evaluation_runner import run_evaluation
lazy from reportgen.pipeline.experiment import InputFrames
lazy from reportgen.pipeline.runner import Run, run_job
lazy from reportgen.pipeline.source_run import FrozenRun

type StrPath = str | os.PathLike[str]
type TableSource = StrPath | Sequence[StrPath] | pd.DataFrame


def run(
    source: TableSource | None = None,
    *,
    label: str | int | None = None,
    positive: Any = None,
    negative: Any = None,
    test: TableSource | None = None,
    production: TableSource | None = None,
    settings: Mapping[str, Any] | None = None,
    output: StrPath = "output",
    classifiers: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> Run:
    """Run a job and publish its run directory under `output`. Return its `path`, `record` and `exit_code`.

    `source` is a job file, one or more table paths, a DataFrame, or None for the demo. `label`, `positive`,
    `negative`, `test` and `production` set the `data` keys of the same names. `settings` maps job file keys,
    dotted ({"costs.miss": 9000}) or nested, to values. `classifiers` maps names to scikit-learn classifiers
    that are added to the candidates. `progress` prints progress to stderr.

    Raises InputError for invalid input, and MachineError for an environment failure.
    """
    frames = {"files": _get_frame(source), "test": _get_frame(test), "production": _get_frame(production)}
    frame = frames["files"]
    overrides = _list_overrides(settings, label, positive, negative, test=test, production=production)
    classifiers = classifiers or {}
    job = load_job(_list_paths(source), overrides, has_frame=frame is not None, classifiers=classifiers)
    if frames["test"] is not None and frame is None and not job.data.files:
        raise InputError("No table was given for training. Pass it first: reportgen.run(table, test=...)")
    for key, value in frames.items():
        if value is not None and getattr(job.data, key):
            raise InputError(f"A DataFrame replaces data.{key}; pass one or the other.")
    with ReportRenderer() as renderer, open_progress_reporter(quiet=not progress) as reporter:
        return run_job(
            job, Path(output), renderer, reporter, frames=[*frames.values()], classifiers=classifiers
        )


def evaluate(
    run: Run | StrPath,
    source: TableSource,
    *,
    label: str | int | None = None,
    positive: Any = None,
    negative: Any = None,
    production: TableSource | None = None,
    settings: Mapping[str, Any] | None = None,
    output: StrPath | None = None,
    progress: bool = False,
) -> Run:
    """Test the detector of `run` on the labelled rows of `source` that it never saw, and publish the result.

    `source` is a job file, one or more table paths, or a DataFrame. Without `output`, the new run is
    published beside `run`. The other parameters and the exceptions are those of `reportgen.run`.
    """
    overrides = _list_overrides(settings, label, positive, negative, production=production)
    with ReportRenderer() as renderer, open_progress_reporter(quiet=not progress) as reporter:
        frames = InputFrames(files=_get_frame(source), production=_get_frame(production))
        frozen_run = FrozenRun.from_path(_get_run_path(run))
        job = load_evaluation_job(
            frozen_run, _list_paths(source), overrides, has_frame=frames.files is not None
        )
        if frames.production is not None and job.data.production:
            raise InputError("A DataFrame replaces data.production; pass one or the other.")
        return run_evaluation(
            frozen_run, job, None if output is None else Path(output), renderer, reporter, frames
        )


def load(run: Run | StrPath) -> Scorer:
    """Check the hashes of the run directory `run`, and return its detector: call `predict(frame)` on it."""
    return Scorer.from_path(_get_run_path(run))


def _get_run_path(run: Run | StrPath) -> Path:
    path = run if isinstance(run, str | os.PathLike) else getattr(run, "path", None)
    if not isinstance(path, str | os.PathLike):
        raise InputError("run must be the path of a run directory, or the result of reportgen.run.")
    return Path(path)


def _list_overrides(
    settings: Mapping[str, Any] | None,
    label: object,
    positive: object,
    negative: object,
    **tables: TableSource | None,
) -> list[Setting]:
    """Return `settings`, followed by the other parameters as the `data` keys of the same names."""
    if not isinstance(settings, Mapping | None):
        raise InputError('settings must be a mapping of job file keys, such as {"costs.miss": 9000}.')
    options = {"label": label, "positive": positive, "negative": negative}
    options |= {key: _list_paths(value) or None for key, value in tables.items()}
    overrides = [(parse_key(key), _to_builtin(value)) for key, value in (settings or {}).items()]
    return overrides + [
        (("data", key), _to_builtin(value)) for key, value in options.items() if value is not None
    ]


def _get_frame(source: TableSource | None) -> pd.DataFrame | None:
    """Return `source` if it is a DataFrame. Does not import pandas, so that the renderer starts first."""
    return source if "pandas" in sys.modules and isinstance(source, pd.DataFrame) else None


def _list_paths(source: TableSource | None) -> list[Path]:
    if source is None or _get_frame(source) is not None:
        return []
    paths: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(
            "source, test and production must be a path, a non-empty list of paths, or a pandas DataFrame."
        )
    return [Path(path) for path in paths]


def _to_builtin(value: Any) -> Any:
    """Recursively convert NumPy scalars and arrays, which the job schema rejects, to built-in types."""
    if isinstance(value, Mapping):
        return {key: _to_builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_to_builtin(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
