"""`reportgen accept`: makes a run the champion, and appends the approval to its job's ledger."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reportgen.exceptions import InputError
from reportgen.store import integrity, layout
from reportgen.store.approvals import describe_approval, reject_evaluation, sign_approval, summarize_approval
from reportgen.store.ledger import RunAcceptedEntry, get_utc_now, lock_ledger
from reportgen.store.links import restore_links
from reportgen.store.probe import check_job_directory
from reportgen.store.reader import open_run
from reportgen.store.signing import load_private_key
lazy from reportgen.store.model_loader import load_run_detector

MAX_NAME_LENGTH = 200
MAX_REASON_LENGTH = 2000


@dataclass(frozen=True)
class Acceptance:
    path: Path  # The run directory.
    entry: RunAcceptedEntry

    @property
    def champion_link(self) -> Path:
        return self.path.parent / layout.CHAMPION_LINK

    def to_dict(self) -> dict[str, Any]:
        return {"run": str(self.path), "champion": str(self.champion_link), **summarize_approval(self.entry)}

    def format_lines(self) -> list[str]:
        return [describe_approval(self.entry), f"Its detector is now the champion: {self.champion_link}"]


def accept_run(path: Path, *, by: str, reason: str | None = None, key_path: Path | None = None) -> Acceptance:
    """Approve the candidate of the run at `path` in the name of `by`, signed by the key at `key_path`.

    Raises InputError if the run is modified, cannot be loaded, or has no ledger beside it.
    """
    by, reason = _clean_text(by, "--by", MAX_NAME_LENGTH), _clean_text(reason, "--reason", MAX_REASON_LENGTH)
    if not by:
        raise InputError("--by is empty. Give the name of the person who accepts the run.")
    key = load_private_key(key_path, "--key") if key_path else None
    run = open_run(path)
    integrity.require_intact(run)
    reject_evaluation(run, "become the champion")
    integrity.check_report_hashes(run)
    load_run_detector(run)
    job_directory = run.path.parent
    ledger_path = job_directory / layout.LEDGER_FILE
    if not ledger_path.is_file():
        raise InputError(
            f"{run.path} has no {layout.LEDGER_FILE} beside it to record the approval. "
            "Copy the run into its job's directory, such as output/NAME, and accept it there."
        )
    check_job_directory(job_directory)
    with layout.translate_write_errors(job_directory), lock_ledger(ledger_path) as ledger:
        integrity.check_published_record(run, ledger)
        entry = RunAcceptedEntry(
            previous=ledger.head_hash,
            time=get_utc_now(),
            run=run.record.run,
            by=by,
            reason=reason or None,
            record=run.compute_digest(layout.RECORD_FILE),
            entries=run.compute_digest(layout.LEDGER_ENTRIES_FILE),
        )
        entry = sign_approval(entry, key) if key else entry
        ledger.append_entry(entry)
        restore_links(ledger, job_directory)
    return Acceptance(run.path, entry)


def _clean_text(text: str | None, option: str, max_length: int) -> str:
    """Return `text` on one line. Control characters could forge a line of `verify` or `history`."""
    text = " ".join((text or "").split())
    if len(text) > max_length or not text.replace("\u200c", "").replace("\u200d", "").isprintable():
        raise InputError(f"{option} must be printable text of at most {max_length:,} characters.")
    return text
