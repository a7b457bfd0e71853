"""One trial of the simulations that call internal interfaces, so that a change of those cannot break them."""

from benchmarks import coverage, gate, guarantees


def test_gate_run_trial_fivefold_cost_does_not_pass():
    assert gate.run_trial(5, seed=0)["status"] in ("failed", "undecided")


def test_guarantees_run_trial_existing_detector_meets_its_recall_floor():
    result = guarantees.run_trial(guarantees.SETTINGS["existing detector, ten grades"], 0, "recall")
    assert result["is_reported_met"]
    assert result["recall"] >= 0.98


def test_coverage_run_trial_cases_cover_the_true_cost():
    assert coverage.run_trial("cases", seed=0)["cost_covered"]
