"""Checks of the hashes that link a run's files. Each compares original bytes and raises IntegrityError."""

import os
import re
from collections.abc import Iterable, Mapping

from reportgen.exceptions import InputError
from reportgen.schema.record import load_choice
from reportgen.store.layout import (
    ATTACHED_FILES,
    CHECKSUMS_FILE,
    CHOICE_FILE,
    LEDGER_ENTRIES_FILE,
    RECORD_FILE,
    RECORD_SIGNATURE_FILE,
    REPORT_HTML,
    REPORT_PDF,
    RUN_NAME_PATTERN,
    SCORES_FILE,
    compute_sha256,
    parse_checksums,
)
from reportgen.store.ledger import ChoiceFrozenEntry, Ledger, RunPublishedEntry, parse_entry
from reportgen.store.reader import IntegrityError, StoredPdf, StoredRun, open_pdf, translate_document_errors

HTML_RECORD_HASH = re.compile(rb'<meta name="reportgen-record" content="([0-9a-f]{64})"')


def require_intact(run: StoredRun) -> None:
    """Raise InputError unless `run` is a directory whose hashes match. Call it before loading the model."""
    if isinstance(run, StoredPdf):
        raise InputError(f"{run.path}: a PDF does not contain the detector. Specify the run directory.")
    for check in (check_record_hashes, check_checksums, check_choice, check_ledger_entries):
        check(run)


def check_checksums(run: StoredRun) -> None:
    checksums = parse_checksums(run.read_file(CHECKSUMS_FILE))
    signatures = [RECORD_SIGNATURE_FILE] if RECORD_SIGNATURE_FILE in checksums else []
    expected_names = (*run.layout.hashed_by_checksums, *run.optional_files, *signatures)
    if names := _find_modified_files(run, expected_names, checksums):
        raise IntegrityError(run.path, f"{CHECKSUMS_FILE} has a different hash, or none, for {names}")


def check_record_hashes(run: StoredRun) -> None:
    for name in (*run.layout.hashed_by_record, *run.optional_files):
        if name in ATTACHED_FILES or not isinstance(run, StoredPdf):
            run.read_verified(name)


def check_choice(run: StoredRun) -> None:
    with translate_document_errors(run.path, CHOICE_FILE):
        choice = load_choice(run.read_file(CHOICE_FILE), run.format)
    if keys := ", ".join(key for key, value in choice if value != getattr(run.record.choice, key)):
        raise IntegrityError(run.path, f"{RECORD_FILE} and {CHOICE_FILE} disagree on the choice's {keys}")


def check_report_hashes(run: StoredRun) -> None:
    """Check that the reports embed the record's hash, and that the PDF attaches the directory's files."""
    with open_pdf(run.path, run.read_file(REPORT_PDF)) as pdf:
        keywords = pdf.metadata.keywords if pdf.metadata else None
    embedded_hashes = {REPORT_PDF: (keywords or "").partition("reportgen-record:")[2][:64]}
    if not isinstance(run, StoredPdf):
        match = HTML_RECORD_HASH.search(run.read_file(REPORT_HTML))
        embedded_hashes[REPORT_HTML] = match[1].decode() if match else ""
    for name, digest in embedded_hashes.items():
        if digest != run.compute_digest(RECORD_FILE):
            raise IntegrityError(run.path, f"{name} was not rendered from this {RECORD_FILE}")
    if not isinstance(run, StoredPdf):
        stored_pdf = StoredPdf(run.path / REPORT_PDF)
        for name in (RECORD_FILE, CHOICE_FILE, SCORES_FILE, *run.optional_files):
            if stored_pdf.read_file(name) != run.read_file(name):
                raise IntegrityError(run.path, f"{REPORT_PDF} attaches another {name} than the directory's")


def check_ledger_entries(run: StoredRun) -> None:
    frozen, published = read_ledger_entries(run)
    hashes = published.hashes | {CHOICE_FILE: frozen.choice}
    if names := _find_modified_files(run, (CHOICE_FILE, *run.layout.hashed_by_ledger), hashes):
        raise IntegrityError(run.path, f"the run's ledger entries have a different hash for {names}")
    run_names = {frozen.run, published.run, run.record.run}
    if RUN_NAME_PATTERN.fullmatch(run.path.name):  # An archive may rename it, but not to another run's name.
        run_names.add(run.path.name)
    if len(run_names) > 1:
        listed_names = " and ".join(sorted(run_names))
        raise IntegrityError(run.path, f"its directory, record and ledger entries name {listed_names}")
    if (published.exit_code, frozen.test_rows) != (run.record.gate.exit_code, run.record.data.test.rows):
        raise IntegrityError(
            run.path, "the run's ledger entries have a different exit code or test row count"
        )


def check_published_record(run: StoredRun, ledger: Ledger) -> None:
    """Check that `ledger`, if it lists the run, published this record. The record hashes the model."""
    for entry in ledger.select_entries(RunPublishedEntry):
        if entry.run == run.record.run and entry.hashes.get(RECORD_FILE) != run.compute_digest(RECORD_FILE):
            raise IntegrityError(
                run.path, f"the ledger beside the run has a different hash for {RECORD_FILE}"
            )


def read_ledger_entries(run: StoredRun) -> tuple[ChoiceFrozenEntry, RunPublishedEntry]:
    lines = run.read_file(LEDGER_ENTRIES_FILE).splitlines(keepends=True)
    match [parse_entry(line) for line in lines[:3]]:
        case [ChoiceFrozenEntry() as frozen, RunPublishedEntry() as published]:
            if published.frozen == compute_sha256(lines[0]):
                return frozen, published
    raise IntegrityError(run.path, f'{LEDGER_ENTRIES_FILE} is not a "frozen" entry and its "published" entry')


def list_removed_files(run: StoredRun) -> list[str]:
    """Return the layout's removable files that are absent from the run directory."""
    return [name for name in run.layout.removable_files if not os.path.lexists(run.path / name)]


def _find_modified_files(run: StoredRun, names: Iterable[str], hashes: Mapping[str, str]) -> str:
    """Return the comma-separated `names` that do not match `hashes`, skipping removed files."""
    removed = list_removed_files(run)
    return ", ".join(
        name for name in names if name not in removed and run.compute_digest(name) != hashes.get(name)
    )
