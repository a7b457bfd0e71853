import errno
import fcntl
import hashlib
import json
import os

import filelock
import pytest

from reportgen.store.ledger import (
    ChoiceFrozenEntry,
    CorruptLedgerError,
    get_utc_now,
    lock_ledger,
    read_ledger,
)


def append_run(ledger_path, run):
    with lock_ledger(ledger_path) as ledger:
        ledger.append_entry(
            ChoiceFrozenEntry(
                previous=ledger.head_hash, time=get_utc_now(), run=run, choice="c", test_rows=1, sketches={}
            )
        )


def read_run_names(ledger_path):
    return [entry.run for entry in read_ledger(ledger_path).entries]


@pytest.fixture
def ledger_path(tmp_path):
    for run in "abc":
        append_run(tmp_path / "ledger.jsonl", run)
    return tmp_path / "ledger.jsonl"


def test_append_entry_each_line_hashes_previous_line(ledger_path):
    lines = ledger_path.read_bytes().splitlines(keepends=True)
    hashes = [hashlib.sha256(line).hexdigest() for line in lines]
    assert [json.loads(line)["previous"] for line in lines] == [None, *hashes[:-1]]


def test_append_entry_after_interrupted_append_drops_or_completes_tail(ledger_path):
    content_before = ledger_path.read_bytes()
    for size in range(content_before.rindex(b"\n", 0, -1) + 1, len(content_before), 7):
        ledger_path.write_bytes(content_before[:size])
        append_run(ledger_path, "d")
        assert read_run_names(ledger_path) == (
            ["a", "b", "c", "d"] if size == len(content_before) - 1 else ["a", "b", "d"]
        )


def test_append_entry_tail_without_newline_is_kept(ledger_path):
    ledger_path.write_bytes(ledger_path.read_bytes().rstrip())
    append_run(ledger_path, "d")
    assert read_run_names(ledger_path) == ["a", "b", "c", "d"]


def test_append_entry_disk_full_leaves_ledger_unchanged(ledger_path, monkeypatch):
    before, write = ledger_path.read_bytes(), os.write

    def write_partially(descriptor, content):
        if ledger_path.stat().st_size > len(before):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, content[:20])

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "write", write_partially)
        append_run(ledger_path, "d")
    assert ledger_path.read_bytes() == before


@pytest.mark.parametrize(
    ("edit", "line_number"),
    [
        (lambda lines: [lines[0].replace(b'"run":"a"', b'"run":"x"'), *lines[1:]], 2),
        (lambda lines: lines[1:], 1),
        (lambda lines: [lines[0], lines[2]], 2),
        (lambda lines: [lines[0], lines[2], lines[1]], 2),
        (lambda lines: [*lines, b"\xff\n"], 4),
    ],
)
def test_lock_ledger_edited_ledger_raises_without_modifying(ledger_path, edit, line_number):
    edited = b"".join(edit(ledger_path.read_bytes().splitlines(keepends=True)))
    ledger_path.write_bytes(edited)
    with pytest.raises(CorruptLedgerError, match=f"line {line_number} "):
        append_run(ledger_path, "d")
    assert ledger_path.read_bytes() == edited


def test_lock_ledger_reads_through_locked_descriptor(ledger_path, monkeypatch):
    lock_descriptor = filelock.lock_descriptor

    def lock_and_rename(descriptor, **options):
        is_locked = lock_descriptor(descriptor, **options)
        ledger_path.rename(ledger_path.with_name("renamed"))  # A second open by path would find nothing.
        return is_locked

    monkeypatch.setattr(filelock, "lock_descriptor", lock_and_rename)
    append_run(ledger_path, "d")
    assert read_run_names(ledger_path.with_name("renamed")) == ["a", "b", "c", "d"]
    assert not ledger_path.exists()


def test_lock_ledger_excludes_flock_until_exit(ledger_path):
    with ledger_path.open("rb") as file:
        with lock_ledger(ledger_path), pytest.raises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
