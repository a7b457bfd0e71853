"""The thresholds that the job's constraints allow, and the status of each constraint at a threshold."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from typing import NamedTuple

import numpy as np

from reportgen.metrics.confusion import ThresholdSweep
from reportgen.metrics.costs import Scenario
from reportgen.metrics.intervals import Quantile
from reportgen.metrics.operating_curve import OperatingCurve, RateQuantiles, Rates
from reportgen.schema.metrics import ConstraintStatus
from reportgen.schema.selection import ConstraintKey, ConstraintResult

STATUS_ORDER: tuple[ConstraintStatus, ...] = ("met", "unproven", "unmet")
TOLERANCE = 1e-12  # 49 / 50 satisfies 0.98 regardless of rounding.
MAX_GROWTH_FACTOR = 1000  # A proof that needs more than this many times the rows is reported as infeasible.
CONFLICT = 3  # The `relaxed_constraint_count` where the point estimates conflict too.
# Maximum cost ratio accepted for a threshold whose upper confidence bound on alerts is within capacity.
# An overflowing queue drops only its lowest scores, which limits the value of that proof.
PROOF_PREMIUM = 1.25


@dataclass(frozen=True, kw_only=True)
class ConstraintLimits:
    """The limits on the rates. The limit on alerts is `Scenario.shift_count`."""

    min_recall: float | None = None
    max_fpr: float | None = None
    max_false_blocks: float | None = None  # Per day.
    alpha: float | None = None  # Of the one-sided bounds; None uses the point estimates instead.
    is_capacity_provable: bool | None = None  # Fixes that property of the evaluator while costs are varied.


class FeasibleRange(NamedTuple):
    """An inclusive range of threshold indices."""

    first_index: int
    last_index: int
    relaxed_constraint_count: int  # Ends of the range relaxed from a bound to an estimate, or CONFLICT.


@dataclass(frozen=True)
class _ConstraintRule:
    key: ConstraintKey
    limit: float
    measure: Callable[[Rates], float]

    @property
    def is_floor(self) -> bool:
        return self.key == "min_recall"

    def is_satisfied(self, rates: Rates) -> bool:
        excess = self.measure(rates) - self.limit
        return excess >= -TOLERANCE if self.is_floor else excess <= TOLERANCE


@dataclass(frozen=True)
class ConstraintEvaluator:
    """Evaluates `limits` and the capacity of `scenario` at the threshold indices of `curve`.

    The binomial bound on recall is equivalent to the order-statistic rule of Tong, Feng and Li.
    """

    curve: OperatingCurve
    scenario: Scenario
    limits: ConstraintLimits

    @property
    def sweep(self) -> ThresholdSweep:
        return self.curve.sweep

    def find_feasible_range(self) -> FeasibleRange:
        """Return the indices that satisfy all constraints, relaxing the fewest bounds to estimates."""
        # Each pair is (by the bound, by the estimate).
        first_indices, last_indices = (0, 0), (self.sweep.last_index, self.sweep.last_index)
        for rule in self._rules:
            proven, estimated = self._find_boundaries(rule)
            if rule.is_floor:
                first_indices = proven, estimated
            else:
                last_indices = min(last_indices[0], proven), min(last_indices[1], estimated)
        for floor_relaxed, ceiling_relaxed in ((0, 0), (1, 0), (0, 1), (1, 1)):
            first_index, last_index = first_indices[floor_relaxed], last_indices[ceiling_relaxed]
            if first_index <= last_index:
                return FeasibleRange(first_index, last_index, floor_relaxed + ceiling_relaxed)
        # The ceilings take precedence, and recall is maximized within them.
        first_index = int(np.searchsorted(self.sweep.tp, self.sweep.tp[last_indices[0]]))
        return FeasibleRange(first_index, last_indices[0], CONFLICT)

    def evaluate_constraints(self, index: int, labelled_counts: tuple[int, int]) -> list[ConstraintResult]:
        """Return each constraint at threshold `index`.

        `labelled_counts` are the attack and benign row counts of the whole table.
        """
        return [self._evaluate_rule(rule, index, labelled_counts) for rule in self._rules]

    def compute_shift_bound(self, index: int) -> float:
        """Return the upper bound on the shifts per day that threshold `index` needs."""
        rule = _ConstraintRule("analysts", 0, self._compute_shifts)
        return rule.measure(self._compute_worst_rates(rule, index))

    @property
    def is_capacity_provable(self) -> bool:
        """False if the bound on alerts is within capacity only at thresholds that underuse the team."""
        return all(self._is_provable(rule) for rule in self._rules if rule.key == "analysts")

    @property
    def is_recall_attainable(self) -> bool:
        """False if attacks with a NaN score keep recall below `min_recall` at every threshold."""
        max_rates = self.curve.get_rates(self.sweep.last_index)
        return all(rule.is_satisfied(max_rates) for rule in self._rules if rule.is_floor)

    @cached_property
    def _rules(self) -> list[_ConstraintRule]:
        definitions: list[tuple[ConstraintKey, float | None, Callable[[Rates], float]]] = [
            ("min_recall", self.limits.min_recall, lambda rates: float(rates.recall)),
            ("max_fpr", self.limits.max_fpr, lambda rates: float(rates.fpr)),
            ("analysts", self.scenario.shift_count, self._compute_shifts),
            ("max_false_blocks_per_day", self.limits.max_false_blocks, self._compute_false_blocks),
        ]
        return [
            _ConstraintRule(key, limit, measure) for key, limit, measure in definitions if limit is not None
        ]

    def _compute_shifts(self, rates: Rates) -> float:
        return float(self.scenario.compute_alerts(rates)) / self.scenario.alerts_per_shift

    def _compute_false_blocks(self, rates: Rates) -> float:
        return float(self.scenario.benign_volume * rates.block_fpr)

    def _compute_worst_rates(self, rule: _ConstraintRule, index: int, growth_factor: float = 1) -> Rates:
        """Return the bounds least favourable to `rule`, with `growth_factor` times the rows."""
        alpha = self.limits.alpha
        if index == 0 or alpha is None:  # Index 0 never alerts, so its rates are exact.
            return self.curve.get_rates(index)
        attack = Quantile.from_alpha(alpha, is_upper=not rule.is_floor)
        quantiles = RateQuantiles(attack, Quantile.from_alpha(alpha, is_upper=True), growth_factor)
        rates = self.curve.compute_quantiles(index, quantiles, has_review=index > self.curve.block_index)
        if self.curve.production or not self.scenario.prevalence_bounds:
            return rates
        # An estimated prevalence may be higher too, which adds true alerts in proportion.
        excess = max(self.scenario.prevalence_bounds) / self.scenario.prevalence - 1
        return rates._replace(review_recall=rates.review_recall * (1 + excess / growth_factor**0.5))

    def _find_boundary(self, rule: _ConstraintRule, get_rates: Callable[[int], Rates]) -> int:
        """Return the first index that satisfies a floor, or the last that satisfies a ceiling."""
        indices = range(self.sweep.last_index + 1)
        position = bisect_left(
            indices, True, key=lambda index: rule.is_satisfied(get_rates(index)) == rule.is_floor
        )
        return position if rule.is_floor else position - 1

    def _find_boundaries(self, rule: _ConstraintRule) -> tuple[int, int]:
        """Return the boundary by the bound and by the estimate; both by the estimate if not provable."""
        estimated = self._find_boundary(rule, self.curve.get_rates)
        if not self._is_provable(rule):
            return estimated, estimated
        return self._find_boundary(rule, partial(self._compute_worst_rates, rule)), estimated

    def _find_proof_index(self, rule: _ConstraintRule) -> int:
        """Return the threshold index at which to test whether `rule` is provable.

        For `min_recall` it is the last index. Otherwise it is the first with at least half the
        recall attainable within `rule.limit`. For `analysts`, its cost must also be within
        `PROOF_PREMIUM` times the minimum.
        """
        if rule.is_floor:
            return self.sweep.last_index
        estimated = self._find_boundary(rule, self.curve.get_rates)
        index = int(np.searchsorted(self.sweep.recall, self.sweep.recall[estimated] / 2))
        if rule.key != "analysts" or self.limits.is_capacity_provable:
            return index
        costs = self.scenario.compute_outcome(self.curve.get_rates(slice(estimated + 1))).cost
        return max(index, int(np.argmax(costs <= PROOF_PREMIUM * costs.min())))

    def _is_provable(self, rule: _ConstraintRule) -> bool:
        if rule.key == "analysts" and self.limits.is_capacity_provable is False:
            return False
        if self.limits.alpha is None:
            return True
        return rule.is_satisfied(self._compute_worst_rates(rule, self._find_proof_index(rule)))

    def _evaluate_rule(
        self, rule: _ConstraintRule, index: int, labelled_counts: tuple[int, int]
    ) -> ConstraintResult:
        estimate, bound = self.curve.get_rates(index), self._compute_worst_rates(rule, index)
        status: ConstraintStatus = (
            "met" if rule.is_satisfied(bound) else "unproven" if rule.is_satisfied(estimate) else "unmet"
        )
        row_count = self.sweep.attack_count if rule.is_floor else self.sweep.benign_count
        labelled_count = labelled_counts[0 if rule.is_floor else 1]
        additional = self._count_additional_rows(rule, index, row_count) if status == "unproven" else None
        return ConstraintResult(
            key=rule.key,
            limit=rule.limit,
            estimate=rule.measure(estimate),
            bound=rule.measure(bound),
            status=status,
            additional_validation_rows=additional,
            additional_labelled_rows=additional and ceil(additional * labelled_count / row_count),
            additional_class=None if status != "unproven" else "attack" if rule.is_floor else "benign",
        )

    def _count_additional_rows(self, rule: _ConstraintRule, index: int, row_count: int) -> int | None:
        """Return the rows to add to `row_count` so that the bound satisfies `rule` at unchanged rates."""
        # If no threshold is provable yet, count the rows that make one provable.
        index = index if self._is_provable(rule) else self._find_proof_index(rule)

        def is_sufficient(additional_count: int) -> bool:
            growth_factor = 1 + additional_count / row_count
            return rule.is_satisfied(self._compute_worst_rates(rule, index, growth_factor))

        counts = range(MAX_GROWTH_FACTOR * row_count)
        count = bisect_left(counts, True, key=is_sufficient)
        return count if count < len(counts) else None


def get_worst_status(constraints: list[ConstraintResult]) -> ConstraintStatus:
    """Return the status of `constraints` that is last in `STATUS_ORDER`; "met" if there are none."""
    return STATUS_ORDER[max((STATUS_ORDER.index(result.status) for result in constraints), default=0)]
