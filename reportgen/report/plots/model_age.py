"""The backtest's added cost against the age of the model."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from reportgen.report.plots.style import BLUE, GREY, ORANGE, compute_linear_ticks, set_number_ticks
from reportgen.schema.backtest import AgePoint


def draw_cost_by_age(points: Sequence[AgePoint], interval_days: int | None, axes: Axes) -> None:
    """Draw the daily `increase` of `points` (at least one), the fitted curve and the advised interval."""
    ages, increases = [point.age_days for point in points], [point.increase for point in points]
    lows, highs = [increase.low for increase in increases], [increase.high for increase in increases]
    fitted = {point.age_days: point.fitted_increase for point in points if point.fitted_increase is not None}
    axes.axhline(0, color=GREY, linewidth=0.5)
    axes.vlines(ages, lows, highs, color=GREY, linewidth=0.8)
    axes.plot(list(fitted), list(fitted.values()), color=BLUE, linewidth=1)
    axes.plot(ages, [increase.value for increase in increases], "o", color=BLUE, markersize=4, clip_on=False)
    x_max, y_min, y_max = 1.08 * max(ages), min(0, *lows), 1.1 * max([*highs, *fitted.values()]) or 1
    if interval_days is not None and interval_days <= x_max:
        is_left = interval_days < x_max / 2
        axes.axvline(interval_days, color=ORANGE, linewidth=1, linestyle="--")
        axes.annotate(
            "Retrain",
            (interval_days, y_max),
            xytext=(3 if is_left else -3, 0),
            textcoords="offset points",
            ha="left" if is_left else "right",
            va="top",
            color=ORANGE,
            weight="bold",
        )
    set_number_ticks(axes.xaxis, compute_linear_ticks(0, x_max, 5))
    set_number_ticks(axes.yaxis, compute_linear_ticks(y_min, y_max, 5))
    axes.set(xlim=(0, x_max), ylim=(y_min, y_max))
