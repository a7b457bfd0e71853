import numpy as np
import pytest

from reportgen.dataset.detection.sampling import detect_sampling_jump
from tests.dataset.detection.populations import count_detections

ROW_COUNT = 40_000


def detect_after_sampling(scores, threshold, sampling_rate):
    rng = np.random.default_rng(1)
    scores = scores[(scores >= threshold) | (rng.random(len(scores)) < sampling_rate)]
    return detect_sampling_jump(scores, threshold, rng.random(len(scores)) < 0.3)


@pytest.mark.parametrize(
    ("transform", "threshold"),
    [
        (np.array, 1.2),
        (lambda values: -np.exp(values), -0.4),
        (lambda values: (4 * values).round(), 5),
        (lambda values: (4 * values).round(), 4.5),
        (lambda values: values.round(1).astype(np.float32), float(np.float32(0.7))),
        (lambda values: ((6 * values).round() * 100 / 70).round(), 10),
    ],
    ids=["continuous", "negated", "integer", "between integers", "float32 ties", "uneven grid"],
)
def test_detect_sampling_jump_tenth_of_non_alerts_gives_ratio_near_ten(transform, threshold):
    scores = transform(np.random.default_rng(0).normal(size=ROW_COUNT))
    assert 7 < detect_after_sampling(scores, threshold, 0.1).density_ratio < 14
    assert detect_after_sampling(scores, threshold, 1) is None


@pytest.mark.parametrize("threshold", [0.02, 0.3, 0.5, 0.7, 0.9, 0.99, 1])
def test_detect_sampling_jump_bimodal_heaped_or_clipped_scores_return_none(threshold):
    rng = np.random.default_rng(0)
    uniform = rng.random(ROW_COUNT)
    for scores in (
        rng.beta(0.2, 0.2, ROW_COUNT),
        rng.normal(0.2 + 0.6 * (uniform < 0.5), 0.06),
        rng.normal(0.7, 0.5, ROW_COUNT).clip(0, 1),
        np.where(rng.random(ROW_COUNT) < 0.1, threshold, uniform),
        np.where(rng.random(ROW_COUNT) < 0.5, uniform.round(1), uniform.round(2)),
        uniform.round(),
    ):
        assert detect_after_sampling(scores, threshold, 1) is None


def test_detect_sampling_jump_attacks_starting_at_threshold_return_none():
    rng = np.random.default_rng(0)
    is_attack = rng.random(ROW_COUNT) < 0.6
    scores = rng.uniform(np.where(is_attack, 0.5, 0), np.where(is_attack, 1, 0.8))
    assert detect_sampling_jump(scores, 0.5, is_attack) is None


@pytest.mark.parametrize("scores", [[], [np.nan] * 50, [3] * 50, [-np.inf, 0, 1, np.inf] * 50, [0, 0.5, 1]])
def test_detect_sampling_jump_degenerate_scores_return_none(scores):
    assert detect_sampling_jump(np.array(scores, float), 0.5, np.arange(len(scores)) % 3 == 0) is None


def test_detect_sampling_jump_random_populations_meet_error_rates():
    assert count_detections("false jump", 100) <= 1
    assert count_detections("sampled 1 in 10", 50) >= 42
