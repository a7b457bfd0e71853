"""history.html: each key metric by run, with its confidence interval."""

import os
from pathlib import Path
from urllib.parse import quote

from reportgen.formatting import format_date
from reportgen.history.key_metrics import KEY_METRICS
from reportgen.history.listing import JobHistory
from reportgen.report.history_page import (
    JobHistoryView,
    RunRow,
    TrendChart,
    TrendPoint,
    build_trend_chart,
    render_history_page,
)
from reportgen.store.layout import REPORT_HTML, write_atomically
from reportgen.store.ledger import RunAcceptedEntry


def write_trend_page(jobs: list[JobHistory], path: Path) -> Path:
    """Write the page to `path`, with links relative to it, and return the absolute path."""
    page_directory = path.resolve().parent
    write_atomically(
        path, render_history_page([_build_job_view(job, page_directory) for job in jobs]).encode()
    )
    return path.absolute()


def _build_job_view(job: JobHistory, page_directory: Path) -> JobHistoryView:
    rows = [
        RunRow(
            name=run.path.name,
            link="./" + quote(os.fsencode(os.path.relpath(run.path / REPORT_HTML, page_directory))),
            model=run.choice.model,
            gate_status=run.gate_status,
            cells=[run.format_metric(key) for key in job.metric_keys],
            is_champion=run.name == job.champion,
            approvals=list(map(_format_approval, job.get_approvals(run))),
            recommendation=run.recommendation.detector,
            evaluated_run=run.evaluated_run or "",
            verdict=run.verdict or "",
        )
        for run in job.runs
    ]
    return JobHistoryView(
        name=job.directory.name,
        notes=job.notes,
        charts=[_build_metric_chart(job, key) for key in job.metric_keys],
        metric_titles=[KEY_METRICS[key].title for key in job.metric_keys],
        rows=rows,
    )


def _format_approval(entry: RunAcceptedEntry) -> str:
    return f"{entry.by}, {format_date(entry.time)}" + (f": {entry.reason}" if entry.reason else "")


def _build_metric_chart(job: JobHistory, key: str) -> TrendChart:
    """Chart the runs that have the metric `key`; for money, only those in the latest run's currency."""
    metric, runs = KEY_METRICS[key], [run for run in job.runs if key in run.metrics]
    currency = runs[-1].currency
    if metric.unit == "money":
        runs = [run for run in runs if run.currency == currency]
    first_value = f"{runs[0].format_metric(key)} at first, " if len(runs) > 1 else ""
    return build_trend_chart(
        f"{metric.title}: {first_value}{runs[-1].format_metric(key)} now",
        [TrendPoint(run.created, run.metrics[key], run.gate_status, bool(run.evaluated_run)) for run in runs],
        metric.get_formatter(currency),
    )
