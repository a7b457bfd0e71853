"""File names of a run directory in each record format, checksums, and writes outside a run."""

import hashlib
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from reportgen.exceptions import InputError, MachineError

REPORT_PDF = "report.pdf"
REPORT_HTML = "report.html"
RECORD_FILE = "record.json"
CHOICE_FILE = "choice.json"
SCORES_FILE = "scores.csv.gz"
PRODUCTION_FILE = "production.csv.gz"
MODEL_FILE = "model.zip"
SEEN_FILE = "seen.npz"
INPUT_PATHS_FILE = "input-paths.json"
LEDGER_ENTRIES_FILE = "ledger-entries.jsonl"
INSTRUCTIONS_FILE = "VERIFY.txt"
CHECKSUMS_FILE = "SHA256SUMS"
CHECKSUMS_SIGNATURE_FILE = "SHA256SUMS.sig"
RECORD_SIGNATURE_FILE = "record.json.sig"  # Attached to the PDF, which cannot contain its own signature.
ATTACHED_FILES = (RECORD_FILE, CHOICE_FILE, SCORES_FILE, PRODUCTION_FILE, RECORD_SIGNATURE_FILE)

LEDGER_FILE = "ledger.jsonl"
LATEST_LINK = "latest"
LATEST_PASSED_LINK = "latest-passed"
CHAMPION_LINK = "champion"
LATEST_EVALUATION_LINK = "latest-evaluation"
RUN_LINKS = (LATEST_LINK, LATEST_PASSED_LINK, CHAMPION_LINK, LATEST_EVALUATION_LINK)
RUN_NAME_PATTERN = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{8}")


@dataclass(frozen=True)
class RunLayout:
    """The files of one record format, grouped by the document that stores their hashes.

    `removable_files` may be deleted before a run is shared. The record does not hash them, because it is
    attached to the PDF and a hash would confirm a guess of their content. `optional_files` exist only if the
    record hashes them.
    """

    model_file: str
    removable_files: tuple[str, ...] = ()
    optional_files: tuple[str, ...] = ()

    @property
    def hashed_by_record(self) -> tuple[str, ...]:
        return CHOICE_FILE, SCORES_FILE, self.model_file, SEEN_FILE

    @property
    def hashed_by_ledger(self) -> tuple[str, ...]:
        return RECORD_FILE, REPORT_HTML, REPORT_PDF, INSTRUCTIONS_FILE, *self.removable_files

    @property
    def hashed_by_checksums(self) -> tuple[str, ...]:
        return *self.hashed_by_record, *self.hashed_by_ledger, LEDGER_ENTRIES_FILE


_LAYOUT_BY_FORMAT = {
    1: RunLayout("model.skops"),
    2: RunLayout(MODEL_FILE, removable_files=(INPUT_PATHS_FILE,), optional_files=(PRODUCTION_FILE,)),
}
CURRENT_LAYOUT = _LAYOUT_BY_FORMAT[max(_LAYOUT_BY_FORMAT)]


def get_layout(record_format: int) -> RunLayout:
    return _LAYOUT_BY_FORMAT[record_format]


def compute_sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def format_checksums(hashes: Mapping[str, str]) -> bytes:
    """Return `hashes` (file name to hex digest) in the format of `sha256sum`."""
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(hashes.items())).encode()


def parse_checksums(content: bytes) -> dict[str, str]:
    """Return the hex digest of each file name in `sha256sum` output. Malformed lines are skipped."""
    lines = re.findall(r"^([0-9a-f]{64}) [ *](?:\./)?(.+?)\r?$", content.decode(errors="replace"), re.M)
    return {name: digest for digest, name in lines}


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an OSError into a MachineError that names `path`."""
    try:
        yield
    except OSError as error:
        raise MachineError(
            f"Cannot write to {path}: {error.strerror or error}. "
            "Free disk space, grant write permission, or set --output to another path."
        ) from error


def write_atomically(path: Path, content: bytes) -> None:
    with open_atomically(path) as file:
        file.write(content)


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block succeeds. `path` must not be a run's file."""
    reject_run_file(path)
    if path.is_dir():
        raise InputError(f"{path} is a directory. Set --output to a file name.")
    with translate_write_errors(path):
        if path.exists() and not path.is_file():  # A device or a pipe, such as /dev/stdout.
            with path.open("wb") as file:
                yield file
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = path.with_name(f".{secrets.token_hex(8)}.partial")
        try:
            with temporary_path.open("xb") as file:
                yield file
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


def reject_run_file(path: Path) -> None:
    """Raise InputError if writing to `path` would overwrite a ledger or a file of a published run."""
    target = path.resolve()
    exists_in_run = (target.parent / RECORD_FILE).exists() and target.exists()
    protected_names = {CHECKSUMS_FILE, CHECKSUMS_SIGNATURE_FILE, RECORD_SIGNATURE_FILE}.union(
        *((*layout.hashed_by_checksums, *layout.optional_files) for layout in _LAYOUT_BY_FORMAT.values())
    )
    if (exists_in_run and target.name in protected_names) or target.name == LEDGER_FILE:
        raise InputError(f"{path} belongs to a run, and a run is never overwritten. Choose another --output.")
