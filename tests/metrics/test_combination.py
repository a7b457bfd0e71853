import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from reportgen.metrics.combination import apply_combination, fit_combination
from reportgen.metrics.detector_sets import DetectorColumn
from tests.metrics.factories import make_samples

SAMPLES = make_samples(np.zeros(2000), np.zeros(4000))


def test_fit_combination_on_any_scale_approaches_the_optimal_ranking():
    first, second, noise = np.random.default_rng(0).normal(size=(3, len(SAMPLES)))
    first, second = first + 1.5 * SAMPLES.is_attack, second + SAMPLES.is_attack
    scores = {"first": 1e6 * first, "second": np.exp(second), "noise": noise}
    columns = {name: DetectorColumn(values, None) for name, values in scores.items()}
    combined = apply_combination(fit_combination(SAMPLES, columns), columns)
    expected = roc_auc_score(SAMPLES.is_attack, 1.5 * first + second)
    assert roc_auc_score(SAMPLES.is_attack, combined) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("attack_score", [np.nan, np.inf, 1])
def test_fit_combination_with_separable_or_empty_columns_gives_finite_probabilities(attack_score):
    columns = {
        "verdict": DetectorColumn(np.where(SAMPLES.is_attack, attack_score, 0), 1),
        "empty": DetectorColumn(np.full(len(SAMPLES), np.nan), None),
    }
    combined = apply_combination(fit_combination(SAMPLES, columns), columns)
    assert combined == pytest.approx(SAMPLES.is_attack * 1.0, abs=0.01)
