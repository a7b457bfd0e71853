"""Recall and the false-positive rate by period."""

import math
from functools import partial
from typing import Literal

from matplotlib.axes import Axes

from reportgen.report.context import ReportContext
from reportgen.report.plots.style import BLUE, GREY, compute_linear_ticks, set_percent_ticks
from reportgen.report.view import Figure
from reportgen.schema.metrics import ConfidenceInterval

RATE_NAMES: dict[Literal["recall", "fpr"], str] = {"recall": "Recall", "fpr": "The false-positive rate"}


def build_period_figures(context: ReportContext) -> list[Figure]:
    """Return a figure over validation and test rows for each rate that has two or more periods."""
    errors, figures = context.record.failures, []
    for key, name in RATE_NAMES.items():
        validation, test = (
            [(period.name, rate) for period in periods if (rate := getattr(period, key))]
            for periods in (errors.validation_periods, errors.periods)
        )
        if len(periods := validation + test) < 2:
            continue
        names, rates = [name for name, _ in periods], [rate for _, rate in periods]
        legend = "Hollow dots are validation data, and filled dots are test data."
        figures.append(
            Figure(
                f"{key}_periods",
                f"{name} in each period",
                "Each line is a likely range.",
                legend if validation else "All periods are test data.",
                partial(_draw_periods, names, rates, len(validation), is_recall=key == "recall"),
            )
        )
    return figures


def _draw_periods(
    names: list[str], rates: list[ConfidenceInterval], validation_count: int, axes: Axes, *, is_recall: bool
) -> None:
    indices = range(len(rates))
    lows, highs = [rate.low for rate in rates], [rate.high for rate in rates]
    axes.vlines(indices, lows, highs, color=GREY, linewidth=0.8)
    for split, fill in ((slice(validation_count), "white"), (slice(validation_count, None), BLUE)):
        values = [rate.value for rate in rates[split]]
        axes.plot(indices[split], values, "o", color=BLUE, markerfacecolor=fill, markersize=4, clip_on=False)
    limits = (min(0.9, math.floor(min(lows) * 10) / 10), 1) if is_recall else (0, max(highs) or 1)
    tick_indices = indices[:: math.ceil(len(indices) / 3)]
    axes.set_xticks(tick_indices, [names[index] for index in tick_indices])
    set_percent_ticks(axes.yaxis, compute_linear_ticks(*limits))
    axes.set(xlim=(-0.7, len(indices) - 0.3), ylim=limits)
