import numpy as np
import pytest

from tests.metrics.factories import (
    make_context,
    make_gaussian_samples,
    make_samples_from_counts,
    run_selection,
)


def test_select_detector_chooses_cheapest_candidate():
    rng = np.random.default_rng(0)
    candidates = [make_gaussian_samples(rng, 500, 500, separation) for separation in (2, 5, 3)]
    selection = run_selection(make_context(), *candidates)
    assert (selection.choice.model, selection.validation.selection_reason) == ("model_1", "cost")
    assert [candidate.within_noise for candidate in selection.validation.candidates] == [False, True, False]


def test_select_detector_without_workload_minimizes_error_rate():
    selection = run_selection(
        make_context(report={"workload": False}), make_samples_from_counts(200, 50, 75, 675)
    )
    assert selection.choice.cost == pytest.approx(125 / 1000)
    assert (selection.sensitivity, selection.validation.cost_unit) == (None, "row")
