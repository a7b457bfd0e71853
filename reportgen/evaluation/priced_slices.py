"""The daily workload of each slice value, and what suppressing that value would save and miss."""

from dataclasses import dataclass

import numpy as np

from reportgen.metrics.cases import get_case_indices
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import RateEstimator
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.metrics import ZERO_INTERVAL, ConfidenceInterval
from reportgen.schema.workload import PricedSlice, PricedSliceValue


def price_slices(
    context: EvaluationContext, rows: ScoredSamples, curve: OperatingCurve, policy: DecisionPolicy
) -> list[PricedSlice]:
    """Price the slices of the test `rows`, with every alert reviewed. `curve` is over their cases."""
    total_alerts = Forecaster(curve, policy, context.confidence).predict_day(context.scenario).alerts
    pricer = _SlicePricer(context, curve, policy, total_alerts.high)
    is_flagged = policy.apply(rows.score)
    flagged_cases = get_case_indices(rows)[is_flagged]
    slices = []
    for names, codes in zip(context.data.slices, rows.slices, strict=True):
        if names.column == (context.data.label or "label"):  # Nobody can suppress alerts by their true label.
            continue
        value_count = len(names.values) + 1  # Code -1 has no name.
        cases, values = np.divmod(np.unique(flagged_cases * value_count + codes[is_flagged] + 1), value_count)
        is_only_value = np.bincount(cases)[cases] == 1
        priced = [
            pricer.price_value(
                names.values[value - 1], cases[values == value], is_only_value[values == value]
            )
            for value in np.unique(values[values > 0])
        ]
        slices.append(PricedSlice(column=names.column, values=sorted(priced, key=lambda v: -v.alerts.value)))
    return slices


@dataclass(frozen=True)
class _SlicePricer:
    context: EvaluationContext
    curve: OperatingCurve
    policy: DecisionPolicy
    max_alerts: float  # The upper bound on all alerts per day, which bounds those of any value too.

    def price_value(self, name: str, cases: np.ndarray, is_suppressed: np.ndarray) -> PricedSliceValue:
        """Price the flagged `cases`, which are sample indices. Those `is_suppressed` have no other value."""
        scenario, sweep = self.context.scenario, self.curve.sweep
        is_blocked = self.policy.block_policy.apply(sweep.samples.score[cases])
        true_alerts, false_alerts = self._count_alerts(cases[~is_blocked])
        alerts = ConfidenceInterval(
            **{end: min(value + getattr(false_alerts, end), self.max_alerts) for end, value in true_alerts}
        )
        lost_true, lost_false = self._count_alerts(cases[is_suppressed & ~is_blocked])
        false_blocks = self._count_per_day(
            sweep.benign_estimator, cases[is_suppressed & is_blocked], scenario.benign_volume
        )
        suppressed_alerts = lost_true.value + lost_false.value
        total_loss = scenario.attack_volume * sweep.mean_loss * scenario.miss_cost
        return PricedSliceValue(
            name=name,
            alerts=alerts,
            precision=true_alerts.value / alerts.value if alerts.value else None,
            analyst_hours=alerts.value * self.context.staffing.minutes_per_alert / 60,
            review_cost=alerts.value * scenario.review_cost,
            suppressed_alerts=suppressed_alerts,
            suppression_saving=suppressed_alerts * scenario.review_cost
            + lost_false.value * scenario.false_alarm_cost
            + false_blocks.value * scenario.false_block_cost,
            added_misses=self._count_per_day(
                sweep.attack_estimator, cases[is_suppressed], scenario.attack_volume
            ),
            added_loss=self._count_per_day(sweep.loss_estimator, cases[is_suppressed], total_loss),
        )

    def _count_alerts(self, cases: np.ndarray) -> tuple[ConfidenceInterval, ConfidenceInterval]:
        """Return the true and false alerts per day among the reviewed `cases`.

        They are scaled as drift and production rows scale the total, so that the values add up to it.
        """
        scenario, sweep = self.context.scenario, self.curve.sweep
        index = sweep.find_index(self.policy)
        rates, block_index = self.curve.get_rates(index), min(index, self.curve.block_index)

        def scale_volume(volume: float, expected: np.ndarray, observed: np.ndarray) -> float:
            observed_rate = observed[index] - observed[block_index]
            return volume * float(expected / observed_rate) if observed_rate else volume

        attack_volume = scale_volume(scenario.attack_volume, rates.review_recall, sweep.recall)
        benign_volume = scale_volume(scenario.benign_volume, rates.review_fpr, sweep.fpr)
        false_alerts = self._count_per_day(sweep.benign_estimator, cases, benign_volume)
        if sweep.fp[index] == sweep.fp[block_index]:  # Any value may hold those that only production shows.
            high = false_alerts.high + scenario.benign_volume * float(rates.review_fpr)
            false_alerts = false_alerts.model_copy(update={"high": high})
        return self._count_per_day(sweep.attack_estimator, cases, attack_volume), false_alerts

    def _count_per_day(
        self, estimator: RateEstimator, cases: np.ndarray, volume: float
    ) -> ConfidenceInterval:
        rate = estimator.estimate_rate(cases, self.context.confidence) or ZERO_INTERVAL
        return ConfidenceInterval(**{end: value * volume for end, value in rate})
