"""The cost formula, which converts a detector's rates to one production day."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from reportgen.metrics.operating_curve import OperatingCurve, Rates
from reportgen.metrics.policy import DecisionPolicy
from reportgen.schema.metrics import OperatingPoint

DAYS_PER_YEAR = 365
MARGINAL_CAPACITY_FRACTION = 0.3  # The value of a review is averaged over this fraction of a full queue.


class DailyOutcome(NamedTuple):
    """Expected counts and costs per day. Each has the shape of the `Rates` that it was computed from."""

    alerts: np.ndarray
    false_alarms: np.ndarray
    blocks: np.ndarray
    false_blocks: np.ndarray
    misses: np.ndarray
    reviewed: np.ndarray
    unreviewed_attacks: np.ndarray
    miss_cost: np.ndarray
    review_cost: np.ndarray
    false_alarm_cost: np.ndarray
    false_block_cost: np.ndarray
    license_cost: float

    @property
    def cost(self) -> np.ndarray:
        return (
            self.miss_cost
            + self.review_cost
            + self.false_alarm_cost
            + self.false_block_cost
            + self.license_cost
        )


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """The production volume, the unit costs and the team. Costs are in the job's currency."""

    volume: float  # Items per day.
    prevalence: float  # The fraction of items that are attacks.
    miss_cost: float  # Per unit of `Rates.missed_loss`.
    review_cost: float  # Per reviewed alert: its part of a paid shift.
    false_alarm_cost: float  # Per false alarm, in addition to its review.
    alerts_per_shift: float
    shift_count: float | None = None  # Per day; None means unlimited capacity.
    false_block_cost: float = 0
    license_cost: float = 0  # Per day, of the existing detectors that the priced detector needs.
    prevalence_bounds: tuple[float, ...] = ()  # Its interval, where `prevalence` is an estimate.

    @property
    def attack_volume(self) -> float:
        return self.volume * self.prevalence

    @property
    def benign_volume(self) -> float:
        return self.volume * (1 - self.prevalence)

    @property
    def capacity(self) -> float | None:
        """The alerts that the team can review per day; None if unlimited."""
        return None if self.shift_count is None else self.shift_count * self.alerts_per_shift

    def with_shift_count(self, shift_count: float | None) -> Self:
        return replace(self, shift_count=shift_count)

    def compute_alerts(self, rates: Rates) -> np.ndarray:
        """Return the alerts per day that are sent for review at `rates`. Blocked items are not alerts."""
        return self.attack_volume * rates.review_recall + self.benign_volume * rates.review_fpr

    def compute_outcome(self, raised: Rates, reviewed: Rates | None = None) -> DailyOutcome:
        """Return the day on which alerts are `raised` and `reviewed` at these rates; by default, all are."""
        alerts = self.compute_alerts(raised)
        review_count, reviewed = (self.compute_alerts(reviewed), reviewed) if reviewed else (alerts, raised)
        false_alarms, false_blocks = (
            self.benign_volume * fpr for fpr in (raised.review_fpr, raised.block_fpr)
        )
        return DailyOutcome(
            alerts=alerts,
            false_alarms=false_alarms,
            blocks=self.attack_volume * raised.block_recall + false_blocks,
            false_blocks=false_blocks,
            misses=self.attack_volume * (1 - reviewed.recall),
            reviewed=review_count,
            unreviewed_attacks=self.attack_volume * (raised.recall - reviewed.recall),
            miss_cost=self.attack_volume * reviewed.missed_loss * self.miss_cost,
            review_cost=review_count * self.review_cost,
            false_alarm_cost=false_alarms * self.false_alarm_cost,
            false_block_cost=false_blocks * self.false_block_cost,
            license_cost=self.license_cost,
        )

    def compute_capped_outcome(self, get_rates: Callable[[int], Rates], index: int) -> DailyOutcome:
        """Return the day at threshold `index`, with reviews limited to `capacity`.

        `get_rates` maps a threshold index to its rates. Alerts are reviewed by decreasing score, and
        tied scores pro rata.
        """
        raised, capacity = get_rates(index), self.capacity
        if capacity is None or self.compute_alerts(raised) <= capacity:
            return self.compute_outcome(raised)
        overflow_index, fraction = self._find_overflow(get_rates, index, capacity)
        below, above = get_rates(overflow_index - 1), get_rates(overflow_index)
        reviewed = Rates(*(low + fraction * (high - low) for low, high in zip(below, above, strict=True)))
        return self.compute_outcome(raised, reviewed)

    def _find_overflow(
        self, get_rates: Callable[[int], Rates], index: int, capacity: float
    ) -> tuple[int, float]:
        """Return the first index up to `index` that exceeds `capacity`, and the fraction of it that fits."""
        overflow_index = bisect_left(
            range(index), True, key=lambda other: bool(self.compute_alerts(get_rates(other)) > capacity)
        )
        below, above = (self.compute_alerts(get_rates(overflow_index + step)) for step in (-1, 0))
        return overflow_index, float((capacity - below) / (above - below))

    def evaluate_policy(self, curve: OperatingCurve, policy: DecisionPolicy) -> DailyOutcome:
        """Return the point estimates at the threshold of `policy`, with reviews limited to `capacity`."""
        return self.compute_capped_outcome(curve.get_rates, curve.sweep.find_index(policy))

    def compute_row_costs(self, curve: OperatingCurve, policy: DecisionPolicy) -> np.ndarray:
        """Return each row's influence on the daily cost, for paired comparisons; shape (n_samples,).

        Within capacity these are the terms of the cost. In a full queue an alert costs what it displaces.
        """
        sweep, capacity, review_cost = curve.sweep, self.capacity, self.review_cost
        scores, is_attack, index = sweep.samples.score, sweep.samples.is_attack, sweep.find_index(policy)
        is_blocked = DecisionPolicy(policy.threshold, curve.block_threshold).block_policy.apply(scores)
        is_alert = policy.apply(scores) & ~is_blocked
        review_fraction = is_alert.astype(np.float64)
        if capacity is not None and self.compute_alerts(curve.get_rates(index)) > capacity:
            overflow_index, fraction = self._find_overflow(curve.get_rates, index, capacity)
            cutoff = sweep.distinct_scores[overflow_index - 1]
            review_fraction *= np.where(scores == cutoff, fraction, scores > cutoff)
            smaller = self.with_shift_count(
                (1 - MARGINAL_CAPACITY_FRACTION) * capacity / self.alerts_per_shift
            )
            smaller_loss, loss = (team.evaluate_policy(curve, policy).miss_cost for team in (smaller, self))
            review_cost = float(smaller_loss - loss) / (MARGINAL_CAPACITY_FRACTION * capacity)
        attack_costs = (1 - review_fraction - is_blocked) * sweep.row_losses * self.miss_cost
        benign_costs = is_alert * self.false_alarm_cost + is_blocked * self.false_block_cost
        costs = review_fraction * review_cost + np.where(is_attack, attack_costs, benign_costs)
        volumes = self.attack_volume / sweep.attack_weight, self.benign_volume / sweep.benign_weight
        return costs * np.where(is_attack, *volumes) * sweep.samples.get_weights()

    def compute_unobserved_cost(self, curve: OperatingCurve) -> float:
        """Return the daily cost of an error on one unobserved cluster of each class, added in quadrature."""
        sweep = curve.sweep
        miss = (
            self.attack_volume * self.miss_cost * sweep.loss_estimator.unobserved_weight / sweep.attack_weight
        )
        false_alarms = self.benign_volume * sweep.benign_estimator.unobserved_weight / sweep.benign_weight
        return float(np.hypot(miss, false_alarms * (self.review_cost + self.false_alarm_cost)))

    def compute_operating_point(self, curve: OperatingCurve, policy: DecisionPolicy) -> OperatingPoint:
        """Return the observed rates at the threshold of `policy`, and the day if every alert is reviewed."""
        sweep, index = curve.sweep, curve.sweep.find_index(policy)
        outcome = self.compute_outcome(curve.get_rates(index))
        tp, fp = sweep.recall[index] * sweep.attack_weight, sweep.fpr[index] * sweep.benign_weight
        return OperatingPoint(
            **sweep.get_counts(policy).model_dump(),
            recall=float(sweep.recall[index]),
            fpr=float(sweep.fpr[index]),
            precision=sweep.compute_precision(index),
            accuracy=(tp + sweep.benign_weight - fp) / (sweep.attack_weight + sweep.benign_weight),
            f1=2 * tp / (tp + fp + sweep.attack_weight),
            alerts=float(outcome.alerts),
            misses=float(outcome.misses),
            analysts=float(outcome.alerts) / self.alerts_per_shift,
            cost=float(outcome.cost),
        )
