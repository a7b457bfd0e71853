"""Compares a run's reports with a new rendering of its record, since an editor can recompute hashes."""

import re
from typing import Any

from reportgen.exceptions import ReportgenError
from reportgen.store.layout import INSTRUCTIONS_FILE, RECORD_FILE, REPORT_HTML, REPORT_PDF
from reportgen.store.provenance import find_changed_versions
from reportgen.store.reader import IntegrityError, StoredPdf, StoredRun, open_pdf
from reportgen.store.verify_instructions import build_verify_instructions
from reportgen.verification.results import CheckUnavailableError
lazy from reportgen.report.pdf.client import ReportRenderer

IMAGE_DATA_URI = re.compile(rb"data:image/[\w+]+;base64,[\w+/=]*")


def check_report_text(run: StoredRun, renderer: ReportRenderer) -> list[str]:
    """Raise if a report's text differs. Return the names of the files with equal text but other bytes."""
    record_json, attachments = run.read_file(RECORD_FILE), run.read_attachments()
    try:
        reports = renderer.render_reports(record_json, attachments)
    except ReportgenError as error:
        raise CheckUnavailableError(f"the reports cannot be rendered: {str(error).splitlines()[0]}") from None
    expected = {REPORT_PDF: reports.pdf}
    if not isinstance(run, StoredPdf):
        expected |= {REPORT_HTML: reports.html, INSTRUCTIONS_FILE: build_verify_instructions(run.record)}
    differing_names = [name for name in expected if run.read_file(name) != expected[name]]
    modified_names = [
        name
        for name in differing_names
        if _extract_text(run, name, run.read_file(name)) != _extract_text(run, name, expected[name])
    ]
    if not modified_names:
        return differing_names
    if (
        modified_names == [REPORT_PDF]
        and reports.needs_system_fonts
        and _list_fonts(run, run.read_file(REPORT_PDF)) != _list_fonts(run, reports.pdf)
    ):
        raise CheckUnavailableError("the PDF uses other fonts than this machine's; `render` shows its text")
    if changed_packages := ", ".join(find_changed_versions(run.record.versions)):
        raise CheckUnavailableError(
            f"the installed software ({changed_packages}) renders different text; `render` shows it"
        )
    raise IntegrityError(run.path, f"the text does not match the record in {', '.join(modified_names)}")


def _list_fonts(run: StoredRun, content: bytes) -> set[str]:
    """Return the names of the PDF's fonts, without the prefix that identifies a subset."""
    with open_pdf(run.path, content) as pdf:
        resources: list[Any] = [page["/Resources"] for page in pdf.pages]
        fonts = (font.get_object() for entry in resources for font in entry["/Font"].values())
        return {font["/BaseFont"].rpartition("+")[2] for font in fonts}


def _extract_text(run: StoredRun, name: str, content: bytes) -> str | bytes:
    """Omit images and the PDF's whitespace, which depend on the machine's fonts and libraries."""
    if name != REPORT_PDF:
        return IMAGE_DATA_URI.sub(b"", content)
    with open_pdf(run.path, content) as pdf:
        return "\f".join("".join(page.extract_text().split()) for page in pdf.pages)
