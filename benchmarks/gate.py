"""Error rates of `gate.no_worse_than`, on the scores of two detectors with known true costs."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr

from benchmarks.markdown import ResultRow
from benchmarks.populations import ALERT_COST, ATTACKS_PER_DAY, BENIGN_PER_DAY
from benchmarks.trials import format_rate, run_trials
from reportgen.evaluation.evaluator import evaluate_scores
from reportgen.metrics.binary import compute_binary_metrics
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.samples import BaselinePredictions, Prediction, ScoredSamples
from reportgen.pipeline import Experiment, run_experiment
from reportgen.schema.comparison import BaselineRunSummary
from reportgen.schema.job import Job

ATTACK_COUNT, MISS_COST = 200, 5000
POLICY = DecisionPolicy(0)


def _compute_true_cost(separation: float) -> float:
    """Scores are normal with means +-`separation` / 2, and alert from 0."""
    error_rate = ndtr(-separation / 2)
    alerts = ATTACKS_PER_DAY * (1 - error_rate) + BENIGN_PER_DAY * error_rate
    return ATTACKS_PER_DAY * error_rate * MISS_COST + alerts * ALERT_COST


@cache
def _run_template_job() -> Experiment:
    """Return a score-only job with a baseline gate, whose context and selection the trials reuse."""
    job = {
        "data": {"label": "label", "score": "score"},
        "models": {"candidates": []},
        "gate": {"no_worse_than": "champion"},
    }
    labels = np.arange(400) % 2
    return run_experiment(
        Job.model_validate(job), (pd.DataFrame({"label": labels, "score": 4.0 * labels - 2}), None)
    )


def run_trial(cost_ratio: float, seed: int) -> dict[str, Any]:
    """Return the gate's status for a candidate whose true cost is `cost_ratio` times the baseline's."""
    rng = np.random.default_rng(seed)
    separation, correlation = rng.uniform(2.5, 5), rng.uniform(0, 0.95)
    is_attack = np.arange(ATTACK_COUNT + rng.integers(400, 2000)) < ATTACK_COUNT
    candidate_separation = brentq(
        lambda value: _compute_true_cost(value) - cost_ratio * _compute_true_cost(separation), 0, 9
    )

    def build_samples(noise: np.ndarray, distance: float) -> ScoredSamples:
        scores = noise + (is_attack - 0.5) * distance
        return ScoredSamples(row_index=np.arange(len(scores)), is_attack=is_attack, score=scores)

    shared, independent, earlier = rng.normal(size=(3, len(is_attack)))
    candidate = build_samples(
        correlation * shared + (1 - correlation**2) ** 0.5 * independent, candidate_separation
    )
    stored = compute_binary_metrics(build_samples(earlier, separation), POLICY, 0.95)
    baseline = BaselineRunSummary(
        run="", created="", model="", threshold=0, test=None, recall=stored.recall, fpr=stored.fpr
    )
    predictions = BaselinePredictions(
        np.ones_like(is_attack), Prediction(build_samples(shared, separation).score)
    )
    template = _run_template_job()
    assert template.choice.threshold == POLICY.threshold
    choice = template.choice.model_copy(update={"detectors": None})  # The trials have no score columns.
    selection, now = template.training.decision.model_copy(update={"choice": choice}), datetime.now(UTC)
    result = evaluate_scores(template.context, selection, candidate, candidate, now, baseline, predictions)
    return {"status": result.gate.status}


def run_suite(trial_count: int = 400) -> Iterator[ResultRow]:
    for cost_ratio in (1, 2):
        status = run_trials(run_trial, ((cost_ratio, seed) for seed in range(trial_count)))["status"]
        yield {
            "True cost ratio": str(cost_ratio),
            "Passed": format_rate(status == "passed", 0.05 if cost_ratio > 1 else 1, is_ceiling=True),
            "Undecided": f"{(status == 'undecided').mean():.1%}",
            "Failed": format_rate(status == "failed", 1 if cost_ratio > 1 else 0.02, is_ceiling=True),
        }
