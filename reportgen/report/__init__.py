"""Renders a run's record as HTML and PDF, and a job's history as HTML.

`sections` turns the record into the view model of `view`, the templates turn that into HTML, and `pdf`
converts the HTML in a subprocess.
"""

lazy from reportgen.report.history_page import render_history_page
lazy from reportgen.report.pdf.client import RenderedReports, ReportRenderer

__all__ = ["RenderedReports", "ReportRenderer", "render_history_page"]
