"""What each team size would miss and cost with the candidate."""

from collections.abc import Iterator

from reportgen.formatting import NO_BREAK_SPACE, format_amount, format_count, format_estimate, format_exact
from reportgen.report.context import ReportContext, join_sentences
from reportgen.report.sections.wording import append_range, get_detector_name, is_candidate_recommended
from reportgen.report.view import Block, Heading, Note, Paragraph, Table, TableRow
from reportgen.schema.workload import TeamResult, WorkloadAnalysis


def build_team_blocks(context: ReportContext, daily: WorkloadAnalysis) -> Iterator[Block]:
    """Yield the table of team sizes, and the effect of one more shift."""
    if not daily.teams:
        return
    operations = context.job.operations
    has_harm = any(team.daily.false_alarm_cost + team.daily.false_block_cost for team in daily.teams)
    headers = ["Shifts a day", "People", "Threshold", "Missed a day", "Alerts a day", "Missed if busy"]
    headers += ["Analyst time", "Expected loss", *(["Other harm"] if has_harm else []), "Total a year"]
    subject = "the best threshold" if context.is_score_only else get_detector_name(context)
    yield Heading(f"What each team size would miss and cost with {subject}")
    yield Table(
        headers, [_build_team_row(context, team, has_harm=has_harm) for team in daily.teams], "sizes dense"
    )
    yield Paragraph(
        "Each team has the threshold that was cheapest for it on the validation data, even if that leaves no "
        f"time to spare. “Missed if busy” is for a day with {format_exact(operations.busy_day)} times the "
        f"usual volume. One person works {format_count(operations.shifts_per_person, 'shift')} a year, so "
        "covering every day takes more people than shifts."
        + " The totals include licenses."
        * any(team.daily.license_cost for team in daily.teams),
        "note",
    )
    if is_candidate_recommended(context) and not context.record.monitoring:
        yield from _build_marginal_note(context, daily)


def _build_team_row(context: ReportContext, team: TeamResult, *, has_harm: bool) -> TableRow:
    forecast, chosen = team.daily, context.plans["chosen"]
    harm = [forecast.false_alarm_cost + forecast.false_block_cost] if has_harm else []
    costs = [forecast.review_cost, forecast.miss_cost, *harm, forecast.cost.value]
    cells = [
        format_exact(team.shifts) + (f"{NO_BREAK_SPACE}(today)" if team.current else ""),
        format_exact(context.count_people(team.shifts)),
        context.format_threshold(team.threshold),
        append_range(format_estimate(forecast.misses), forecast.misses),
        append_range(format_estimate(forecast.alerts), forecast.alerts),
        format_amount(team.busy_misses) if team.busy_misses else "none seen",
        *map(context.format_yearly_money, costs),
    ]
    is_chosen = team.threshold == chosen.threshold and team.shifts == context.count_shifts(chosen)
    return TableRow(cells, is_chosen and is_candidate_recommended(context))


def _build_marginal_note(context: ReportContext, daily: WorkloadAnalysis) -> Iterator[Note]:
    """Describe one shift beyond the current team, or beyond the smallest that covers the chosen alerts."""
    current = [team for team in daily.teams if team.current]
    sufficient = [team for team in daily.teams if team.shifts >= daily.chosen.analysts.value]
    team = (current or sufficient or daily.teams[-1:])[0]
    larger = next((other for other in daily.teams if other.shifts > team.shifts), None)
    if larger is None or team.marginal_misses_saved is None:
        return
    # From the prices in the table, since format 1 stored a saving net of whole wages.
    saving = (team.daily.cost.value - larger.daily.cost.value) / (larger.shifts - team.shifts)
    start = f"Beyond {format_count(team.shifts, 'shift')} a day, the next one would"
    if team.marginal_misses_saved <= 0:
        yield Note("One more shift would not help.", f"{start} have caught nothing more in the test.")
        return
    is_saving, amount = saving > 0, context.format_yearly_money(abs(saving))
    yield Note(
        f"One more shift would {'pay' if is_saving else 'not pay'} for itself.",
        join_sentences(
            f"{start} catch about {format_amount(team.marginal_misses_saved)} more {context.attack.plural} "
            "a day.",
            f"After the extra analyst time, that {'saves' if is_saving else 'loses'} about {amount} a year.",
        ),
    )
