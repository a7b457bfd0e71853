"""The few options that page one sets side by side. The section on workload lists all of them."""

from collections.abc import Iterator
from typing import NamedTuple

from reportgen.formatting import capitalize_first, format_exact_percent, format_integer, format_percent
from reportgen.report.context import FigureKey, join_sentences
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.smaller_hire import find_smaller_hire
from reportgen.report.page_one.verdict import Verdict
from reportgen.report.plans import Plan, PlanKey
from reportgen.report.sections.detector_advice import format_detector_names
from reportgen.report.sections.options import build_option_rows, explain_rejections
from reportgen.report.view import (
    Block,
    Heading,
    InlineElement,
    Paragraph,
    RichText,
    Table,
    TableCell,
    TableRow,
    join_text,
)


class LabelledPlan(NamedTuple):
    plan: Plan
    label: str
    chart_label: str


def select_plans(situation: Situation) -> list[LabelledPlan]:
    """Return the plans in use, the candidate, and its alternatives that the steps mention."""
    context, plans = situation.context, situation.context.plans
    if not (situation.candidate and situation.has_usable_forecast):
        return []
    if situation.record.monitoring:
        return [LabelledPlan(situation.candidate, "In use", "In use")]
    name, existing = (
        capitalize_first(situation.candidate_name.removeprefix("the ")),
        situation.record.data.existing_detector,
    )
    if not situation.today:
        name = "This detector"
    today = capitalize_first(context.existing_name)
    labels: dict[PlanKey, tuple[str, str]] = {}
    if not situation.today and situation.candidate.threshold is not None:
        labels["nothing"] = ("No detector", "")
    labels["existing"] = (
        f"{today}, at its best" if existing and existing.threshold is None else today,
        today,
    )
    if situation.is_retiring:
        names = format_detector_names(detector.name for detector in situation.retired)
        labels["kept"] = (f"Without {names}", "Recommended")
    labels["baseline"] = ("Current detector", "Current detector")
    is_recommended = (
        situation.is_endorsed and situation.is_about_candidate and not situation.record.choice.conflict
    )
    has_team = context.capacity is not None and not situation.is_keeping
    labels["chosen"] = (
        f"{name}, today’s team" if has_team else name,
        "Recommended" if is_recommended else name,
    )
    if situation.larger_team or situation.verdict is Verdict.CONFLICT:
        labels["chosen"] = (labels["chosen"][0], "Without hiring")
    if hire := find_smaller_hire(situation):
        plans = plans | {hire.plan.key: hire.plan}
        labels[hire.plan.key] = (f"{name}, hiring {hire.added_people:,}", f"Hire {hire.added_people:,}")
    if situation.added_people > 0:
        labels["workload"] = (f"{name}, today’s workload", "New, today’s workload")
    if situation.larger_team:
        labels["cheapest"] = (f"{name}, larger team", "Larger team")
    if not situation.is_keeping and (situation.record.choice.conflict or not situation.record.daily):
        target = f"{format_exact_percent(situation.record.choice.recall_floor)} target"
        labels["floor"] = (f"{name}, {target}", target)
    if not situation.record.daily and not situation.is_keeping:
        labels["cheapest"] = (f"{name}, cheapest threshold", "")
        if context.has_probabilities:
            labels["default"] = (f"{name}, the usual 0.5", "")
    if situation.verdict is Verdict.KEEP_THRESHOLD:
        del labels["existing"]
        labels["chosen"] = (today, today)
    if situation.is_retiring and context.is_score_only and situation.candidate.threshold == 1:
        del labels["chosen"]
    selected: list[LabelledPlan] = []
    for key, (label, chart_label) in labels.items():
        plan = plans.get(key)
        is_alternative = key not in ("nothing", "existing", "kept", "baseline", "chosen")
        is_repeated = plan and is_alternative and any(plan.metrics == row.plan.metrics for row in selected)
        if plan and (plan.metrics or plan.forecast) and not is_repeated:
            selected.append(LabelledPlan(plan, label, chart_label))
    return selected


def build_option_blocks(situation: Situation, rows: list[LabelledPlan]) -> Iterator[Block]:
    """Yield the table of `rows`, with its heading and footnote."""
    if rows:
        yield from (_build_cost_table if situation.record.daily else _build_count_table)(situation, rows)


def _build_row(situation: Situation, row: LabelledPlan, cells: list[RichText | TableCell]) -> TableRow:
    return TableRow([row.label, *cells], situation.is_endorsed and row.plan is situation.subject)


def _build_count_table(situation: Situation, rows: list[LabelledPlan]) -> Iterator[Block]:
    context, table_rows = situation.context, []
    for row in rows:
        test = row.plan.metrics
        assert test
        threshold = context.format_threshold(row.plan.threshold, is_existing=row.plan.is_score_column)
        accuracy = format_percent(test.accuracy.value if test.accuracy else None)
        table_rows.append(
            _build_row(
                situation, row, [threshold, *map(format_integer, (test.tp, test.fn, test.fp)), accuracy]
            )
        )
    yield Heading("Your options, and how each did in the test")
    yield Table(
        ["Option", "Threshold", "Found", "Missed", "False alarms", "Right overall"],
        table_rows,
        "summary stacked",
    )
    if note := join_sentences(*explain_rejections(context, build_option_rows(context))):
        yield Paragraph(note, "note")


def _build_cost_table(situation: Situation, rows: list[LabelledPlan]) -> Iterator[Block]:
    context, forecasts = situation.context, [row.plan.daily for row in rows]
    columns: dict[FigureKey, str] = {
        "misses": "Missed a\u00a0day",
        "alerts": "Alerts a\u00a0day",
        "people": "People",
    }
    columns |= {"yearly_time": "Analyst time", "yearly_loss": "Expected loss"}
    if any(forecast.false_alarm_cost or forecast.false_block_cost for forecast in forecasts):
        columns["yearly_harm"] = "Harm of errors" if context.job.costs.false_alarm else "Wrong blocks"
    if any(forecast.license_cost for forecast in forecasts):
        columns["yearly_licenses"] = "Licenses"
    columns["yearly_cost"] = "Total"
    max_cost = max(forecast.cost.value for forecast in forecasts) or 1
    table_rows = []
    for row, forecast in zip(rows, forecasts, strict=True):
        spending = forecast.review_cost + forecast.license_cost
        parts = (spending, forecast.cost.value - spending)
        bar = TableCell(
            css_class="costs", stacked_percents=[round(100 * part / max_cost, 1) for part in parts]
        )
        table_rows.append(
            _build_row(situation, row, [*(context.mark_figure(row.plan, key) for key in columns), bar])
        )
    legend: RichText = [
        InlineElement("■", "span", "time"),
        "\u00a0spent " if "yearly_licenses" in columns else "\u00a0time ",
        InlineElement("■", "span", "loss"),
        "\u00a0loss",
    ]
    yield Heading("Your options, and what each costs in a year")
    yield Table(["Option", *columns.values(), TableCell(legend, "costs")], table_rows, "summary stacked")
    yield Paragraph(_build_cost_note(situation, rows), "note")


def _build_cost_note(situation: Situation, rows: list[LabelledPlan]) -> RichText:
    context, sentences = situation.context, list[RichText]()
    sentences.append(
        "Headcount allows for days off. Analyst time is the pay for hours spent on alerts, not whole "
        f"salaries. Expected loss is what the missed {context.attack.plural} cost."
    )
    if situation.today:
        sentences.append(
            t"With no detector it is {context.mark_figure(context.plans['nothing'], 'yearly_loss')}."
        )
    current_team_rows = [row for row in rows if not row.plan.needs_larger_team]
    if overloaded := [row.label for row in current_team_rows if row.plan.daily.unreviewed_attacks > 0]:
        subject = f"“{overloaded[0]}” raises" if len(overloaded) == 1 else "Some options raise"
        sentences.append(
            f"{subject} more alerts than the team can review; the unreviewed "
            f"{context.attack.plural} count as missed."
        )
    if context.job.costs.false_alarm:
        sentences.append("The harm of errors is that of false alarms and wrong blocks.")
    return join_text(*sentences, "Figures are rounded.")
