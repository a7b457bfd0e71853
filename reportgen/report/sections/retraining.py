"""Sentences on the backtest, shared by page one and the sections. It does not import matplotlib."""

from collections.abc import Iterator

from reportgen.formatting import format_count
from reportgen.report.context import ReportContext
from reportgen.report.view import InlineElement, Note, RichText
from reportgen.schema.backtest import BacktestSkipReason

# Each completes "This run could not measure how fast the detector ages, because ...".
SKIP_PHRASES: dict[BacktestSkipReason, str] = {
    "disabled": "models.backtest is false",
    "no_daily_cost": "it has no daily cost to weigh against the cost of retraining",
    "no_dates": "the table has no dates (data.time)",
    "numeric_time": "the time column holds plain numbers, whose unit is unknown",
    "too_few_periods": "the dates cover too short a time",
    "too_few_rows": "each period would have too few labelled rows",
    "fit_failed": "training failed on one of the periods",
}


def format_days(day_count: float) -> str:
    """Round `day_count` to whole days, at least 1, and add the unit."""
    return format_count(max(1, round(day_count)), "day")


def format_frequency(interval_days: int) -> str:
    """Return "every day", "every week" or "every 45 days"."""
    return f"every { {1: 'day', 7: 'week', 365: 'year'}.get(interval_days) or format_days(interval_days) }"


def mark_age_cost(context: ReportContext) -> InlineElement:
    """Format the daily cost that the backtest's oldest models added."""
    increase = context.record.backtest.points[-1].increase
    return InlineElement(context.format_money(increase.value), "span", figure_name="backtest.increase")


def describe_interval(context: ReportContext) -> tuple[str, str]:
    """Return the advice and its reason, as sentences. Requires the status "decay"."""
    backtest = context.record.backtest
    assert backtest.retrain_interval_days
    frequency = format_frequency(backtest.retrain_interval_days)
    youngest, oldest = (format_days(backtest.points[index].age_days) for index in (0, -1))
    if backtest.extrapolation == "above":
        return (
            f"Plan to retrain it about {frequency}.",
            f"It ages slowly, and the data cover only its first {oldest}, so test it again by then.",
        )
    if backtest.extrapolation == "below":
        return (
            f"Retrain it as often as new labels arrive, ideally {frequency}.",
            f"It ages quickly, though the data cannot show ages under {youngest}.",
        )
    return (
        f"Retrain it on recent data about {frequency}.",
        "Waiting longer would lose more to ageing than it saves.",
    )


def describe_retraining_cost(context: ReportContext) -> RichText:
    """Return a sentence with `costs.retraining`, marked if it is the default."""
    cost = context.format_exact_money(context.job.costs.retraining)
    mark = [" ", InlineElement("(assumed)", "i")] if context.is_assumed("costs.retraining") else ""
    return t"One retraining costs {cost}{mark}."


def describe_no_decay(context: ReportContext) -> str:
    """Return the ages that the backtest covers, and the decay that it cannot exclude."""
    oldest = context.record.backtest.points[-1]
    text = f"Models up to {format_days(oldest.age_days)} old did not cost clearly more than fresh ones"
    if oldest.increase.high <= 0:
        return f"{text}."
    return f"{text}, though a rise of up to {context.format_money(oldest.increase.high)} a day is possible."


def build_skipped_backtest_note(context: ReportContext) -> Iterator[Note]:
    """Yield why a trained detector has no backtest."""
    if (reason := context.record.backtest.skip_reason) in SKIP_PHRASES:
        yield Note(
            "There is no advice on how often to retrain.",
            f"This run could not measure how fast the detector ages, because {SKIP_PHRASES[reason]}.",
        )
