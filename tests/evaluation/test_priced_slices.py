import numpy as np
import pytest
from scipy.stats import beta

from reportgen.evaluation.priced_slices import price_slices
from reportgen.metrics.cases import aggregate_cases
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.production import ProductionScores
from tests.metrics.factories import DEFAULT_POLICY, make_context, make_detector, make_samples

CONTEXT = make_context(
    {"slices": [{"column": "rule", "values": ["scan", "login", "quiet"]}]}, costs={"false_alarm": 5}
)


def price_rules(rows):
    (priced,) = price_slices(CONTEXT, rows, *make_detector(aggregate_cases(rows)))
    return {value.name: value for value in priced.values}


def test_price_slices_prices_alerts_and_suppression():
    rules = np.array([0] + [1] * 8 + [2] + [0] * 3 + [1] + [2] * 96)
    values = price_rules(make_samples([0.9] * 9 + [0.1], [0.9] * 4 + [0.1] * 96, slices=[rules]))
    scan = values["scan"]  # 5 attacks and 298.5 false alarms a day.
    assert list(values) == ["scan", "login"]
    assert (scan.alerts.value, scan.precision, scan.analyst_hours) == pytest.approx(
        (303.5, 5 / 303.5, 303.5 / 4)
    )
    assert scan.suppression_saving == pytest.approx(303.5 * 20 + 298.5 * 5)
    assert (scan.added_misses.value, scan.added_loss.value) == pytest.approx((5, 25_000))


def test_price_slices_with_cases_suppresses_only_cases_without_another_alert():
    case, rules = np.array([0, 0, 1, 2, 3, 3, 4]), np.array([0, 1, 1, 0, 0, 1, 2])
    values = price_rules(make_samples([0.9] * 3, [0.9, 0.9, 0.9, 0.1], case=case, slices=[rules]))
    scan = values["scan"]
    assert scan.alerts.value == pytest.approx(25 + 2 * 9950 / 3)
    assert (scan.suppressed_alerts, scan.added_misses.value) == pytest.approx((9950 / 3, 0))
    assert values["login"].added_misses.value == pytest.approx(25)


def test_price_slices_omits_the_slice_of_label_values():
    context = make_context({"slices": [{"column": "y", "values": ["worm", "benign"]}]})
    rows = make_samples([0.9], [0.9], slices=[np.array([0, 1])])
    assert price_slices(context, rows, *make_detector(rows)) == []


def test_price_slices_bounds_a_value_by_all_alerts():
    rows = make_samples([0.9] * 10, [0.9] + [0.1] * 99, slices=[np.zeros(110, int)])
    production = ProductionScores(np.array([0.9]), np.array([1500]), item_count=100_000)
    curve = OperatingCurve.from_samples(rows, production=production, prevalence=0.005)
    (priced,) = price_slices(CONTEXT, rows, curve, DEFAULT_POLICY)
    assert priced.values[0].alerts.high == pytest.approx(10_000 * beta.ppf(0.975, 1501, 98_500))
