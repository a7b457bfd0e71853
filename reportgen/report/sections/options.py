"""The options grouped by threshold, and why an option that looks better is not recommended."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reportgen.formatting import (
    capitalize_first,
    format_amount,
    format_exact_percent,
    format_list,
    format_percent,
    format_whole_percent,
)
from reportgen.report.context import ReportContext
from reportgen.report.plans import Plan
from reportgen.report.sections.wording import is_candidate_recommended
from reportgen.schema.evaluation import OptionResult
from reportgen.schema.metrics import DailyForecast, OptionKey

DISPLAY_ORDER: tuple[OptionKey, ...] = (
    *("existing", "chosen", "cheapest", "team", "workload"),
    *("floor", "default", "nothing", "everything"),
)
REFERENCE_KEYS = {"existing", "nothing", "everything"}  # Shown for comparison only.
NOTABLE_COST_RATIO = 0.95  # An alternative below this fraction of the chosen cost is explained.
MIN_COST_RATIO = 1.01  # A smaller excess of validation cost is not given as a reason.


@dataclass(frozen=True)
class OptionRow:
    """The options that share one threshold."""

    keys: Sequence[OptionKey]
    names: Sequence[str]  # Of the one or two most informative `keys`.
    option: OptionResult
    plan: Plan

    @property
    def forecast(self) -> DailyForecast | None:
        return self.plan.forecast

    @property
    def needs_larger_team(self) -> bool:
        return self.plan.needs_larger_team

    @property
    def is_chosen(self) -> bool:
        return "chosen" in self.keys

    def format_label(self, max_names: int | None = None) -> str:
        """Return the first `max_names` names."""
        return capitalize_first("; ".join(self.names[:max_names]))


def build_option_rows(context: ReportContext) -> list[OptionRow]:
    """Group the record's options by threshold, in DISPLAY_ORDER."""
    groups: dict[OptionKey | float | None, list[OptionResult]] = {}
    for key in DISPLAY_ORDER:
        if (option := context.options.get(key)) and (key != "default" or context.has_probabilities):
            has_own_scale = key == "everything" or (key == "existing" and not context.is_score_only)
            groups.setdefault(key if has_own_scale else option.threshold, []).append(option)
    return [_build_row(context, group) for group in groups.values()]


def _build_row(context: ReportContext, group: list[OptionResult]) -> OptionRow:
    keys = [option.key for option in group]
    option = context.options["chosen"] if "chosen" in keys else group[0]
    return OptionRow(
        keys=keys,
        names=[_get_option_name(context, key) for key in _select_named_keys(context, keys)],
        option=option,
        plan=context.plans[option.key],
    )


def _select_named_keys(context: ReportContext, keys: list[OptionKey]) -> list[OptionKey]:
    redundant: set[OptionKey] = {"default"}
    if "nothing" in keys:
        redundant |= {"cheapest", "team", "floor"}
    if "chosen" in keys and context.capacity is None:
        redundant.add("cheapest")
    informative: list[OptionKey] = [key for key in keys if key not in redundant]
    return informative[:2] or keys


def _get_option_name(context: ReportContext, key: OptionKey) -> str:
    existing = context.record.data.existing_detector
    if key == "chosen" and context.record.monitoring:
        return "in use"
    if key == "chosen" and context.is_textbook_choice:
        return "the textbook’s choice"
    if key == "existing" and existing and existing.threshold is None:
        return "the existing detector at its best"
    is_recommended = is_candidate_recommended(context) and context.record.gate.status == "passed"
    owner = "" if context.is_score_only else " for the new detector"
    return {
        "existing": context.existing_name,
        "chosen": "recommended" if is_recommended else f"the best threshold{owner}",
        "cheapest": "cheapest" if context.capacity is None else "cheapest if you can hire",
        "team": "uses all of the team’s time",
        "workload": "keeps today’s workload",
        "floor": f"aims to catch {format_exact_percent(context.record.choice.recall_floor)}",
        "default": "the usual threshold of 0.50",
        "nothing": "no alerts",
        "everything": "review everything",
    }[key]


def explain_rejections(context: ReportContext, rows: Sequence[OptionRow]) -> Iterator[str]:
    """Yield why validation rejected the options that outperform the chosen one on test rows."""
    if context.record.monitoring:  # Its validation costs are in the source run's scenario.
        return
    chosen = next((row for row in rows if row.is_chosen), None)
    labels_by_reason: dict[str, list[str]] = {}
    for row in rows:
        is_alternative = row.option.threshold is not None and not REFERENCE_KEYS.issuperset(row.keys)
        if chosen and is_alternative and not row.needs_larger_team and _is_better_on_test(row, chosen):
            reason = _describe_rejection(context, row.option, chosen.option)
            labels_by_reason.setdefault(reason, []).append(f"“{row.format_label(1)}”")
    for reason, labels in labels_by_reason.items():
        yield f"{format_list(labels)} did better in the test, but {reason}."
    if labels_by_reason:
        yield "The choice was fixed before the test, since choosing by its results would overstate them."


def _is_better_on_test(row: OptionRow, chosen: OptionRow) -> bool:
    if row.forecast and chosen.forecast:
        return row.forecast.cost.value < NOTABLE_COST_RATIO * chosen.forecast.cost.value
    counts, reference = row.option.test, chosen.option.test
    is_no_worse = counts.fn <= reference.fn and counts.fp <= reference.fp
    return is_no_worse and counts.fn + counts.fp < reference.fn + reference.fp


def _describe_rejection(context: ReportContext, option: OptionResult, chosen: OptionResult) -> str:
    point, reference, selection = option.validation, chosen.validation, context.job.selection
    alerts = format_amount(point.alerts)
    if context.is_textbook_choice:
        return "the textbook protocol takes no account of costs"
    if context.capacity is not None and point.alerts > context.capacity:
        return f"validation put it at {alerts} alerts a day, beyond {context.describe_capacity()}"
    if point.cost >= MIN_COST_RATIO * reference.cost > 0:
        return f"on the validation data it cost {format_whole_percent(point.cost / reference.cost - 1)} more"
    if selection.min_recall is not None and point.recall < reference.recall:
        recall, limit = format_percent(point.recall), format_exact_percent(selection.min_recall)
        return f"it caught {recall} on validation, too little to be sure of your {limit}"
    is_constrained = context.options["cheapest"].threshold != chosen.threshold
    if context.capacity is not None and is_constrained and point.alerts > reference.alerts:
        return f"validation’s {alerts} alerts a day were too uncertain to be sure of fitting"
    if selection.max_fpr is not None and point.fpr > reference.fpr:
        fpr, limit = format_percent(point.fpr), format_exact_percent(selection.max_fpr)
        return f"its false alarms on validation, {fpr}, were not surely within your {limit}"
    return "on validation it was not reliably cheaper"
