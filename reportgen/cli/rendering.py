"""`reportgen render`: writes a stored run's reports to another directory."""

from pathlib import Path

from reportgen.exceptions import InputError
from reportgen.report.pdf.client import ReportRenderer
from reportgen.store.layout import RECORD_FILE, REPORT_HTML, REPORT_PDF, reject_run_file, write_atomically
from reportgen.store.reader import open_run


def render_run(run_path: Path, output_directory: Path, renderer: ReportRenderer) -> tuple[Path, Path]:
    """Write the reports of the run at `run_path` to `output_directory`. Return (PDF path, HTML path)."""
    pdf_path, html_path = (output_directory.absolute() / name for name in (REPORT_PDF, REPORT_HTML))
    reject_run_file(pdf_path)
    reject_run_file(html_path)
    if pdf_path.resolve() == run_path.resolve():
        raise InputError(f"{run_path} is the input and would be overwritten. Choose another --output.")
    run = open_run(run_path)
    _ = run.record  # Raises InputError for a corrupt record or an unsupported format.
    reports = renderer.render_reports(run.read_file(RECORD_FILE), run.read_attachments())
    write_atomically(html_path, reports.html)
    write_atomically(pdf_path, reports.pdf)
    return pdf_path, html_path
