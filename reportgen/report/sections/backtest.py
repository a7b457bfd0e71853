"""The section on the backtest: cost by model age, and the retraining interval."""

from collections.abc import Iterator
from functools import partial

from reportgen.formatting import capitalize_first, format_count, format_date
from reportgen.report.context import ReportContext
from reportgen.report.plots.model_age import draw_cost_by_age
from reportgen.report.sections.retraining import (
    describe_interval,
    describe_no_decay,
    describe_retraining_cost,
    format_days,
    format_frequency,
    mark_age_cost,
)
from reportgen.report.view import (
    Block,
    Figure,
    Heading,
    Note,
    Paragraph,
    ReportSection,
    Table,
    TableRow,
    join_text,
    wrap_beside_figure,
)
from reportgen.schema.backtest import Backtest


def build_backtest_section(context: ReportContext) -> ReportSection | None:
    """Return the section; None if the backtest did not run."""
    backtest = context.record.backtest
    if backtest.status == "not_run":
        return None
    figure = Figure(
        "cost_by_age",
        "Older models cost more" if backtest.status == "decay" else "Older models did not clearly cost more",
        f"Extra cost a day ({context.job.costs.currency}), against the freshest models. Each upright line is "
        "a likely range.",
        "Days since the model was trained",
        partial(draw_cost_by_age, backtest.points, backtest.retrain_interval_days),
    )
    blocks = (
        *wrap_beside_figure(figure, list(_build_findings(context, backtest))),
        *_build_interval_table(context, backtest),
        Note("How this was measured.", _describe_method(backtest)),
    )
    return ReportSection("retraining", "How often to retrain", blocks)


def _build_findings(context: ReportContext, backtest: Backtest) -> Iterator[Note]:
    youngest, oldest = backtest.points[0], backtest.points[-1]
    if backtest.status == "no_decay":
        yield Note("No decay is measurable.", describe_no_decay(context))
        yield Note(
            "The data give no reason to retrain on a schedule.",
            "Test the detector on new labels each month (reportgen evaluate), and retrain if it gets worse.",
        )
        return
    yield Note(
        "The detector gets worse with age.",
        t"A model that was {format_days(oldest.age_days)} old cost about {mark_age_cost(context)} a day more "
        t"than one that was {format_days(youngest.age_days)} old. Chance cannot explain the trend.",
    )
    advice, reason = describe_interval(context)
    yield Note(advice, join_text(reason, describe_retraining_cost(context)))


def _build_interval_table(context: ReportContext, backtest: Backtest) -> Iterator[Block]:
    if not backtest.options:
        return
    rows = []
    for option in backtest.options:
        costs = option.decay_cost, option.retraining_cost, option.decay_cost + option.retraining_cost
        cells = [capitalize_first(format_frequency(option.interval_days))]
        cells += map(context.format_yearly_money, costs)
        rows.append(TableRow(cells, option.interval_days == backtest.retrain_interval_days))
    yield Heading("What each schedule adds to a year’s cost")
    yield Table(["Retrain", "Cost of ageing", "Cost of retraining", "Both together"], rows, "intervals dense")
    yield Paragraph(
        "The cost of ageing is the extra misses and alerts of a model that is no longer new. These amounts "
        "are not part of the totals in the other sections.",
        "note",
    )


def _describe_method(backtest: Backtest) -> str:
    periods = backtest.periods
    return (
        f"The data from {format_date(periods[0].first_date)} to {format_date(periods[-1].last_date)} were "
        f"cut into {format_count(len(periods), 'period')}. A model of the chosen kind was trained on each "
        "period, given its own threshold, and tried on the later ones. No test data were used. Each of these "
        "models learned from less data than the real detector, so only the differences between them are "
        "shown. The past may not predict a sudden change, such as a new kind of attack."
    )
