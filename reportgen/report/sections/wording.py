"""Names and phrases that several sections share."""

from reportgen.formatting import NumberFormatter, format_amount, format_range
from reportgen.report.context import ReportContext
from reportgen.report.plans import Plan, PlanKey
from reportgen.report.view import InlineElement, RichText
from reportgen.schema.metrics import ConfidenceInterval

PRODUCTION_ROWS_ADVICE = (
    "The easiest way to settle the workload is to add about a week of unlabelled production rows "
    "(data.production), which need no labelling."
)
SAMPLED_TABLE_WARNING = (
    "The table seems to hold every alert of the existing detector but only some of the other rows, so these "
    "rates are not those of production. Give each row’s sampling weight in data.weight to correct them."
)


def get_detector_name(context: ReportContext, key: PlanKey = "chosen") -> str:
    """Return a noun phrase for the detector of the plan `key`."""
    if key == "baseline":
        return "the current detector"
    if key == "existing":
        return context.existing_name
    if key == "kept":
        return "the smaller setup"
    if context.record.monitoring:
        return "the detector"
    if context.is_score_only:
        if not (existing := context.plans.get("existing")):
            return "the detector"
        is_unchanged = existing.threshold == context.record.choice.threshold
        return context.existing_name if is_unchanged else "the new threshold"
    return "the new detector"


def is_candidate_recommended(context: ReportContext) -> bool:
    """Whether this run's choice is the recommendation, and so may be highlighted."""
    is_retiring = context.recommended is not None and context.recommended.key == "kept"
    return context.record.recommendation.detector == "candidate" and not is_retiring


def select_described_plan(context: ReportContext) -> Plan:
    """Return the recommended plan if it has test results, or else the candidate's. Requires alerts."""
    plan = context.recommended
    return plan if plan and plan.metrics else context.plans["chosen"]


def format_likely(interval: ConfidenceInterval, formatter: NumberFormatter = format_amount) -> str:
    """Return " (likely 1.3 to 3.0)" to follow an estimate; "" if `interval` has no width."""
    return "" if interval.low == interval.high else f" (likely {format_range(interval, formatter)})"


def append_range(estimate: RichText, interval: ConfidenceInterval) -> RichText:
    """Return a table cell with `estimate` above the bounds of `interval`."""
    if interval.low == interval.high or interval.value == 0:  # An estimate of 0 already reads "up to".
        return estimate
    return [estimate, " ", InlineElement(format_range(interval), "span", "range")]
