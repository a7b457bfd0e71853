"""Page one's full-width curve of daily misses against daily alerts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reportgen.report.plots.style import (
    BLUE,
    GREY,
    LIGHT_GREY,
    ORANGE,
    AxisTransform,
    compute_linear_ticks,
    compute_log_ticks,
    set_number_ticks,
)
from reportgen.schema.metrics import PerformanceCurve

FIGURE_SIZE = (7, 1.1)  # Inches: the page width. The stylesheet uses the same height.
FONT_SIZE = 8
MAX_LINEAR_RATIO = 12  # Of the largest to the smallest marked workload; above it, the x axis is logarithmic.
# The size of a label, as fractions of the axes.
CHARACTER_WIDTH, LABEL_HEIGHT = 0.0125, 0.17


class PlanMarker(NamedTuple):
    alerts: float
    misses: float
    label: str
    is_highlighted: bool


def _list_workloads(markers: Sequence[PlanMarker], capacity: float | None) -> list[float]:
    return [marker.alerts for marker in markers] + ([capacity] if capacity else [])


def is_axis_linear(markers: Sequence[PlanMarker], capacity: float | None) -> bool:
    """Whether the x axis for `markers` and `capacity` is linear, and not logarithmic."""
    workloads = _list_workloads(markers, capacity)
    return max(workloads) <= MAX_LINEAR_RATIO * min(workloads)


def draw_trade_off(
    curve: PerformanceCurve, markers: Sequence[PlanMarker], capacity: float | None, axes: Axes
) -> None:
    """Draw `curve`, zoomed to `markers` (at least one, all with alerts) and the team's `capacity`."""
    assert isinstance(axes.figure, Figure)
    axes.figure.set_size_inches(FIGURE_SIZE)
    axes.tick_params(labelsize=FONT_SIZE)
    workloads, is_linear = _list_workloads(markers, capacity), is_axis_linear(markers, capacity)
    x_min, x_max = (
        (0, max(1.4 * max(workloads), 2.2 * min(workloads)))
        if is_linear
        else (min(workloads) / 2, 3 * max(workloads))
    )
    transform: AxisTransform = float if is_linear else math.log10
    y_max = 1.6 * max(marker.misses for marker in markers) or max(curve.misses) / 10
    left, right = transform(x_min), transform(x_max)
    if capacity:
        axes.axvspan(transform(capacity), right, color=LIGHT_GREY, linewidth=0)
        text = "more than today’s team can review"
        axes.text(
            0.995, 0.97, text, color=GREY, size=FONT_SIZE, transform=axes.transAxes, ha="right", va="top"
        )
    axes.plot([transform(max(alerts, x_min / 2)) for alerts in curve.alerts], curve.misses, color=BLUE)
    labels: list[tuple[float, float, float]] = []  # Left, right and bottom.
    for marker in sorted(markers, key=lambda marker: marker.misses):
        color = ORANGE if marker.is_highlighted else GREY
        axes.plot(
            [transform(marker.alerts)],
            [marker.misses],
            "o",
            color=color,
            markersize=5,
            clip_on=False,
            zorder=5,
        )
        x, y = (transform(marker.alerts) - left) / (right - left) + 0.008, marker.misses / y_max + 0.04
        end = x + CHARACTER_WIDTH * len(marker.label)
        y = max([y, *(bottom + LABEL_HEIGHT for start, stop, bottom in labels if start < end and x < stop)])
        labels.append((x, end, y))
        axes.text(x, y, marker.label, size=FONT_SIZE, weight="bold", color=color, transform=axes.transAxes)
    ticks = compute_linear_ticks(0, x_max, 7) if is_linear else compute_log_ticks(x_min, x_max, 8)
    set_number_ticks(axes.xaxis, ticks, transform)
    set_number_ticks(axes.yaxis, compute_linear_ticks(0, y_max, 4))
    axes.set(xlim=(left, right), ylim=(0, y_max))
