"""False claims of decay, and the true cost of the advised retraining interval, on Gaussian populations.

Benign rows are standard normal, and attacks are shifted by a mean that depends on the day.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.markdown import ResultRow
from benchmarks.populations import ALERT_COST, ATTACKS_PER_DAY, BENIGN_PER_DAY
from benchmarks.trials import format_rate, run_trials
from reportgen.dataset.loader import load_dataset
from reportgen.metrics.context import EvaluationContext
from reportgen.protocols import get_protocol
from reportgen.schema.backtest import Backtest
from reportgen.schema.job import Job
from reportgen.training.backtest import run_backtest
from reportgen.training.trainer import train_detector

FEATURE_COUNT, MISS_COST = 8, 5000
HORIZON_DAYS = 730  # The longest table, and the longest interval that is priced.
WINDOW_DAYS = 30  # A retrained detector is the best linear one for the attacks of these latest days.
NO_ADVICE_INTERVAL_DAYS = 365  # The interval that is priced where no decay is reported.
MAX_COST_RATIO = 1.1
STABLE_KINDS = ("stable", "dependent", "harder")
DECAY_KINDS = ("steady", "stepwise")


def generate_attack_means(rng: np.random.Generator, kind: str, day_count: int) -> np.ndarray:
    """Return the mean of the attacks on each day; shape (2 * HORIZON_DAYS, FEATURE_COUNT)."""
    days, separation = np.arange(2 * HORIZON_DAYS), rng.uniform(3, 4.5)
    directions = np.zeros((len(days), FEATURE_COUNT))
    if kind == "stepwise":  # Two to eight changes within the table, each by 20 to 60 degrees.
        waves = (days * rng.uniform(2, 8) / day_count + rng.random()).astype(int)
        direction, angle = np.eye(FEATURE_COUNT)[0], np.radians(rng.uniform(20, 60))
        for wave in np.unique(waves):
            directions[waves == wave] = direction
            normal = rng.normal(size=FEATURE_COUNT)
            normal -= (normal @ direction) * direction
            direction = np.cos(angle) * direction + np.sin(angle) * normal / np.linalg.norm(normal)
        return separation * directions
    # The direction turns by 30 to 120 degrees within the table.
    angles = days / day_count * np.radians(rng.uniform(30, 120)) * (kind == "steady")
    directions[:, 0], directions[:, 1] = np.cos(angles), np.sin(angles)
    return separation * directions


def generate_table(rng: np.random.Generator, kind: str, means: np.ndarray, day_count: int) -> pd.DataFrame:
    """Return 3,000 to 12,000 labelled rows, whose daily volume is constant or grows up to linearly."""
    row_count = int(rng.integers(3_000, 12_000))
    host_size = int(rng.integers(2, 10)) if kind == "dependent" else 1
    hosts = np.arange(row_count) // host_size
    days = (day_count * rng.random(row_count) ** rng.uniform(0.5, 1)).astype(int)[hosts]
    is_attack = (rng.random(row_count) < rng.uniform(0.1, 0.5))[hosts]
    noise, signal = rng.normal(size=(row_count, FEATURE_COUNT)), means[days] * is_attack[:, None]
    columns: dict[str, Any] = {}
    if (
        kind == "dependent"
    ):  # The rows of a host share a day and most of their noise; weights and losses vary.
        noise = 0.8 * noise[hosts] + 0.6 * rng.normal(size=noise.shape)
        weights, losses = rng.choice([1, 10], row_count), MISS_COST * rng.lognormal(-0.5, 1, row_count)
        columns = {"host": hosts, "weight": weights, "loss": losses}
    elif kind == "harder" and rng.random() < 0.5:  # More and more attacks look benign.
        signal *= (rng.random(row_count) > rng.uniform(0.1, 0.4) * days / day_count)[:, None]
    elif kind == "harder":  # Both classes get noisier, which leaves the best boundary in place.
        noise *= (1 + rng.uniform(0.3, 1) * days / day_count)[:, None]
    dates = pd.Timestamp("2025-01-01") + pd.to_timedelta(days + rng.random(row_count), unit="D")
    table = pd.DataFrame(noise + signal).add_prefix("x")
    return table.assign(label=is_attack.astype(int), seen=dates, **columns)


def compute_true_costs(means: np.ndarray, retraining_cost: float) -> np.ndarray:
    """Return the mean daily cost of retraining every 1 to HORIZON_DAYS days, independently of reportgen."""

    def compute_cost(shifts: np.ndarray, threshold: np.ndarray) -> np.ndarray:
        caught = ATTACKS_PER_DAY * ndtr(shifts - threshold)
        return (ATTACKS_PER_DAY - caught) * MISS_COST + (
            caught + BENIGN_PER_DAY * ndtr(-threshold)
        ) * ALERT_COST

    thresholds, costs = np.linspace(0, 4, 81), []
    for origin in range(WINDOW_DAYS, HORIZON_DAYS, 3):
        window = means[origin - WINDOW_DAYS : origin]
        direction = window.sum(axis=0) / np.linalg.norm(window.sum(axis=0))
        threshold = thresholds[compute_cost((window @ direction)[:, None], thresholds).sum(axis=0).argmin()]
        costs.append(compute_cost(means[origin : origin + HORIZON_DAYS] @ direction, threshold))
    return (np.cumsum(np.mean(costs, axis=0)) + retraining_cost) / np.arange(1, HORIZON_DAYS + 1)


def run_table_backtest(table: pd.DataFrame, retraining_cost: float) -> Backtest:
    """Train a logistic regression on `table`, and return its backtest."""
    roles = {"group": "host", "weight": "weight", "damage": "loss"} if "host" in table else {"group": False}
    job = Job.model_validate(
        {
            "data": {"label": "label", "time": "seen", **roles},
            "operations": {"attack_share": 0.005},
            "costs": {"retraining": retraining_cost},
            "models": {"candidates": ["logistic"], "weights": [1]},
            "compute": {"cores": 1},
        }
    )
    protocol = get_protocol(job)
    dataset = load_dataset(job, protocol.preparation, table, None)
    context = EvaluationContext.from_job(job, job.get_assumed_keys(), dataset.summary)
    training = train_detector(
        job, dataset, training_strategy=protocol.training, selection_strategy=protocol.selection
    )
    return run_backtest(job, context, dataset, training, protocol.training, protocol.selection)


def run_trial(kind: str, seed: int) -> dict[str, Any]:
    """Return the backtest of one random population, and the true cost of each interval."""
    rng = np.random.default_rng([seed, (*STABLE_KINDS, *DECAY_KINDS).index(kind)])
    day_count, retraining_cost = int(rng.integers(120, HORIZON_DAYS)), float(10 ** rng.uniform(2, 5.5))
    means = generate_attack_means(rng, kind, day_count)
    backtest = run_table_backtest(generate_table(rng, kind, means, day_count), retraining_cost)
    true_costs = compute_true_costs(means, retraining_cost) if kind in DECAY_KINDS else None
    return {"backtest": backtest, "retraining_cost": retraining_cost, "true_costs": true_costs}


def summarize_trials(kind: str, trials: pd.DataFrame) -> ResultRow:
    """Return the result row of `trials`, the results of `run_trial` for the population `kind`."""
    status = trials["backtest"].map(lambda backtest: backtest.status)
    row = {"Population": kind, "Backtests run": f"{(status != 'not_run').sum()} of {len(status)}"}
    cost_headings = ("Within 10% of the best cost", "Mean excess cost", "Worst excess cost")
    if kind in STABLE_KINDS:
        claimed = format_rate(status[status != "not_run"] == "decay", 0.05, is_ceiling=True)
        return row | {"Decay claimed": claimed} | dict.fromkeys(cost_headings, "–")
    ratios = pd.Series(
        costs[min(backtest.retrain_interval_days or NO_ADVICE_INTERVAL_DAYS, HORIZON_DAYS) - 1] / costs.min()
        for backtest, costs in zip(trials["backtest"], trials["true_costs"], strict=True)
    )
    figures = format_rate(ratios <= MAX_COST_RATIO), f"{ratios.mean() - 1:.1%}", f"{ratios.max() - 1:.0%}"
    return (
        row
        | {"Decay claimed": f"{(status == 'decay').mean():.1%}"}
        | dict(zip(cost_headings, figures, strict=True))
    )


def run_suite(trial_count: int = 200) -> Iterator[ResultRow]:
    for kind in (*STABLE_KINDS, *DECAY_KINDS):
        yield summarize_trials(kind, run_trials(run_trial, ((kind, seed) for seed in range(trial_count))))
