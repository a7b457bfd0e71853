"""The matplotlib style, tick and marker helpers, and SVG output."""

import io
import math
import warnings
from collections.abc import Callable, Sequence

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reportgen.formatting import format_significant

BLUE, ORANGE, GREY, LIGHT_GREY = "#1f4e79", "#b45309", "#596273", "#eceef1"
FIGURE_SIZE = (3.3, 1.8)  # Inches: half the page width. The stylesheet uses the same aspect ratio.
DIGIT_WIDTH = 0.021  # Fraction of the figure's width.
TICK_LABEL_HEIGHT = 0.19  # Inches.
RC_PARAMS = {
    "font.size": 7.5,
    "font.sans-serif": ["DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "reportgen",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.titley": 1.0,  # Skips automatic positioning of the empty title.
    "lines.linewidth": 1.5,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
}

type AxisTransform = Callable[[float], float]  # From a data value to an axis coordinate.


@matplotlib.style.context(["default", RC_PARAMS])
def render_svg(draw: Callable[[Axes], None]) -> bytes:
    """Call `draw` on new axes and return the figure as deterministic SVG. Any matplotlibrc is ignored."""
    figure = Figure(figsize=FIGURE_SIZE, frameon=False)
    axes = figure.add_axes((0, 0, 1, 1), frameon=True, facecolor="none")
    draw(axes)
    left = 0.03 + DIGIT_WIDTH * max(len(label.get_text()) + 0.5 for label in axes.get_yticklabels())
    bottom = max(0.125, TICK_LABEL_HEIGHT / figure.get_figheight())
    axes.set_position((left, bottom, 0.945 - left, 0.955 - bottom))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_label_coords(0, 0)  # Skips measuring every tick to position the empty label.
    output = io.BytesIO()
    with warnings.catch_warnings():
        # The SVG holds text, not outlines, so the viewer or the PDF writer supplies a missing glyph.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
        FigureCanvasSVG(figure).print_svg(
            output, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return output.getvalue()


def compute_linear_ticks(low: float, high: float, max_intervals: int = 4) -> list[float]:
    """Return round, evenly spaced ticks within [`low`, `high`]."""
    ticks = MaxNLocator(max_intervals, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    tolerance = (high - low) * 1e-9
    return [float(f"{tick:.10g}") for tick in ticks if low - tolerance <= tick <= high + tolerance]


def compute_log_ticks(low: float, high: float, max_count: int = 5) -> list[float]:
    """Return at most `max_count` round ticks within [`low`, `high`] for a logarithmic axis."""
    exponents = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for mantissas in ((1, 2, 5), (1, 3), (1,)):
        values = (float(f"{mantissa}e{exponent}") for exponent in exponents for mantissa in mantissas)
        ticks = [value for value in values if low <= value <= high]
        if len(ticks) <= max_count:
            break
    return ticks[:: math.ceil(len(ticks) / max_count) or 1]


def set_number_ticks(axis: Axis, ticks: Sequence[float], transform: AxisTransform = float) -> None:
    """Label `axis` at `ticks`, abbreviating millions."""
    labels = [
        f"{format_significant(tick / 1e6)}M" if tick >= 1e6 else format_significant(tick, 6) for tick in ticks
    ]
    axis.set_ticks([transform(tick) for tick in ticks], labels)


def set_percent_ticks(axis: Axis, ticks: Sequence[float], transform: AxisTransform = float) -> None:
    """Label `axis` at the fractions `ticks`, as percentages."""
    labels = [f"{format_significant(tick * 100, 6)}%" for tick in ticks]
    axis.set_ticks([transform(tick) for tick in ticks], labels)


def draw_marker(
    axes: Axes, x: float, y: float, label: str, *, label_below: bool = False, label_left: bool = False
) -> None:
    """Draw a point at (`x`, `y`), by default with `label` above and to its right."""
    axes.plot([x], [y], "o", color=ORANGE, markersize=5, clip_on=False, zorder=5)
    axes.annotate(
        label,
        (x, y),
        xytext=(-4 if label_left else 4, -10 if label_below else 4),
        textcoords="offset points",
        ha="right" if label_left else "left",
        weight="bold",
        annotation_clip=False,
    )
