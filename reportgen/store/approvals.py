"""Signatures, checks and descriptions of the ledger's "accepted" entries."""

import base64
from pathlib import Path
from typing import Any

lazy from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from reportgen.exceptions import InputError
from reportgen.store.layout import CHAMPION_LINK, LEDGER_ENTRIES_FILE, LEDGER_FILE, RECORD_FILE
from reportgen.store.ledger import CorruptLedgerError, RunAcceptedEntry, read_ledger
from reportgen.store.reader import IntegrityError, StoredRun
from reportgen.store.signing import compute_key_fingerprint, is_valid_signature


def sign_approval(entry: RunAcceptedEntry, key: Ed25519PrivateKey) -> RunAcceptedEntry:
    public_key = base64.b64encode(key.public_key().public_bytes_raw()).decode()
    entry = entry.model_copy(update={"public_key": public_key})
    return entry.model_copy(update={"signature": base64.b64encode(key.sign(_get_message(entry))).decode()})


def _get_message(entry: RunAcceptedEntry) -> bytes:
    """Return the signed bytes: the entry's line without its last key, `signature`, and its newline."""
    return entry.model_dump_json(exclude={"signature"}).encode()


def find_signer(entry: RunAcceptedEntry) -> str | None:
    """Return the fingerprint of the key that signed `entry`; None if it has no valid signature."""
    try:
        key = Ed25519PublicKey.from_public_bytes(base64.b64decode(entry.public_key or ""))
        signature = base64.b64decode(entry.signature or "")
    except ValueError:
        return None
    return compute_key_fingerprint(key) if is_valid_signature(key, _get_message(entry), signature) else None


def check_approval(run: StoredRun, entry: RunAcceptedEntry) -> None:
    """Raise IntegrityError unless `entry` approves these bytes of `run`, with a valid signature or none."""
    for name, digest in ((RECORD_FILE, entry.record), (LEDGER_ENTRIES_FILE, entry.entries)):
        if run.compute_digest(name) != digest:
            raise IntegrityError(run.path, f"{entry.by} accepted a different {name}")
    if (entry.public_key or entry.signature) and find_signer(entry) is None:
        raise IntegrityError(run.path, f"the approval by {entry.by} does not match its signature")


def is_run_accepted(run: StoredRun) -> bool:
    """Return whether the ledger beside `run` holds an approval of it. An unreadable ledger holds none."""
    try:
        approvals = read_ledger(run.path.parent / LEDGER_FILE).select_entries(RunAcceptedEntry)
    except CorruptLedgerError, OSError:
        return False
    return any(entry.record == run.compute_digest(RECORD_FILE) for entry in approvals)


def stands_for_existing_detector(path: Path, run: StoredRun) -> bool:
    """Return whether `path`, which names `run`, is the link `champion` to its `data.score` detector."""
    is_recommended = run.record.recommendation.detector == "existing"
    return path.name == CHAMPION_LINK and is_recommended and not is_run_accepted(run)


def reject_evaluation(run: StoredRun, action: str) -> None:
    """Raise InputError if `run` is an evaluation. `action` completes "so it cannot"."""
    if monitoring := run.record.monitoring:
        raise InputError(
            f"{run.path} is an evaluation, so it cannot {action}. "
            f"Specify the run that it evaluated, {monitoring.source.run}."
        )


def summarize_approval(entry: RunAcceptedEntry) -> dict[str, Any]:
    """Return the keys that the --json output of `accept`, `verify` and `history` has for an approval."""
    return {
        "by": entry.by,
        "reason": entry.reason,
        "time": entry.time.isoformat(),
        "record_sha256": entry.record,
        "signed_by": find_signer(entry),
    }


def describe_approval(entry: RunAcceptedEntry) -> str:
    reason = f' The reason given is "{entry.reason}".' if entry.reason else ""
    signature = "The approval is not signed."
    if signer := find_signer(entry):
        signature = f"The approval is signed by the key with fingerprint {signer}."
    elif entry.public_key or entry.signature:
        signature = "The signature of the approval is NOT valid."
    return f"{entry.by} accepted run {entry.run} on {entry.time:%Y-%m-%d at %H:%M} UTC.{reason} {signature}"
