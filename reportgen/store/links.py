"""The links of a job directory, such as `latest` and `champion`. The ledger determines their targets."""

import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from reportgen.exceptions import InputError
from reportgen.store import layout
from reportgen.store.ledger import (
    AnyLedgerEntry,
    Ledger,
    RunAcceptedEntry,
    RunPublishedEntry,
    get_utc_now,
    lock_ledger,
    parse_entry,
)
from reportgen.store.reader import StoredRun

CHAMPION_RECOMMENDATIONS = ("candidate", "existing")  # The detectors that a run itself holds.
# The links that follow the newest run, and the runs that each considers.
RECENCY_LINKS: dict[str, Callable[[RunPublishedEntry], bool]] = {
    layout.LATEST_LINK: lambda entry: entry.evaluates is None,
    layout.LATEST_PASSED_LINK: lambda entry: entry.evaluates is None and entry.exit_code == 0,
    layout.LATEST_EVALUATION_LINK: lambda entry: entry.evaluates is not None,
}

type LinkEntry = RunPublishedEntry | RunAcceptedEntry


def generate_run_name(created: datetime) -> str:
    """Return a name that sorts by `created`: its suffix starts with the milliseconds in hexadecimal."""
    return f"{_format_name_prefix(created)}{secrets.randbits(20):05x}"


def _format_name_prefix(time: datetime) -> str:
    return f"{time:%Y%m%dT%H%M%SZ}-{time.microsecond // 1000:03x}"


def has_started_later(run_name: str, other_name: str, now: datetime) -> bool:
    """Return whether `run_name` started after `other_name`. A start after `now` is a clock error."""
    return other_name < run_name <= f"{_format_name_prefix(now)}fffff"


def has_started_before(run_name: str, time: datetime) -> bool:
    return run_name < _format_name_prefix(time)


def list_link_history(entries: Iterable[AnyLedgerEntry], link_name: str) -> list[RunPublishedEntry]:
    """Return the successive targets of `link_name`, a key of RECENCY_LINKS."""
    history: list[RunPublishedEntry] = []
    for entry in entries:
        if not isinstance(entry, RunPublishedEntry) or not RECENCY_LINKS[link_name](entry):
            continue
        if not (history and has_started_later(history[-1].run, entry.run, entry.time)):
            history.append(entry)
    return history


def find_champion_entry(ledger: Ledger, job_directory: Path) -> LinkEntry | None:
    """Return the entry that made the current champion; None if there is none."""
    for entry in reversed(ledger.entries):
        if isinstance(entry, RunAcceptedEntry) or (isinstance(entry, RunPublishedEntry) and entry.champion):
            return entry
    return _infer_champion_entry(ledger, job_directory)


def _infer_champion_entry(ledger: Ledger, job_directory: Path) -> RunPublishedEntry | None:
    """Read the recommendations of the runs whose entries, written by version 0.1, lack `champion`."""
    entries = [entry for entry in ledger.select_entries(RunPublishedEntry) if entry.champion is None]
    successor = None
    for entry in reversed(list_link_history(entries, layout.LATEST_PASSED_LINK)):
        try:
            path = find_run_directory(job_directory, entry.run) or job_directory / entry.run
            detector = StoredRun(path).record.recommendation.detector
        except InputError:  # Version 0.1 required only the last run that passed to be kept.
            return successor or entry
        if detector in CHAMPION_RECOMMENDATIONS:
            return entry
        successor = entry if detector == "baseline" else successor
    return None


def find_link_targets(ledger: Ledger, job_directory: Path) -> dict[str, str]:
    """Return the run name of each link for which `ledger` has one."""
    entries: dict[str, LinkEntry | None] = {
        name: next(reversed(list_link_history(ledger.entries, name)), None) for name in RECENCY_LINKS
    }
    entries[layout.CHAMPION_LINK] = find_champion_entry(ledger, job_directory)
    return {name: entry.run for name, entry in entries.items() if entry}


def find_run_directory(job_directory: Path, run_name: str) -> Path | None:
    """Return the directory or link in `job_directory` that holds `run_name`, even under another name."""
    if not layout.RUN_NAME_PATTERN.fullmatch(run_name):
        return None
    if (job_directory / run_name).is_dir():
        return job_directory / run_name
    paths = (path for path in job_directory.glob("[!.]*") if not layout.RUN_NAME_PATTERN.fullmatch(path.name))
    return next((path.resolve() for path in sorted(paths) if _read_run_name(path) == run_name), None)


def _read_run_name(directory: Path) -> str | None:
    with suppress(InputError, OSError):
        entry = parse_entry(StoredRun(directory).read_file(layout.LEDGER_ENTRIES_FILE).partition(b"\n")[0])
        return entry.run if entry else None
    return None


def stage_link(job_directory: Path, link_name: str, target: str) -> Path:
    """Create a hidden link to `target`, for a rename to `link_name`. Call it under the ledger's lock."""
    link = job_directory / f".{generate_run_name(get_utc_now())}.{link_name}"
    link.symlink_to(target, target_is_directory=True)
    return link


def restore_links(ledger: Ledger, job_directory: Path) -> None:
    """Complete interrupted publications, and correct lost or wrong links. `ledger` must be locked."""
    published_names = {entry.run for entry in ledger.select_entries(RunPublishedEntry)}
    for path in job_directory.glob(".*"):
        is_recorded = path.name[1:] in published_names and layout.RUN_NAME_PATTERN.fullmatch(path.name[1:])
        if is_recorded and not (job_directory / path.name[1:]).exists():
            path.rename(job_directory / path.name[1:])
    for link_name, run_name in find_link_targets(ledger, job_directory).items():
        link = job_directory / link_name
        if not layout.RUN_NAME_PATTERN.fullmatch(run_name):
            continue
        target = (find_run_directory(job_directory, run_name) or job_directory / run_name).name
        is_current = link.is_symlink() and link.readlink() == Path(target)
        if not is_current and _read_run_name(link) != run_name:  # A link may follow its run to an archive.
            stage_link(job_directory, link_name, target).replace(link)


def load_job_ledger(job_directory: Path) -> Ledger:
    """Return the ledger after `restore_links`, so that every run that it lists has been published."""
    path = job_directory / layout.LEDGER_FILE
    if not path.is_file():
        return Ledger(path, b"")
    with layout.translate_write_errors(job_directory), lock_ledger(path) as ledger:
        restore_links(ledger, job_directory)
    return ledger
