"""The job's constraints: their status, and the resolutions of a conflict between them."""

from collections.abc import Iterator

from reportgen.formatting import (
    format_amount,
    format_count,
    format_exact,
    format_exact_percent,
    format_integer,
    format_percent,
    format_significant,
)
from reportgen.report.context import ReportContext, join_sentences, round_up
from reportgen.report.sections.wording import PRODUCTION_ROWS_ADVICE
from reportgen.report.view import Block, BulletList, Heading, Note, Paragraph, Table, TableRow
from reportgen.schema.selection import ConstraintResult
from reportgen.schema.workload import ConflictResolution, WorkloadAnalysis

STATUS_LABELS = {"met": "met", "unproven": "not proven", "unmet": "not met"}
LIMIT_NAMES = {
    "analysts": "shifts",
    "min_recall": "recall",
    "max_fpr": "the false-positive rate",
    "max_false_blocks_per_day": "false blocks",
}


def build_constraint_blocks(context: ReportContext) -> Iterator[Block]:
    """Yield the table of constraints on validation rows, and what would prove the unproven ones."""
    if not (constraints := context.record.choice.constraints):
        return
    rows = [
        TableRow(
            [
                _describe_limit(constraint),
                _format_value(constraint, constraint.estimate),
                _format_value(constraint, constraint.bound),
                STATUS_LABELS[constraint.status],
            ]
        )
        for constraint in constraints
    ]
    yield Heading("Whether your limits held on the validation data")
    yield Table(["Limit", "Estimate", "At worst", "Result"], rows, "limits dense")
    yield Paragraph(
        f"A limit is met if it holds even at worst, with {context.confidence_label} confidence. It is not "
        "proven if only the estimate is within it. Both assume that new data resemble the validation data.",
        "note",
    )
    for constraint in constraints:
        advice = _describe_required_data(context, constraint), _describe_test_violation(context, constraint)
        if text := join_sentences(*advice):
            yield Note(f"About the limit on {LIMIT_NAMES[constraint.key]}.", text)


def _describe_limit(constraint: ConstraintResult) -> str:
    match constraint.key:
        case "analysts":
            return f"The work fits into {format_count(constraint.limit, 'shift')} a day"
        case "min_recall":
            return f"Recall is at least {format_exact_percent(constraint.limit)}"
        case "max_fpr":
            return f"The false-positive rate is at most {format_exact_percent(constraint.limit)}"
        case "max_false_blocks_per_day":
            return f"False blocks are at most {format_exact(constraint.limit)} a day"


def _format_value(constraint: ConstraintResult, value: float) -> str:
    if constraint.key in ("min_recall", "max_fpr"):
        return format_percent(value)
    return f"{format_amount(value)} {'shifts' if constraint.key == 'analysts' else 'a day'}"


def _describe_required_data(context: ReportContext, constraint: ConstraintResult) -> str | None:
    if constraint.status != "unproven":
        return None
    is_attack = constraint.additional_class == "attack"
    has_production = bool(context.job.data.production)
    offers_production = constraint.key == "analysts" and not is_attack
    sentences = ["The estimate is within it, but the validation data are too few to confirm that."]
    if offers_production:
        more_rows = "More unlabelled production rows would narrow the range."
        sentences.append(more_rows if has_production else PRODUCTION_ROWS_ADVICE)
    if row_count := constraint.additional_labelled_rows or constraint.additional_validation_rows:
        noun = context.attack if is_attack else context.benign
        number = format_amount(row_count) if row_count >= 10 else format_integer(row_count)
        sentences.append(
            f"About {number} more labelled {noun.singular if row_count == 1 else noun.plural} would "
            f"{'also ' if offers_production else ''}settle it."
        )
    return join_sentences(*sentences)


def _describe_test_violation(context: ReportContext, constraint: ConstraintResult) -> str | None:
    test, limit = context.record.test.chosen, constraint.limit
    daily = context.record.daily
    if constraint.key == "analysts" and daily and context.is_over_capacity(daily.chosen):
        shifts = format_count(round_up(daily.chosen.analysts.value), "shift")
        return f"In the test the work did not fit: reviewing every alert would take {shifts}."
    if not test or constraint.key not in ("min_recall", "max_fpr") or constraint.status == "unmet":
        return None
    is_lower_limit = constraint.key == "min_recall"
    rate = test.recall if is_lower_limit else test.fpr
    if not rate or (rate.value >= limit if is_lower_limit else rate.value <= limit):
        return None
    if rate.low <= limit <= rate.high:
        return f"The test gave {format_percent(rate.value)}, but a gap that small could be chance."
    return f"The test gave {format_percent(rate.value)}, so the limit did not hold there."


def build_resolution_blocks(context: ReportContext, daily: WorkloadAnalysis) -> Iterator[Block]:
    """Yield the priced resolutions of a conflict between constraints."""
    if not daily.conflict_resolutions or context.record.monitoring:
        return
    yield Heading("Your limits conflict, so one of them has to change")
    yield Paragraph(
        f"No threshold catches {format_exact_percent(context.record.choice.recall_floor)} of "
        f"{context.attack.plural} within your other limits. Any one of these changes would resolve that."
    )
    yield BulletList([_describe_resolution(context, resolution) for resolution in daily.conflict_resolutions])


def _describe_resolution(context: ReportContext, resolution: ConflictResolution) -> str:
    match resolution.kind:
        case "add_analysts":
            people = format_count(context.count_people(resolution.value), "person/people")
            action = (
                f"Staff {format_count(resolution.value, 'shift')} a day ({people}), to be sure of keeping up"
            )
        case "shorten_triage":
            action = f"Cut each review to {format_count(format_significant(resolution.value, 2), 'minute')}"
        case "accept_misses":
            action = f"Accept catching {format_percent(resolution.value)} of {context.attack.plural}"
        case "accept_false_alarms":
            action = f"Accept a false-positive rate of {format_percent(resolution.value)}"
    if resolution.fpr is not None:
        action += f", and accept a false-positive rate of {format_percent(resolution.fpr)}"
    misses = (
        f"miss {format_amount(resolution.misses)} a day"
        if resolution.misses
        else "have missed none in the test"
    )
    # Format 1 added whole wages to the price of the larger team.
    cost = context.plans["floor"].daily.cost.value if resolution.kind == "add_analysts" else resolution.cost
    return f"{action}. That would {misses}, and cost {context.format_yearly_money(cost)} a year."
