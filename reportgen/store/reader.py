"""Reads a published run of any record format from its directory or from its PDF's attachments."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

lazy import pypdf

from reportgen.exceptions import InputError
from reportgen.schema.migrations import InvalidDocumentError, UnsupportedFormatError
from reportgen.schema.record import Record, load_record
from reportgen.store.layout import (
    ATTACHED_FILES,
    CHOICE_FILE,
    LATEST_LINK,
    LEDGER_ENTRIES_FILE,
    RECORD_FILE,
    RECORD_SIGNATURE_FILE,
    REPORT_PDF,
    RunLayout,
    compute_sha256,
    get_layout,
)

UNHASHED_ATTACHMENTS = (RECORD_FILE, RECORD_SIGNATURE_FILE)  # The record hashes every other one.
MAX_ATTACHMENT_BYTES = 2**31 - 1
# The scores of millions of rows exceed the defaults of these pypdf settings.
PDF_SIZE_LIMITS = (
    *("maximum_declared_stream_length", "zlib_maximum_output_length"),
    *("stream_decoding_work_maximum_length", "embedded_files_maximum_output_length"),
)


class IntegrityError(InputError):
    """A run's file is missing, malformed or modified. `verify` reports `detail` as a failed check."""

    def __init__(self, run_path: Path, detail: str) -> None:
        super().__init__(f"{run_path}: {detail}. Use an intact copy of the run.")
        self.detail = detail


@contextmanager
def translate_document_errors(run_path: Path, file_name: str) -> Iterator[None]:
    """Convert a loader's error for `file_name` into IntegrityError, or InputError for a newer format."""
    try:
        yield
    except UnsupportedFormatError as error:
        raise InputError(f"{run_path}: {error}. Upgrade reportgen.") from None
    except InvalidDocumentError as error:
        raise IntegrityError(run_path, f"{file_name} is {error}") from None


class StoredRun:
    """A run directory. Only fixed file names are read, each once, and symbolic links are rejected."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._contents: dict[str, bytes] = {}
        self._digests: dict[str, str] = {}

    @cached_property
    def record(self) -> Record:
        """The record, migrated to the current format."""
        with translate_document_errors(self.path, RECORD_FILE):
            return load_record(self.read_file(RECORD_FILE))

    @property
    def format(self) -> int:
        """The record format in which the run was written."""
        return self.record.stored_format

    @property
    def layout(self) -> RunLayout:
        return get_layout(self.format)

    @property
    def optional_files(self) -> tuple[str, ...]:
        """The layout's optional files that this run has, according to its record."""
        return tuple(name for name in self.layout.optional_files if name in self.record.hashes)

    def has_file(self, name: str) -> bool:
        return (self.path / name).is_file()

    def read_file(self, name: str) -> bytes:
        """Return the file's original bytes."""
        if name not in self._contents:
            try:
                self._contents[name] = self._load_file(name)
            except OSError as error:
                raise InputError(f"{self.path}: cannot read {name}: {error.strerror}.") from None
        return self._contents[name]

    def compute_digest(self, name: str) -> str:
        if name not in self._digests:
            self._digests[name] = compute_sha256(self.read_file(name))
        return self._digests[name]

    def read_verified(self, name: str) -> bytes:
        """Return the file's bytes, or raise IntegrityError if they do not match the record's hash."""
        if self.compute_digest(name) != self.record.hashes.get(name):
            raise IntegrityError(self.path, f"{name} does not match its hash in {RECORD_FILE}")
        return self.read_file(name)

    def read_model(self) -> bytes:
        return self.read_verified(self.layout.model_file)

    def read_attachments(self) -> dict[str, bytes]:
        """Return the content of each existing file that the PDF attaches."""
        return {
            name: self.read_file(name) if name in UNHASHED_ATTACHMENTS else self.read_verified(name)
            for name in ATTACHED_FILES
            if self.has_file(name)
        }

    def _load_file(self, name: str) -> bytes:
        path = self.path / name
        if path.is_symlink() or not path.is_file():
            raise IntegrityError(
                self.path, f"{name} is {'not a regular file' if path.exists() else 'missing'}"
            )
        return path.read_bytes()


class StoredPdf(StoredRun):
    """A run's PDF without its directory. Its attachments are the run's files."""

    def has_file(self, name: str) -> bool:
        return name in self._attachments

    @cached_property
    def _attachments(self) -> dict[str, bytes]:
        with open_pdf(self.path, self.read_file(REPORT_PDF)) as pdf:
            attachments = pdf.attachments
            return {name: attachments[name][0] for name in ATTACHED_FILES if name in attachments}

    def _load_file(self, name: str) -> bytes:
        if name == REPORT_PDF:
            return self.path.read_bytes()
        if not self.has_file(name):
            raise IntegrityError(self.path, f"the PDF has no attachment {name}")
        return self._attachments[name]


def open_run(path: Path) -> StoredRun:
    """Open a run directory, its record.json or its PDF.

    Links are resolved once, so that a run which is published concurrently cannot change what is read.
    """
    path = path.parent if path.name == RECORD_FILE and path.is_file() else path
    if path.is_file() and path.suffix.lower() == ".pdf":
        return StoredPdf(path.resolve())
    if any((path / name).exists() for name in (RECORD_FILE, CHOICE_FILE, LEDGER_ENTRIES_FILE)):
        return StoredRun(path.resolve())
    if (path / LATEST_LINK).is_dir():
        raise InputError(f"{path} contains multiple runs. Specify one, such as {path / LATEST_LINK}.")
    cause = "is not a run" if path.exists() else "does not exist"
    raise InputError(f"{path} {cause}. Specify a run directory, such as output/NAME/latest, or its PDF.")


@contextmanager
def open_pdf(run_path: Path, content: bytes) -> Iterator[pypdf.PdfReader]:
    """Yield a reader of `content`. Any exception in the block becomes an IntegrityError."""
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # Corruption is reported once, by the exception.
    with pypdf.apply_configuration(None, **dict.fromkeys(PDF_SIZE_LIMITS, MAX_ATTACHMENT_BYTES)):
        try:
            yield pypdf.PdfReader(io.BytesIO(content))
        except Exception as error:  # pypdf raises arbitrary exception types for a corrupt file.
            raise IntegrityError(run_path, f"the PDF cannot be read ({error})") from None
