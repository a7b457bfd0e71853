"""A smaller hire that gives most of the saving of a larger one."""

from typing import NamedTuple

from reportgen.formatting import format_count
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.verdict import Verdict
from reportgen.report.plans import Plan
from reportgen.report.view import RichText

MIN_SAVING_FRACTION, MAX_HIRE_FRACTION = 0.6, 0.7  # Of the larger hire's.


class SmallerHire(NamedTuple):
    plan: Plan
    added_people: int
    saving: float  # Per day.


def find_smaller_hire(situation: Situation) -> SmallerHire | None:
    """Return the smallest team of `daily.teams` that gives most of the saving of the hire on page one."""
    context, daily, candidate = situation.context, situation.record.daily, situation.candidate
    if situation.verdict is Verdict.CONFLICT:
        base, larger = candidate, context.plans.get("floor")
    elif situation.added_people > 0:
        base, larger = situation.replaced, candidate
    else:
        base, larger = candidate, situation.larger_team
    if not (daily and base and larger and situation.is_endorsed and situation.is_about_candidate):
        return None
    base_cost, base_people = base.daily.cost.value, situation.count_people(base)
    min_saving = MIN_SAVING_FRACTION * (base_cost - larger.daily.cost.value)
    max_added_people = MAX_HIRE_FRACTION * (situation.count_people(larger) - base_people)
    for team in daily.teams:
        added, saving = context.count_people(team.shifts) - base_people, base_cost - team.daily.cost.value
        if 0 < added <= max_added_people and saving >= min_saving > 0 and team.threshold is not None:
            thresholds = team.threshold, larger.block_threshold
            plan = Plan(
                "smaller_hire", *thresholds, None, team.daily, larger.is_score_column, True, team.shifts
            )
            return SmallerHire(plan, added, saving)
    return None


def describe_smaller_hire(situation: Situation) -> RichText | None:
    """Return a sentence on `find_smaller_hire`, if there is one."""
    if not (hire := find_smaller_hire(situation)):
        return None
    people = format_count(hire.added_people, "person/people")
    threshold = situation.context.format_threshold(hire.plan.threshold)
    saving = situation.context.format_yearly_money(hire.saving)
    if situation.verdict is Verdict.CONFLICT:
        return (
            f"Hiring only {people} (threshold {threshold}) falls short of your requirement, but saves "
            f"{saving} a year over today’s team."
        )
    detector = f" for {situation.candidate_name}" if situation.added_people > 0 else ""
    return f"Hiring only {people}{detector}, at a threshold of {threshold}, saves {saving} a year."
