"""Resolves `gate.no_worse_than` to the stored run that holds the recommended detector."""

from pathlib import Path
from typing import NamedTuple

from reportgen.exceptions import InputError
from reportgen.schema.job import BASELINE_LINK_NAMES
from reportgen.schema.model import SCORE_COLUMN_MODEL
from reportgen.store import layout
from reportgen.store.approvals import reject_evaluation
from reportgen.store.integrity import check_published_record, require_intact
from reportgen.store.ledger import CorruptLedgerError, Ledger, RunAcceptedEntry, read_ledger
from reportgen.store.links import (
    LinkEntry,
    find_champion_entry,
    find_run_directory,
    has_started_before,
    list_link_history,
    load_job_ledger,
)
from reportgen.store.reader import IntegrityError, StoredRun, open_run

MISSING_RUN_FIX = (
    "Restore that run, set gate.no_worse_than to its new path, or choose another baseline with "
    "`reportgen accept RUN --by NAME`."
)


class StoredDetector(NamedTuple):
    """The candidate of `run` or, if `is_existing`, its `data.score` column at the "existing" option."""

    run: StoredRun
    is_existing: bool = False


def resolve_baseline(setting: str, job_directory: Path) -> StoredDetector | None:
    """Return the detector that `setting`, a link name or a path, stands for; None if there is none yet."""
    ledger = load_job_ledger(job_directory)
    if setting not in BASELINE_LINK_NAMES:
        path = Path(setting)
        if not path.exists():
            path = find_run_directory(job_directory, path.name) or path
        return _follow_recommendation(_open_intact_run(path), job_directory)
    entries = _list_link_entries(setting, ledger, job_directory)
    link = job_directory / setting
    if not entries and link.is_symlink():  # It predates this ledger.
        if not link.exists():
            raise InputError(f"{link} points to {link.readlink()}, which no longer exists. {MISSING_RUN_FIX}")
        return _follow_recommendation(_open_intact_run(link), job_directory)
    for entry in entries:
        directory = find_run_directory(job_directory, entry.run)
        if directory is None:  # Treating this as a first run would disable the gate.
            raise InputError(
                f'by the ledger, "{setting}" is run {entry.run}, which no longer exists in {job_directory}. '
                f"{MISSING_RUN_FIX}"
            )
        if detector := _follow_recommendation(_open_intact_run(directory), job_directory):
            return detector
    return None


def _list_link_entries(link_name: str, ledger: Ledger, job_directory: Path) -> list[LinkEntry]:
    """Return the entries that may give the baseline, newest first. An approval resets every link's."""
    if link_name == layout.CHAMPION_LINK:
        champion = find_champion_entry(ledger, job_directory)
        return [champion] if champion else []
    history = list_link_history(ledger.entries, link_name)
    approvals = ledger.select_entries(RunAcceptedEntry)
    if not approvals:
        return [*reversed(history)]
    # A run that started before the approval was not compared with the accepted detector.
    later_names = {entry.run for entry in ledger.entries[ledger.entries.index(approvals[-1]) :]}
    later = [e for e in history if e.run in later_names and not has_started_before(e.run, approvals[-1].time)]
    return [*reversed(later), approvals[-1]]


def _open_intact_run(path: Path) -> StoredRun:
    run = open_run(path)
    require_intact(run)
    reject_evaluation(run, "be a baseline")
    check_published_record(run, _read_adjacent_ledger(run))
    return run


def _read_adjacent_ledger(run: StoredRun) -> Ledger:
    try:
        return read_ledger(run.path.parent / layout.LEDGER_FILE)
    except CorruptLedgerError as error:
        raise InputError(str(error)) from None
    except OSError as error:
        raise InputError(f"{run.path}: cannot read the ledger beside it: {error.strerror}.") from None


def _follow_recommendation(run: StoredRun, job_directory: Path) -> StoredDetector | None:
    """Return the detector that `run` recommended, or its own candidate if it was accepted."""
    accepted = {entry.record for entry in _read_adjacent_ledger(run).select_entries(RunAcceptedEntry)}
    visited_names = set()
    while run.record.run not in visited_names:
        record = run.record
        visited_names.add(record.run)
        detector = record.recommendation.detector
        if run.compute_digest(layout.RECORD_FILE) in accepted or detector == "candidate":
            return StoredDetector(run)
        if detector == "existing":
            return StoredDetector(run, is_existing=True)
        if detector == "none" or not record.baseline or not (reference := record.baseline.reference_run):
            return None
        directory = _find_holder_directory(run, reference.run, job_directory)
        if directory is None and run.format == 1 and record.gate.exit_code == 0:
            return StoredDetector(run)  # Version 0.1 required only the last run that passed to be kept.
        if directory is None:
            raise InputError(
                f"{run.path} recommended keeping the detector of run {reference.run}, which no longer "
                f"exists beside it. {MISSING_RUN_FIX}"
            )
        holder = _open_intact_run(directory)
        if run.format > 1:  # Its reference is already the holder. In format 1 it is the previous run.
            is_existing = reference.model == SCORE_COLUMN_MODEL != holder.record.choice.model
            return StoredDetector(holder, is_existing)
        run = holder
    raise IntegrityError(run.path, "its chain of baselines leads back to itself")


def _find_holder_directory(run: StoredRun, name: str, job_directory: Path) -> Path | None:
    """Search beside `run`, then in this job's directory, then in those of the other jobs."""
    directories = [run.path.parent, job_directory]
    directories += [path.parent for path in job_directory.parent.glob(f"*/{layout.LEDGER_FILE}")]
    return next(filter(None, (find_run_directory(directory, name) for directory in directories)), None)
