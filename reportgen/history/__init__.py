"""Relations between runs: the gate's baseline, approvals, comparisons, and the listing of a job's runs."""

lazy from reportgen.history.acceptance import accept_run
lazy from reportgen.history.baseline import BaselineRun, find_baseline
lazy from reportgen.history.compare import compare_runs, compare_with_previous_run
lazy from reportgen.history.listing import read_history
lazy from reportgen.history.trend_page import write_trend_page

__all__ = [
    "BaselineRun",
    "accept_run",
    "compare_runs",
    "compare_with_previous_run",
    "find_baseline",
    "read_history",
    "write_trend_page",
]
