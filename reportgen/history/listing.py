"""`reportgen history`: lists the runs in a job directory or an output directory."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from reportgen.console import align_columns
from reportgen.exceptions import InputError
from reportgen.formatting import format_count
from reportgen.history.differences import RECOMMENDATION_PHRASES, VERDICT_PHRASES
from reportgen.history.key_metrics import KEY_METRICS, extract_key_metrics
from reportgen.schema.comparison import GateResult, Recommendation
from reportgen.schema.evaluation import TrendVerdict
from reportgen.schema.metrics import ConfidenceInterval
from reportgen.schema.selection import DetectorChoice
from reportgen.store.approvals import describe_approval, summarize_approval
from reportgen.store.layout import LEDGER_FILE, RECORD_FILE, RUN_NAME_PATTERN
from reportgen.store.ledger import (
    ChoiceFrozenEntry,
    CorruptLedgerError,
    Ledger,
    RunAcceptedEntry,
    RunPublishedEntry,
    read_ledger,
)
from reportgen.store.links import find_champion_entry
from reportgen.store.reader import StoredRun


@dataclass(frozen=True)
class RunSummary:
    """The listed parts of a record. Retaining whole records would take about 1 MB per run."""

    path: Path
    name: str
    created: datetime
    currency: str
    choice: DetectorChoice
    gate: GateResult
    recommendation: Recommendation
    metrics: dict[str, ConfidenceInterval]
    evaluated_run: str | None = None  # Only for an evaluation, like `verdict`.
    verdict: TrendVerdict | None = None

    @classmethod
    def from_path(cls, path: Path) -> Self:
        record = StoredRun(path).record
        currency, metrics = record.job.costs.currency, extract_key_metrics(record)
        return cls(
            path,
            record.run,
            record.created,
            currency,
            record.choice,
            record.gate,
            record.recommendation,
            metrics,
            record.monitoring.source.run if record.monitoring else None,
            record.monitoring.comparison.verdict if record.monitoring else None,
        )

    @property
    def gate_status(self) -> str:
        return self.gate.status if self.gate.conditions else "none"

    def format_outcome(self) -> str:
        """Return the detector that a training run recommended, or the verdict of an evaluation."""
        if self.verdict:
            return f"(evaluation: {VERDICT_PHRASES[self.verdict]})"
        return RECOMMENDATION_PHRASES[self.recommendation.detector]

    def format_metric(self, key: str) -> str:
        interval = self.metrics.get(key)
        return KEY_METRICS[key].format_value(interval, self.currency) if interval else "-"


@dataclass(frozen=True)
class JobHistory:
    directory: Path
    runs: list[RunSummary]  # Oldest first.
    notes: list[str]
    champion: str | None = None  # A run name.
    approvals: Sequence[RunAcceptedEntry] = ()  # Oldest first.

    def get_approvals(self, run: RunSummary) -> list[RunAcceptedEntry]:
        return [entry for entry in self.approvals if entry.run == run.name]

    @cached_property
    def metric_keys(self) -> list[str]:
        return [key for key in KEY_METRICS if any(key in run.metrics for run in self.runs)]

    def format_lines(self) -> list[str]:
        header = [
            "Run",
            "Model",
            "Gate",
            "Recommended",
            *(KEY_METRICS[key].title for key in self.metric_keys),
        ]
        rows = [
            [
                run.path.name + (" (champion)" if run.name == self.champion else ""),
                f"{run.choice.model} of {run.evaluated_run}" if run.evaluated_run else run.choice.model,
                run.gate_status,
                run.format_outcome(),
                *map(run.format_metric, self.metric_keys),
            ]
            for run in self.runs
        ]
        title = f"{self.directory}: {format_count(len(rows), 'run')}"
        return [
            title,
            *align_columns([header, *rows]),
            *self.notes,
            *map(describe_approval, self.approvals),
            "",
        ]

    def to_dicts(self) -> list[dict[str, Any]]:
        return [
            {
                "run": str(run.path),
                "created": run.created.isoformat(),
                "choice": run.choice.model_dump(include={"model", "weight", "threshold"}),
                "figures": {key: interval.model_dump() for key, interval in run.metrics.items()},
                "exit_code": run.gate.exit_code,
                "recommendation": run.recommendation.model_dump(),
                "evaluates": run.evaluated_run,
                "verdict": run.verdict,
                "champion": run.name == self.champion,
                "approvals": list(map(summarize_approval, self.get_approvals(run))),
            }
            for run in self.runs
        ]


def read_history(directory: Path) -> list[JobHistory]:
    """Return the history of `directory` and of each of its subdirectories that contains runs."""
    if not directory.is_dir():
        raise InputError(
            f"{directory} is not a directory. Specify one that contains runs, such as output/NAME."
        )
    if _is_run_directory(directory):
        raise InputError(f"{directory} is a single run. Specify its parent: {directory.resolve().parent}")
    directory = directory.resolve()
    job_directories = [directory, *(p for p in _list_subdirectories(directory) if not _is_run_directory(p))]
    jobs = [job for job in map(_read_job_history, job_directories) if job.runs or job.notes]
    if not jobs:
        raise InputError(f"{directory} contains no runs. Specify a directory that does, such as output/NAME.")
    return jobs


def _read_job_history(directory: Path) -> JobHistory:
    # A copy that dereferences links has `latest` as a directory too. The one named after the run wins.
    paths = sorted(
        filter(_is_run_directory, _list_subdirectories(directory)),
        key=lambda path: not RUN_NAME_PATTERN.fullmatch(path.name),
    )
    runs: dict[str, RunSummary] = {}
    notes = []
    for path in paths:
        try:
            run = RunSummary.from_path(path)
            runs.setdefault(run.name, run)
        except InputError as error:
            notes.append(f"Skipped: {error}")
    try:
        ledger = read_ledger(directory / LEDGER_FILE)
    except CorruptLedgerError as error:
        ledger = Ledger(directory / LEDGER_FILE, b"")
        notes.append(str(error))
    notes += _describe_absent_runs(ledger, {*runs, *(path.name for path in paths)})
    champion = find_champion_entry(ledger, directory)
    if champion and champion.run not in runs:
        notes.append(f"The champion is run {champion.run}, which is no longer in this directory.")
    return JobHistory(
        directory,
        sorted(runs.values(), key=lambda run: run.created),
        notes,
        champion.run if champion else None,
        ledger.select_entries(RunAcceptedEntry),
    )


def _describe_absent_runs(ledger: Ledger, present_names: set[str]) -> list[str]:
    published = {entry.run for entry in ledger.select_entries(RunPublishedEntry)}
    frozen = {entry.run for entry in ledger.select_entries(ChoiceFrozenEntry)}
    names_by_state = {
        "no longer in this directory": published - present_names,
        "that chose a detector but did not finish": frozen - published,
    }
    return [
        f"The ledger also has {format_count(len(names), 'run')} {state}."
        for state, names in names_by_state.items()
        if names
    ]


def _list_subdirectories(directory: Path) -> list[Path]:
    """Exclude hidden staging directories, and links such as `latest`."""
    return sorted(path for path in directory.glob("[!.]*") if path.is_dir() and not path.is_symlink())


def _is_run_directory(path: Path) -> bool:
    return bool(RUN_NAME_PATTERN.fullmatch(path.name)) or (path / RECORD_FILE).exists()
