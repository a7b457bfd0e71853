"""Performance curves and score histograms, downsampled for plotting."""

import numpy as np
from scipy.special import expit, logit

from reportgen.metrics.costs import Scenario
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.metrics import PerformanceCurve, ScoreHistogram

PROBABILITY_EPSILON = 1e-15  # Keeps the log-odds of 0 and 1 finite.
POINTS_PER_GRID = 45
BIN_COUNT = 30
MAX_PLOTTED_LOG_ODDS = 14.0
MAX_PLOTTED_SCORE = 1e15  # Above this, float64 rounding loses a margin of 0.5.


def compute_log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Return the logit of `probabilities`, clipped so that it is finite."""
    return logit(np.clip(probabilities, PROBABILITY_EPSILON, 1 - PROBABILITY_EPSILON))


def build_performance_curve(curve: OperatingCurve, scenario: Scenario) -> PerformanceCurve:
    """Return the operating points at a grid of false-positive counts and a grid of false-negative counts."""
    sweep = curve.sweep
    fp_grid, fn_grid = _build_count_grid(sweep.benign_count), _build_count_grid(sweep.attack_count)
    index_groups = [
        np.array([0, sweep.last_index]),
        np.searchsorted(sweep.fp, fp_grid, side="right") - 1,
        np.searchsorted(sweep.tp, sweep.attack_count - fn_grid).clip(max=sweep.last_index),
    ]
    indices = np.unique(np.concatenate(index_groups))
    outcome = scenario.compute_outcome(curve.get_rates(indices))
    return PerformanceCurve(
        recall=sweep.recall[indices].tolist(),
        fpr=sweep.fpr[indices].tolist(),
        precision=[sweep.compute_precision(index) for index in indices],
        alerts=outcome.alerts.tolist(),
        misses=outcome.misses.tolist(),
    )


def _build_count_grid(max_count: int) -> np.ndarray:
    """Return counts spaced linearly, and geometrically to resolve the low counts where thresholds lie."""
    geometric = np.geomspace(1, max_count, POINTS_PER_GRID)
    linear = np.linspace(0, max_count, POINTS_PER_GRID)
    return np.concatenate([[0], geometric, linear]).round()


def build_score_histogram(samples: ScoredSamples, *, has_probabilities: bool) -> ScoreHistogram | None:
    """Return row counts by score and class; None without a finite score or above `MAX_PLOTTED_SCORE`."""
    has_score, finite = ~np.isnan(samples.score), samples.score[np.isfinite(samples.score)]
    if not len(finite):
        return None
    scores, is_attack = (
        samples.score[has_score].clip(finite.min(), finite.max()),
        samples.is_attack[has_score],
    )
    if np.abs(scores).max() > MAX_PLOTTED_SCORE:
        return None
    positions = scores
    if has_probabilities:
        positions = compute_log_odds(scores).clip(-MAX_PLOTTED_LOG_ODDS, MAX_PLOTTED_LOG_ODDS)
    low, high = positions.min(), positions.max()
    margin = 0.5 if high - low <= 1e-9 * abs(high) else 0  # Constant scores need bins of non-zero width.
    edges = np.linspace(low - margin, high + margin, BIN_COUNT + 1)
    if not has_probabilities and np.all(scores == scores.round()) and np.ptp(scores) < 1e6:
        width = np.ceil((np.ptp(scores) + 1) / BIN_COUNT)  # Every bin holds equally many integers.
        edges = np.arange(scores.min(), scores.max() + width + 1, width) - 0.5
    return ScoreHistogram(
        scale="log-odds" if has_probabilities else "linear",
        edges=(expit(edges) if has_probabilities else edges).tolist(),
        attacks=np.histogram(positions[is_attack], edges)[0].tolist(),
        benign=np.histogram(positions[~is_attack], edges)[0].tolist(),
    )
