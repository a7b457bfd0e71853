"""HTML to PDF/A conversion, and the subprocess that runs it."""

lazy from reportgen.report.pdf.client import RenderedReports, ReportRenderer

__all__ = ["RenderedReports", "ReportRenderer"]
