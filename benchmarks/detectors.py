"""Error rates of the advice to retire an existing detector, on simulated scores with known true savings.

An item's scores are correlated normal variables, whose means depend on its class and attack family. The truth
is each detector's value on a reference sample with at least 25 times the table's attacks.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.markdown import ResultRow
from benchmarks.populations import ALERT_COST, ATTACKS_PER_DAY, BENIGN_PER_DAY
from benchmarks.trials import format_rate, run_trials
from reportgen.pipeline import run_experiment
from reportgen.schema.job import Job

REFERENCE_ROWS = 100_000  # Per class.
FAMILY_COUNT = 6
DAYS_PER_YEAR = 365
BREAK_EVEN_FRACTION = 0.95  # In the harder setting, a license takes this much of a detector's true value.


class DetectorPopulation:
    """Detectors of random strength, overlap and coverage. Some are noise, and some copy the previous one."""

    def __init__(self, rng: np.random.Generator, detector_count: int) -> None:
        self._rng, self.names = rng, [f"vendor_{index}" for index in range(detector_count)]
        strengths = rng.uniform(2.5, 6, detector_count) * (rng.random(detector_count) > 0.15)
        is_blind = rng.random((FAMILY_COUNT, detector_count)) < rng.uniform(0, 0.3)
        self._means, self._family_shares = strengths * ~is_blind, rng.dirichlet(np.full(FAMILY_COUNT, 0.7))
        self._loadings = rng.uniform(rng.uniform(0, 0.9), 0.99, detector_count)
        self._copy_noise = rng.choice([np.nan, 0, 0.1], detector_count, p=[0.8, 0.1, 0.1])
        self._gap_rates = rng.choice([0, 0, 0.1], detector_count)
        self.thresholds = -ndtri(10 ** rng.uniform(-3.3, -1.3, detector_count))
        for index in np.flatnonzero(self._copy_noise[1:] >= 0) + 1:
            self.thresholds[index] = self.thresholds[index - 1]

    def draw_scores(self, is_attack: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """Return scores of shape (n_rows, n_detectors). A cluster shares its family and half its variance."""
        rng, cluster_count = self._rng, clusters.max() + 1

        def draw_noise(column_count: int) -> np.ndarray:
            shared = rng.standard_normal((cluster_count, column_count), np.float32)[clusters]
            return (shared + rng.standard_normal((len(clusters), column_count), np.float32)) / 2**0.5

        families = rng.choice(FAMILY_COUNT, cluster_count, p=self._family_shares)[clusters]
        scores = self._means[families] * is_attack[:, None] + self._loadings * draw_noise(1)
        scores += (1 - self._loadings**2) ** 0.5 * draw_noise(len(self.names))
        scores[rng.random(scores.shape) < self._gap_rates] = np.nan
        for index in np.flatnonzero(self._copy_noise[1:] >= 0) + 1:
            scores[:, index] = scores[:, index - 1] + self._copy_noise[index] * draw_noise(1)[:, 0]
        return scores

    def draw_table(self, *, has_clusters: bool, has_weights: bool) -> pd.DataFrame:
        rng = self._rng
        attack_count = int(10 ** rng.uniform(2.4, 3.6))
        sizes = np.ones(attack_count + int(rng.integers(2000, 8000)), np.int64)
        is_attack = np.arange(len(sizes)) < attack_count
        if has_clusters:
            sizes = rng.geometric(1 / rng.uniform(1.5, 4), len(sizes))
        clusters = np.repeat(np.arange(len(sizes)), sizes)
        table = pd.DataFrame(self.draw_scores(is_attack[clusters], clusters), columns=self.names)
        table = table.assign(label=is_attack[clusters].astype(int), host=clusters, weight=1.0)
        if has_weights:  # The rows with a low first score are sampled.
            table.loc[~(table[self.names[0]] > 1), "weight"] = rng.uniform(2, 5)
            table = table[rng.random(len(table)) * table["weight"] < 1]
        return table


def run_trial(is_near_break_even: bool, seed: int) -> dict[str, Any]:
    """A detector is useful if, beside those advised to be kept, its true value exceeds its license."""
    rng = np.random.default_rng(seed)
    population = DetectorPopulation(rng, int(rng.integers(2, 8, endpoint=True)))
    has_clusters, has_weights = (rng.random(2) < 0.25).tolist()
    names, miss_cost = population.names, float(10 ** rng.uniform(2.5, 4))
    attack_scores, benign_scores = (
        population.draw_scores(np.full(REFERENCE_ROWS, is_attack), np.arange(REFERENCE_ROWS))
        for is_attack in (True, False)
    )

    def compute_true_values(thresholds: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
        """Return each detector's yearly value beside the others of `is_kept`, before its license."""
        recall, fpr = (
            (flags & (flags[:, is_kept].sum(axis=1, keepdims=True) == is_kept)).mean(axis=0)
            for flags in (attack_scores >= thresholds, benign_scores >= thresholds)
        )
        return DAYS_PER_YEAR * (
            ATTACKS_PER_DAY * recall * (miss_cost - ALERT_COST) - BENIGN_PER_DAY * fpr * ALERT_COST
        )

    licenses = 10 ** rng.uniform(4, 6, len(names))
    has_threshold = (rng.random(len(names)) < 0.8) | is_near_break_even
    if is_near_break_even:
        values = compute_true_values(population.thresholds, np.ones(len(names), bool))
        licenses = np.where(values > 0, BREAK_EVEN_FRACTION * values, licenses)
    data = {
        "label": "label",
        "score": names,
        "score_direction": "higher",
        "score_threshold": pd.Series(population.thresholds, names)[has_threshold].to_dict(),
        "group": "host" if has_clusters else False,
        "weight": "weight" if has_weights else False,
        "time": False,
    }
    job = {
        "data": data,
        "operations": {"attack_share": ATTACKS_PER_DAY / (ATTACKS_PER_DAY + BENIGN_PER_DAY)},
        "costs": {"miss": miss_cost, "license": pd.Series(licenses, names).to_dict()},
        "models": {"candidates": []},
    }
    table = population.draw_table(has_clusters=has_clusters, has_weights=has_weights)
    advice = run_experiment(Job.model_validate(job), (table,)).evaluation.detectors
    is_kept = np.array([entry.advice == "keep" for entry in advice])
    thresholds = np.array([np.inf if entry.threshold is None else entry.threshold for entry in advice])
    is_useful = compute_true_values(thresholds, is_kept) > licenses
    return {
        "has_useful_retired": bool((is_useful & ~is_kept).any()),
        "useless_count": int((~is_useful).sum()),
        "useless_retired_count": int((~is_useful & ~is_kept).sum()),
    }


def run_suite(trial_count: int = 200) -> Iterator[ResultRow]:
    for index, name in enumerate(("10,000 to 1,000,000 a year", "just below break-even")):
        seeds = range(index * trial_count, (index + 1) * trial_count)
        trials = run_trials(run_trial, ((bool(index), seed) for seed in seeds))
        useless_count = trials["useless_count"].sum()
        retired_fraction = trials["useless_retired_count"].sum() / useless_count
        yield {
            "Licenses": name,
            "Trials that retire a useful detector": format_rate(
                trials["has_useful_retired"], 0.05, is_ceiling=True
            ),
            "Useless detectors retired": f"{retired_fraction:.0%} of {useless_count}",
        }
