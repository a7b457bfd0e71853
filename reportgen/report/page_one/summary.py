"""The trust rating, and page one's advice as plain text. It imports neither matplotlib nor Jinja."""

from dataclasses import dataclass
from typing import Literal

from reportgen.report.context import ReportContext
from reportgen.report.page_one.assumptions import list_delay_findings
from reportgen.report.page_one.evidence import list_evidence_findings
from reportgen.report.page_one.findings import Finding, Severity
from reportgen.report.page_one.headline import build_headline
from reportgen.report.page_one.limits import list_limit_findings
from reportgen.report.page_one.monitoring import list_evaluation_findings
from reportgen.report.page_one.risks import list_risk_findings
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.upkeep import list_upkeep_findings
from reportgen.report.page_one.warnings import list_default_findings
from reportgen.report.plans import Plan
from reportgen.report.view import to_plain_text
from reportgen.schema.record import Record

type TrustLevel = Literal["low", "moderate", "high"]

LEVEL_BY_SEVERITY: dict[Severity, TrustLevel] = {Severity.DISQUALIFYING: "low", Severity.CAUTION: "moderate"}
RATING_BY_LEVEL: dict[TrustLevel, str] = {"low": "very little", "moderate": "moderately", "high": "highly"}


@dataclass(frozen=True)
class TrustAssessment:
    findings: list[Finding]  # By severity.
    reason: Finding  # The one that sets the rating.

    @property
    def level(self) -> TrustLevel:
        return LEVEL_BY_SEVERITY.get(self.reason.severity, "high")

    @property
    def rating(self) -> str:
        """Completes "How far to trust this page:"."""
        return RATING_BY_LEVEL[self.level]

    @property
    def next_step(self) -> str:
        return self.reason.next_step or "run this test again as new labels arrive."


@dataclass(frozen=True)
class DecisionSummary:
    headline: str
    rating: str
    reason: str  # Whole sentences.
    next_step: str  # An imperative sentence, without its capital.
    plan: Plan | None  # The one whose figures page one shows; None where no class is benign.


def assess_trust(situation: Situation) -> TrustAssessment:
    """Collect every finding, and rate the page by the gravest."""
    monitoring = situation.record.monitoring
    findings = [
        *(list_evaluation_findings(situation, monitoring.comparison) if monitoring else ()),
        *list_risk_findings(situation),
        *list_upkeep_findings(situation),
        *list_evidence_findings(situation),
        *(() if monitoring else list_limit_findings(situation)),
        *list_delay_findings(situation),
        *list_default_findings(situation),
    ]
    findings.sort(key=lambda finding: finding.severity)
    doubts = (finding for finding in findings if finding.severity in LEVEL_BY_SEVERITY)
    return TrustAssessment(findings, next(doubts, findings[0]))


def summarize_decision(record: Record) -> DecisionSummary:
    """Return the headline and the rating of `record`'s page one."""
    situation = Situation(ReportContext(record))
    trust = assess_trust(situation)
    reason = to_plain_text([trust.reason.title, " ", trust.reason.text])
    headline = to_plain_text(build_headline(situation))
    return DecisionSummary(headline, trust.rating, reason, trust.next_step, situation.subject)
