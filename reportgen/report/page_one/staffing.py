"""Advice on the team. Shifts and people are rounded up, and a claim follows its probability."""

from collections.abc import Iterator

from reportgen.formatting import format_amount, format_count
from reportgen.report.context import round_up
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.smaller_hire import describe_smaller_hire
from reportgen.report.plans import Plan
from reportgen.report.view import Note, RichText, join_text

MAX_SAFE_PROBABILITY = 0.05  # Of exceeding capacity, up to which the page says that the team keeps up.
MAX_FIRM_SHIFT_RATIO = 1.25  # Of the upper bound on the shifts to the whole shifts advised.


def format_people(person_count: int) -> str:
    return format_count(person_count, "person/people")


def format_people_for(situation: Situation, shift_count: float) -> str:
    """Return the people that `shift_count` shifts a day take, with both rounded up."""
    return format_people(situation.context.count_people(round_up(shift_count)))


def format_people_range(situation: Situation, plan: Plan) -> str:
    """Return "21 to 41 people" for reviewing every alert of `plan`."""
    shifts = plan.daily.analysts
    low = situation.context.count_people(max(1, round_up(shifts.low)))
    return f"{low:,} to {format_people_for(situation, max(1, shifts.high))}"


def describe_team(situation: Situation, plan: Plan) -> str:
    """Return "6 people (3 analyst shifts a day)" for the team that `plan` is priced with."""
    shifts = format_count(situation.context.count_shifts(plan), "analyst shift")
    return f"{format_people(situation.count_people(plan))} ({shifts} a day)"


def describe_production_request(situation: Situation) -> str:
    """Return an imperative sentence, without its capital, that asks for the data that settles workload."""
    context, daily = situation.context, situation.record.daily
    if daily and daily.production:
        return f"have an engineer add more unlabelled production {context.row.plural}."
    return (
        f"have an engineer add a week of unlabelled production {context.row.plural} (data.production), "
        "to size the team."
    )


def list_staffing_steps(situation: Situation, plan: Plan) -> Iterator[Note]:
    """Yield the team for `plan`, and then a team that is worth considering instead."""
    if plan.forecast and plan.threshold is not None:
        has_team = situation.context.capacity is not None
        yield (
            _describe_current_team(situation, plan) if has_team else _describe_required_team(situation, plan)
        )
    if larger := situation.larger_team:
        yield _describe_larger_team(situation, plan, larger)
    if situation.added_people > 0 and situation.replaced:
        yield _describe_same_workload(situation, situation.replaced)


def _describe_required_team(situation: Situation, plan: Plan) -> Note:
    context, replaced = situation.context, situation.replaced
    team, alerts = describe_team(situation, plan), situation.format_alerts(plan)
    today = caveat = None
    if replaced:
        today = f"We estimate that today’s alerts take {format_people(situation.count_people(replaced))}."
    is_firm = plan.daily.analysts.high <= MAX_FIRM_SHIFT_RATIO * context.count_shifts(plan)
    if not is_firm and situation.is_about_candidate and not situation.record.production_sources:
        caveat = "Measure a week of real traffic before you hire."
    if situation.added_people > 0 and replaced:
        return Note(
            f"Plan to hire about {format_people(situation.added_people)}: the saving depends on it.",
            join_text(t"Reviewing {alerts} alerts a day takes {team}.", today, caveat),
        )
    return Note(
        f"{'Plan for' if situation.is_about_candidate or replaced else 'Keep'} a team of about {team}",
        join_text(t"to review {alerts} alerts a day.", today, caveat),
    )


def _describe_current_team(situation: Situation, plan: Plan) -> Note:
    context, forecast = situation.context, plan.daily
    capacity, alerts = format_amount(context.capacity or 0), situation.format_alerts(plan)
    team = f"team of {describe_team(situation, plan)}"
    if not situation.is_backlog_likely(plan):
        reserve = None
        if 2 * forecast.alerts.value < (context.capacity or 0):
            reserve = f"The work itself needs {format_people_range(situation, plan)}."
        return Note(
            f"Keep today’s {team}.",
            join_text(t"It can review {capacity} alerts; expect {alerts}.", reserve),
        )
    if not context.is_over_capacity(forecast):
        return Note(
            "Be ready for a backlog.",
            t"Today’s {team} can review {capacity} alerts a day. The test points to {alerts}, but the true "
            t"figure is probably higher.",
        )
    missing = format_count(count_missing_people(situation, plan), "more person/more people")
    return Note(
        "Review the highest scores first, and drop the rest each day.",
        join_text(
            t"Today’s {team} can review {capacity} of {alerts} alerts a day;",
            f"reviewing all takes {missing}. This page assumes no hiring, and counts unreviewed "
            f"{context.attack.plural} as missed.",
        ),
    )


def count_missing_people(situation: Situation, plan: Plan) -> int:
    """Return the people that today's team lacks to review the expected alerts of `plan`; at least 1."""
    needed = situation.context.count_people(round_up(plan.daily.analysts.value))
    return max(1, needed - situation.count_people(plan))


def _describe_larger_team(situation: Situation, plan: Plan, larger: Plan) -> Note:
    context = situation.context
    added = max(1, situation.count_people(larger) - situation.count_people(plan))
    time = context.format_yearly_money(larger.daily.review_cost - plan.daily.review_cost)
    saving = context.format_yearly_money(plan.daily.cost.value - larger.daily.cost.value)
    return Note(
        f"Optionally, hire {format_people(added)},",
        join_text(
            f"at a threshold of {context.format_threshold(larger.threshold)}. After {time} more in "
            f"analyst time, that saves a further {saving} a year.",
            describe_smaller_hire(situation),
        ),
    )


def _describe_same_workload(situation: Situation, replaced: Plan) -> Note:
    context, plan = situation.context, situation.context.plans.get("workload")
    if not (
        plan
        and plan.threshold is not None
        and situation.count_people(plan) <= situation.count_people(replaced)
        and plan.daily.cost.value < replaced.daily.cost.value
    ):
        advice = f"keep {situation.today_name}: the gain comes from reviewing more alerts."
        return Note("If you cannot hire,", join_text(advice, describe_smaller_hire(situation)))
    misses, old_misses = situation.format_misses(plan), context.mark_figure(replaced, "misses")
    rule = (
        f"use {situation.candidate_name}, but review only {context.row.plural} that "
        f"{context.describe_scores(plan.threshold)}"
    )
    text = t"{rule}. That misses {misses} a day, against today’s {old_misses}."
    return Note("If you cannot hire,", join_text(text, describe_smaller_hire(situation)))


def describe_overflow(situation: Situation, plan: Plan) -> RichText | None:
    """Say whether the mean workload fits today's team, and how often a single day does not."""
    probability, day_probability = plan.daily.mean_overflow_probability, plan.daily.overflow_day_probability
    if probability is None:
        return None
    limit = format_people_for(situation, plan.daily.analysts.high)
    if probability <= MAX_SAFE_PROBABILITY:
        verdict = "Today’s team is enough for the average day."
    elif probability < 0.5:
        verdict = f"Today’s team is probably enough, but the data cannot confirm it: it could take {limit}."
    else:
        hedge = "probably " if probability < 1 - MAX_SAFE_PROBABILITY else ""
        verdict = f"Today’s team is {hedge}too small for the average day: at worst, it takes {limit}."
    if day_probability is None:
        return verdict
    return f"{verdict} Expect more alerts than it can review on {format_day_frequency(day_probability)}."


def format_day_frequency(probability: float) -> str:
    """Format the `probability` of an event on one day: "about 3 days in 10"."""
    if probability < 0.005:
        return "fewer than 1 day in 100"
    if probability >= 0.95:
        return "nearly every day"
    day_count = 100 if probability < 0.095 else 10
    return f"about {format_count(max(1, round(probability * day_count)), 'day')} in {day_count}"
