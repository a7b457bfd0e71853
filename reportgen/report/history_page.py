"""The view model of history.html: a table of runs and one inline SVG chart per metric."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from reportgen.formatting import IntervalEstimate, NumberFormatter, format_count, format_date, truncate_text
from reportgen.report.templating import load_stylesheet, render_template

MAX_MARKER_COUNT = 80  # With more runs, only failed and undecided gates have a marker.
RECOMMENDATION_LABELS = {
    "candidate": "use it",
    "existing": "keep today’s detector",
    "baseline": "keep the current detector",
    "none": "use no detector",
}
VERDICT_LABELS = {
    "better": "keep it: better than tested",
    "same": "keep it: as tested",
    "worse": "act: worse than tested",
    "inconclusive": "label more: cannot tell",
}


@dataclass(frozen=True)
class PlotArea:
    """The edges of the axes within a 400 x 160 SVG view box."""

    left: int = 70
    right: int = 390
    top: int = 12
    bottom: int = 132


@dataclass(frozen=True)
class TrendPoint:
    """One run's value of a metric."""

    created: datetime
    interval: IntervalEstimate
    gate_status: str
    is_evaluation: bool = False


@dataclass(frozen=True)
class ChartMarker:
    """A `TrendPoint` in SVG coordinates."""

    x: float
    y: float
    y_low: float
    y_high: float
    gate_status: str
    is_evaluation: bool


@dataclass(frozen=True)
class TrendChart:
    title: str
    area: PlotArea
    markers: Sequence[ChartMarker]
    ticks: Sequence[tuple[float, str]]  # (y coordinate, label)
    first_date: str
    last_date: str

    @property
    def is_dense(self) -> bool:
        return len(self.markers) > MAX_MARKER_COUNT


@dataclass(frozen=True)
class RunRow:
    name: str
    link: str  # Relative URL of the run's HTML report.
    model: str
    gate_status: str
    cells: Sequence[str]  # One per entry of `JobHistoryView.metric_titles`.
    is_champion: bool = False
    approvals: Sequence[str] = ()  # Who accepted the run, when and why.
    recommendation: str = ""  # `Recommendation.detector`.
    evaluated_run: str = ""  # For an evaluation: the name of the run whose detector it tested.
    verdict: str = ""  # For an evaluation: `OriginalTestComparison.verdict`.

    @property
    def recommendation_label(self) -> str:
        return VERDICT_LABELS.get(self.verdict) or RECOMMENDATION_LABELS.get(self.recommendation, "")

    @property
    def name_label(self) -> str:
        return truncate_text(self.name)

    @property
    def model_label(self) -> str:
        return truncate_text(self.model)


@dataclass(frozen=True)
class JobHistoryView:
    name: str
    notes: Sequence[str]
    charts: Sequence[TrendChart]
    metric_titles: Sequence[str]
    rows: Sequence[RunRow]  # Oldest first.

    @property
    def champion(self) -> RunRow | None:
        return next((row for row in self.rows if row.is_champion), None)

    @property
    def run_count_label(self) -> str:
        evaluation_count = sum(bool(row.evaluated_run) for row in self.rows)
        if not evaluation_count:
            return format_count(len(self.rows), "run")
        training_runs = format_count(len(self.rows) - evaluation_count, "training run")
        return f"{training_runs} and {format_count(evaluation_count, 'evaluation')}"

    @property
    def latest_evaluation(self) -> RunRow | None:
        """The newest row, if it is an evaluation."""
        return self.rows[-1] if self.rows and self.rows[-1].evaluated_run else None


def render_history_page(jobs: Sequence[JobHistoryView]) -> str:
    """Return a self-contained HTML page with one section per job."""
    return render_template("history.html.j2", jobs=jobs, stylesheet=load_stylesheet())


def build_trend_chart(title: str, points: Sequence[TrendPoint], formatter: NumberFormatter) -> TrendChart:
    """Space `points` (oldest first, at least one) evenly, and label the y axis with `formatter`."""
    area = PlotArea()
    ticks = compute_enclosing_ticks(
        min(point.interval.low for point in points), max(point.interval.high for point in points)
    )

    def compute_y(value: float) -> float:
        return round(area.bottom - (area.bottom - area.top) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    x_step = (area.right - area.left) / len(points)
    markers = [
        ChartMarker(
            x=round(area.left + x_step * (index + 0.5), 2),
            y=compute_y(point.interval.value),
            y_low=compute_y(point.interval.low),
            y_high=compute_y(point.interval.high),
            gate_status=point.gate_status,
            is_evaluation=point.is_evaluation,
        )
        for index, point in enumerate(points)
    ]
    labels = [(compute_y(tick), formatter(tick)) for tick in ticks]
    return TrendChart(
        title, area, markers, labels, format_date(points[0].created), format_date(points[-1].created)
    )


def compute_enclosing_ticks(low: float, high: float) -> list[float]:
    """Return two or more ticks that enclose [`low`, `high`], with a constant step of 1, 2 or 5 x 10^n."""
    min_step = max(high - low, abs(high) / 100) / 4 or 0.25
    power = 10 ** math.floor(math.log10(min_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= min_step)
    first_index = math.floor(low / step)
    return [step * index for index in range(first_index, max(math.ceil(high / step), first_index + 1) + 1)]
