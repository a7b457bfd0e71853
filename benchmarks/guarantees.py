"""Constraint validity and interval coverage: complete jobs on simulated tables with known true rates."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from benchmarks.markdown import ResultRow
from benchmarks.populations import (
    FEATURE_COLUMNS,
    compute_true_metrics,
    generate_reference_sample,
    generate_table,
)
from benchmarks.trials import format_rate, is_covered, run_trials
from reportgen.pipeline import run_experiment
from reportgen.schema.job import DEFAULT_MODELS, Job

type Constraint = Literal["recall", "capacity"]


class Setting(NamedTuple):
    candidates: tuple[str, ...]
    row_count: int
    prevalence: float
    min_recall: float
    data_keys: dict[str, str]  # Keys of the job's [data] section, each naming a column.


ANALYST_SHIFTS, ALERT_CAPACITY = 8, 192
METRICS = ("misses", "alerts", "cost")
# 4,200 rows at a prevalence of 0.3 give about 1,000 attacks in cross-validation.
SETTINGS = {
    "three models, folds": Setting(DEFAULT_MODELS, 4200, 0.3, 0.98, {}),
    "three models, holdout": Setting(DEFAULT_MODELS, 12_000, 0.2, 0.98, {"time": "day"}),
    "tree, folds": Setting(("tree",), 4200, 0.3, 0.98, {}),
    "tree, folds, 50% floor": Setting(("tree",), 4200, 0.3, 0.5, {}),
    "tree, holdout": Setting(("tree",), 12_000, 0.2, 0.98, {"time": "day"}),
    "logistic, folds": Setting(("logistic",), 4200, 0.3, 0.98, {}),
    "logistic, holdout": Setting(("logistic",), 12_000, 0.2, 0.98, {"time": "day"}),
    "LightGBM, folds": Setting(("lightgbm",), 4200, 0.3, 0.98, {}),
    "LightGBM, folds, 30% floor": Setting(("lightgbm",), 4200, 0.3, 0.3, {}),
    "LightGBM, holdout": Setting(("lightgbm",), 12_000, 0.2, 0.98, {"time": "day"}),
    "rare attacks (2%), three models": Setting(DEFAULT_MODELS, 5000, 0.02, 0.9, {}),
    "existing detector, ten grades": Setting((), 4200, 0.3, 0.98, {"score": "grade"}),
    "groups of 5, logistic": Setting(("logistic",), 8000, 0.3, 0.98, {"group": "host"}),
    "damage per row, logistic": Setting(("logistic",), 4200, 0.3, 0.98, {"damage": "loss"}),
}


def _choose_miss_cost(setting: Setting, constraint: Constraint) -> float:
    """Return a `costs.miss` that makes `constraint` binding: low for recall, high for capacity."""
    if "damage" in setting.data_keys:
        return 5000  # The mean of the `loss` column.
    if constraint == "capacity":
        return 200_000
    return 25 if setting.min_recall >= 0.5 else 10  # Near the cost of an alert, min_recall causes them.


def _build_job(setting: Setting, seed: int, constraint: Constraint) -> Job:
    return Job.model_validate(
        {
            "seed": seed,
            "data": {"label": "label", **setting.data_keys},
            "models": {"candidates": list(setting.candidates), "backtest": False},
            "costs": {"miss": _choose_miss_cost(setting, constraint)},
            "selection": {"min_recall": setting.min_recall} if constraint == "recall" else {},
            "operations": {"analysts": ANALYST_SHIFTS} if constraint == "capacity" else {},
            "compute": {"cores": 1},
        }
    )


def run_trial(setting: Setting, seed: int, constraint: Constraint) -> dict[str, Any]:
    """Return whether `constraint` was reported as met, whether it holds, and each metric's coverage."""
    rng = np.random.default_rng([seed, constraint == "recall"])
    group_size = 5 if "group" in setting.data_keys else 1
    table = generate_table(rng, setting.row_count, setting.prevalence, group_size)
    job = _build_job(setting, seed, constraint)
    experiment = run_experiment(job, (table[[*FEATURE_COLUMNS, "label", *setting.data_keys.values()]], None))
    training, workload = experiment.training, experiment.evaluation.daily
    assert workload is not None  # Every setting has a workload analysis.
    # The reference sample's error must be small against the interval under test. A larger test set, or a
    # recall far from 1, needs more reference rows.
    reference_row_count = 8000 if setting.row_count <= 5000 and setting.min_recall >= 0.9 else 60_000
    reference, attack_weights, benign_weights = generate_reference_sample(rng, reference_row_count)
    choice = training.decision.choice
    expected = compute_true_metrics(
        training.detector.predict(reference, reference["grade"].to_numpy()).score,
        attack_weights,
        benign_weights,
        threshold=choice.threshold,
        miss_cost=job.costs.miss,
        capacity=ALERT_CAPACITY if constraint == "capacity" else None,
    )
    is_satisfied = {
        "recall": expected["recall"] >= setting.min_recall,
        "capacity": expected["alerts"] <= ALERT_CAPACITY,
    }
    return {
        "constraint": constraint,
        "is_reported_met": choice.status == "met",
        "is_satisfied": is_satisfied[constraint],
        "recall": expected["recall"],
        **{name: is_covered(getattr(workload.chosen, name), expected[name]) for name in METRICS},
    }


def run_suite(trial_count: int = 81, setting_names: Iterable[str] = SETTINGS) -> Iterator[ResultRow]:
    for name in setting_names:
        setting = SETTINGS[name]
        # Capacity trials ignore min_recall, so a low-recall setting would repeat another setting's trials.
        constraints = ("recall", "capacity") if setting.min_recall >= 0.9 else ("recall",)
        trials = ((setting, seed, constraint) for seed in range(trial_count) for constraint in constraints)
        results = run_trials(run_trial, trials)
        recall_trials, capacity_trials = (
            results[results["is_reported_met"] & (results["constraint"] == constraint)]
            for constraint in ("recall", "capacity")
        )
        yield {
            "Setting": name,
            "Floor holds": f"{format_rate(recall_trials['is_satisfied'])} of {len(recall_trials)}",
            "Mean recall": f"{recall_trials['recall'].mean():.1%}",
            "Capacity holds": f"{format_rate(capacity_trials['is_satisfied'])} of {len(capacity_trials)}",
            **{f"{metric.capitalize()} covered": format_rate(results[metric]) for metric in METRICS},
        }
