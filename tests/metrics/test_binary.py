import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

from reportgen.metrics.binary import compute_binary_metrics
from reportgen.metrics.confusion import ThresholdSweep
from reportgen.metrics.policy import DecisionPolicy
from tests.metrics.factories import DEFAULT_POLICY, make_samples, make_samples_from_counts


def test_compute_binary_metrics_counts_misses_as_fn_and_false_alarms_as_fp():
    samples = make_samples([0.9, 0.2, 0.1], [0.8, 0.1, 0.1, 0.1, 0.1])
    metrics = compute_binary_metrics(samples, DEFAULT_POLICY, 0.95)
    assert (metrics.tp, metrics.fn, metrics.fp, metrics.tn) == (1, 2, 1, 4)


@pytest.mark.parametrize("seed", range(20))
def test_compute_binary_metrics_with_tied_scores_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    samples = make_samples(rng.integers(2, 12, rng.integers(5, 80)), rng.integers(0, 9, rng.integers(5, 80)))
    policy = DecisionPolicy(float(rng.choice(samples.score)))
    actual, predicted = samples.is_attack, samples.score >= policy.threshold
    metrics = compute_binary_metrics(samples, policy, 0.95)
    expected_counts = sklearn_metrics.confusion_matrix(actual, predicted).ravel().tolist()
    for counts in (metrics, ThresholdSweep(samples).get_counts(policy)):
        assert [counts.tn, counts.fp, counts.fn, counts.tp] == expected_counts
    assert metrics.recall.value == pytest.approx(sklearn_metrics.recall_score(actual, predicted))
    assert metrics.precision.value == pytest.approx(sklearn_metrics.precision_score(actual, predicted))
    assert metrics.specificity.value == pytest.approx(sklearn_metrics.recall_score(~actual, ~predicted))
    assert metrics.f1.value == pytest.approx(sklearn_metrics.f1_score(actual, predicted))
    assert 1 - metrics.error_rate.value == pytest.approx(sklearn_metrics.accuracy_score(actual, predicted))


def test_compute_binary_metrics_without_alerts_has_no_precision():
    assert (
        compute_binary_metrics(make_samples_from_counts(0, 5, 0, 5), DEFAULT_POLICY, 0.95).precision is None
    )
