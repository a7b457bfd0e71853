from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import binom, binomtest, norm

from tests.metrics.factories import (
    make_context,
    make_gaussian_samples,
    make_samples,
    make_samples_from_counts,
    run_evaluation,
    run_selection,
)

RECALL_FLOOR = {"min_recall": 0.98}
LOW_MISS_COST = {"miss": 25}  # Makes the recall floor the binding constraint.


@pytest.mark.parametrize("attack_count", [149, 400, 1000])
def test_min_recall_matches_order_statistic_rule(attack_count):
    samples = make_gaussian_samples(np.random.default_rng(attack_count), attack_count, 500, separation=2)
    choice = run_selection(make_context(selection=RECALL_FLOOR, costs=LOW_MISS_COST), samples).choice
    max_misses = np.flatnonzero(binom.cdf(np.arange(attack_count), attack_count, 0.02) <= 0.05).max()
    assert (choice.status, choice.point.fn) == ("met", max_misses)


def test_min_recall_with_too_few_attacks_is_unproven_and_reports_additional_rows():
    samples = make_gaussian_samples(np.random.default_rng(0), 100, 500, separation=2)
    choice = run_selection(make_context(selection=RECALL_FLOOR, costs=LOW_MISS_COST), samples).choice
    (constraint,) = choice.constraints
    assert (choice.status, choice.point.fn) == ("unproven", 2)
    assert (constraint.additional_validation_rows, constraint.additional_class) == (49, "attack")


def test_min_recall_with_groups_counts_each_group_once():
    samples = replace(make_gaussian_samples(np.random.default_rng(0), 400, 400), cluster=np.arange(800) // 4)
    assert run_selection(make_context(selection=RECALL_FLOOR), samples).choice.status == "unproven"


def test_min_recall_after_choosing_among_equal_candidates_holds_tightly():
    rng = np.random.default_rng(2)
    context = make_context(
        selection=RECALL_FLOOR, report={"workload": False}, costs={"miss": 1, "false_alarm": 9}
    )
    choices = [
        run_selection(context, *(make_gaussian_samples(rng, 1000, 300, 3) for _ in range(3))).choice
        for _ in range(100)
    ]
    true_recalls = norm.cdf(1.5 - logit([choice.threshold for choice in choices]))
    assert {choice.status for choice in choices} == {"met"}
    assert binomtest(int((true_recalls >= 0.98).sum()), 100, 0.95, alternative="less").pvalue > 0.01
    assert true_recalls.mean() < 0.995


def test_min_recall_with_unscored_attacks_is_unmet_without_conflict():
    samples = make_samples([0.9] * 90 + [np.nan] * 10, [0.1] * 100)
    choice = run_selection(make_context(selection=RECALL_FLOOR), samples).choice
    assert (choice.status, choice.conflict, choice.point.tp, choice.point.fp) == ("unmet", False, 90, 0)


def test_max_fpr_is_met_by_upper_bound():
    samples = make_gaussian_samples(np.random.default_rng(0), 500, 3000, separation=2)
    choice = run_selection(make_context(selection={"max_fpr": 0.01}), samples).choice
    expected_bound = binomtest(choice.point.fp, 3000, alternative="less").proportion_ci().high
    assert choice.status == "met"
    assert choice.constraints[0].bound == pytest.approx(expected_bound)
    assert expected_bound <= 0.01


def test_capacity_with_too_few_benign_rows_keeps_alerting():
    choice = run_selection(
        make_context(operations={"analysts": 3}), make_samples_from_counts(95, 5, 0, 100)
    ).choice
    assert (choice.status, choice.point.tp, choice.constraints[0].additional_class) == (
        "unproven",
        95,
        "benign",
    )


def test_capacity_is_proven_only_within_proof_premium():
    context, rng = make_context(operations={"analysts": 3}), np.random.default_rng(0)
    proven, unproven = (
        run_selection(context, make_gaussian_samples(rng, 2000, benign_count, 5)).choice
        for benign_count in (60_000, 1500)
    )
    assert proven.status == "met"
    assert proven.constraints[0].bound <= 3
    assert (unproven.status, unproven.threshold) == ("unproven", unproven.options["team"])
    assert unproven.point.alerts <= 72 < unproven.constraints[0].bound * 24
    assert unproven.constraints[0].additional_validation_rows > 0


def test_capacity_in_conflict_with_min_recall_takes_precedence():
    context = make_context(selection=RECALL_FLOOR, operations={"analysts": 3})
    choice = run_selection(context, make_gaussian_samples(np.random.default_rng(0), 3000, 9000)).choice
    assert (choice.status, choice.conflict) == ("unmet", True)
    assert choice.point.alerts <= 72


def test_capacity_with_estimated_attack_share_is_bounded_at_its_upper_end():
    summary_fields = {"weighted_attack_share": {"value": 0.01, "low": 0.006, "high": 0.02}}
    context = make_context(summary_fields, operations={"analysts": 5.5})
    samples = make_samples_from_counts(1000, 0, 10, 19_990)
    evaluation = run_evaluation(context, samples, samples)
    (constraint,) = run_selection(context, samples).choice.constraints
    assert (constraint.status, constraint.bound > 200 / 24) == ("unproven", True)
    assert 0.2 < evaluation.daily.chosen.mean_overflow_probability < 0.5
