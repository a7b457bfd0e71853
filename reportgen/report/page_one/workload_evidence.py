"""Findings on how well the workload and the wrong blocks are known."""

from collections.abc import Iterator

from reportgen.formatting import (
    capitalize_first,
    format_amount,
    format_count,
    format_integer,
    format_percent,
)
from reportgen.report.context import round_up
from reportgen.report.page_one.findings import Finding, Severity
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.staffing import (
    MAX_FIRM_SHIFT_RATIO,
    MAX_SAFE_PROBABILITY,
    describe_overflow,
    describe_production_request,
    format_people_range,
)
from reportgen.report.page_one.verdict import Verdict
from reportgen.report.plans import Plan
from reportgen.report.view import join_text


def list_workload_findings(situation: Situation) -> Iterator[Finding]:
    """Yield the findings on the subject's daily alerts and blocks, if it has any."""
    plan = situation.subject
    if plan and plan.forecast and plan.threshold is not None and situation.context.recommended:
        yield from _describe_production(situation)
        yield _describe_workload(situation, plan)
        yield from _describe_unobserved_false_blocks(situation, plan)


def _describe_unobserved_false_blocks(situation: Situation, plan: Plan) -> Iterator[Finding]:
    context, false_blocks = situation.context, plan.daily.false_blocks
    if false_blocks.value == 0 < false_blocks.high:
        harm = context.format_yearly_money(false_blocks.high * (context.job.costs.false_block or 0))
        yield Finding(
            "Wrong blocks cannot be ruled out.",
            t"The test had none, but there could be {context.mark_figure(plan, 'false_blocks')} a day. That "
            t"would add as much as {harm} a year to the totals.",
            Severity.CAUTION,
            "have analysts check the blocks of the first weeks.",
        )


def _describe_workload(situation: Situation, plan: Plan) -> Finding:
    context, daily, forecast = situation.context, situation.record.daily, plan.daily
    assert daily and plan.metrics
    shifts, counts = forecast.analysts, plan.metrics
    basis = f"The test had {format_count(counts.fp, 'false alarm')}"
    is_firm = shifts.high <= MAX_FIRM_SHIFT_RATIO * max(1, round_up(shifts.value))
    basis += "." if is_firm else ", too few for a precise estimate."
    drift = situation.record.test.fpr_drift if situation.is_about_candidate else None
    if daily.production:
        basis = (
            f"Alerts were counted on {format_integer(daily.production.items)} production "
            f"{context.row.plural}."
        )
    elif not counts.fp:
        basis = (
            f"The test had no false alarm among {context.benign.format_count(counts.tn)}, but at "
            f"{context.row.format_count(context.job.operations.items_per_day)} a day there could still be "
            f"{format_amount(forecast.false_alarms.high)}."
        )
    elif drift and drift.is_detected:
        basis = "The rate of false alarms changes over time."
    next_step = describe_production_request(situation)
    span = f"The work could need anywhere from {format_people_range(situation, plan)}."
    if situation.is_workload_unknown:
        next_step = "follow step 1." if situation.verdict is Verdict.UNKNOWN_WORKLOAD else next_step
        return Finding("The workload is not known.", f"{basis} {span}", Severity.DISQUALIFYING, next_step)
    if situation.is_workload_rough:
        title = "The size of the team is only a rough estimate."
        return Finding(title, f"{basis} {span}", Severity.DISQUALIFYING, next_step)
    if (probability := forecast.mean_overflow_probability) is None:
        if shifts.high <= MAX_FIRM_SHIFT_RATIO * context.count_shifts(plan):
            return Finding("The workload is well measured.", basis, Severity.SUPPORTING)
        return Finding("The workload is uncertain.", f"{basis} {span}", Severity.CAUTION, next_step)
    overflow = describe_overflow(situation, plan)
    if probability <= MAX_SAFE_PROBABILITY:
        return Finding(
            "The team keeps up.",
            join_text(overflow, None if counts.fp and not daily.production else basis),
            Severity.SUPPORTING,
        )
    if probability >= 1 - MAX_SAFE_PROBABILITY:
        return Finding("The team cannot keep up.", join_text(overflow), Severity.SUPPORTING)
    return Finding("The workload is uncertain.", join_text(basis, overflow), Severity.CAUTION, next_step)


def _describe_production(situation: Situation) -> Iterator[Finding]:
    production = situation.record.daily.production if situation.record.daily else None
    if production is None:
        return
    rows = situation.context.row.plural
    text = (
        f"{capitalize_first(situation.candidate_name)} flags "
        f"{format_percent(production.flagged_rate.value)} of "
        f"production {rows}; the labelled ones predict "
        f"{format_percent(production.labelled_flagged_rate.value)}"
    )
    if production.verdict == "same":
        title = f"Production and labelled {rows} agree."
        yield Finding(title, f"{text}, and chance can explain the gap.", Severity.NOTICE)
        return
    yield Finding(
        f"Production and labelled {rows} disagree.",
        f"{text}. Alerts on this page follow production, but misses rest on the labels and may be wrong.",
        Severity.CAUTION,
        f"label a fresh sample of production {rows}, and check operations.attack_share.",
    )
