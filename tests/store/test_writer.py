import shutil
from datetime import timedelta

import numpy as np
import pytest

from reportgen.exceptions import MachineError
from reportgen.store import layout
from reportgen.store.fingerprints import RowSet
from reportgen.store.ledger import get_utc_now
from reportgen.store.links import generate_run_name
from reportgen.store.writer import RunWriter


def make_test_rows(start, stop):
    return {"contents": RowSet(np.arange(start, stop, dtype=np.uint64))}


TEST_ROWS = make_test_rows(0, 100)


def complete_run(writer, exit_code=0):
    for name in layout.CURRENT_LAYOUT.hashed_by_ledger:
        writer.write_file(name, name.encode())
    return writer.publish_run(exit_code, None)


def create_run(directory, exit_code=0, choice=b"choice"):
    with RunWriter(directory) as writer:
        writer.freeze_choice(choice, TEST_ROWS)
        return complete_run(writer, exit_code)


def create_unpublished_run(directory, choice, rows=TEST_ROWS):
    with RunWriter(directory) as writer:
        return writer.freeze_choice(choice, rows)


def list_names(directory):
    return {path.name for path in directory.iterdir()}


def test_run_writer_probe_creates_no_files(tmp_path):
    RunWriter(tmp_path / "output" / "job")
    assert list_names(tmp_path) == set()


def test_run_writer_uncreatable_directory_raises_immediately(tmp_path):
    (tmp_path / "output").touch()
    with pytest.raises(MachineError, match=r"Cannot write to .*--output"):
        RunWriter(tmp_path / "output" / "job")


def test_publish_run_staging_directory_is_hidden_until_published(tmp_path):
    with RunWriter(tmp_path) as writer:
        writer.freeze_choice(b"choice", TEST_ROWS)
        assert list_names(tmp_path) == {f".{writer.name}", "ledger.jsonl"}
        run = complete_run(writer)
    assert list_names(tmp_path) == {run.name, "ledger.jsonl", "latest", "latest-passed"}
    assert list_names(run) == {*layout.parse_checksums((run / "SHA256SUMS").read_bytes()), "SHA256SUMS"}


@pytest.mark.parametrize("exit_code", [3, 4])
def test_publish_run_nonzero_exit_code_keeps_latest_passed(tmp_path, exit_code):
    passed, other = create_run(tmp_path), create_run(tmp_path, exit_code)
    assert ((tmp_path / "latest-passed").resolve(), (tmp_path / "latest").resolve()) == (passed, other)


def test_publish_run_slow_run_does_not_move_latest_backwards(tmp_path):
    with RunWriter(tmp_path) as slow_writer:
        slow_writer.freeze_choice(b"choice", TEST_ROWS)
        later_run = create_run(tmp_path)
        assert complete_run(slow_writer).is_dir()
    assert (tmp_path / "latest").resolve() == (tmp_path / "latest-passed").resolve() == later_run


def test_publish_run_future_dated_latest_is_replaced(tmp_path):
    (tmp_path / "latest").symlink_to(generate_run_name(get_utc_now() + timedelta(days=400)))
    assert create_run(tmp_path) == (tmp_path / "latest").resolve()


def test_freeze_choice_removes_only_stale_staging_paths(tmp_path):
    stale_name, link = (f".{generate_run_name(get_utc_now())}" for _ in range(2))
    for name in (stale_name, ".git", "elsewhere"):
        (tmp_path / name).mkdir()
        (tmp_path / name / ".in-use").touch()
    (tmp_path / link).symlink_to("elsewhere")
    (tmp_path / f"{stale_name}.latest").symlink_to(stale_name[1:])
    create_run(tmp_path)
    assert {name for name in list_names(tmp_path) if name.startswith(".")} == {".git", link}
    assert list_names(tmp_path / "elsewhere") == {".in-use"}


def test_freeze_choice_counts_distinct_overlapping_choices_including_unpublished(tmp_path):
    shutil.rmtree(create_run(tmp_path, choice=b"archived"))
    first = create_unpublished_run(tmp_path, b"abandoned")
    create_unpublished_run(tmp_path, b"abandoned")
    create_unpublished_run(tmp_path, b"other rows", make_test_rows(500, 600))
    create_unpublished_run(tmp_path, b"current")
    reuse = create_unpublished_run(tmp_path, b"current", make_test_rows(60, 160))
    assert (reuse.other_choices, reuse.overlap, reuse.since) == (2, 0.4, first.since)
