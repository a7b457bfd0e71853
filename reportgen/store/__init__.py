"""Run directories: writing, signing, the ledger, and reading runs of every record format."""

lazy from reportgen.store.integrity import require_intact
lazy from reportgen.store.ledger import CorruptLedgerError, read_ledger
lazy from reportgen.store.model_loader import load_run_detector
lazy from reportgen.store.reader import IntegrityError, StoredRun, open_run
lazy from reportgen.store.record_builder import build_record, write_artifacts, write_record
lazy from reportgen.store.writer import RunWriter

__all__ = [
    "CorruptLedgerError",
    "IntegrityError",
    "RunWriter",
    "StoredRun",
    "build_record",
    "load_run_detector",
    "open_run",
    "read_ledger",
    "require_intact",
    "write_artifacts",
    "write_record",
]
