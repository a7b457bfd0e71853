"""The rates that a detector is expected to have in production, by threshold, with their quantiles."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from reportgen.metrics.confusion import ThresholdSweep
from reportgen.metrics.drift import DetectorDrift, ProbitOffsets
from reportgen.metrics.intervals import Quantile
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.production import ProductionScores
from reportgen.metrics.rates import EventSums
from reportgen.metrics.samples import ScoredSamples


class ActionRates(NamedTuple):
    """The fractions of one class that are flagged, and of all its rows, reviewed and blocked."""

    flagged: np.ndarray
    reviewed: np.ndarray
    blocked: np.ndarray


class Rates(NamedTuple):
    """The inputs that the cost formula takes from the data: scalars, or arrays that broadcast together."""

    recall: np.ndarray
    review_recall: np.ndarray
    block_recall: np.ndarray
    fpr: np.ndarray
    review_fpr: np.ndarray
    block_fpr: np.ndarray
    missed_loss: np.ndarray  # Per attack, in units of `Scenario.miss_cost`; 1 - recall without damage.


class RateQuantiles(NamedTuple):
    """The quantiles at which to take the rates of the two classes."""

    attack: Quantile
    benign: Quantile
    growth_factor: float = 1  # Of the sample size, at unchanged rates.
    max_alert_weight: float | None = None  # See `find_max_alert_weight`.


@dataclass(frozen=True)
class OperatingCurve:
    """The rates of `sweep`, split at `block_threshold`, projected by `drift` and measured on `production`."""

    sweep: ThresholdSweep
    has_probabilities: bool = False
    block_threshold: float | None = None
    drift: DetectorDrift = field(default_factory=DetectorDrift)
    production: ProductionScores | None = None
    prevalence: float = 0  # Of attacks in `production`.

    @classmethod
    def from_samples(
        cls,
        samples: ScoredSamples,
        *,
        has_probabilities: bool = False,
        production: ProductionScores | None = None,
        prevalence: float = 0,
    ) -> Self:
        sweep = ThresholdSweep(samples, production.scores if production else None)
        return cls(sweep, has_probabilities, production=production, prevalence=prevalence)

    def with_block_threshold(self, block_threshold: float | None) -> Self:
        return replace(self, block_threshold=block_threshold)

    @cached_property
    def block_index(self) -> int:
        return self.sweep.find_index(DecisionPolicy(self.block_threshold))

    @cached_property
    def rates(self) -> Rates:
        """The point estimates; arrays of shape (n_scores + 1,), by threshold index."""
        sweep = self.sweep
        attack = self._split_estimates(self.drift.recall.offsets.apply(sweep.recall))
        benign = self._split_estimates(self.drift.fpr.offsets.apply(sweep.fpr))
        if self.production:
            review_rates = self._production_review_counts / self.production.item_count
            attack, benign = _apply_review_rate(review_rates, attack, benign, self.prevalence)
        return Rates(*attack, *benign, _rescale_loss(sweep.missed_loss, sweep.recall, attack.flagged))

    def get_rates(self, index: int | slice | np.ndarray) -> Rates:
        """Return the point estimates at one threshold index, or at several."""
        return Rates(*(values[index] for values in self.rates))

    def compute_quantiles(
        self,
        index: int,
        quantiles: RateQuantiles,
        *,
        has_review: bool = True,
        prevalence: float | None = None,
    ) -> Rates:
        """Return the `quantiles` of the rates at threshold `index`.

        Without `has_review`, no row is reviewed: the rows that `index` flags are blocked, or there are none.
        """
        observed = self._compute_class_quantiles(index, quantiles, has_review, is_attack=True)
        attack = _project_rates(observed, self.drift.recall.offsets, quantiles.attack)
        benign = self._compute_class_quantiles(index, quantiles, has_review, is_attack=False)
        benign = _project_rates(benign, self.drift.fpr.offsets, quantiles.benign)
        if self.production and has_review:
            moments = self.production.build_moments(self._production_review_counts[index])
            review_rate = moments.compute_quantile(quantiles.benign, quantiles.growth_factor)
            attack, benign = _apply_review_rate(review_rate, attack, benign, prevalence or self.prevalence)
        if self.sweep.samples.damage is None:
            return Rates(*attack, *benign, 1 - attack.flagged)
        loss = self.compute_loss_quantile(index, quantiles.attack.get_complement())
        return Rates(*attack, *benign, _rescale_loss(loss, observed.flagged, attack.flagged))

    def compute_loss_quantile(self, index: int, quantile: Quantile) -> np.ndarray:
        """Return `quantile` of the missed loss per attack at threshold `index`, without drift."""
        missed = self.sweep.loss_estimator.build_sum(_get_sums(self._loss_sums, index))
        return missed.compute_quantile(quantile) / self.sweep.attack_weight

    def _split_estimates(self, flagged: np.ndarray) -> ActionRates:
        if not self.block_index:
            return ActionRates(flagged, flagged, np.broadcast_to(0.0, flagged.shape))
        blocked = np.minimum(flagged, flagged[self.block_index])
        return ActionRates(flagged, flagged - blocked, blocked)

    def _compute_class_quantiles(
        self,
        index: int,
        quantiles: RateQuantiles,
        has_review: bool,
        *,
        is_attack: bool,
    ) -> ActionRates:
        estimator = self.sweep.attack_estimator if is_attack else self.sweep.benign_estimator
        quantile = quantiles.attack if is_attack else quantiles.benign

        def compute_quantile(running_sums: EventSums, position: int) -> np.ndarray:
            moments = estimator.build_moments(_get_sums(running_sums, position), quantiles.max_alert_weight)
            return moments.compute_quantile(quantile, quantiles.growth_factor)

        flagged_sums = self.sweep.flagged_sums[not is_attack]
        zero = np.zeros_like(quantile.probability, dtype=np.float64)
        if self.block_threshold is None:
            flagged = compute_quantile(flagged_sums, index) if has_review else zero
            return ActionRates(flagged, flagged, zero)
        return ActionRates(
            compute_quantile(flagged_sums, index),
            compute_quantile(self._reviewed_sums[not is_attack], index) if has_review else zero,
            compute_quantile(flagged_sums, min(index, self.block_index)),
        )

    @cached_property
    def _reviewed_sums(self) -> list[EventSums]:
        """The sums over the reviewed attacks and the reviewed benign rows, by threshold index."""
        estimators = self.sweep.attack_estimator, self.sweep.benign_estimator
        return [self.sweep.accumulate_flagged(estimator, self.block_index) for estimator in estimators]

    @cached_property
    def _loss_sums(self) -> EventSums:
        return self.sweep.accumulate_unflagged(self.sweep.loss_estimator)

    @cached_property
    def _production_review_counts(self) -> np.ndarray:
        assert self.production is not None
        flagged = np.concatenate([[0], self.production.count_flagged(self.sweep.distinct_scores)])
        return np.maximum(flagged - flagged[self.block_index], 0)


def _get_sums(running_sums: EventSums, index: int) -> EventSums:
    return EventSums(*(values[index] for values in running_sums))


def _project_rates(rates: ActionRates, offsets: ProbitOffsets, quantile: Quantile) -> ActionRates:
    if not any(offsets):
        return rates
    flagged, blocked = offsets.apply(rates.flagged, quantile), offsets.apply(rates.blocked, quantile)
    reviewed = rates.reviewed + (flagged - rates.flagged) - (blocked - rates.blocked)
    return ActionRates(flagged, np.clip(reviewed, 0, 1), blocked)


def _apply_review_rate(
    review_rate: np.ndarray, attack: ActionRates, benign: ActionRates, prevalence: float
) -> tuple[ActionRates, ActionRates]:
    """Return `attack` and `benign` with reviewed fractions that add up to the `review_rate` of all items.

    The benign fraction is the remainder. If the attacks alone would exceed the rate, `prevalence` is too
    high, and the measured rate holds. False blocks are too few to infer, and keep their labelled estimate.
    """
    reviewed_attacks = np.minimum(attack.reviewed, review_rate / prevalence)
    reviewed = np.clip((review_rate - prevalence * reviewed_attacks) / (1 - prevalence), 0, 1)
    inferred = ActionRates(np.minimum(reviewed + benign.blocked, 1), reviewed, benign.blocked)
    return attack._replace(reviewed=reviewed_attacks), inferred


def _rescale_loss(loss: np.ndarray, recall: np.ndarray, projected_recall: np.ndarray) -> np.ndarray:
    """Scale the missed `loss` by the factor that drift applies to the miss rate."""
    if projected_recall is recall:
        return loss
    return loss * np.where(recall < 1, (1 - projected_recall) / np.maximum(1 - recall, 1e-300), 1)
