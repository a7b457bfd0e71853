from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest

from reportgen.evaluation.baseline import compare_with_baseline
from reportgen.evaluation.gate import evaluate_gate
from reportgen.evaluation.recommendation import recommend_detector
from reportgen.metrics.binary import compute_binary_metrics
from reportgen.metrics.samples import BaselinePredictions
from reportgen.schema.comparison import BaselineRunSummary
from tests.metrics.factories import (
    CLASS_NAMES,
    DEFAULT_POLICY,
    NOW,
    make_context,
    make_detector,
    make_multiclass_samples,
    make_samples,
    make_samples_from_counts,
    run_evaluation,
)

SKILLED = SimpleNamespace(better_than_chance=True)


def run_gate(samples, baseline=None, summary_fields=None, **limits):
    return evaluate_gate(
        make_context(summary_fields, gate=limits), make_detector(samples), SKILLED, baseline, NOW
    )


def make_baseline_run(own_test):
    metrics = compute_binary_metrics(own_test, DEFAULT_POLICY, 0.95)
    return BaselineRunSummary(
        run="baseline",
        created="2026",
        model="tree",
        threshold=0.5,
        test=None,
        recall=metrics.recall,
        fpr=metrics.fpr,
    )


def compare_runs(candidate, reference, own_test=None):
    """Compare on all rows. By default the baseline performs as it did in its own test."""
    predictions = BaselinePredictions(np.ones(len(candidate), dtype=bool), reference.prediction)
    run = make_baseline_run(own_test or reference)
    return compare_with_baseline(make_context(), candidate, DEFAULT_POLICY, run, predictions)


@pytest.mark.parametrize(("tp", "exit_code"), [(990, 0), (955, 4), (945, 4), (900, 3)])
def test_evaluate_gate_decides_limit_by_one_sided_bound(tp, exit_code):
    gate = run_gate(make_samples_from_counts(tp, 1000 - tp, 5, 995), min_recall=0.95)
    assert gate.exit_code == exit_code
    assert gate.conditions[0].low == pytest.approx(
        binomtest(tp, 1000, alternative="greater").proportion_ci().low
    )


def test_evaluate_gate_with_failed_and_undecided_conditions_fails():
    gate = run_gate(make_samples_from_counts(95, 5, 100, 900), min_recall=0.95, max_alerts_per_day=120)
    assert [condition.status for condition in gate.conditions] == ["undecided", "failed"]
    assert gate.exit_code == 3


@pytest.mark.parametrize(("age_days", "exit_code"), [(29, 0), (31, 3)])
def test_evaluate_gate_enforces_max_data_age(age_days, exit_code):
    summary_fields = {"newest_date": NOW - timedelta(days=age_days)}
    gate = run_gate(make_samples_from_counts(9, 1, 1, 9), summary_fields=summary_fields, max_data_age_days=30)
    assert gate.exit_code == exit_code


def test_evaluate_gate_min_recall_ignores_class_that_is_only_predicted():
    actual = np.repeat([0, 1], 500)
    samples = make_multiclass_samples(actual, np.where(np.arange(1000) == 0, 2, actual))
    gate = run_gate(samples, summary_fields={"classes": CLASS_NAMES}, min_recall=0.9)
    assert (gate.status, gate.conditions[0].estimate) == ("passed", pytest.approx(0.999))


def test_evaluate_gate_with_baseline_compares_only_unseen_rows():
    samples = make_samples_from_counts(190, 10, 2, 198)
    baseline_run = make_baseline_run(make_samples_from_counts(198, 2, 2, 198))
    predictions = BaselinePredictions(
        np.arange(400) % 2 == 0, make_samples_from_counts(60, 40, 1, 99).prediction
    )
    baseline = compare_with_baseline(make_context(), samples, DEFAULT_POLICY, baseline_run, predictions)
    assert (baseline.comparison.rows, baseline.comparison.verdict, baseline.decayed) == (200, "better", True)
    assert run_gate(samples, baseline).exit_code == 0


@pytest.mark.parametrize(("has_baseline_run", "exit_code"), [(False, 0), (True, 4)])
def test_evaluate_gate_without_baseline_predictions_passes_only_first_run(has_baseline_run, exit_code):
    samples = make_samples_from_counts(9, 1, 1, 9)
    baseline_run = make_baseline_run(samples) if has_baseline_run else None
    baseline = compare_with_baseline(make_context(), samples, DEFAULT_POLICY, baseline_run, None)
    assert run_gate(samples, baseline).exit_code == exit_code


def test_evaluate_gate_with_ten_attacks_and_six_new_misses_does_not_pass():
    candidate = make_samples_from_counts(4, 6, 0, 200)
    assert (
        run_gate(candidate, compare_runs(candidate, make_samples_from_counts(10, 0, 0, 200))).exit_code == 4
    )


def test_evaluate_gate_with_both_detectors_worse_than_stored_test_fails():
    today = make_samples_from_counts(190, 10, 230, 770)
    baseline = compare_runs(today, today, own_test=make_samples_from_counts(190, 10, 7, 993))
    assert (baseline.comparison.verdict, run_gate(today, baseline).exit_code) == ("same", 3)


@pytest.mark.parametrize(("margin", "exit_code"), [(0.1, 3), (0.5, 0)])
def test_evaluate_gate_tolerates_proven_rise_within_margin(margin, exit_code):
    candidate = make_samples_from_counts(1740, 260, 0, 500)
    baseline = compare_runs(candidate, make_samples_from_counts(1800, 200, 0, 500))
    assert (baseline.comparison.verdict, run_gate(candidate, baseline, margin=margin).exit_code) == (
        "worse",
        exit_code,
    )


def test_evaluate_gate_with_identical_detectors_passes_and_keeps_baseline():
    samples = make_samples_from_counts(200, 0, 0, 800)
    baseline = compare_runs(samples, samples)
    gate = run_gate(samples, baseline)
    recommendation = recommend_detector(SKILLED, gate, None, baseline)
    assert (gate.exit_code, recommendation.detector, recommendation.reason) == (0, "baseline", "not_better")


@pytest.mark.parametrize(("attack_count", "exit_code"), [(300, 3), (5, 4)])
def test_evaluate_gate_with_guessing_detector_never_passes(attack_count, exit_code):
    samples = make_samples_from_counts(attack_count, 0, 300, 0)
    evaluation = run_evaluation(make_context(gate={"no_worse_than": "champion"}), samples, samples)
    assert (evaluation.gate.exit_code, evaluation.recommendation.detector) == (exit_code, "none")


def test_evaluate_gate_on_table_sampled_without_weights_is_undecided():
    summary_fields = {"sampling_jump": {"density_ratio": 10}}
    assert (
        run_gate(make_samples_from_counts(990, 10, 5, 995), None, summary_fields, min_recall=0.9).exit_code
        == 4
    )


@pytest.mark.parametrize(("attack_count", "exit_code"), [(30, 4), (200, 0)])
def test_evaluate_gate_with_two_flawless_detectors_needs_enough_attacks(attack_count, exit_code):
    candidate = make_samples_from_counts(attack_count, 0, 0, 800)
    reference = make_samples([0.8] * attack_count, [0.2] * 800)
    assert run_gate(candidate, compare_runs(candidate, reference)).exit_code == exit_code
