"""ledger.jsonl: a hash chain with one line per frozen choice, published run and approval.

The keys and event names are a permanent format. To add an event, add a subclass of `LedgerEntry` to
`AnyLedgerEntry`; a key that is added to an existing event needs a default.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from io import FileIO
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, JsonValue, TypeAdapter, ValidationError
lazy import filelock

from reportgen.exceptions import ReportgenError
from reportgen.schema.base import FrozenModel
from reportgen.store.layout import compute_sha256


def _is_absent(value: object) -> bool:
    return value is None


class LedgerEntry(FrozenModel):
    previous: str | None  # SHA-256 of the previous line, including its newline.
    time: datetime
    run: str

    def serialize_line(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"


class ChoiceFrozenEntry(LedgerEntry):
    """Appended before any test row is scored."""

    event: Literal["frozen"] = "frozen"
    choice: str  # SHA-256 of choice.json.
    test_rows: int
    sketches: dict[str, str]  # A bottom-k sketch of the test rows per kind of row identity.
    # `SplitPins`, as plain JSON so that a change of that model cannot invalidate a ledger.
    pins: dict[str, JsonValue] | None = None
    # Only in an evaluation: the run whose detector it applies, and whether that run was then the champion.
    evaluates: str | None = Field(default=None, exclude_if=_is_absent)
    evaluates_champion: bool | None = Field(default=None, exclude_if=_is_absent)


class RunPublishedEntry(LedgerEntry):
    """Appended immediately before the staging directory is renamed."""

    event: Literal["published"] = "published"
    frozen: str  # SHA-256 of the run's "frozen" line.
    hashes: dict[str, str]
    exit_code: int
    champion: bool | None = None  # Whether the run became the champion; absent in version 0.1.
    evaluates: str | None = Field(default=None, exclude_if=_is_absent)


class RunAcceptedEntry(LedgerEntry):
    """Appended by `reportgen accept`. A signature covers the keys in this order, so they are fixed."""

    event: Literal["accepted"] = "accepted"
    by: str
    reason: str | None
    record: str  # SHA-256 of record.json.
    entries: str  # SHA-256 of ledger-entries.jsonl, which hashes the reports.
    public_key: str | None = None  # The raw Ed25519 key and its signature, in base64.
    signature: str | None = None


type AnyLedgerEntry = ChoiceFrozenEntry | RunPublishedEntry | RunAcceptedEntry


class CorruptLedgerError(ReportgenError):
    """A ledger line is malformed or breaks the hash chain. `detail` omits the path and the fix."""

    def __init__(self, path: Path, line_number: int, cause: str) -> None:
        self.detail = f"line {line_number} {cause}"
        super().__init__(
            f"{path}: {self.detail}, so the ledger was edited or corrupted. Restore it from a backup, "
            "or rename it to start a new ledger."
        )


@cache
def _build_entry_adapter() -> TypeAdapter[AnyLedgerEntry]:
    return TypeAdapter(Annotated[AnyLedgerEntry, Field(discriminator="event")])


def parse_entry(line: bytes) -> AnyLedgerEntry | None:
    """Return the entry in `line`, or None if it is malformed."""
    try:
        return _build_entry_adapter().validate_json(line)
    except ValidationError:
        return None


class Ledger:
    """The entries in `content` and their original lines. The constructor validates the hash chain."""

    def __init__(self, path: Path, content: bytes) -> None:
        *complete_lines, tail = content.split(b"\n")
        # A valid tail lacks only its newline. Any other tail is an interrupted append, and is ignored.
        if tail and parse_entry(tail):
            complete_lines.append(tail)
        self.lines: list[bytes] = []
        self.entries: list[AnyLedgerEntry] = []
        for line_number, line in enumerate(complete_lines, start=1):
            entry = parse_entry(line)
            if entry is None:
                raise CorruptLedgerError(path, line_number, "is not a ledger entry")
            if entry.previous != self.head_hash:
                raise CorruptLedgerError(path, line_number, "does not contain the previous line's hash")
            self.lines.append(line + b"\n")
            self.entries.append(entry)

    @property
    def head_hash(self) -> str | None:
        return compute_sha256(self.lines[-1]) if self.lines else None

    def select_entries[EntryT: LedgerEntry](self, entry_type: type[EntryT]) -> list[EntryT]:
        return [entry for entry in self.entries if isinstance(entry, entry_type)]


class LockedLedger(Ledger):
    """A ledger that is read and appended through `file`, the descriptor that holds its lock.

    On network file systems, using a second descriptor can release the lock, fail, or return stale data.
    """

    def __init__(self, path: Path, file: FileIO) -> None:
        file.seek(0)
        super().__init__(path, file.readall())
        self._descriptor = file.fileno()

    def append_entry(self, entry: AnyLedgerEntry) -> None:
        """Append `entry` durably. On failure, truncate the file to its last complete entry."""
        line = entry.serialize_line()
        expected_size = sum(map(len, self.lines))
        valid_size = min(expected_size, os.fstat(self._descriptor).st_size)
        pending = b"\n" * (expected_size - valid_size) + line
        try:
            os.ftruncate(self._descriptor, valid_size)
            while pending:
                pending = pending[os.write(self._descriptor, pending) :]
            os.fsync(self._descriptor)
        except BaseException:
            os.ftruncate(self._descriptor, valid_size)
            raise
        self.lines.append(line)
        self.entries.append(entry)


def read_ledger(path: Path) -> Ledger:
    """Read the ledger without a lock; a concurrent append is an incomplete tail. A missing file is empty."""
    return Ledger(path, path.read_bytes() if path.is_file() else b"")


@contextmanager
def lock_ledger(path: Path) -> Iterator[LockedLedger]:
    """Open or create the ledger at `path` and hold an exclusive lock on it.

    The lock is `flock` on the ledger itself, so it also excludes version 0.1, and the kernel releases it
    if the process is killed.
    """
    with path.open("a+b", buffering=0) as file:
        filelock.lock_descriptor(file.fileno(), poll_interval=0.01)
        yield LockedLedger(path, file)


def get_utc_now() -> datetime:
    return datetime.now(UTC)
