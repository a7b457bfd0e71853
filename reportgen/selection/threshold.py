"""The minimum-cost feasible threshold for one candidate's scores."""

from collections.abc import Callable
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from reportgen.metrics.cases import aggregate_cases
from reportgen.metrics.costs import Scenario
from reportgen.metrics.curves import PROBABILITY_EPSILON, compute_log_odds
from reportgen.metrics.operating_curve import OperatingCurve, Rates
from reportgen.metrics.policy import NEVER_ALERT, DecisionPolicy
from reportgen.metrics.samples import ScoredSamples
from reportgen.selection.constraints import ConstraintEvaluator, ConstraintLimits, FeasibleRange

GRID_SIZE = 512
MIN_SCORES_TO_SMOOTH = 100  # Fewer distinct scores are discrete levels, such as the leaves of a tree.
BANDWIDTH_FACTOR = 0.5
MAX_STANDARD_ERRORS = 3.0  # By which the cost at the smoothed minimum may exceed the empirical minimum.
MAX_ROUNDING_COST = 0.001  # Relative.
MAX_ROUNDING_LOG_ODDS = 0.15
MAX_THRESHOLD = 1e300  # Stands in for an infinite score.


class ThresholdResult(NamedTuple):
    """A policy, its threshold index in the sweep, and its cost per day."""

    policy: DecisionPolicy
    threshold_index: int
    cost: float
    relaxed_constraint_count: int = 0


class _SmoothedCurve(NamedTuple):
    """Every array has shape (GRID_SIZE + 1,), by decreasing threshold."""

    thresholds: np.ndarray
    indices: np.ndarray  # Into the sweep.
    rates: Rates


class ThresholdOptimizer:
    """Selects review thresholds from one curve, under any scenario and limits."""

    def __init__(self, curve: OperatingCurve) -> None:
        self.curve, self.sweep, self.has_probabilities = curve, curve.sweep, curve.has_probabilities

    def find_cheapest(self, scenario: Scenario, limits: ConstraintLimits) -> ThresholdResult:
        """Return the feasible threshold that minimizes the smoothed cost, rounded to a short decimal."""
        feasible = ConstraintEvaluator(self.curve, scenario, limits).find_feasible_range()
        first_index, last_index, relaxed_count = feasible
        costs = scenario.compute_outcome(self.curve.get_rates(slice(first_index, last_index + 1))).cost
        index = first_index + int(costs.argmin())
        exact = self._find_smoothed_minimum(scenario, feasible, index) or self._find_midpoint(index)
        max_cost = self._compute_cost(scenario, self.sweep.find_index(exact)) * (1 + MAX_ROUNDING_COST)

        def is_acceptable(other_index: int) -> bool:
            is_feasible = first_index <= other_index <= last_index
            return is_feasible and self._compute_cost(scenario, other_index) <= max_cost

        policy = self._round_threshold(exact, is_acceptable)
        index = self.sweep.find_index(policy)
        return ThresholdResult(policy, index, self._compute_cost(scenario, index), relaxed_count)

    def find_strictest(self, scenario: Scenario, limits: ConstraintLimits) -> DecisionPolicy:
        """Return the policy with the highest feasible threshold."""
        feasible = ConstraintEvaluator(self.curve, scenario, limits).find_feasible_range()
        return self.build_policy(feasible.first_index)

    def build_policy(self, index: int) -> DecisionPolicy:
        """Return the policy with the shortest decimal threshold that has exactly the counts of `index`."""
        return self._round_threshold(self._find_midpoint(index), lambda other_index: other_index == index)

    def evaluate_policy(self, scenario: Scenario, policy: DecisionPolicy) -> ThresholdResult:
        """Return the result of a fixed `policy`. It may exceed capacity, so its cost is capacity-limited."""
        cost = float(scenario.evaluate_policy(self.curve, policy).cost)
        return ThresholdResult(policy, self.sweep.find_index(policy), cost)

    def _find_midpoint(self, index: int) -> DecisionPolicy:
        """Return a policy for `index` whose threshold lies midway between the adjacent scores."""
        if index == 0:
            return NEVER_ALERT
        if index == self.sweep.last_index:
            lowest = self.sweep.distinct_scores[-1].clip(-MAX_THRESHOLD, MAX_THRESHOLD)
            return DecisionPolicy(0.0 if self.has_probabilities else float(lowest))
        above, below = self.sweep.distinct_scores[index - 1 : index + 1]
        if np.isinf(above) or np.isinf(below):  # A threshold must be finite, to be valid JSON.
            finite = above if np.isfinite(above) else below + max(abs(below), 1) if np.isfinite(below) else 0
            return DecisionPolicy(float(finite))
        if not self.has_probabilities:
            midpoint = above / 2 + below / 2
            midpoint = ceil(midpoint) if self._has_integer_scores else midpoint
        elif above == 1 or below == 0:  # The pure leaves of a tree have infinite log-odds.
            midpoint = (above + below) / 2
        else:
            midpoint = expit(compute_log_odds(np.array([above, below])).mean())
        return DecisionPolicy(float(midpoint if below < midpoint <= above else above))

    @cached_property
    def _has_integer_scores(self) -> bool:
        return bool(np.all(self.sweep.distinct_scores == np.round(self.sweep.distinct_scores)))

    def _compute_cost(self, scenario: Scenario, index: int) -> float:
        return float(scenario.compute_outcome(self.curve.get_rates(index)).cost)

    def _round_threshold(self, exact: DecisionPolicy, is_acceptable: Callable[[int], bool]) -> DecisionPolicy:
        """Return the shortest decimal near `exact` whose index is acceptable, so that it prints exactly."""
        if not exact.threshold:
            return exact
        exact_index = self.sweep.find_index(exact)
        for digit_count in range(1, 17):
            rounded = DecisionPolicy(float(f"{exact.threshold:.{digit_count}g}"))
            index = self.sweep.find_index(rounded)
            if self.has_probabilities:
                log_odds = compute_log_odds(np.array([rounded.threshold, exact.threshold]))
                is_close = abs(log_odds[1] - log_odds[0]) <= MAX_ROUNDING_LOG_ODDS
            else:
                is_close = abs(index - exact_index) <= self.sweep.last_index // 1000
            if is_close and is_acceptable(index):
                return rounded
        return exact

    def _find_smoothed_minimum(
        self, scenario: Scenario, feasible: FeasibleRange, empirical_index: int
    ) -> DecisionPolicy | None:
        """Return the minimum of the smoothed cost, which varies less than the one at `empirical_index`.

        Returns None if smoothing does not apply or no grid point qualifies.
        """
        if self.sweep.last_index < MIN_SCORES_TO_SMOOTH or empirical_index in (0, self.sweep.last_index):
            return None
        thresholds, indices, smoothed_rates = self._smoothed_curve
        empirical_costs = scenario.compute_outcome(self.curve.get_rates(indices)).cost
        excess_costs = empirical_costs - self._compute_cost(scenario, empirical_index)
        standard_errors = self._compute_standard_errors(scenario, empirical_index, indices)
        is_feasible = (feasible.first_index <= indices) & (indices <= feasible.last_index)
        eligible = np.flatnonzero((excess_costs <= MAX_STANDARD_ERRORS * standard_errors) & is_feasible)
        if not len(eligible):
            return None
        smoothed_costs = scenario.compute_outcome(smoothed_rates).cost
        return DecisionPolicy(float(thresholds[eligible[smoothed_costs[eligible].argmin()]]))

    def _compute_standard_errors(self, scenario: Scenario, index: int, others: np.ndarray) -> np.ndarray:
        """Return the standard error of the cost difference between `index` and each index of `others`."""
        sweep = self.sweep
        saving_per_attack = scenario.miss_cost * sweep.mean_loss - scenario.review_cost
        cost_per_false_alarm = scenario.review_cost + scenario.false_alarm_cost
        cost_per_tp = scenario.attack_volume * saving_per_attack / sweep.attack_weight
        cost_per_fp = scenario.benign_volume * cost_per_false_alarm / sweep.benign_weight
        tp, fp = (
            abs(sums.cluster_squares[index] - sums.cluster_squares[others]) for sums in sweep.flagged_sums
        )
        return np.sqrt(tp * cost_per_tp**2 + fp * cost_per_fp**2)

    @cached_property
    def _smoothed_curve(self) -> _SmoothedCurve:
        """The rates on a grid of thresholds, convolved with a Gaussian kernel."""
        sweep, scores = self.sweep, self.sweep.distinct_scores
        scores = scores.clip(*scores[np.isfinite(scores)][[-1, 0]])
        if self.has_probabilities:
            positions = compute_log_odds(scores)
        else:  # The rank, with equal total weight for the two classes.
            ranks = (sweep.recall + sweep.fpr) / 2
            positions = -(ranks[1:] + ranks[:-1]) / 2
        edges = np.linspace(positions[0], positions[-1], GRID_SIZE + 1)
        indices = np.searchsorted(-positions, -edges, side="right")
        indices[0] = 0
        bandwidth = max(self._compute_bandwidth(positions), abs(edges[1] - edges[0]) / 2, PROBABILITY_EPSILON)
        # The fraction of a bin's kernel mass above an edge depends only on their distance.
        kernel = ndtr((np.arange(-GRID_SIZE, GRID_SIZE) + 0.5) * (edges[0] - edges[1]) / bandwidth)
        rates = Rates(
            *(rate[0] + np.convolve(kernel, np.diff(rate[indices]), "valid") for rate in self.curve.rates)
        )
        thresholds = expit(edges) if self.has_probabilities else np.interp(-edges, -positions, scores)
        return _SmoothedCurve(
            thresholds, np.searchsorted(-sweep.distinct_scores, -thresholds, "right"), rates
        )

    def _compute_bandwidth(self, positions: np.ndarray) -> float:
        """Apply Scott's rule to the mean within-class variance of `positions`, shape (n_scores,)."""
        variance = 0.0
        for counts in (np.diff(self.sweep.recall), np.diff(self.sweep.fpr)):
            if counts.any():
                mean = np.average(positions, weights=counts)
                variance += np.average((positions - mean) ** 2, weights=counts) / 2
        scale = 2 * BANDWIDTH_FACTOR if self.has_probabilities else BANDWIDTH_FACTOR / 2
        minority_count = min(
            self.sweep.attack_estimator.effective_count, self.sweep.benign_estimator.effective_count
        )
        return float(scale * np.sqrt(variance) * minority_count**-0.2)


def select_standalone_threshold(
    rows: ScoredSamples, scenario: Scenario, *, has_probabilities: bool = False
) -> float | None:
    """Return the cheapest threshold for `rows` within the capacity of `scenario`, by the point estimates."""
    curve = OperatingCurve.from_samples(aggregate_cases(rows), has_probabilities=has_probabilities)
    return ThresholdOptimizer(curve).find_cheapest(scenario, ConstraintLimits()).policy.threshold
