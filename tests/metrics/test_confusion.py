import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from reportgen.metrics.confusion import ThresholdSweep
from tests.metrics.factories import make_samples


@pytest.mark.parametrize("seed", range(20))
def test_threshold_sweep_with_tied_scores_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    samples = make_samples(rng.integers(2, 12, rng.integers(5, 80)), rng.integers(0, 9, rng.integers(5, 80)))
    sweep = ThresholdSweep(samples)
    assert sweep.roc_auc == pytest.approx(roc_auc_score(samples.is_attack, samples.score))
    assert sweep.average_precision == pytest.approx(average_precision_score(samples.is_attack, samples.score))


@pytest.mark.parametrize("seed", range(10))
def test_threshold_sweep_with_weights_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    samples = make_samples(rng.integers(2, 12, 40), rng.integers(0, 9, 60), weight=rng.uniform(0.1, 50, 100))
    sweep, arguments = ThresholdSweep(samples), (samples.is_attack, samples.score)
    assert sweep.roc_auc == pytest.approx(roc_auc_score(*arguments, sample_weight=samples.weight))
    assert sweep.average_precision == pytest.approx(
        average_precision_score(*arguments, sample_weight=samples.weight)
    )


def test_threshold_sweep_ranks_nan_scores_lowest():
    sweep = ThresholdSweep(make_samples([3, np.nan], [1, np.nan]))
    assert sweep.roc_auc == pytest.approx(roc_auc_score([1, 1, 0, 0], [3, -9, 1, -9]))
    assert sweep.missed_loss[-1] == 0.5
