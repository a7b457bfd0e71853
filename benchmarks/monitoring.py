"""Error rates of the verdict of `evaluate`, on the scores of one detector in two periods with known costs."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import brentq

from benchmarks.gate import POLICY, _compute_true_cost, _run_template_job
from benchmarks.markdown import ResultRow
from benchmarks.trials import format_rate, run_trials
from reportgen.evaluation.monitoring import compare_with_original_test
from reportgen.metrics.samples import ScoredSamples


def _draw_samples(rng: np.random.Generator, attack_count: int, separation: float) -> ScoredSamples:
    """Half of the tables have clusters, and half have weights that differ by a factor of up to 10."""
    row_count = attack_count * int(rng.integers(3, 11))
    is_attack, cluster, noise = np.arange(row_count) < attack_count, None, rng.normal(size=row_count)
    if rng.random() < 0.5:
        cluster, correlation = np.arange(row_count) // rng.choice([2, 5, 10]), rng.uniform(0, 0.6)
        noise = (1 - correlation) ** 0.5 * noise + correlation**0.5 * rng.normal(size=row_count)[cluster]
    return ScoredSamples(
        row_index=np.arange(row_count),
        is_attack=is_attack,
        score=noise + (is_attack - 0.5) * separation,
        cluster=cluster,
        weight=rng.choice([1, rng.uniform(1, 10)], row_count) if rng.random() < 0.5 else None,
    )


def run_trial(cost_ratio: float, attack_count: int, seed: int) -> dict[str, Any]:
    """Return the verdict on a detector whose true cost is `cost_ratio` times that of its original test."""
    rng = np.random.default_rng(seed)
    separation = rng.uniform(2.5, 5)
    later = brentq(
        lambda value: _compute_true_cost(value) - cost_ratio * _compute_true_cost(separation), 0, 9
    )
    original, test = (_draw_samples(rng, attack_count, value) for value in (separation, later))
    return {
        "verdict": compare_with_original_test(_run_template_job().context, original, test, POLICY).verdict
    }


def run_suite(trial_count: int = 400) -> Iterator[ResultRow]:
    for attack_count, cost_ratio in product((50, 200, 1000), (1, 2)):
        arguments = ((cost_ratio, attack_count, seed) for seed in range(trial_count))
        verdicts = run_trials(run_trial, arguments)["verdict"]
        has_passed = verdicts.isin(["same", "better"])
        yield {
            "Attacks in each test": f"{attack_count:,}",
            "True cost ratio": str(cost_ratio),
            "Same or better": format_rate(has_passed, 0.05 if cost_ratio > 1 else 1, is_ceiling=True),
            "Inconclusive": f"{(verdicts == 'inconclusive').mean():.1%}",
            "Worse": format_rate(verdicts == "worse", 1 if cost_ratio > 1 else 0.02, is_ceiling=True),
        }
