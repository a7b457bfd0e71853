import pytest

from reportgen.evaluation.monitoring import compare_figures
from reportgen.schema.metrics import ConfidenceInterval


def make_interval(value, margin):
    return ConfidenceInterval(value=value, low=value - margin, high=value + margin)


@pytest.mark.parametrize(
    ("after", "after_margin", "verdict"),
    [
        (100, 4, "same"),
        (108, 4, "same"),  # Significant, but within gate.margin.
        (113, 4, "same"),  # Within the margin over the original upper bound, 103.
        (114, 4, "inconclusive"),  # 114 - 110 is less than hypot(4, 3.3).
        (116, 4, "worse"),
        (96, 4, "same"),
        (94, 4, "better"),  # The margin of the change is hypot(4, 3) = 5.
        (100, 120, "inconclusive"),  # A doubling is not excluded.
    ],
)
def test_compare_figures_known_margins_gives_expected_verdict(after, after_margin, verdict):
    change = compare_figures(make_interval(100, 3), make_interval(after, after_margin), margin=0.1)
    assert change.verdict == verdict
    assert change.change.high == pytest.approx(after - 100 + (after_margin**2 + 9) ** 0.5)
