"""Coverage and precision of the misses that a labelled `reportgen sample` gives, on simulated scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from benchmarks.markdown import ResultRow
from benchmarks.trials import format_rate, is_covered, run_trials
from reportgen.inference.allocation import BudgetAllocator, ScoreBins
from reportgen.inference.reservoir import StratifiedReservoir
from reportgen.metrics.costs import Scenario
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import estimate_rate
from reportgen.metrics.samples import ScoredSamples

ATTACK_SHARE, CONFIDENCE = 0.005, 0.95
DETECTOR_KINDS = ("strong", "weak", "discrete", "blind spot", "new evasion")


@dataclass(frozen=True)
class SimulatedDetector:
    """Benign scores are standard normal. So are those of `evasive_fraction` of the attacks."""

    mean: float  # `mean` and `deviation` describe the other attacks' normal scores.
    deviation: float
    evasive_fraction: float
    step: float  # Scores are rounded down to multiples of it; 0 keeps them continuous.

    @classmethod
    def draw_detector(cls, rng: np.random.Generator, kind: str) -> Self:
        mean = rng.uniform(1.5, 3) if kind == "weak" else rng.uniform(3, 4.5)
        evasive_fraction = rng.uniform(0.05, 0.3) * (kind in ("blind spot", "new evasion"))
        return cls(mean, rng.uniform(0.8, 1.4), evasive_fraction, rng.uniform(0.4, 1) * (kind == "discrete"))

    def round_scores(self, scores: Any) -> Any:
        return np.floor(scores / self.step) * self.step if self.step else scores

    def draw_samples(self, rng: np.random.Generator, is_attack: np.ndarray) -> ScoredSamples:
        noise = rng.normal(size=len(is_attack))
        is_shifted = is_attack & (rng.random(len(is_attack)) >= self.evasive_fraction)
        scores = self.round_scores(np.where(is_shifted, self.mean + self.deviation * noise, noise))
        return ScoredSamples(row_index=np.arange(len(scores)), is_attack=is_attack, score=scores)

    def compute_attack_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return the true probability of an attack at each of `scores`; for a step, at its centre."""
        scores = scores + self.step / 2
        ratios = np.exp((scores**2 - ((scores - self.mean) / self.deviation) ** 2) / 2) / self.deviation
        odds = (self.evasive_fraction + (1 - self.evasive_fraction) * ratios) / (1 / ATTACK_SHARE - 1)
        return odds / (1 + odds)


def _compute_best_probabilities(deviations: np.ndarray, size: int) -> np.ndarray:
    """Return each row's probability under Neyman allocation with a stratum per score, and no floor."""
    upper = size / deviations.sum()
    while np.minimum(upper * deviations, 1).sum() < size:
        upper *= 2
    scale = brentq(lambda value: np.minimum(value * deviations, 1).sum() - size, 0, upper, rtol=1e-4)
    return np.minimum(scale * deviations, 1)


def _compute_error(deviations: np.ndarray, probabilities: np.ndarray | float) -> float:
    """Return the standard error of a weighted total whose terms have the standard `deviations`."""
    variances = np.square(deviations) * (1 / np.maximum(probabilities, 1e-300) - 1)
    return float(np.sqrt(variances.sum()))


def run_trial(kind: str, seed: int) -> dict[str, Any]:
    """Draw a detector, its labelled rows, a month of production and a budget; sample, label and evaluate."""
    rng = np.random.default_rng([seed, DETECTOR_KINDS.index(kind)])
    detector = SimulatedDetector.draw_detector(rng, kind)
    item_count, size, attack_count, benign_count, alert_odds = (
        int(np.exp(rng.uniform(np.log(low), np.log(high))))
        for low, high in ((30_000, 500_000), (300, 10_000), (50, 2000), (500, 20_000), (30, 1000))
    )
    threshold = float(detector.round_scores(-ndtri(1 / alert_odds)))
    policy = DecisionPolicy(threshold, threshold + 2 if rng.random() < 0.3 else None)
    tested = replace(detector, evasive_fraction=0) if kind == "new evasion" else detector
    labelled = tested.draw_samples(rng, np.arange(attack_count + benign_count) < attack_count)
    population = detector.draw_samples(rng, np.arange(item_count) < round(ATTACK_SHARE * item_count))

    bins = ScoreBins.from_samples(labelled, policy)
    reservoir = StratifiedReservoir(bins, size, seed)
    reservoir.add_items(np.arange(item_count, dtype=np.uint64), population.score)
    allocation = BudgetAllocator(bins, reservoir.item_counts, ATTACK_SHARE).allocate_budget(size)
    keys, weights = reservoir.draw_sample(allocation)
    sample = replace(population.select(keys.astype(np.int64)), weight=weights)

    is_alert = policy.apply(population.score)
    true_misses = np.count_nonzero(population.is_attack & ~is_alert)
    miss_rate = true_misses / population.is_attack.sum()
    probabilities = detector.compute_attack_probabilities(population.score)
    strata = np.searchsorted(allocation.first_bins, bins.assign_bins(population.score), side="right") - 1
    stratum_probabilities = (np.bincount(strata, probabilities) / allocation.item_counts)[strata]
    result: dict[str, Any] = {"has_attacks": bool(sample.is_attack.any())}
    # With a given share the misses are a ratio, and these are its derivatives by each row's label.
    for mode, derivatives in (("estimated", ~is_alert), ("given", np.abs(~is_alert - miss_rate))):
        best, actual = (derivatives * np.sqrt(p * (1 - p)) for p in (probabilities, stratum_probabilities))
        error = _compute_error(actual, 1 / allocation.weights[strata])
        uniform = derivatives * np.sqrt(probabilities)
        result[f"{mode}_to_best"] = error / _compute_error(best, _compute_best_probabilities(best, size))
        result[f"{mode}_to_uniform"] = error / _compute_error(uniform, size / item_count)
        if result["has_attacks"]:
            share = ATTACK_SHARE if mode == "given" else None
            misses = _evaluate_misses(sample, policy, item_count, share)
            predicted = allocation.predict_missed_fraction(CONFIDENCE, share)
            result[f"{mode}_covered"] = is_covered(misses, true_misses)
            result[f"{mode}_bound_ratio"] = misses.high / (predicted.high * item_count)
            result[f"{mode}_standard_score"] = (misses.value - true_misses) / max(error, 1)
            result[f"{mode}_estimate"] = misses.value / max(true_misses, 1)
    return result


def _evaluate_misses(sample: ScoredSamples, policy: DecisionPolicy, volume: int, share: float | None) -> Any:
    """Return the interval of the misses in `volume` items. If `share` is None, `sample` estimates it."""
    estimate = estimate_rate(sample, sample.is_attack, confidence=CONFIDENCE)
    assert estimate is not None
    scenario = Scenario(
        volume=volume,
        prevalence=share or estimate.value,
        prevalence_bounds=() if share else (estimate.low, estimate.high),
        miss_cost=1,
        review_cost=0,
        false_alarm_cost=0,
        alerts_per_shift=1,
    )
    curve = OperatingCurve.from_samples(sample).with_block_threshold(policy.block_threshold)
    return Forecaster(curve, policy, CONFIDENCE).predict_day(scenario).misses


def run_suite(trial_count: int = 200) -> Iterator[ResultRow]:
    for kind in DETECTOR_KINDS:
        trials = run_trials(run_trial, ((kind, seed) for seed in range(trial_count)))
        evaluated = trials[trials["has_attacks"]]
        for mode in ("estimated", "given"):
            to_uniform, to_best = trials[f"{mode}_to_uniform"], trials[f"{mode}_to_best"]
            yield {
                "Detector": kind,
                "Attack share": mode,
                "Trials with an attack": str(len(evaluated)),
                "Misses covered": format_rate(evaluated[f"{mode}_covered"].astype(bool)),
                "Mean estimate / truth": f"{evaluated[f'{mode}_estimate'].mean():.2f}",
                "Error / uniform: median, max": f"{to_uniform.median():.2f}, {to_uniform.max():.2f}"
                + (" (missed)" if to_uniform.median() >= 1 else ""),
                "Error / best: median, max": f"{to_best.median():.2f}, {to_best.max():.2f}"
                + (" (missed)" if to_best.median() > 1.5 else ""),
                "Within 1.5 of best": f"{(to_best <= 1.5).mean():.1%}",
                "Observed / computed error": f"{evaluated[f'{mode}_standard_score'].std():.2f}",
                "Upper bound / predicted": f"{evaluated[f'{mode}_bound_ratio'].median():.2f}",
            }
