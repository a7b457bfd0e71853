import random
from functools import partial

import matplotlib

from reportgen.report.plots.style import compute_linear_ticks, compute_log_ticks, draw_marker, render_svg


def test_render_svg_global_settings_are_ignored_and_restored():
    draw_figure = partial(draw_marker, x=0, y=0, label="A")
    expected = render_svg(draw_figure)
    with matplotlib.rc_context({"font.size": 30, "xtick.direction": "in"}):
        assert render_svg(draw_figure) == expected
        assert matplotlib.rcParams["font.size"] == 30


def test_compute_ticks_random_range_gives_few_sorted_ticks_within_it():
    rng = random.Random(0)
    for _ in range(200):
        low = 10 ** rng.uniform(-4, 6)
        high = low * 10 ** rng.uniform(0.7, 8)
        for ticks in (compute_log_ticks(low, high), compute_linear_ticks(low, high)):
            assert 1 <= len(ticks) <= 5
            assert ticks == sorted(set(ticks))
            assert low <= ticks[0] and ticks[-1] <= high
