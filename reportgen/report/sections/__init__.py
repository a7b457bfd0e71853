"""Builds the view model from the record. Each module holds the sentences and tables of one topic."""

lazy from reportgen.report.sections.document import build_report_view

__all__ = ["build_report_view"]
