"""The overlap of several detectors: a bar for each set that flags the same rows, over a matrix of dots."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reportgen.formatting import format_approximate_percent
from reportgen.report.plots.style import BLUE, GREY, ORANGE

FIGURE_SIZE = (7, 2.4)  # Inches: the page width. The stylesheet uses the same height.
BAR_WIDTH, ABSENT_COLOR = 0.36, "#d5d9df"
MATRIX_ROW_HEIGHT, MAX_MATRIX_HEIGHT = 0.17, 1.6  # In units of the tallest bar.

# The indices of the detectors that flag some rows, and those rows' fractions of attacks and of benign rows.
type OverlapColumn = tuple[Sequence[int], float, float]


def draw_overlap(labels: Sequence[str], columns: Sequence[OverlapColumn], axes: Axes) -> None:
    """Draw `columns` (at least one) over one row of dots per entry of `labels`."""
    assert isinstance(axes.figure, Figure)
    axes.figure.set_size_inches(FIGURE_SIZE)
    scale = max(max(fractions) for _, *fractions in columns) or 1
    row_height = min(MATRIX_ROW_HEIGHT, MAX_MATRIX_HEIGHT / len(labels))
    ys = [-row_height * (index + 0.8) for index in range(len(labels))]
    for x, (members, *fractions) in enumerate(columns):
        for offset, fraction, color in zip((-0.55, 0.55), fractions, (BLUE, ORANGE), strict=True):
            center, height = x + offset * BAR_WIDTH, fraction / scale
            axes.bar(center, height, BAR_WIDTH, color=color)
            axes.text(center, height + 0.03, format_approximate_percent(fraction), color=color, ha="center")
        member_ys = [ys[index] for index in members]
        axes.plot([x] * len(ys), ys, "o", color=ABSENT_COLOR, markersize=5)
        axes.plot([x] * len(member_ys), member_ys, "o-", color="#111827", markersize=5, linewidth=1)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.set_xticks([])
    axes.set_yticks(ys, labels)
    axes.set(xlim=(-0.55, len(columns) - 0.45), ylim=(ys[-1] - row_height / 2, 1.12))
