"""The ROC curve, the precision-recall curve and the score histogram of the candidate."""

import math
from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes

from reportgen.formatting import (
    NO_BREAK_SPACE,
    capitalize_first,
    format_approximate_percent,
    format_exact,
    format_percent,
)
from reportgen.report.context import ReportContext
from reportgen.report.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    compute_linear_ticks,
    draw_marker,
    set_percent_ticks,
)
from reportgen.report.sections.wording import get_detector_name
from reportgen.report.view import Figure
from reportgen.schema.metrics import BinaryMetrics, PerformanceCurve, ScoreHistogram

MARKER_LABEL = "Threshold"


def build_roc_figure(context: ReportContext) -> Figure | None:
    """Return the ROC curve on test rows, with the chosen threshold marked."""
    test = context.record.test
    if not (test.curve and test.chosen and test.roc_auc is not None):
        return None
    subject = "The detector" if context.is_score_only else capitalize_first(get_detector_name(context))
    return Figure(
        "roc",
        f"{subject} ranks {context.attack.plural} above {context.benign.plural} "
        f"{format_percent(test.roc_auc)} of the time",
        "Recall (ROC curve, with its corner enlarged)",
        "False-positive rate. The dotted line is guessing.",
        partial(_draw_roc, test.curve, test.chosen),
    )


def _transform_recall(recall: float) -> float:
    return 1 - math.sqrt(max(0, 1 - recall))


def _draw_roc(curve: PerformanceCurve, chosen: BinaryMetrics, axes: Axes) -> None:
    """Both axes have a square-root scale, which magnifies the top left corner, where the options lie."""
    diagonal = [(step / 30) ** 2 * (3 - step / 15) for step in range(31)]
    for (fprs, recalls), line_style, color, width in (
        ((diagonal, diagonal), ":", GREY, 0.8),
        (_interpolate_segments([0, *curve.fpr, 1], [0, *curve.recall, 1]), "-", BLUE, 1.5),
    ):
        xs = [math.sqrt(max(0, fpr)) for fpr in fprs]
        axes.plot(xs, list(map(_transform_recall, recalls)), line_style, color=color, linewidth=width)
    if chosen.fpr and chosen.recall:
        x, y = math.sqrt(chosen.fpr.value), _transform_recall(chosen.recall.value)
        draw_marker(axes, x, y, MARKER_LABEL, label_below=y > 0.2, label_left=x > 0.7)
    set_percent_ticks(axes.xaxis, [0, 0.01, 0.1, 0.25, 0.5, 1], math.sqrt)
    set_percent_ticks(axes.yaxis, [0, 0.5, 0.8, 0.95, 1], _transform_recall)
    axes.set(xlim=(-0.01, 1), ylim=(0, 1.02))


def _interpolate_segments(xs: Sequence[float], ys: Sequence[float]) -> tuple[list[float], list[float]]:
    """Subdivide the diagonal segments that tied scores produce, since they are curved on nonlinear axes."""
    points = [(xs[0], ys[0])]
    for x, y in zip(xs[1:], ys[1:], strict=True):
        x0, y0 = points[-1]
        step_count = 1 + int(40 * min(x - x0, y - y0))
        points += [
            (x0 + (x - x0) * step / step_count, y0 + (y - y0) * step / step_count)
            for step in range(1, step_count + 1)
        ]
    return [x for x, _ in points], [y for _, y in points]


def build_precision_figure(context: ReportContext) -> Figure | None:
    """Return the precision-recall curve on test rows and, with a workload, at the production prevalence."""
    test, daily = context.record.test, context.record.daily
    if not (test.curve and test.chosen):
        return None
    detector = get_detector_name(context)
    title = f"{capitalize_first(detector)} flagged nothing in the test"
    if precision := test.chosen.precision:
        title = f"In the test, {format_percent(precision.value)} of what {detector} flagged was real"
        if daily and daily.chosen.precision is not None and test.chosen.fp and not test.blocked:
            title += f"; in production, expect {format_approximate_percent(daily.chosen.precision)}"
    has_production_curve = daily and not test.blocked  # The curve's alerts exclude blocked items.
    return Figure(
        "precision",
        title,
        "Precision",
        "Recall. The dashed line is the forecast for production." if has_production_curve else "Recall",
        partial(
            _draw_precision,
            test.curve,
            test.chosen,
            daily.attacks if daily and has_production_curve else None,
        ),
    )


def _draw_precision(
    curve: PerformanceCurve, chosen: BinaryMetrics, daily_attacks: float | None, axes: Axes
) -> None:
    points = [
        (recall, precision, alerts)
        for recall, precision, alerts in zip(curve.recall, curve.precision, curve.alerts, strict=True)
        if precision is not None
    ]
    recalls = [0, *(recall for recall, _, _ in points)] if points else []
    points = [*points[:1], *points]  # The first precision extends to a recall of 0.
    axes.step(recalls, [precision for _, precision, _ in points], where="pre", color=BLUE)
    if daily_attacks:
        production = [daily_attacks * recall / alerts if alerts else 0 for recall, _, alerts in points]
        axes.step(recalls, production, "--", where="pre", color=GREY, linewidth=1)
    if chosen.recall and chosen.precision:
        x, y = chosen.recall.value, chosen.precision.value
        draw_marker(axes, x, y, MARKER_LABEL, label_below=y > 0.2, label_left=x > 0.3)
    set_percent_ticks(axes.xaxis, [0, 0.25, 0.5, 0.75, 1])
    set_percent_ticks(axes.yaxis, [0, 0.5, 1])
    axes.set(xlim=(0, 1.01), ylim=(0, 1.02))


def build_score_figure(context: ReportContext) -> Figure | None:
    """Return the histogram of test scores by class; None if all scores are equal."""
    histogram, test = context.record.test.histogram, context.record.test.chosen
    if not (histogram and test and test.error_rate) or histogram.edges[0] >= histogram.edges[-1]:
        return None
    title = "The chosen threshold separates the test data without a mistake"
    if test.fn + test.fp:
        title = (
            f"{format_percent(test.error_rate.value)} of the test data fall on the wrong side of the "
            f"chosen threshold"
        )
    return Figure(
        "scores",
        title,
        f"Share of {context.benign.plural} (filled) and of {context.attack.plural} (outlined)",
        "Score" + (", with the scale enlarged near 0 and 1" if histogram.scale == "log-odds" else ""),
        partial(_draw_scores, histogram, test.threshold, context.to_user_scale(1)),
    )


def _compute_log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-15), 1 - 1e-15)
    return math.log(probability / (1 - probability))


def _draw_scores(histogram: ScoreHistogram, threshold: float | None, sign: float, axes: Axes) -> None:
    is_log_odds = histogram.scale == "log-odds"
    transform = _compute_log_odds if is_log_odds else float
    edges = [sign * transform(edge) for edge in histogram.edges]
    low, high = min(edges), max(edges)
    benign, attacks = (
        [count / (sum(counts) or 1) for count in counts] for counts in (histogram.benign, histogram.attacks)
    )
    y_max = 1.15 * max(benign + attacks) or 1
    axes.stairs(benign, edges, fill=True, color="#b9c9db")
    axes.stairs(attacks, edges, color=ORANGE, linewidth=1.3)
    if threshold is not None:
        x = min(max(sign * transform(threshold), low), high)
        axes.plot([x, x], [0, y_max], "--", color="black", linewidth=0.8, clip_on=False)
        axes.text(
            x,
            y_max,
            f"{NO_BREAK_SPACE}{MARKER_LABEL}{NO_BREAK_SPACE}",
            weight="bold",
            va="top",
            ha="right" if x > (low + high) / 2 else "left",
        )
    ticks = _compute_probability_ticks(low, high) if is_log_odds else compute_linear_ticks(low, high)
    axes.set_xticks([transform(tick) for tick in ticks], [format_exact(tick) for tick in ticks])
    set_percent_ticks(axes.yaxis, compute_linear_ticks(0, y_max, 3))
    axes.set(xlim=(low, high), ylim=(0, y_max))


def _compute_probability_ticks(low: float, high: float) -> list[float]:
    """Return round probabilities whose log-odds are in [`low`, `high`], over a sixth of that range apart."""
    lower_half = [0.3, 0.1, 0.01, 0.001, 0.0001, 0.00001]
    positions: dict[float, float] = {}
    for tick in [0.5, *lower_half, *(round(1 - tick, 5) for tick in lower_half)]:
        x = _compute_log_odds(tick)
        if low <= x <= high and all(abs(x - other) > (high - low) / 6 for other in positions.values()):
            positions[tick] = x
    return sorted(positions) or [float(f"{1 / (1 + math.exp(-(low + high) / 2)):.6g}")]
