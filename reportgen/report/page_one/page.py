"""Assembles page one from ranked parts, so that those of least priority can move to the next page."""

from collections.abc import Iterator
from enum import IntEnum, auto

from reportgen.formatting import format_date, truncate_text
from reportgen.logo import normalize_logo
from reportgen.report.context import ReportContext
from reportgen.report.page_one.actions import list_steps
from reportgen.report.page_one.assumptions import build_assumption_blocks, build_case_status
from reportgen.report.page_one.chart import build_trade_off_chart
from reportgen.report.page_one.findings import Severity
from reportgen.report.page_one.headline import build_headline
from reportgen.report.page_one.key_metrics import build_key_metrics
from reportgen.report.page_one.limits import build_release_status
from reportgen.report.page_one.monitoring import build_evaluation_status
from reportgen.report.page_one.option_table import build_option_blocks, select_plans
from reportgen.report.page_one.outcomes import build_outcome_blocks
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.summary import TrustAssessment, assess_trust
from reportgen.report.sections.monitoring import build_comparison_table
from reportgen.report.sections.multiclass import build_multiclass_summary
from reportgen.report.view import DecisionPage, InlineElement, Note, PagePart, RichText, join_text


class Rank(IntEnum):
    """Parts claim space on page one in this order."""

    REQUIRED = 0
    CAUTION = auto()
    OPTIONS = auto()
    NOTICE = auto()
    OUTCOMES = auto()
    CHART = auto()
    DETAIL = auto()


RATING_MEANINGS = {
    "high": "you can act on it",
    "moderate": "take the next step before you commit money",
    "low": "do not budget from it yet",
}
RANK_BY_SEVERITY = {
    Severity.DISQUALIFYING: Rank.REQUIRED,
    Severity.CAUTION: Rank.CAUTION,
    Severity.SUPPORTING: Rank.NOTICE,
    Severity.NOTICE: Rank.NOTICE,
    Severity.DETAIL: Rank.DETAIL,
}


def build_decision_page(context: ReportContext) -> DecisionPage:
    """Return the view of page one."""
    situation, record = Situation(context), context.record
    trust = assess_trust(situation)
    return DecisionPage(
        logo_uri=normalize_logo(record.logo) if record.logo else None,
        kicker=_build_kicker(context),
        headline=build_headline(situation),
        steps=list(list_steps(situation)),
        statuses=list(_list_statuses(situation)),
        key_metrics=build_key_metrics(situation),
        exhibits=[part for part in _list_exhibits(situation) if part.blocks],
        rating=InlineElement(trust.rating, "span", f"rating {trust.level}"),
        rating_meaning="an example only" if record.data.synthetic else RATING_MEANINGS[trust.level],
        findings=list(_list_finding_parts(trust)),
        assumptions=list(build_assumption_blocks(situation)),
    )


def _build_kicker(context: ReportContext) -> RichText:
    job, record = context.job, context.record
    return join_text(
        truncate_text(job.report.title, 90),
        truncate_text(job.name, 60),
        format_date(record.created),
        InlineElement("SYNTHETIC DATA: not a real detector") if record.data.synthetic else None,
        separator=" · ",
    )


def _list_statuses(situation: Situation) -> Iterator[Note]:
    if monitoring := situation.record.monitoring:
        yield build_evaluation_status(situation, monitoring)
    yield from build_release_status(situation)
    yield from build_case_status(situation)


def _list_exhibits(situation: Situation) -> Iterator[PagePart]:
    plans = select_plans(situation)
    if not (monitoring := situation.record.monitoring):
        yield PagePart(Rank.OPTIONS, list(build_option_blocks(situation, plans)))
    elif not situation.has_biased_rates:
        yield PagePart(Rank.OPTIONS, list(build_comparison_table(situation.context, monitoring)))
    yield PagePart(Rank.OUTCOMES, list(build_outcome_blocks(situation)))
    if not situation.record.data.has_attacks:
        yield PagePart(Rank.OUTCOMES, list(build_multiclass_summary(situation.context)))
    if chart := build_trade_off_chart(situation, plans):
        yield PagePart(Rank.CHART, [chart])


def _list_finding_parts(trust: TrustAssessment) -> Iterator[PagePart]:
    """The reason for the rating stays on page one, and it alone states the next step."""
    for finding in trust.findings:
        rank, text = RANK_BY_SEVERITY[finding.severity], finding.text
        if finding is trust.reason:
            rank, text = Rank.REQUIRED, join_text(text, InlineElement("Next step:"), trust.next_step)
        yield PagePart(rank, [Note(finding.title, text)])
