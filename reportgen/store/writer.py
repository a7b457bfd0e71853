"""Writes a run to a hidden staging directory and publishes it with one rename."""

import logging
import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from pydantic import ValidationError
lazy import filelock
lazy from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from reportgen.exceptions import ReportgenError
from reportgen.schema.comparison import Recommendation
from reportgen.schema.dataset import SplitPins
from reportgen.schema.record import RowReuse
from reportgen.store import layout, links
from reportgen.store.fingerprints import CONTENT_IDENTITY, RowSet
from reportgen.store.layout import compute_sha256, translate_write_errors
from reportgen.store.ledger import (
    ChoiceFrozenEntry,
    Ledger,
    RunAcceptedEntry,
    RunPublishedEntry,
    get_utc_now,
    lock_ledger,
)
from reportgen.store.probe import check_job_directory
from reportgen.store.reuse import count_reuse

logger = logging.getLogger(__name__)

# Locked while the writing process is alive. Created and removed only under the ledger's lock.
STAGING_LOCK_FILE = ".in-use"


class RunWriter:
    """A run in `job_directory`: call `freeze_choice`, then `write_file`, then `publish_run`.

    The constructor probes the directory and restores its links. Leaving the `with` block removes an
    unpublished run. `evaluated_run` names the run that an evaluation applies.

    Attributes:
        split_pins: Those of the job's latest run that has any.
        recommendation, has_baseline: From the run's record. They decide whether it becomes the champion.
    """

    def __init__(self, job_directory: Path, evaluated_run: str | None = None) -> None:
        check_job_directory(job_directory)
        ledger = links.load_job_ledger(job_directory)
        self.split_pins = _find_split_pins(ledger)
        self.recommendation: Recommendation | None = None
        self.has_baseline = False
        self._initial_entry_count = len(ledger.entries)
        self._needs_completion = False
        self.created = get_utc_now()
        self.name = links.generate_run_name(self.created)
        self.hashes: dict[str, str] = {}
        self.job_directory = job_directory
        self._evaluated_run = evaluated_run
        self._ledger_path = job_directory / layout.LEDGER_FILE
        self._staging_directory = job_directory / f".{self.name}"
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            if self._needs_completion:  # The ledger lists the run, so an interruption must not lose it.
                with suppress(ReportgenError):
                    links.load_job_ledger(self.job_directory)
            else:
                shutil.rmtree(self._staging_directory, ignore_errors=True)

    def write_file(self, name: str, content: bytes) -> None:
        with translate_write_errors(self.job_directory), (self._staging_directory / name).open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        self.hashes[name] = compute_sha256(content)

    def read_file(self, name: str) -> bytes:
        return (self._staging_directory / name).read_bytes()

    def read_attachments(self) -> dict[str, bytes]:
        return {name: self.read_file(name) for name in layout.ATTACHED_FILES if name in self.hashes}

    def freeze_choice(
        self, choice_json: bytes, test_rows: Mapping[str, RowSet], pins: SplitPins | None = None
    ) -> RowReuse:
        """Write choice.json and append its ledger entry, which remains even if the run is never published.

        `test_rows` maps each kind of row identity to the test set. Returns the earlier uses of those rows.
        """
        sketches = {identity: row_set.encode_sketch() for identity, row_set in test_rows.items()}
        with translate_write_errors(self.job_directory):
            self.job_directory.mkdir(parents=True, exist_ok=True)
            with lock_ledger(self._ledger_path) as ledger:
                links.restore_links(ledger, self.job_directory)
                _remove_stale_staging_paths(self.job_directory)
                self._create_staging_directory()
                self.write_file(layout.CHOICE_FILE, choice_json)
                self._frozen_entry = ChoiceFrozenEntry(
                    previous=ledger.head_hash,
                    time=get_utc_now(),
                    run=self.name,
                    choice=self.hashes[layout.CHOICE_FILE],
                    test_rows=len(test_rows[CONTENT_IDENTITY].fingerprints),
                    sketches=sketches,
                    pins=pins.model_dump(mode="json") if pins else None,
                    evaluates=self._evaluated_run,
                    evaluates_champion=self._evaluates_champion(ledger),
                )
                ledger.append_entry(self._frozen_entry)
        return count_reuse(self.job_directory, ledger, choice_json, test_rows, self._evaluated_run)

    def publish_run(self, exit_code: int, signing_key: Ed25519PrivateKey | None) -> Path:
        """Append the ledger entry, rename the staging directory, update the links, and return the run's path.

        Every step that needs disk space precedes the ledger entry; only renames follow it.
        """
        with translate_write_errors(self.job_directory), lock_ledger(self._ledger_path) as ledger:
            entry = RunPublishedEntry(
                previous=ledger.head_hash,
                time=get_utc_now(),
                run=self.name,
                frozen=compute_sha256(self._frozen_entry.serialize_line()),
                hashes={name: self.hashes[name] for name in layout.CURRENT_LAYOUT.hashed_by_ledger},
                exit_code=exit_code,
                champion=self._evaluated_run is None and self._becomes_champion(ledger, exit_code),
                evaluates=self._evaluated_run,
            )
            self._finalize_files(entry, signing_key)
            staged_links = self._stage_links(ledger, entry)
            ledger.append_entry(entry)
            self._needs_completion = True
            run_directory = self._staging_directory.rename(self.job_directory / self.name)
            for name, link in staged_links.items():
                link.replace(self.job_directory / name)
            _sync_directory(self.job_directory)
            self._needs_completion = False
        return run_directory

    def _create_staging_directory(self) -> None:
        self._staging_directory.mkdir()
        lock_file = self._cleanup.enter_context((self._staging_directory / STAGING_LOCK_FILE).open("wb"))
        filelock.lock_descriptor(lock_file.fileno())

    def _finalize_files(self, entry: RunPublishedEntry, signing_key: Ed25519PrivateKey | None) -> None:
        lines = self._frozen_entry.serialize_line() + entry.serialize_line()
        self.write_file(layout.LEDGER_ENTRIES_FILE, lines)
        checksums = layout.format_checksums(self.hashes)
        self.write_file(layout.CHECKSUMS_FILE, checksums)
        if signing_key:
            self.write_file(layout.CHECKSUMS_SIGNATURE_FILE, signing_key.sign(checksums))
        self._cleanup.close()
        (self._staging_directory / STAGING_LOCK_FILE).unlink()
        _sync_directory(self._staging_directory)

    def _evaluates_champion(self, ledger: Ledger) -> bool | None:
        if self._evaluated_run is None:
            return None
        champion = links.find_champion_entry(ledger, self.job_directory)
        return champion is not None and champion.run == self._evaluated_run

    def _becomes_champion(self, ledger: Ledger, exit_code: int) -> bool:
        """Return whether this run replaces the champion, which may have changed since the run started."""
        recommendation = self.recommendation
        if exit_code or not recommendation or recommendation.detector not in links.CHAMPION_RECOMMENDATIONS:
            return False
        current = links.find_champion_entry(ledger, self.job_directory)
        if current is None or ledger.entries.index(current) < self._initial_entry_count:
            return True
        # A run that had a baseline was compared with an earlier champion, not with the current one.
        if self.has_baseline or isinstance(current, RunAcceptedEntry):
            return False
        return not links.has_started_later(current.run, self.name, get_utc_now())

    def _stage_links(self, ledger: Ledger, entry: RunPublishedEntry) -> dict[str, Path]:
        """Return a hidden link to this run for each link that `entry` moves."""
        names = [layout.CHAMPION_LINK] if entry.champion else []
        entries = [*ledger.entries, entry]
        names += [
            name for name in links.RECENCY_LINKS if links.list_link_history(entries, name)[-1:] == [entry]
        ]
        staged_links = {}
        for name in names:
            staged_links[name] = links.stage_link(self.job_directory, name, self.name)
            self._cleanup.callback(staged_links[name].unlink, missing_ok=True)
        return staged_links


def _find_split_pins(ledger: Ledger) -> SplitPins | None:
    for entry in reversed(ledger.select_entries(ChoiceFrozenEntry)):
        with suppress(ValidationError):
            return SplitPins.model_validate(entry.pins)
    return None


def _remove_stale_staging_paths(job_directory: Path) -> None:
    """Remove the staging directories and links of terminated processes. Other hidden paths are kept."""
    for path in job_directory.glob(".*"):
        run_name, _, link_name = path.name[1:].partition(".")
        if not layout.RUN_NAME_PATTERN.fullmatch(run_name):
            continue
        try:
            if link_name in layout.RUN_LINKS and path.is_symlink():
                path.unlink()
            elif not link_name and not path.is_symlink() and not _is_locked(path):
                shutil.rmtree(path)
        except OSError as error:  # It may belong to another user.
            logger.debug("Cannot remove stale staging path %s: %s", path, error)


def _is_locked(staging_directory: Path) -> bool:
    with suppress(FileNotFoundError), (staging_directory / STAGING_LOCK_FILE).open("r+b") as lock_file:
        return not filelock.lock_descriptor(lock_file.fileno(), blocking=False)
    return False


def _sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
