from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from reportgen.evaluation.comparison import ScoredDetector, compare_detectors
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.production import ProductionScores
from tests.metrics.factories import (
    CLASS_NAMES,
    DEFAULT_POLICY,
    make_context,
    make_detector,
    make_gaussian_samples,
    make_samples_from_counts,
)


def compare_samples(context, candidate, reference):
    return compare_detectors(context, make_detector(candidate), make_detector(reference))


@pytest.mark.parametrize(
    ("attack_count", "benign_count", "shift_count"), [(40, 200, None), (500, 500, None), (500, 2000, 3)]
)
def test_compare_detectors_with_equal_detectors_reports_worse_at_most_one_percent(
    attack_count, benign_count, shift_count
):
    rng, context = np.random.default_rng(attack_count), make_context(operations={"analysts": shift_count})
    worse_count = 0
    for _ in range(200):
        candidate, reference = (make_gaussian_samples(rng, attack_count, benign_count) for _ in range(2))
        worse_count += compare_samples(context, candidate, reference).verdict == "worse"
    assert binomtest(worse_count, 200, 0.01, alternative="greater").pvalue > 0.01


def test_compare_detectors_with_worse_candidate_reports_cost_difference():
    rng = np.random.default_rng(0)
    candidate, reference = (make_gaussian_samples(rng, 500, 500, separation) for separation in (2, 4))
    comparison = compare_samples(make_context(), candidate, reference)
    assert comparison.verdict == "worse"
    expected = comparison.candidate.daily.cost.value - comparison.reference.daily.cost.value
    assert comparison.difference.value == pytest.approx(expected)
    assert comparison.saving.low < -expected < comparison.saving.high < 0


def test_compare_detectors_with_equal_classes_and_costlier_alerts_reports_worse():
    rng, context = np.random.default_rng(0), make_context({"classes": CLASS_NAMES, "benign_class": 0})
    class_indices = np.repeat([1, 0], 500)
    candidate, reference = (
        replace(
            make_gaussian_samples(rng, 500, 500, separation),
            class_index=class_indices,
            predicted_class=class_indices,
        )
        for separation in (2, 5)
    )
    assert compare_samples(context, candidate, reference).verdict == "worse"


def test_compare_detectors_with_few_attacks_and_no_disagreement_on_them_proves_nothing():
    # The candidate saves 30 false alarms in 1,000, but one more miss in 50 would cost nearly as much.
    candidate, reference = make_samples_from_counts(50, 0, 10, 990), make_samples_from_counts(50, 0, 40, 960)
    comparison = compare_samples(make_context(), candidate, reference)
    assert comparison.verdict == "same"
    assert comparison.saving.low < 0 < comparison.saving.value


def test_compare_detectors_with_production_rows_for_one_only_uses_labelled_rows():
    candidate, reference = (
        make_samples_from_counts(990, 10, 5, 995),
        make_samples_from_counts(900, 100, 20, 980),
    )
    production = ProductionScores(np.array([0.9, 0.1]), np.array([3000, 7000]), 10_000)
    curve = OperatingCurve.from_samples(candidate, production=production, prevalence=0.005)
    comparison = compare_detectors(
        make_context(), ScoredDetector(curve, DEFAULT_POLICY), make_detector(reference)
    )
    assert (comparison.verdict, comparison.saving.value) == ("better", -comparison.difference.value)


def test_compare_detectors_with_two_worse_costs_returns_the_one_over_the_margin():
    context, actual = make_context({"classes": CLASS_NAMES, "benign_class": 0}), np.repeat([1, 0], 2000)
    candidate, reference = (
        make_samples_from_counts(
            2000 - miss_count,
            miss_count,
            0,
            2000,
            class_index=actual,
            predicted_class=np.where(np.arange(4000) < wrong_count, 2, actual),
        )
        for miss_count, wrong_count in ((60, 1400), (10, 1300))
    )
    comparison = compare_samples(context, candidate, reference)
    assert (comparison.verdict, comparison.difference.value) == ("worse", pytest.approx(1.25 * 4980))
