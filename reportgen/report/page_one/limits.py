"""The job's limits on page one: the release check, the selection limits, and conflicts between them."""

from collections.abc import Iterator

from reportgen.formatting import (
    NumberFormatter,
    capitalize_first,
    format_amount,
    format_count,
    format_exact,
    format_exact_percent,
    format_list,
    format_percent,
    format_significant,
)
from reportgen.report.context import join_sentences
from reportgen.report.page_one.findings import Finding, Severity
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.smaller_hire import describe_smaller_hire
from reportgen.report.page_one.staffing import format_people
from reportgen.report.view import Note, RichText, join_text
from reportgen.schema.comparison import GateCondition
from reportgen.schema.selection import ConstraintResult
from reportgen.schema.workload import ConflictResolution

MIN_TRIAGE_FRACTION = 0.5  # A review that must be shorter than this fraction of today's is not an option.
RATE_KEYS = ("min_recall", "max_fpr", "min_accuracy")


def _describe_limit(situation: Situation, key: str, limit: float) -> tuple[str, NumberFormatter]:
    """Return a verb phrase for the limit `key` of [gate] or [selection], and the formatter of its values."""
    context = situation.context
    if key == "max_cost_per_day":
        return f"cost at most {context.format_exact_money(limit)} a day", context.format_money
    value = format_exact_percent(limit) if key in RATE_KEYS else format_exact(limit)
    attacks = context.attack.plural if situation.record.data.has_attacks else "the average class"
    phrase = {
        "min_recall": f"catch at least {value} of {attacks}",
        "max_fpr": f"flag at most {value} of {context.benign.plural}",
        "min_accuracy": f"be right at least {value} of the time",
        "max_alerts_per_day": f"raise at most {format_count(value, 'alert')} a day",
        "max_misses_per_day": f"miss at most {context.attack.format_count(value)} a day",
        "max_false_blocks_per_day": f"block at most {context.benign.format_count(value)} a day",
        "max_data_age_days": f"be tested on data at most {format_count(value, 'day')} old",
    }[key]
    return phrase, format_percent if key in RATE_KEYS else format_amount


def build_release_status(situation: Situation) -> Iterator[Note]:
    """Yield the result of the gate, if it has conditions."""
    gate, baseline = situation.record.gate, situation.record.baseline
    if not gate.conditions:
        return
    is_first_run = baseline is not None and baseline.reference_run is None
    clauses = [
        _describe_condition(situation, condition)
        for condition in gate.conditions
        if condition.status == gate.status and not (is_first_run and condition.key == "no_worse_than")
    ]
    subject = capitalize_first(situation.candidate_name)
    verb = "met its conditions:" if gate.status == "passed" else "must"
    text = join_sentences(
        f"{subject} {verb} {format_list(clauses)}." if clauses else None,
        "The data cannot tell whether that holds." if gate.status == "undecided" else None,
        "There is no earlier run to compare it with." if is_first_run else None,
    )
    yield Note(f"{situation.context.gate_name} {gate.status}.", text, f"status {gate.status}")


def _describe_condition(situation: Situation, condition: GateCondition) -> str:
    if condition.key == "no_worse_than":
        if situation.record.monitoring:
            return "show no clear rise in cost since its original test"
        baseline, goal = situation.record.baseline, "cost no more than the current detector"
        if baseline and baseline.regression and baseline.regression.low > 0:
            return f"{goal} did in its own test (both now cost clearly more)"
        return f"{goal} (it costs clearly more)" if condition.status == "failed" else goal
    if condition.limit is None:
        return "do better than guessing"
    goal, formatter = _describe_limit(situation, condition.key, condition.limit)
    if condition.status == "passed" or condition.estimate is None:
        return goal
    if condition.status == "undecided" and condition.low is not None and condition.high is not None:
        side, bound = ("low", condition.low) if condition.key.startswith("min_") else ("high", condition.high)
        estimate = formatter(condition.estimate)
        return (
            f"{goal} (the test gave {estimate}, but the true figure could be as {side} as {formatter(bound)})"
        )
    return f"{goal} (the test gave {formatter(condition.estimate)})"


def _find_open_condition(situation: Situation) -> GateCondition | None:
    """Return the gate's undecided condition, if it is the only one and has a fixed limit."""
    conditions = [one for one in situation.record.gate.conditions if one.status == "undecided"]
    is_fixed = (
        len(conditions) == 1 and conditions[0].limit is not None and conditions[0].key != "no_worse_than"
    )
    return conditions[0] if is_fixed else None


def describe_open_goal(situation: Situation) -> str:
    """Return a verb phrase for what an undecided gate could not confirm."""
    if (condition := _find_open_condition(situation)) and condition.limit is not None:
        return f"will {_describe_limit(situation, condition.key, condition.limit)[0]}"
    return "passes its release check"


def describe_gate_request(situation: Situation) -> str:
    """Return the data that would decide the gate. A bound's distance shrinks with the root of the rows."""
    context, test, condition = situation.context, situation.record.test, _find_open_condition(situation)
    if condition and test.chosen and condition.key in ("min_recall", "max_fpr"):
        counts, estimate, limit = test.chosen, condition.estimate or 0, condition.limit or 0
        noun, row_count = context.benign, counts.fp + counts.tn
        if condition.key == "min_recall":
            noun, row_count = context.attack, counts.tp + counts.fn
        bound = condition.low if estimate > limit else condition.high
        if bound is not None and estimate != limit:
            required_count = row_count * ((estimate - bound) / (estimate - limit)) ** 2
            return (
                f"To decide, the test would need roughly {format_significant(required_count, 2)} labelled "
                f"{noun.plural}, where it has {row_count:,}. Label more, or review the requirement."
            )
    return "Add labelled data so that the check can decide, and run again."


def list_limit_findings(situation: Situation) -> Iterator[Finding]:
    """Yield the status of each selection limit. The workload and a conflict are described elsewhere."""
    choice = situation.record.choice
    for constraint in choice.constraints if situation.is_about_candidate else []:
        if constraint.key != "analysts" and not (constraint.key == "min_recall" and choice.conflict):
            yield _describe_constraint(situation, constraint)


def _describe_constraint(situation: Situation, constraint: ConstraintResult) -> Finding:
    goal, formatter = _describe_limit(situation, constraint.key, constraint.limit)
    estimate, test = formatter(constraint.estimate), situation.record.test.chosen
    rate = {"min_recall": test.recall, "max_fpr": test.fpr}.get(constraint.key) if test else None
    text, next_step = f"It must {goal}; tuning gave {estimate}", None
    if constraint.status == "unproven":
        text += f", but the true figure could be {formatter(constraint.bound)}"
        next_step = _describe_required_rows(situation, constraint)
    text += f". The test gave {formatter(rate.value)}." if rate else "."
    existing = situation.record.data.existing_detector
    if (
        constraint.status == "unmet"
        and situation.context.is_score_only
        and existing
        and existing.missing_count
    ):
        text += f" {capitalize_first(situation.context.row.plural)} without a score never alert."
    if rate and (
        rate.high < constraint.limit if constraint.key == "min_recall" else rate.low > constraint.limit
    ):
        return Finding("Your limit did not hold in the test.", text, Severity.CAUTION)
    title = {"met": "is met", "unproven": "is probably met, but not confirmed", "unmet": "is not met"}
    severity = Severity.DETAIL if constraint.status == "met" else Severity.CAUTION
    return Finding(f"Your limit {title[constraint.status]}.", text, severity, next_step)


def _describe_required_rows(situation: Situation, constraint: ConstraintResult) -> str | None:
    if not (row_count := constraint.additional_labelled_rows or constraint.additional_validation_rows):
        return None
    context = situation.context
    noun = context.attack if constraint.additional_class == "attack" else context.benign
    number = format_amount(row_count) if row_count >= 10 else format_exact(row_count)
    return (
        f"label about {number} more {noun.singular if row_count == 1 else noun.plural} to confirm the limit."
    )


def list_conflict_steps(situation: Situation) -> Iterator[Note]:
    """Yield the alternative resolutions of a conflict between the selection limits."""
    if not situation.record.choice.conflict:
        return
    resolutions = situation.record.daily.conflict_resolutions if situation.record.daily else []
    if not resolutions:
        target = format_exact_percent(situation.record.choice.recall_floor)
        yield Note(
            "Lower selection.min_recall, or raise the other limits.",
            f"No threshold catches {target} within them.",
        )
    minutes = situation.context.job.operations.minutes_per_alert
    resolutions = [
        one
        for one in resolutions
        if one.kind != "shorten_triage" or one.value >= MIN_TRIAGE_FRACTION * minutes
    ]
    for index, resolution in enumerate(resolutions):
        action, outcome = _describe_resolution(situation, resolution)
        opening = "Or " if index else "Either " if len(resolutions) > 1 else ""
        yield Note(capitalize_first(f"{opening}{action}."), outcome)


def _describe_resolution(situation: Situation, resolution: ConflictResolution) -> tuple[str, RichText]:
    context = situation.context
    plan = context.plans["chosen" if resolution.kind == "accept_misses" else "floor"]
    cost: RichText = context.mark_figure(plan, "yearly_cost")
    subject = "That"
    match resolution.kind:
        case "add_analysts":
            added = situation.count_people(plan) - situation.count_people(context.plans["chosen"])
            action, subject = (
                f"hire about {format_people(max(1, added))}",
                f"With a safety margin, the team is then {format_people(situation.count_people(plan))}. That",
            )
        case "shorten_triage":
            action = f"cut each review to {format_count(format_significant(resolution.value, 2), 'minute')}"
            subject, cost = "With today’s team, that", context.format_yearly_money(resolution.cost)
        case "accept_misses":
            action = f"settle for catching {format_percent(resolution.value)} with today’s team"
        case "accept_false_alarms":
            action = f"allow false alarms on {format_percent(resolution.value)} of {context.benign.plural}"
    if resolution.fpr is not None:
        action += f", and allow false alarms on {format_percent(resolution.fpr)} of {context.benign.plural}"
    misses, time = situation.format_misses(plan), context.mark_figure(plan, "yearly_time")
    spending = "" if resolution.kind == "shorten_triage" else t", of which {time} is analyst time"
    text = t"{subject} misses {misses} {context.attack.plural} a day, for a total of {cost} a year{spending}."
    return action, join_text(
        text, describe_smaller_hire(situation) if resolution.kind == "add_analysts" else None
    )
