import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

from reportgen.metrics.multiclass import (
    build_multiclass_report,
    compute_confusion_matrix,
    compute_macro_averages,
)
from tests.metrics.factories import CLASS_NAMES, make_context, make_multiclass_samples


@pytest.mark.parametrize("seed", range(15))
def test_build_multiclass_report_with_rare_classes_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    actual = rng.choice(5, 60, p=[0.5, 0.3, 0.15, 0.04, 0.01])
    predicted = np.where(rng.random(60) < 0.6, actual, rng.integers(4, size=60))
    samples = make_multiclass_samples(actual, predicted)
    report = build_multiclass_report(make_context({"classes": CLASS_NAMES}), samples, 0, 0.95)
    expected_matrix = sklearn_metrics.confusion_matrix(actual, predicted, labels=range(5))
    assert (compute_confusion_matrix(samples, 5) == expected_matrix).all()
    for average, means in (("macro", report.macro), ("weighted", report.weighted)):
        expected = sklearn_metrics.precision_recall_fscore_support(
            actual, predicted, average=average, zero_division=0
        )
        assert (means.precision.value, means.recall.value, means.f1.value) == pytest.approx(expected[:3])
    assert compute_macro_averages(samples, 5)["f1"] == pytest.approx(report.macro.f1.value)
    class_matrices = sklearn_metrics.multilabel_confusion_matrix(actual, predicted, labels=range(5))
    expected_specificities = class_matrices[:, 0, 0] / class_matrices[:, 0].sum(axis=1)
    assert [result.specificity.value for result in report.per_class] == pytest.approx(expected_specificities)
    assert report.cost_per_row == pytest.approx(1 - sklearn_metrics.accuracy_score(actual, predicted))
