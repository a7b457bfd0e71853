"""Counts the other choices that a job's ledger shows to have been tested on a run's test rows."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from reportgen.schema.migrations import CURRENT_FORMAT, InvalidDocumentError
from reportgen.schema.record import RowReuse, load_choice
from reportgen.store.fingerprints import RowSet
from reportgen.store.layout import CHOICE_FILE, RUN_NAME_PATTERN, compute_sha256
from reportgen.store.ledger import ChoiceFrozenEntry, Ledger


def count_reuse(
    job_directory: Path,
    ledger: Ledger,
    choice_json: bytes,
    test_rows: Mapping[str, RowSet],
    evaluated_run: str | None = None,
) -> RowReuse:
    """Return the uses of `test_rows`, by kind of row identity, by choices other than `choice_json`.

    `evaluated_run` names the run whose choice it is, in an evaluation.
    """
    own_key = _get_choice_key(choice_json)
    key_by_hash = {compute_sha256(choice_json): own_key}
    overlap_by_hash: dict[str, float] = {}
    for entry in _list_competing_entries(ledger, evaluated_run):
        identities = test_rows.keys() & entry.sketches.keys()
        overlap = max(
            (test_rows[name].estimate_overlap(entry.sketches[name]) for name in identities), default=0
        )
        if overlap > 0:
            overlap_by_hash[entry.choice] = max(overlap, overlap_by_hash.get(entry.choice, 0))
            if entry.choice not in key_by_hash and (content := _read_choice_file(job_directory, entry)):
                key_by_hash[entry.choice] = _get_choice_key(content)
    other_hashes = [digest for digest in overlap_by_hash if key_by_hash.get(digest) != own_key]
    return RowReuse(
        other_choices=len({key_by_hash.get(digest, digest) for digest in other_hashes}),
        overlap=max((overlap_by_hash[digest] for digest in other_hashes), default=0),
        since=ledger.entries[0].time,
    )


def _list_competing_entries(ledger: Ledger, evaluated_run: str | None) -> list[ChoiceFrozenEntry]:
    """Return the tests whose results could have guided a choice.

    Monitoring the champion tries no alternative to a later training run, and a training run cannot have
    guided a choice that was frozen before it.
    """
    entries = ledger.select_entries(ChoiceFrozenEntry)
    if evaluated_run is None:
        return [entry for entry in entries if not entry.evaluates_champion]
    source_index = next((i for i, entry in enumerate(entries) if entry.run == evaluated_run), len(entries))
    return [entry for index, entry in enumerate(entries) if entry.evaluates or index < source_index]


def _get_choice_key(content: bytes) -> str:
    """Return a key of the choice in `content` that does not depend on its record format."""
    for record_format in range(CURRENT_FORMAT, 0, -1):  # choice.json does not state its format.
        with suppress(InvalidDocumentError):
            choice = load_choice(content, record_format)
            # Formats list different options. The validation cost tells fits of one model apart.
            values = (choice.model, choice.weight, choice.threshold, choice.block_threshold)
            return f"{values!r} {choice.cost:.9g}"
    return compute_sha256(content)


def _read_choice_file(job_directory: Path, entry: ChoiceFrozenEntry) -> bytes | None:
    """Return the choice.json that `entry` hashes, or None if its run is unpublished, archived or modified."""
    path = job_directory / entry.run / CHOICE_FILE
    with suppress(OSError):
        if RUN_NAME_PATTERN.fullmatch(entry.run) and path.is_file():
            content = path.read_bytes()
            return content if compute_sha256(content) == entry.choice else None
    return None
