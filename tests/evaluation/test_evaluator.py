from dataclasses import replace

import numpy as np
import pytest

from tests.metrics.factories import (
    get_option,
    make_context,
    make_gaussian_samples,
    make_samples,
    make_samples_from_counts,
    run_evaluation,
)


def test_evaluate_scores_with_constant_scores_is_not_better_than_chance():
    samples = make_samples([0.3] * 50, [0.3] * 50)
    assert not run_evaluation(make_context(), samples, samples).test.better_than_chance


def test_evaluate_scores_without_workload_has_no_daily_results():
    samples = make_samples_from_counts(200, 50, 75, 675)
    assert run_evaluation(make_context(report={"workload": False}), samples, samples).daily is None


def test_evaluate_scores_with_more_test_misses_reports_worse_recall_trend():
    validation, test = make_samples_from_counts(490, 10, 5, 495), make_samples_from_counts(400, 100, 5, 495)
    summary = run_evaluation(make_context(), validation, test).test
    assert (summary.recall_trend, summary.fpr_trend) == ("worse", "same")


def test_evaluate_scores_with_shared_rows_reports_each_subset():
    validation = make_samples_from_counts(90, 10, 1, 99)
    test = make_samples_from_counts(90, 10, 1, 99, is_shared=np.arange(200) < 60)
    summary = run_evaluation(make_context(), validation, test).test
    assert (summary.shared.tp, summary.shared.fn, summary.shared.fpr) == (60, 0, None)
    assert (summary.unshared.tp, summary.unshared.fn, summary.unshared.fp) == (30, 10, 1)


def test_evaluate_scores_with_large_unproven_difference_is_inconclusive():
    cluster = np.r_[np.arange(50), 50 + np.arange(200) // 100]
    validation = make_samples_from_counts(50, 0, 0, 200, cluster=cluster)
    test = make_samples_from_counts(50, 0, 102, 98, cluster=cluster)
    summary = run_evaluation(make_context(), validation, test).test
    assert (summary.fpr_trend, summary.effective_benign, summary.has_too_few_rows) == (
        "inconclusive",
        2,
        True,
    )


def test_evaluate_scores_with_reversed_scores_reports_inversion():
    samples = make_samples_from_counts(2, 98, 99, 1)
    summary = run_evaluation(make_context(), samples, samples).test
    assert (summary.is_inverted, summary.better_than_chance) == (True, False)


@pytest.mark.parametrize(
    ("existing_separation", "expected"), [(2, "candidate"), (4, "existing"), (6, "existing")]
)
def test_evaluate_scores_replaces_existing_detector_only_if_proven_better(existing_separation, expected):
    rng = np.random.default_rng(0)
    validation, test = (
        replace(
            make_gaussian_samples(rng, 1000, 2000),
            existing_score=make_gaussian_samples(rng, 1000, 2000, existing_separation).score,
        )
        for _ in range(2)
    )
    existing = {
        "column": "x",
        "direction": "higher",
        "is_binary": False,
        "threshold": 0.5,
        "missing_count": 0,
    }
    evaluation = run_evaluation(make_context({"existing_detector": existing}), validation, test)
    assert evaluation.recommendation.detector == expected
    today, same_workload = get_option(evaluation, "existing"), get_option(evaluation, "workload")
    assert today.daily == evaluation.incumbent.reference.daily
    assert same_workload.validation.alerts <= today.validation.alerts


def test_evaluate_scores_with_weights_and_no_attack_share_uses_weighted_share():
    samples = make_samples_from_counts(96, 4, 1, 99)
    summary_fields = {"weighted_attack_share": {"value": 0.02, "low": 0.01, "high": 0.04}}
    estimated = run_evaluation(make_context(summary_fields), samples, samples).daily
    given = run_evaluation(
        make_context(summary_fields, operations={"attack_share": 0.02}), samples, samples
    ).daily
    assert estimated.chosen.misses.value == given.chosen.misses.value == pytest.approx(200 * 0.04)
    assert estimated.chosen.misses.high == pytest.approx(2 * given.chosen.misses.high)
