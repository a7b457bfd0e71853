import numpy as np
import pytest

from reportgen.metrics.sampling_design import find_max_alert_weight, find_max_weight
from tests.metrics.factories import make_samples

HIGH_SCORES, LOW_SCORES = np.linspace(0.5, 1, 100), np.linspace(0, 0.3, 20)


def make_export():
    """Every alert from 0.5 up, and 1 in 200 of the other rows, among which no attack was drawn."""
    return make_samples(
        HIGH_SCORES[::2], [*HIGH_SCORES[1::2], *LOW_SCORES], weight=np.r_[[1.0] * 100, [200] * 20]
    )


def test_find_max_weight_without_heavy_attack_uses_heaviest_stratum():
    samples = make_export()
    assert find_max_weight(samples, samples.is_attack) == 200


def test_find_max_weight_with_weight_per_class_keeps_classes_apart():
    samples = make_samples(HIGH_SCORES, LOW_SCORES, weight=np.r_[[1.0] * 100, [200] * 20])
    assert [find_max_weight(samples, mask) for mask in (samples.is_attack, ~samples.is_attack, None)] == [
        1,
        200,
        200,
    ]


@pytest.mark.parametrize(("threshold", "expected"), [(0.7, 1), (0.5, 1), (0.35, 200), (0.2, 200)])
def test_find_max_alert_weight_is_light_only_inside_light_stratum(threshold, expected):
    assert find_max_alert_weight(make_export(), threshold) == expected


def test_find_max_alert_weight_with_weights_unrelated_to_score_is_unknown():
    weights = np.random.default_rng(0).choice([1.0, 200], 120)
    assert find_max_alert_weight(make_samples(HIGH_SCORES, LOW_SCORES, weight=weights), 0.99) is None
