import numpy as np
import pytest

from tests.metrics.factories import (
    get_option,
    make_context,
    make_gaussian_samples,
    make_samples_from_counts,
    run_evaluation,
)


def get_team(evaluation, shift_count):
    (team,) = (team for team in evaluation.daily.teams if team.shifts == shift_count)
    return team


def get_current_team(evaluation):
    return next(team for team in evaluation.daily.teams if team.current)


def evaluate_conflict(**limits):
    """Evaluate a detector that cannot satisfy `limits`, keys of [selection], with 3 shifts."""
    rng, context = np.random.default_rng(0), make_context(selection=limits, operations={"analysts": 3})
    return run_evaluation(
        context, make_gaussian_samples(rng, 3000, 9000), make_gaussian_samples(rng, 3000, 9000)
    )


def test_teams_with_ties_over_capacity_review_pro_rata():
    samples = make_samples_from_counts(900, 100, 20, 980)  # 45 attacks and 199 false alarms tie each day.
    evaluation = run_evaluation(make_context(operations={"analysts": 3}), samples, samples)
    assert get_current_team(evaluation).daily.misses.value == pytest.approx(50 - 45 * 72 / 244)


@pytest.mark.parametrize("seed", range(8))
def test_teams_with_random_scores_satisfy_invariants(seed):
    rng, shift_count = np.random.default_rng(seed), [1, 2.5, 4, 30][seed % 4]
    validation, test = make_gaussian_samples(rng, 800, 1500), make_gaussian_samples(rng, 300, 400)
    evaluation = run_evaluation(make_context(operations={"analysts": shift_count}), validation, test)
    misses = [team.daily.misses.value for team in evaluation.daily.teams]
    assert misses == sorted(misses, reverse=True)
    current_team = get_current_team(evaluation)
    assert current_team.daily == get_option(evaluation, "team").daily
    assert current_team.daily.misses.value <= evaluation.daily.chosen.misses.value
    for team in evaluation.daily.teams:
        assert team.daily.cost.value == pytest.approx(
            team.daily.reviewed * 20 + team.daily.misses.value * 5000
        )
        assert team.people == pytest.approx(team.shifts * 1.7, rel=0.01)
        assert team.validation.alerts <= team.shifts * 24
        assert team.busy_alerts == pytest.approx(1.5 * team.daily.alerts.value)


def test_teams_with_more_test_alerts_extend_to_required_size():
    validation, test = make_samples_from_counts(990, 10, 1, 999), make_samples_from_counts(990, 10, 50, 950)
    team = get_team(run_evaluation(make_context(), validation, test), 23)  # 547 alerts at 24 per shift.
    assert (team.daily.misses.value, team.marginal_saving) == pytest.approx((0.5, 0))


def test_conflict_resolutions_cover_alerts_at_recall_floor():
    evaluation = evaluate_conflict(min_recall=0.98)
    resolutions = {resolution.kind: resolution for resolution in evaluation.daily.conflict_resolutions}
    floor_alerts = get_option(evaluation, "floor").staffed.alerts.value
    assert resolutions["add_analysts"].value * 24 >= floor_alerts
    assert 3 * 360 / resolutions["shorten_triage"].value >= floor_alerts - 1e-6
    assert resolutions["accept_misses"].misses == evaluation.daily.chosen.misses.value


def test_conflict_resolutions_with_binding_max_fpr_also_raise_it():
    evaluation = evaluate_conflict(min_recall=0.98, max_fpr=0.001)
    add_analysts, _, shorten_triage = evaluation.daily.conflict_resolutions
    assert add_analysts.fpr == shorten_triage.fpr >= get_option(evaluation, "floor").validation.fpr > 0.001


def test_break_even_miss_costs_equalize_total_costs():
    rng = np.random.default_rng(0)
    validation, test = make_gaussian_samples(rng, 900, 4000), make_gaussian_samples(rng, 900, 4000)
    evaluation = run_evaluation(make_context(operations={"analysts": 2}), validation, test)
    break_even, chosen = evaluation.daily.break_even, evaluation.daily.chosen
    miss_cost = break_even.detector_miss_cost
    assert chosen.misses.value * miss_cost + chosen.review_cost == pytest.approx(50 * miss_cost)
    current_cost, larger_cost = (
        team.daily.reviewed * 20 + team.daily.misses.value * break_even.larger_team_miss_cost
        for team in (get_team(evaluation, 2), get_team(evaluation, break_even.larger_team_shifts))
    )
    assert current_cost == pytest.approx(larger_cost)


def test_break_even_with_damage_counts_avoided_loss():
    damage = np.r_[[100.0] * 90, [9100.0] * 10, np.zeros(100)]  # The mean loss is 1,000.
    samples = make_samples_from_counts(90, 10, 0, 100, damage=damage)
    evaluation = run_evaluation(make_context(data={"damage": "loss"}), samples, samples)
    # 45 reviews at a cost of 20 avoid 45 losses, each a tenth of the mean.
    assert evaluation.daily.break_even.detector_miss_cost == pytest.approx(200)
