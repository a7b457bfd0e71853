"""Assembles the view of the whole report."""

from reportgen.formatting import truncate_text
from reportgen.report.context import ReportContext
from reportgen.report.page_one.page import build_decision_page
from reportgen.report.sections.backtest import build_backtest_section
from reportgen.report.sections.data import build_data_section
from reportgen.report.sections.detectors import build_detector_section
from reportgen.report.sections.error_analysis import build_error_section
from reportgen.report.sections.gate import build_gate_section
from reportgen.report.sections.monitoring import build_monitoring_section
from reportgen.report.sections.multiclass import build_multiclass_section
from reportgen.report.sections.options import build_option_rows
from reportgen.report.sections.provenance import build_provenance_section
from reportgen.report.sections.results import build_results_section
from reportgen.report.sections.selection import build_selection_section
from reportgen.report.sections.sensitivity import build_sensitivity_section
from reportgen.report.sections.workload import build_workload_section
from reportgen.report.view import ReportView


def build_report_view(context: ReportContext, record_digest: str) -> ReportView:
    """Return page one and the sections that apply. `record_digest` is the SHA-256 of record.json, in hex."""
    record, job, option_rows = context.record, context.job, build_option_rows(context)
    sections = (
        build_monitoring_section(context),
        build_workload_section(context, option_rows),
        build_detector_section(context),
        build_backtest_section(context),
        build_results_section(context),
        build_multiclass_section(context),
        build_sensitivity_section(context),
        build_error_section(context),
        build_gate_section(context),
        build_selection_section(context),
        build_data_section(context),
        build_provenance_section(context, record_digest),
    )
    synthetic_label = "Synthetic data · " if record.data.synthetic else ""
    return ReportView(
        title=f"{job.report.title}: {job.name}",
        paper=job.report.paper,
        created=record.created,
        record_digest=record_digest,
        page_header=f"{truncate_text(job.report.title, 36)} · {truncate_text(job.name, 30)}",
        page_footer=f"{synthetic_label}Run {truncate_text(record.run)} · record {record_digest[:16]}",
        classification=job.report.classification or "",
        decision=build_decision_page(context),
        sections=[section for section in sections if section],
    )
