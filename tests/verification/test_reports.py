import shutil

import pypdf
import pytest
from pypdf.annotations import FreeText

from reportgen.store.reader import open_run
from tests.factories import copy_run, get_shared_run
from tests.helpers import (
    StubRenderer,
    invoke_verify,
    read_record,
)
from tests.verification.tampering import (
    rewrite_checksums,
    rewrite_ledger_entries,
    run_checks,
)


@pytest.mark.parametrize("name", ["report.pdf", "report.html"])
def test_verify_swapped_or_edited_report_fails(run, name):
    (run / name).write_bytes((run / name).read_bytes() + b"\n")
    rewrite_checksums(run)
    assert "entries" in run_checks(run)[1]
    shutil.copy(get_shared_run("signed") / name, run)
    rewrite_checksums(run)
    assert {"reports", "entries"} <= set(run_checks(run)[1])


@pytest.mark.parametrize("name", ["report.html", "report.pdf", "VERIFY.txt"])
def test_verify_edited_text_with_rehashing_fails(tmp_path, monkeypatch, name):
    run = copy_run(get_shared_run("signed"), tmp_path)
    if name == "report.pdf":
        writer = pypdf.PdfWriter(clone_from=run / name)
        writer.remove_page(1)
        writer.write(run / name)
    else:
        (run / name).write_text((run / name).read_text().replace("alerts", "alarms", 1))
    rewrite_ledger_entries(run)
    recorded_versions = read_record(run)["versions"]
    monkeypatch.setattr("reportgen.store.provenance.get_versions", recorded_versions.copy)
    exit_code, checks = run_checks(run)
    assert (exit_code, set(checks)) == (3, {"pages"})
    assert name in checks["pages"]["detail"]


def test_verify_directory_after_wording_change_passes(run, monkeypatch):
    monkeypatch.setattr("reportgen.verification.reports.build_verify_instructions", lambda _: b"New words")
    monkeypatch.setattr("reportgen.store.provenance.get_versions", lambda: {"reportgen": "99"})
    result = invoke_verify(run)
    assert result.exit_code == 0
    assert "the reports' text, beyond their hashes" in result.stdout


def test_verify_report_with_equal_text_lists_pictures_as_not_recomputed(run):
    assert "pictures" not in invoke_verify(run).stdout
    writer = pypdf.PdfWriter(clone_from=run / "report.pdf")
    writer.add_annotation(0, FreeText(text="No misses", rect=(0, 0, 50, 50)))
    writer.write(run / "report.pdf")
    rewrite_ledger_entries(run)
    assert "pictures and annotations in report.pdf" in invoke_verify(run).stdout


def test_verify_pdf_with_other_attachment_fails(run):
    stored = open_run(run)
    attachments = stored.read_attachments() | {"scores.csv.gz": b"other"}
    (run / "report.pdf").write_bytes(
        StubRenderer().render_reports(stored.read_file("record.json"), attachments).pdf
    )
    rewrite_ledger_entries(run)
    assert "another scores.csv.gz" in run_checks(run)[1]["reports"]["detail"]


def test_verify_lone_pdf_checks_signature_and_pages(tmp_path):
    signed = get_shared_run("signed")
    result = invoke_verify(
        shutil.copy(signed / "report.pdf", tmp_path),
        "--key",
        signed.parents[2] / "public.pem",
        "--json",
    )
    assert result.exit_code == 0
    assert {"figures", "pages", "signature"} <= {check["check"] for check in result.json["checks"]}


def test_verify_pdf_without_page_fails_unless_software_changed(tmp_path, monkeypatch):
    writer = pypdf.PdfWriter(clone_from=get_shared_run("signed") / "report.pdf")
    writer.remove_page(1)
    writer.write(tmp_path / "edited.pdf")
    recorded_versions = read_record(get_shared_run("signed"))["versions"]
    for versions, expected in ((recorded_versions, 3), (recorded_versions | {"weasyprint": "999"}, 4)):
        monkeypatch.setattr("reportgen.store.provenance.get_versions", versions.copy)
        exit_code, checks = run_checks(tmp_path / "edited.pdf")
        assert (exit_code, set(checks)) == (expected, {"pages"})


def test_verify_truncated_pdf_fails(tmp_path):
    (tmp_path / "cut.pdf").write_bytes((get_shared_run("signed") / "report.pdf").read_bytes()[:5000])
    assert run_checks(tmp_path / "cut.pdf")[0] == 3
