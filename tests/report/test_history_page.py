import random
from datetime import datetime
from itertools import pairwise

import pytest

from reportgen.formatting import format_percent
from reportgen.report.history_page import (
    JobHistoryView,
    RunRow,
    TrendPoint,
    build_trend_chart,
    compute_enclosing_ticks,
    render_history_page,
)
from reportgen.schema.metrics import ConfidenceInterval


def test_compute_enclosing_ticks_random_range_is_enclosed_by_even_steps():
    rng = random.Random(0)
    for _ in range(500):
        low = rng.choice([0, 10 ** rng.uniform(-6, 6)])
        high = low + rng.choice([0, 10 ** rng.uniform(-6, 6)])
        ticks = compute_enclosing_ticks(low, high)
        steps = [right - left for left, right in pairwise(ticks)]
        assert 2 <= len(ticks) <= 6
        assert ticks[0] <= low and high <= ticks[-1]
        assert steps == pytest.approx([steps[0]] * len(steps))


def test_build_trend_chart_two_points_are_mapped_linearly_to_plot_area():
    points = [
        TrendPoint(datetime(2027, 1, 1), ConfidenceInterval(value=0.2, low=0, high=0.4), "failed"),
        TrendPoint(datetime(2027, 2, 1), ConfidenceInterval(value=0.5, low=0.25, high=1), "passed"),
    ]
    chart = build_trend_chart("Recall", points, format_percent)
    # The area spans x = 70 to 390, and y = 132 (0%) to 12 (100%).
    assert [(marker.x, marker.y) for marker in chart.markers] == [(150, 108), (310, 72)]
    assert chart.ticks == [(132, "0%"), (72, "50%"), (12, "100%")]


def test_render_history_page_champion_and_approvals_are_shown_as_text():
    rows = [
        RunRow("first", "./first", "tree", "passed", [], True, ["<Ana>, 6 January 2027"], "candidate"),
        RunRow("second", "./second", "tree", "failed", [], recommendation="baseline"),
    ]
    html = render_history_page([JobHistoryView("job", [], [], [], rows)])
    assert 'The champion is <a href="./first">first</a>' in html
    assert html.count('<tr class="highlighted">') == 1
    assert "Approved by &lt;Ana&gt;, 6 January 2027" in html
    assert "keep the current detector" in html


def test_render_history_page_evaluation_has_its_verdict_source_and_marker():
    rows = [
        RunRow("first", "./first", "tree", "passed", [], recommendation="candidate"),
        RunRow("second", "./second", "tree", "passed", [], evaluated_run="first", verdict="worse"),
    ]
    misses = ConfidenceInterval(value=2, low=1, high=3)
    points = [TrendPoint(datetime(2027, month, 1), misses, "passed", month == 2) for month in (1, 2)]
    html = render_history_page(
        [JobHistoryView("job", [], [build_trend_chart("Missed", points, str)], [], rows)]
    )
    for expected in ("1 training run and 1 evaluation", "evaluates first", "no longer performs as tested"):
        assert expected in html
    assert (html.count("h9v9h-9z"), html.count("<circle")) == (1, 1)
