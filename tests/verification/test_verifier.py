import shutil

import pytest

from tests.factories import copy_run, get_shared_run, make_key_pair
from tests.helpers import (
    invoke_cli,
    invoke_verify,
)
from tests.verification.tampering import (
    edit_json,
    rewrite_all_hashes,
    run_checks,
)

REQUIRED_FILES = (
    *("record.json", "choice.json", "scores.csv.gz", "model.zip", "seen.npz"),
    *("report.pdf", "report.html", "ledger-entries.jsonl", "SHA256SUMS", "VERIFY.txt"),
)


def test_verify_archived_run_passes_and_lists_limitations(run):
    result = invoke_verify(run.rename(run.with_name("March review")))
    assert result.exit_code == 0
    for expected_text in (
        "only internal consistency",
        "Not recomputed",
        "no ledger.jsonl beside it",
        "--data",
    ):
        assert expected_text in result.stdout


def test_verify_rehashed_unmodified_run_passes(run):
    rewrite_all_hashes(run)
    assert run_checks(run) == (0, {})


@pytest.mark.parametrize("name", REQUIRED_FILES)
@pytest.mark.parametrize("corruption", ["missing", "truncated", "symlink"])
def test_verify_corrupt_file_fails(run, name, corruption):
    content = (run / name).read_bytes()
    (run / name).unlink()
    if corruption == "truncated":
        (run / name).write_bytes(content[: len(content) // 2])
    if corruption == "symlink":
        (run / name).symlink_to(get_shared_run("plain") / name)
    assert run_checks(run)[0] == 3


def test_verify_foreign_path_in_checksums_is_not_read(run):
    with (run / "SHA256SUMS").open("a") as sums:
        sums.write(f"{'0' * 64}  ../missing.txt\n")
    assert run_checks(run) == (0, {})


def test_verify_run_renamed_to_other_run_fails(run):
    assert "entries" in run_checks(run.rename(run.with_name("20200101T000000Z-00000000")))[1]


def test_verify_rehashed_edit_fails_against_ledger(tmp_path):
    run = copy_run(get_shared_run("plain"), tmp_path, with_ledger=True)
    edit_json(run / "record.json", "reuse.other_choices", lambda count: count + 1)
    rewrite_all_hashes(run)
    exit_code, checks = run_checks(run)
    assert (exit_code, set(checks)) == (3, {"ledger"})


def test_verify_truncated_ledger_fails_and_foreign_ledger_is_unavailable(tmp_path):
    run, ledger = copy_run(get_shared_run("plain"), tmp_path, with_ledger=True), tmp_path / "ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().splitlines(keepends=True)[0])
    assert run_checks(run)[0] == 3
    shutil.copy(get_shared_run("signed").parent / "ledger.jsonl", ledger)
    assert run_checks(run)[0] == 4


def test_verify_key_requires_matching_signature(tmp_path):
    signed = get_shared_run("signed")
    key, other_key = signed.parents[2] / "public.pem", make_key_pair(tmp_path)[1]
    assert "signed by the given key" in invoke_verify(signed, "--key", key).stdout
    assert "another key" in run_checks(signed, "--key", other_key)[1]["signature"]["detail"]
    assert "not signed" in run_checks(get_shared_run("plain"), "--key", key)[1]["signature"]["detail"]
    assert invoke_verify(signed, "--key", tmp_path / "private.pem").exit_code == 2
    forged = copy_run(signed, tmp_path)
    rewrite_all_hashes(forged)
    exit_code, checks = run_checks(forged, "--key", key)
    assert (exit_code, set(checks)) == (3, {"signature"})


def test_open_run_newer_format_exits_2_for_every_command(run, tmp_path):
    edit_json(run / "record.json", "format", lambda _: 99)
    for arguments in (("verify",), ("compare", run), ("score", run), ("render", "--output", tmp_path)):
        result = invoke_cli(*arguments, run)
        assert result.exit_code == 2
        assert "format 99, which is newer" in result.stderr
