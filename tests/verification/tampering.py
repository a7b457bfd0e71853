"""Helpers that edit a copy of a run and recompute its hashes."""

import gzip
import hashlib
import json

from reportgen.store.reader import open_run
from reportgen.store.verify_instructions import build_verify_instructions
from tests.helpers import (
    StubRenderer,
    invoke_verify,
)


def compute_digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def rewrite_checksums(run):
    paths = sorted(path for path in run.iterdir() if not path.name.startswith("SHA256SUMS"))
    (run / "SHA256SUMS").write_text("".join(f"{compute_digest(path)}  {path.name}\n" for path in paths))


def edit_json(path, key_path, transform):
    content = part = json.loads(path.read_bytes())
    *parents, last = key_path.split(".")
    for key in parents:
        part = part[int(key) if key.isdigit() else key]
    part[last] = transform(part[last])
    path.write_text(json.dumps(content))


def edit_scores(run, column, transform):
    """Change the last row, which is a test row."""
    *lines, last = gzip.decompress((run / "scores.csv.gz").read_bytes()).decode().splitlines()
    cells = last.split(",")
    cells[column] = str(transform(float(cells[column])))
    (run / "scores.csv.gz").write_bytes(gzip.compress("\n".join([*lines, ",".join(cells), ""]).encode()))


def rewrite_all_hashes(run):
    """Make the hashes consistent, so that only recomputation, the ledger or a signature detects an edit."""
    edit_json(
        run / "record.json", "hashes", lambda hashes: {name: compute_digest(run / name) for name in hashes}
    )
    stored = open_run(run)
    reports = StubRenderer().render_reports(stored.read_file("record.json"), stored.read_attachments())
    (run / "report.html").write_bytes(reports.html)
    (run / "report.pdf").write_bytes(reports.pdf)
    (run / "VERIFY.txt").write_bytes(build_verify_instructions(stored.record))
    rewrite_ledger_entries(run)


def rewrite_ledger_entries(run):
    frozen, published = map(json.loads, (run / "ledger-entries.jsonl").read_text().splitlines())
    first = json.dumps(frozen | {"choice": compute_digest(run / "choice.json")}) + "\n"
    published["frozen"] = hashlib.sha256(first.encode()).hexdigest()
    published["hashes"] = {name: compute_digest(run / name) for name in published["hashes"]}
    (run / "ledger-entries.jsonl").write_text(first + json.dumps(published) + "\n")
    rewrite_checksums(run)


def run_checks(*arguments):
    """Return the exit code and, by name, the checks that did not pass."""
    result = invoke_verify(*arguments, "--json")
    checks = result.json["checks"]
    return result.exit_code, {check["check"]: check for check in checks if check["result"] != "passed"}
