"""Daily workload and cost with confidence intervals, from one policy's rates on test rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
from scipy.special import ndtri, pdtrc

from reportgen.metrics.costs import DailyOutcome, Scenario
from reportgen.metrics.intervals import Quantile
from reportgen.metrics.operating_curve import OperatingCurve, RateQuantiles, Rates
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.sampling_design import find_max_alert_weight
from reportgen.schema.metrics import ConfidenceInterval, DailyForecast

# Midpoint quadrature over the Jeffreys posteriors. Alerts vary far more with the false-positive rate.
ATTACK_POSTERIOR = Quantile((np.arange(10)[:, None] + 0.5) / 10, 0.5)
BENIGN_POSTERIOR = Quantile((np.arange(200) + 0.5) / 200, 0.5)
PREVALENCE_Z_SCORES = ndtri((np.arange(10) + 0.5) / 10)


class Forecaster:
    """Propagates the rates at the threshold of `policy`, and their bounds, through the cost formula.

    `curve` supplies the block threshold. `has_exact_rates` states that the alerts do not depend on the rows,
    as when every row is reviewed without a detector, so that the rates have no sampling error.
    """

    def __init__(
        self,
        curve: OperatingCurve,
        policy: DecisionPolicy,
        confidence: float,
        *,
        has_exact_rates: bool = False,
    ) -> None:
        self._curve, self._index, self._alpha = curve, curve.sweep.find_index(policy), (1 - confidence) / 2
        threshold, block_threshold = policy.threshold, curve.block_threshold
        self._has_exact_rates = has_exact_rates or threshold is None
        self._reviews_everything = curve.has_probabilities and threshold == 0 and block_threshold is None
        self._has_review = threshold is not None and (block_threshold is None or threshold < block_threshold)
        self._max_alert_weight = find_max_alert_weight(curve.sweep.samples, threshold)

    def predict_day(self, scenario: Scenario) -> DailyForecast:
        """Return the forecast for the volume, costs and team of `scenario`."""
        estimate = scenario.compute_capped_outcome(self._curve.get_rates, self._index)
        # Capacity truncates the queue at a threshold whose rates are uncertain.
        is_exact = self._has_exact_rates or (self._reviews_everything and scenario.capacity is None)
        corners = [
            self._compute_corner(replace(scenario, prevalence=prevalence), *corner, is_exact=is_exact)
            for prevalence in scenario.prevalence_bounds or [scenario.prevalence]
            for corner in product((False, True), repeat=2)
        ]
        build_interval = partial(_build_interval, estimate, corners)
        mean_overflow = day_overflow = None
        if scenario.capacity is not None:
            alerts = estimate.alerts if is_exact else self._sample_posterior_alerts(scenario)
            mean_overflow = float(np.mean(alerts > scenario.capacity))
            day_overflow = float(np.mean(pdtrc(np.floor(scenario.capacity), alerts)))
        return DailyForecast(
            alerts=build_interval("alerts"),
            analysts=build_interval("alerts", scenario.alerts_per_shift),
            false_alarms=build_interval("false_alarms"),
            blocks=build_interval("blocks"),
            false_blocks=build_interval("false_blocks"),
            misses=build_interval("misses"),
            cost=build_interval("cost"),
            reviewed=float(estimate.reviewed),
            unreviewed_attacks=float(estimate.unreviewed_attacks),
            miss_cost=float(estimate.miss_cost),
            review_cost=float(estimate.review_cost),
            false_alarm_cost=float(estimate.false_alarm_cost),
            false_block_cost=float(estimate.false_block_cost),
            license_cost=estimate.license_cost,
            precision=float(1 - estimate.false_alarms / estimate.alerts) if estimate.alerts else None,
            mean_overflow_probability=mean_overflow,
            overflow_day_probability=day_overflow,
        )

    def _compute_corner(
        self, scenario: Scenario, is_recall_high: bool, is_fpr_high: bool, *, is_exact: bool
    ) -> DailyOutcome:
        """Return the day with each class's rates at their upper or lower bounds.

        The whole curve is bounded, since capacity truncates the queue at a higher threshold.
        """
        curve = self._curve
        attack = Quantile.from_alpha(self._alpha, is_upper=is_recall_high)
        if is_exact:
            return scenario.compute_capped_outcome(self._bound_exact_rates(attack), self._index)
        benign = Quantile.from_alpha(self._alpha, is_upper=is_fpr_high)
        quantiles = RateQuantiles(attack, benign, max_alert_weight=self._max_alert_weight)
        first_index = min(self._index, curve.block_index)

        # Position 0 is the empty queue, and 1 a queue that holds no test row, in which new rows may be.
        @cache
        def get_rates(position: int) -> Rates:
            index = first_index + max(position - 1, 0)
            return curve.compute_quantiles(
                index, quantiles, has_review=position > 0, prevalence=scenario.prevalence
            )

        return scenario.compute_capped_outcome(get_rates, self._index - first_index + self._has_review)

    def _bound_exact_rates(self, attack: Quantile) -> Callable[[int], Rates]:
        """Return exact rates by threshold index. The damage of the missed attacks is still an estimate."""
        curve = self._curve
        if curve.sweep.samples.damage is None:
            return curve.get_rates
        loss_quantile = attack.get_complement()
        return lambda index: curve.get_rates(index)._replace(
            missed_loss=curve.compute_loss_quantile(index, loss_quantile) * (curve.rates.recall[index] < 1)
        )

    def _sample_posterior_alerts(self, scenario: Scenario) -> np.ndarray:
        """Return the mean alerts per day at equally probable points of the posterior of the rates."""
        quantiles = RateQuantiles(ATTACK_POSTERIOR, BENIGN_POSTERIOR, max_alert_weight=self._max_alert_weight)
        rates = self._curve.compute_quantiles(self._index, quantiles, has_review=self._has_review)
        if self._curve.production or not scenario.prevalence_bounds:
            return scenario.compute_alerts(rates)
        low, high = scenario.prevalence_bounds
        prevalences = np.interp(
            PREVALENCE_Z_SCORES / ndtri(1 - self._alpha), [-1, 0, 1], [low, scenario.prevalence, high]
        )
        return np.array([replace(scenario, prevalence=value).compute_alerts(rates) for value in prevalences])


def _build_interval(
    estimate: DailyOutcome, corners: list[DailyOutcome], attribute: str, divisor: float = 1
) -> ConfidenceInterval:
    values = [float(getattr(outcome, attribute)) / divisor for outcome in (estimate, *corners)]
    return ConfidenceInterval(value=values[0], low=max(min(values), 0), high=max(values))
