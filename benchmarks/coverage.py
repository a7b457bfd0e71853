"""Interval coverage under default settings, on populations of dependent or unequally likely rows."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest, poisson

from benchmarks import dependent_populations as populations
from benchmarks.dependent_populations import Population
from benchmarks.markdown import ResultRow
from benchmarks.populations import BENIGN_PER_DAY, compute_true_metrics
from benchmarks.trials import format_rate, is_covered, run_trials
from reportgen.pipeline import Experiment, run_experiment
from reportgen.schema.job import Job

METRICS = ("misses", "alerts", "cost")


class Setting(NamedTuple):
    generate_population: Callable[[np.random.Generator], Population]
    target: float = 0.95


SETTINGS = {
    "independent rows": Setting(populations.generate_independent),
    "clustered rows": Setting(populations.generate_clustered),
    "recurring events": Setting(populations.generate_recurring),
    "sampling weights": Setting(populations.generate_sampled),
    "post-triage column": Setting(populations.generate_post_triage),
    "steady drift": Setting(populations.generate_steady_drift, 0.9),
    "stepwise drift": Setting(populations.generate_stepwise_drift, 0.9),
    "cases": Setting(populations.generate_cases),
    "blocking": Setting(populations.generate_blocking),
    "production rows": Setting(populations.generate_production),
}


def _run_job(population: Population, seed: int) -> tuple[Job, Experiment]:
    data = {"label": "label", **population.settings.get("data", {})}
    with tempfile.TemporaryDirectory() as directory:
        if population.production is not None:
            data["production"] = str(Path(directory) / "production.parquet")
            population.production.to_parquet(data["production"])
        models = population.settings.get("models", {}) | {"backtest": False}  # It changes no forecast.
        sections = {"seed": seed, "data": data, "models": models, "compute": {"cores": 1}}
        job = Job.model_validate(population.settings | sections)
        return job, run_experiment(job, (population.table, None))


def _count_true_metrics(job: Job, experiment: Experiment, reference: pd.DataFrame) -> dict[str, float]:
    """Return the day of the chosen detector on `reference`, by counting."""
    features = reference[experiment.dataset.summary.features]
    items = reference[["label"]].assign(score=experiment.training.detector.predict(features).score)
    if job.data.case:
        items = items.groupby(reference[job.data.case[0]]).max()
    is_attack, choice = items["label"].to_numpy(bool), experiment.choice
    return compute_true_metrics(
        items["score"].to_numpy(),
        is_attack / is_attack.sum(),
        ~is_attack / (~is_attack).sum(),
        threshold=choice.threshold,
        miss_cost=job.costs.miss,
        capacity=experiment.context.scenario.capacity,
        block_threshold=choice.block_threshold,
        false_block_cost=job.costs.false_block or 0,
    )


def run_trial(name: str, seed: int) -> dict[str, Any]:
    """Return each metric's coverage, estimate, truth and width, and what else the setting measures."""
    population = SETTINGS[name].generate_population(np.random.default_rng([seed, *name.encode()]))
    job, experiment = _run_job(population, seed)
    summary, workload, test = (
        experiment.dataset.summary,
        experiment.evaluation.daily,
        experiment.evaluation.test,
    )
    result: dict[str, Any] = {
        "seed": seed,
        "has_group": summary.group is not None,
        "has_leak": any(reason.startswith("leak") for reason in summary.excluded.values()),
        "has_jump": workload is None,
    }
    if workload is None or test.chosen is None:
        return result
    daily, expected = workload.chosen, _count_true_metrics(job, experiment, population.reference)
    for metric in (*METRICS, "false_blocks"):
        interval = getattr(daily, metric)
        result[f"{metric}_covered"] = is_covered(interval, expected[metric])
        result |= {f"{metric}_estimate": interval.value, f"{metric}_truth": expected[metric]}
        result[f"{metric}_width"] = (interval.high - interval.low) / max(expected[metric], 1e-9)
    binomial = binomtest(test.chosen.fp, test.chosen.fp + test.chosen.tn).proportion_ci()
    false_alarm_width = daily.false_alarms.high - daily.false_alarms.low
    result["binomial_width_ratio"] = false_alarm_width / BENIGN_PER_DAY / (binomial.high - binomial.low)
    if experiment.choice.block_threshold is not None and job.selection.max_false_blocks_per_day is not None:
        result["block_limit_holds"] = expected["false_blocks"] <= job.selection.max_false_blocks_per_day
    if workload.capacity is not None:
        result["overflow_estimate"] = daily.overflow_day_probability
        result["overflow_truth"] = poisson.sf(workload.capacity, expected["alerts"])
    return result


def _describe_extras(name: str, results: pd.DataFrame) -> Iterator[str]:
    if name == "independent rows":
        for key in ("group", "leak", "jump"):
            yield f"{key} detected {format_rate(results[f'has_{key}'], 0.01, is_ceiling=True)}"
        yield f"{results['binomial_width_ratio'].mean():.2f}× the binomial width"
    if "block_limit_holds" in results:
        holds = results["block_limit_holds"].dropna().astype(bool)
        yield f"false blocks covered {format_rate(results['false_blocks_covered'])}"
        yield f"limit holds {format_rate(holds)} of {len(holds)}"
    if "overflow_estimate" in results:
        estimate, truth = results["overflow_estimate"], results["overflow_truth"]
        yield f"days over capacity {estimate.mean():.1%} against {truth.mean():.1%}"


def summarize_trials(name: str, results: pd.DataFrame) -> ResultRow:
    """Ratios are of the mean estimate to the mean truth; widths are medians, relative to the truth."""
    forecasts = results[~results["has_jump"]]

    def join_metrics(format_metric: Callable[[str], str]) -> str:
        return " / ".join(map(format_metric, METRICS))

    return {
        "Population": name,
        "Covered": join_metrics(
            lambda key: format_rate(forecasts[f"{key}_covered"].astype(bool), SETTINGS[name].target)
        ),
        "Estimate ÷ truth": join_metrics(
            lambda key: f"{forecasts[f'{key}_estimate'].mean() / forecasts[f'{key}_truth'].mean():.2f}"
        ),
        "Width ÷ truth": join_metrics(lambda key: f"{forecasts[f'{key}_width'].median():.2f}"),
        "Also": "; ".join(_describe_extras(name, results)),
    }


def run_suite(trial_count: int = 200, setting_names: Iterable[str] = SETTINGS) -> Iterator[ResultRow]:
    for name in setting_names:
        yield summarize_trials(name, run_trials(run_trial, ((name, seed) for seed in range(trial_count))))
