import numpy as np
import pytest

from tests.metrics.factories import make_context, make_gaussian_samples, run_selection


def test_compute_sensitivity_range_ends_where_cost_exceeds_minimum_by_ten_percent():
    samples = make_gaussian_samples(np.random.default_rng(0), 3000, 3000)
    selection = run_selection(make_context(), samples)
    choice, sensitivity = selection.choice, selection.sensitivity
    job_cell = next(
        cell for cell in sensitivity.cells if (cell.attack_share, cell.miss_cost) == (0.005, 5000)
    )
    assert (job_cell.best.threshold, job_cell.changes_recommendation) == (choice.threshold, False)
    for miss_cost in (sensitivity.miss_cost_range.low, sensitivity.miss_cost_range.high):
        chosen_cost = choice.point.misses * miss_cost + choice.point.alerts * 20
        min_cost = run_selection(make_context(costs={"miss": miss_cost}), samples).choice.cost
        assert chosen_cost / min_cost == pytest.approx(1.1, abs=0.02)
