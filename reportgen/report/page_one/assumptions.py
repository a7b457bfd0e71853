"""How the test was set up, and the scenario's values with the defaults marked."""

from collections.abc import Iterator

from reportgen.formatting import (
    capitalize_first,
    format_amount,
    format_count,
    format_date,
    format_exact,
    format_exact_percent,
    format_list,
    format_percent,
    format_whole_percent,
    truncate_text,
)
from reportgen.report.context import ReportContext, quote_text
from reportgen.report.page_one.findings import Finding, Severity
from reportgen.report.page_one.situation import Situation
from reportgen.report.sections.sensitivity import (
    describe_miss_cost_range,
    describe_prevalence_range,
    is_choice_suboptimal,
)
from reportgen.report.view import Block, Heading, InlineElement, Note, Paragraph, join_text
from reportgen.schema.reasons import SPLIT_OBSTACLE_PHRASES

type ScenarioEntry = tuple[str, str]  # A dotted job key, and a phrase for its value.

SECONDS_BY_UNIT = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
MAX_LABEL_SOURCE_LENGTH = 200


def build_assumption_blocks(situation: Situation) -> Iterator[Block]:
    """Yield the columns that shaped the test, the scenario, and the source of the labels."""
    context = situation.context
    entries = [
        join_text(
            phrase if index else capitalize_first(phrase),
            InlineElement("(assumed)", "i") if context.is_assumed(key) else None,
        )
        for index, (key, phrase) in enumerate(_list_scenario_entries(context))
    ]
    source = context.job.report.label_source or (
        "generated" if context.record.data.synthetic else "not stated, so ask who classified the data"
    )
    yield Heading("Assumptions")
    yield Paragraph(
        join_text(
            [join_text(*entries, separator=" · "), "."] if entries else None,
            _describe_stability(situation),
            *_describe_roles(context),
            None if context.record.data.sampling_jump else f"“Likely” is a {context.confidence_label} range.",
            f"Source of the labels: {truncate_text(source, MAX_LABEL_SOURCE_LENGTH).rstrip('. ')}.",
        ),
        "assumptions",
    )


def _has_weighted_share(context: ReportContext) -> bool:
    return (
        context.record.data.weighted_attack_share is not None
        and "operations.attack_share" in context.record.assumed
    )


def _describe_roles(context: ReportContext) -> Iterator[str]:
    data = context.record.data
    first, last = data.test.first_date, data.test.last_date
    dates = f", from {format_date(first)} to {format_date(last)}" if first and last else ""
    for role, sentence in (
        (
            data.time,
            f"The test uses the newest data{dates}, by the column {{}}."
            if data.split == "time"
            else "Times come from {}.",
        ),
        (data.group, "Rows that share a value of {} count as related, not as independent evidence."),
        (data.weight, "Rows are weighted by {}."),
    ):
        if role:
            yield sentence.format(quote_text(role.column) + " (detected automatically)" * role.is_detected)
        if role and role.obstacle:
            yield f"The test was not split by it, because {SPLIT_OBSTACLE_PHRASES[role.obstacle]}."


def _format_duration(context: ReportContext, duration: float) -> str:
    """Format `duration`, which is in seconds or in the unit of a numeric time column."""
    if context.record.data.is_time_numeric:
        return format_count(format_amount(duration).removesuffix(".0"), "time unit")
    unit = next((unit for unit, seconds in SECONDS_BY_UNIT.items() if duration >= seconds), "second")
    return format_count(format_amount(duration / SECONDS_BY_UNIT[unit]).removesuffix(".0"), unit)


def build_case_status(situation: Situation) -> Iterator[Note]:
    """Yield the definition of a case, which every figure on the page counts."""
    context, data, cases = situation.context, situation.record.data, situation.record.test.cases
    if not cases:
        return
    window = f" within {_format_duration(context, data.case_window)}" if data.case_window else ""
    columns = format_list(map(quote_text, data.case_columns), 2)
    size = format_amount(cases.rows / situation.record.test.rows).removesuffix(".0")
    yield Note(
        f"Each {context.row.singular} is a group of related rows,",
        f"about {size} of them, with the same {columns}{window}. It takes the highest of their scores, and "
        "raises at most one alert.",
        "status",
    )


def list_delay_findings(situation: Situation) -> Iterator[Finding]:
    """Yield the candidate's time to detection."""
    context, cases = situation.context, situation.record.test.cases
    if cases and (delay := cases.detection_delay):
        text = (
            f"Of the {context.attack.plural} that {situation.candidate_name} catches, it flags "
            f"{format_whole_percent(delay.immediate_fraction)} as soon as they begin"
        )
        if delay.median:
            text += f", half within {_format_duration(context, delay.median)}"
        if delay.percentile_90:
            text += f", and 90% within {_format_duration(context, delay.percentile_90)}"
        yield Finding("Time to detection.", f"{text}.", Severity.NOTICE)


def _describe_stability(situation: Situation) -> str | None:
    """Give the values of the assumed miss cost and prevalence at which the threshold stays near the best."""
    context, sensitivity, daily = situation.context, situation.record.sensitivity, situation.record.daily
    if not (sensitivity and daily and situation.is_endorsed and situation.is_about_candidate):
        return None
    if situation.record.choice.conflict:
        return None
    ranges = []
    if context.is_assumed("costs.miss"):
        ranges.append(describe_miss_cost_range(context, sensitivity))
    if context.is_assumed("operations.attack_share"):
        ranges.append(describe_prevalence_range(context, sensitivity))
    if not ranges:
        return None
    # The ranges describe the minimum-cost threshold on validation rows, so they do not always apply.
    if not (
        context.is_textbook_choice or is_choice_suboptimal(context, sensitivity) or context.is_test_worse
    ):
        return f"This advice holds for {format_list(ranges)}."
    if break_even := daily.break_even.detector_miss_cost:
        return f"The detector pays for itself if a miss costs over {context.format_money(break_even)}."
    return None


def _list_scenario_entries(context: ReportContext) -> Iterator[ScenarioEntry]:
    operations, costs = context.job.operations, context.job.costs
    if not context.record.data.has_attacks or context.record.data.sampling_jump:
        return
    if not context.record.daily:
        yield from _list_entries_without_workload(context)
        return
    yield "operations.items_per_day", f"{context.row.format_count(operations.items_per_day)} a day"
    yield "operations.attack_share", _describe_prevalence(context)
    yield "costs.miss", _describe_miss_cost(context, costs.miss)
    if costs.false_alarm:
        yield (
            "costs.false_alarm",
            f"{context.format_exact_money(costs.false_alarm)} of harm for each false alarm",
        )
    if costs.false_block is not None:
        yield "costs.false_block", f"{context.format_exact_money(costs.false_block)} for each wrong block"
    yield "operations.minutes_per_alert", f"{format_count(operations.minutes_per_alert, 'minute')} an alert"
    paid_hours = format_exact(max(operations.shift_hours, operations.hours_per_analyst))
    review_hours = format_count(operations.hours_per_analyst, "hour")
    yield (
        "operations.hours_per_analyst",
        f"a shift is one analyst’s {paid_hours}-hour day, with {review_hours} of review",
    )
    yield "costs.analyst_hour", f"{context.format_exact_money(costs.analyst_hour)} an hour"
    yield (
        "operations.shifts_per_person",
        f"a person works {format_count(operations.shifts_per_person, 'shift')} a year",
    )


def _list_entries_without_workload(context: ReportContext) -> Iterator[ScenarioEntry]:
    """Without a workload, the prevalence defaults to the table's and each error's cost to 1."""
    costs = context.job.costs
    if context.is_assumed("operations.attack_share"):
        yield "operations.attack_share", f"{context.attack.plural} are as common as in the table"
    else:
        yield "operations.attack_share", _describe_prevalence(context)
    if context.is_assumed("costs.miss") and context.is_assumed("costs.false_alarm"):
        yield "costs.miss", "a miss and a false alarm count alike"
        return
    yield "costs.miss", _describe_miss_cost(context, 1 if context.is_assumed("costs.miss") else costs.miss)
    false_alarm_cost = 1 if context.is_assumed("costs.false_alarm") else costs.false_alarm
    yield "costs.false_alarm", f"{context.format_exact_money(false_alarm_cost)} for each false alarm"


def _describe_prevalence(context: ReportContext) -> str:
    if _has_weighted_share(context) and (share := context.record.data.weighted_attack_share):
        return f"{format_percent(share.value)} are {context.attack.plural} (from the weighted table)"
    return f"{format_exact_percent(context.job.operations.attack_share)} are {context.attack.plural}"


def _describe_miss_cost(context: ReportContext, fixed_cost: float) -> str:
    if column := context.job.data.damage:
        return (
            f"each miss costs its own {quote_text(column)}, {context.format_money(context.miss_cost)} "
            "on average"
        )
    return f"{context.format_exact_money(fixed_cost)} lost for each miss"
