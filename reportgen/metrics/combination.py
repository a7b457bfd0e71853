"""The trained combination of several detectors: additive logistic regression on their scores.

Each score enters through a piecewise linear function, so its scale does not matter. The fit is plain
arithmetic on the score table, which lets `verify` repeat it.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from scipy.special import expit

from reportgen.metrics.detector_sets import DetectorColumn
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.samples import Samples
from reportgen.schema.detectors import CombinationTerm, TrainedCombination

ATTACK_QUANTILES, BENIGN_QUANTILES = (0.05, 0.3, 0.7, 0.95), (0.1, 0.5, 0.9, 0.99)
MAX_KNOT = 1e300  # The difference of two knots must be finite.
MAX_CLASS_ROWS = 10_000
RIDGE_PENALTY = 1.0
MAX_ITERATIONS = 50
STEP_TOLERANCE = 1e-9
DECIMAL_COUNT = 4  # Rounding removes the differences between BLAS builds.


def fit_combination(samples: Samples, columns: Mapping[str, DetectorColumn]) -> TrainedCombination:
    """Fit the `columns` of `samples`, with equal total weight for the two classes. No threshold is set."""
    classes = [np.flatnonzero(mask) for mask in (samples.is_attack, ~samples.is_attack)]
    classes = [rows[:: 1 + len(rows) // MAX_CLASS_ROWS] for rows in classes]
    class_weights = [samples.get_weights()[rows] for rows in classes]
    class_total = min(weights.sum() ** 2 / np.square(weights).sum() for weights in class_weights)
    weights = np.concatenate([weights * class_total / weights.sum() for weights in class_weights])
    indices = np.concatenate(classes)
    knots = [_select_knots(*(column.scores[rows] for rows in classes)) for column in columns.values()]
    blocks = [
        _build_basis(column.scores[indices], column.threshold, column_knots)
        for column, column_knots in zip(columns.values(), knots, strict=True)
    ]
    matrix = np.column_stack([np.ones(len(indices)), *blocks])
    coefficients = _fit_logistic_regression(matrix, samples.is_attack[indices], weights)
    intercept, *parts = np.split(coefficients, np.cumsum([1, *(block.shape[1] for block in blocks[:-1])]))
    terms = [
        CombinationTerm(
            name=name,
            knots=column_knots.tolist(),
            values=np.cumulative_sum(part[2:], include_initial=True).round(DECIMAL_COUNT).tolist(),
            alert_value=part[0].round(DECIMAL_COUNT),
            missing_value=part[1].round(DECIMAL_COUNT),
        )
        for name, column_knots, part in zip(columns, knots, parts, strict=True)
    ]
    return TrainedCombination(intercept=intercept[0].round(DECIMAL_COUNT), terms=terms)


def apply_combination(combination: TrainedCombination, columns: Mapping[str, DetectorColumn]) -> np.ndarray:
    """Return the combination's probability of an attack, at equal class shares; shape (n_samples,)."""

    def compute_contribution(term: CombinationTerm) -> np.ndarray:
        scores, threshold = columns[term.name]
        values = np.interp(scores, term.knots, term.values)
        values += term.alert_value * DecisionPolicy(threshold).apply(scores)
        return np.where(np.isnan(scores), term.missing_value, values)

    return expit(sum(map(compute_contribution, combination.terms), combination.intercept))


def _select_knots(attack_scores: np.ndarray, benign_scores: np.ndarray) -> np.ndarray:
    """Return distinct increasing scores: at least one."""
    knots: list[float] = []
    for scores, quantiles in ((attack_scores, ATTACK_QUANTILES), (benign_scores, BENIGN_QUANTILES)):
        if len(present := scores[~np.isnan(scores)]):
            knots += np.quantile(present.clip(-MAX_KNOT, MAX_KNOT), quantiles, method="lower").tolist()
    return np.unique(knots or [0.0])


def _build_basis(scores: np.ndarray, threshold: float | None, knots: np.ndarray) -> np.ndarray:
    """Return the verdict, the missing indicator, and a ramp from 0 to 1 between each two adjacent `knots`."""
    ramps = [np.nan_to_num(np.interp(scores, ends, (0, 1))) for ends in pairwise(knots)]
    return np.column_stack([DecisionPolicy(threshold).apply(scores), np.isnan(scores), *ramps])


def _fit_logistic_regression(matrix: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the ridge-penalized coefficients, by Newton's method."""
    coefficients = np.zeros(matrix.shape[1])
    for _ in range(MAX_ITERATIONS):
        probabilities = expit(matrix @ coefficients)
        gradient = matrix.T @ (weights * (target - probabilities)) - RIDGE_PENALTY * coefficients
        hessian = (matrix.T * (weights * probabilities * (1 - probabilities))) @ matrix
        step = np.linalg.solve(hessian + RIDGE_PENALTY * np.eye(len(hessian)), gradient)
        coefficients += step
        if np.abs(step).max() < STEP_TOLERANCE:
            break
    return coefficients
