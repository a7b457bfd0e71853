"""The tables of every option and of every threshold, on test rows."""

from collections.abc import Iterator, Sequence

from reportgen.formatting import (
    NO_BREAK_SPACE,
    capitalize_first,
    format_amount,
    format_exact,
    format_integer,
    format_percent,
)
from reportgen.report.context import FigureKey, ReportContext, join_sentences, round_up
from reportgen.report.plans import Plan
from reportgen.report.sections.options import OptionRow, explain_rejections
from reportgen.report.sections.wording import (
    SAMPLED_TABLE_WARNING,
    append_range,
    get_detector_name,
    is_candidate_recommended,
)
from reportgen.report.view import MISSING, Block, Heading, Paragraph, RichText, Table, TableRow
from reportgen.schema.evaluation import ThresholdRow

PRICE_HEADERS: dict[FigureKey, str] = {
    "shifts": "Shifts a day",
    "people": "People",
    "yearly_time": "Analyst time",
    "yearly_loss": "Expected loss",
    "yearly_harm": "Other harm",
    "yearly_licenses": "Licenses",
    "yearly_cost": "Total a year",
}
RATE_NAMES = ("Recall", "False-positive rate")


def build_option_table(context: ReportContext, option_rows: Sequence[OptionRow]) -> Iterator[Block]:
    """Yield every option with its one price, or with its test counts if there are no daily figures."""
    recommended = context.recommended
    plans = [
        (row.format_label(), recommended if recommended and recommended.key in row.keys else row.plan)
        for row in option_rows
    ]
    for key in ("kept", "baseline"):
        if (plan := context.plans.get(key)) and plan.forecast:
            plans.insert(0, (capitalize_first(get_detector_name(context, plan.key)), plan))
    has_harm = any(
        plan.forecast and plan.daily.false_alarm_cost + plan.daily.false_block_cost for _, plan in plans
    )
    has_licenses = any(plan.forecast and plan.daily.license_cost for _, plan in plans)
    is_shown = {"yearly_harm": has_harm, "yearly_licenses": has_licenses}
    price_keys = [key for key in PRICE_HEADERS if is_shown.get(key, True)]
    headers = ["Caught", "Missed", "False alarms", "Recall", "False-positive rate"]
    if context.record.daily:
        headers = ["Missed a day", "Alerts a day", *(PRICE_HEADERS[key] for key in price_keys)]
    rows = [
        TableRow(
            [
                label + (f"{NO_BREAK_SPACE}†" if plan.needs_larger_team else ""),
                _format_plan_threshold(context, plan),
                *(_format_forecast(context, plan, price_keys) if plan.forecast else _format_counts(plan)),
            ],
            plan is recommended,
        )
        for label, plan in plans
    ]
    yield Heading("Every option, and what it costs in a year" if context.record.daily else "Every option")
    yield Table(["Option", "Threshold", *headers], rows, "all-options dense stacked")
    notes = _list_option_notes(context, [plan for _, plan in plans], has_harm=has_harm)
    yield Paragraph(join_sentences(*notes, *explain_rejections(context, option_rows)), "note")


def _format_plan_threshold(context: ReportContext, plan: Plan) -> str:
    if plan.key in ("everything", "baseline", "kept"):  # Their scores are on another scale.
        return MISSING
    return context.format_threshold(plan.threshold, is_existing=plan.key == "existing")


def _format_forecast(context: ReportContext, plan: Plan, price_keys: list[FigureKey]) -> list[RichText]:
    return [
        append_range(context.mark_figure(plan, "misses"), plan.daily.misses),
        append_range(context.mark_figure(plan, "alerts"), plan.daily.alerts),
        *(context.mark_figure(plan, key) for key in price_keys),
    ]


def _format_counts(plan: Plan) -> list[RichText]:
    metrics = plan.metrics
    assert metrics
    rates = (format_percent(rate.value) if rate else MISSING for rate in (metrics.recall, metrics.fpr))
    return [*map(format_integer, (metrics.tp, metrics.fn, metrics.fp)), *rates]


def _list_option_notes(context: ReportContext, plans: list[Plan], *, has_harm: bool) -> Iterator[str]:
    if context.record.monitoring:
        yield "Each threshold was fixed, and named, by the original run. It is measured here on the new data."
    else:
        yield "Each threshold was fixed on the validation data, and then measured on the test data."
    if context.record.data.sampling_jump:
        yield SAMPLED_TABLE_WARNING
    if not context.record.daily:
        return
    yield "The small figures are likely ranges."
    if any(
        plan.threshold is not None and plan.daily.misses.value == 0 < plan.daily.misses.high for plan in plans
    ):
        yield "Where an option missed nothing in the test, its true loss is probably above the zero shown."
    if any(plan.needs_larger_team for plan in plans):
        yield (
            f"†{NO_BREAK_SPACE}This option needs more than today’s team, and is priced with the shifts "
            f"that it needs."
        )
    if any(context.is_over_capacity(plan.forecast) and not plan.needs_larger_team for plan in plans):
        yield (
            f"Where today’s team cannot review every alert, the {context.attack.plural} left in the queue "
            "count as missed."
        )
    if has_harm:
        yield "Other harm is the cost of false alarms and false blocks to the people whom they affect."


def build_threshold_table(context: ReportContext) -> Iterator[Block]:
    """Yield the candidate's rates at each threshold. It has no costs, since only options are priced."""
    record = context.record
    if not record.thresholds:
        return
    splits = ("test",) if record.monitoring else ("validation", "test")
    rows = [
        TableRow(
            [
                context.format_threshold(result.threshold),
                *(format_percent(getattr(result, split).recall) for split in splits),
                *(format_percent(getattr(result, split).fpr) for split in splits),
                *_format_threshold_outcome(context, result),
            ],
            result.threshold == record.choice.threshold and is_candidate_recommended(context),
        )
        for result in record.thresholds
    ]
    headers = ["Threshold", *(f"{name}: {split}" for name in RATE_NAMES for split in splits)]
    headers += (
        ["Missed a day", "Alerts a day", "Shifts needed"] if record.daily else ["Missed", "False alarms"]
    )
    subject = "the detector" if context.is_score_only else get_detector_name(context)
    yield Heading(f"What each threshold of {subject} would catch and flag")
    yield Table(headers, rows, "thresholds dense")
    yield Paragraph(join_sentences(*_list_threshold_notes(context)), "note")


def _find_plan(context: ReportContext, threshold: float) -> Plan | None:
    """Return an option of the candidate at `threshold`."""
    excluded_keys = ("baseline", "kept", "everything", *(() if context.is_score_only else ("existing",)))
    plans = (plan for plan in context.plans.values() if plan.key not in excluded_keys)
    return next((plan for plan in plans if plan.threshold == threshold), None)


def _format_threshold_outcome(context: ReportContext, result: ThresholdRow) -> list[RichText]:
    test = result.test
    if not context.record.daily:
        return [format_integer(test.fn), format_integer(test.fp)]
    misses: RichText = format_amount(test.misses) if test.misses else "none seen"
    alerts: RichText = format_amount(test.alerts)
    shift_count = test.analysts
    if plan := _find_plan(context, result.threshold):
        misses, alerts = context.mark_figure(plan, "misses"), context.mark_figure(plan, "alerts")
        misses = [misses, " ‡" if plan.daily.unreviewed_attacks > 0 else ""]
        shift_count = plan.daily.analysts.value
    return [misses, [alerts, "" if test.fp else " *"], format_exact(round_up(shift_count))]


def _list_threshold_notes(context: ReportContext) -> Iterator[str]:
    record = context.record
    yield (
        f"Recall is the share of {context.attack.plural} that are caught, and the false-positive rate is the "
        f"share of {context.benign.plural} that are flagged."
    )
    if context.is_score_only and context.has_detector_set:
        yield "The score is the number of today’s detectors that alert."
    if not record.daily:
        yield "The counts are from the test."
        return
    yield "The daily figures come from the test, and assume enough shifts to review every alert."
    yield from _explain_alerts(context)
    if (block_threshold := record.choice.block_threshold) is not None:
        scores = context.describe_scores(block_threshold)
        yield f"Flagged {context.row.plural} that {scores} are blocked, and do not count as alerts."
    plans = (_find_plan(context, result.threshold) for result in record.thresholds)
    if any(plan and plan.daily.unreviewed_attacks > 0 for plan in plans):
        yield (
            f"‡{NO_BREAK_SPACE}This figure is for today’s team instead, so it includes alerts that nobody "
            f"reviews."
        )
    if not all(result.test.fp for result in record.thresholds):
        yield (
            f"*{NO_BREAK_SPACE}The test had no false alarm at this threshold, which does not mean that "
            f"there will be none."
        )


def _explain_alerts(context: ReportContext) -> Iterator[str]:
    """Yield why the alerts do not follow from the printed false-positive rate alone."""
    record, rows = context.record, context.row.plural
    if record.daily and record.daily.production:
        yield (
            f"Alerts are counted on the unlabelled production {rows}, so they can differ between two "
            "thresholds with the same false-positive rate in the test."
        )
        return
    yield (
        f"Alerts include the {context.attack.plural} that are caught, so they can differ between two "
        "thresholds with the same false-positive rate."
    )
    if any(drift and drift.is_projected for drift in (record.test.recall_drift, record.test.fpr_drift)):
        yield "The daily figures also continue the trend over time, so they differ from what the rates imply."
