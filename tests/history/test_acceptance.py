import base64
import hashlib
import json
import shutil
import subprocess

import pytest

from reportgen.exceptions import InputError
from reportgen.history.acceptance import accept_run
from reportgen.verification.verifier import verify_run
from tests.factories import copy_run, get_shared_run, make_key_pair
from tests.helpers import StubRenderer, invoke_cli, invoke_verify
from tests.history.nightly import get_reference_name, make_night_table, read_links, run_night
from tests.verification.tampering import edit_json, rewrite_all_hashes, run_checks


@pytest.fixture
def run(tmp_path):
    return copy_run(get_shared_run("plain"), tmp_path / "job", with_ledger=True)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_accept_run_chains_approval_and_leaves_run_unchanged(run):
    files = read_files(run)
    payload = accept_run(run, by=" Analyst  A ", reason="Quarterly\nreview").to_dict()
    *_, previous_line, line = (run.parent / "ledger.jsonl").read_bytes().splitlines(keepends=True)
    entry, digest = json.loads(line), hashlib.sha256(files["record.json"]).hexdigest()
    assert entry["previous"] == hashlib.sha256(previous_line).hexdigest()
    assert (entry["event"], entry["record"], payload["record_sha256"]) == ("accepted", digest, digest)
    assert read_files(run) == files
    assert (run.parent / "champion").resolve() == run
    for result in (invoke_verify(run), invoke_cli("history", run.parent)):
        assert result.exit_code == 0
        assert f"Analyst A accepted run {run.name}" in result.stdout and "Quarterly review" in result.stdout
    [listed] = invoke_cli("history", run.parent, "--json").json["runs"]
    assert (listed["champion"], listed["approvals"][0]["by"]) == (True, "Analyst A")
    assert "Analyst A" in (run.parent / "history.html").read_text()


@pytest.mark.parametrize("link_name", ["latest", "latest-passed", "champion"])
def test_accept_run_rejected_run_makes_its_candidate_the_baseline(tmp_path, link_name):
    frame, weak = make_night_table(0, separation=4), "data.drop=[vendor, b, c, d]"
    run_night(tmp_path, frame, baseline=link_name)
    rejected, last = (run_night(tmp_path, frame, weak, baseline=link_name) for _ in range(2))
    assert (rejected.exit_code, last.exit_code) == (3, 3)
    accept_run(rejected.run_directory, by="Analyst A")
    for _ in range(2):
        later = run_night(tmp_path, frame, weak, baseline=link_name)
        assert (later.exit_code, get_reference_name(later)) == (0, rejected.run_directory.name)
    assert read_links(tmp_path / "output/job")["champion"] == rejected.run_directory.name


def test_verify_signed_approval_accepts_only_the_approvers_key(run, tmp_path):
    private_path, public_path = make_key_pair(tmp_path)
    accept_run(run, by="Analyst A", key_path=private_path)
    result = invoke_verify(run, "--key", public_path, "--json")
    assert (result.exit_code, result.json["signature_checked"]) == (0, False)
    assert result.json["approvals"][0]["signature_checked"]
    assert not invoke_verify(run, "--json").json["approvals"][0]["signature_checked"]
    assert run_checks(run, "--key", make_key_pair(run.parent)[1])[0] == 3


def test_verify_run_run_and_approval_have_different_keys_checks_both(tmp_path):
    run = copy_run(get_shared_run("signed"), tmp_path / "job", with_ledger=True)
    private_path, public_path = make_key_pair(tmp_path)
    accept_run(run, by="Analyst A", key_path=private_path)
    result = verify_run(
        run, StubRenderer(), [get_shared_run("signed").parents[2] / "public.pem", public_path]
    )
    assert result.has_passed("signature") and result.to_dict()["approvals"][0]["signature_checked"]


def test_sign_approval_signature_is_valid_for_openssl(run, tmp_path):
    private_path, public_path = make_key_pair(tmp_path)
    accept_run(run, by="Analyste é", reason='a "quoted" reason', key_path=private_path)
    line = (run.parent / "ledger.jsonl").read_bytes().splitlines()[-1]
    (tmp_path / "message").write_bytes(line.rpartition(b',"signature":')[0] + b"}")
    (tmp_path / "signature").write_bytes(base64.b64decode(json.loads(line)["signature"]))
    command = (
        f"openssl pkeyutl -verify -pubin -inkey {public_path.name} -rawin -in message -sigfile signature"
    )
    assert subprocess.run(command.split(), cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.parametrize("key", ["by", "reason", "record", "entries", "signature"])
def test_verify_edited_signed_approval_fails(run, tmp_path, key):
    accept_run(run, by="Analyst A", key_path=make_key_pair(tmp_path)[0])
    ledger_path = run.parent / "ledger.jsonl"
    *lines, line = ledger_path.read_text().splitlines(keepends=True)
    ledger_path.write_text("".join(lines) + json.dumps(json.loads(line) | {key: "edited"}) + "\n")
    exit_code, checks = run_checks(run)
    assert (exit_code, set(checks)) == (3, {"approvals"})


def test_accept_run_invalid_input_raises_and_appends_nothing(run, tmp_path):
    ledger = (run.parent / "ledger.jsonl").read_bytes()
    cases = [
        (run, {"by": " "}, "--by is empty"),
        (run, {"by": "A\x1b[2J"}, "printable"),
        (run, {"by": "A", "reason": "x" * 3000}, "--reason"),
        (run, {"by": "A", "key_path": make_key_pair(tmp_path)[1]}, "--key must be an Ed25519 private"),
        (run / "report.pdf", {"by": "A"}, "run directory"),
        (copy_run(run, tmp_path / "archive"), {"by": "A"}, r"no ledger\.jsonl"),
    ]
    for path, options, expected_text in cases:
        with pytest.raises(InputError, match=expected_text):
            accept_run(path, **options)
    edit_json(run / "record.json", "reuse.other_choices", lambda count: count + 1)
    rewrite_all_hashes(run)
    with pytest.raises(InputError, match="the ledger beside the run has a different hash"):
        accept_run(run, by="A")
    shutil.copy(get_shared_run("multiclass") / "model.zip", run)
    with pytest.raises(InputError, match=r"model\.zip"):
        accept_run(run, by="A")
    assert (run.parent / "ledger.jsonl").read_bytes() == ledger
