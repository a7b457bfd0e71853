"""Page one: `situation` decides the verdict, the other modules word it, and `page` ranks the parts."""

lazy from reportgen.report.page_one.page import build_decision_page
lazy from reportgen.report.page_one.summary import summarize_decision

__all__ = ["build_decision_page", "summarize_decision"]
