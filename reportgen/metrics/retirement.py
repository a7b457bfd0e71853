"""The saving from dropping one existing detector from a set that alerts on any of its members.

Every alert is priced as reviewed. Detectors are identified by their index in `data.score`.
"""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.costs import DAYS_PER_YEAR
from reportgen.metrics.detector_sets import apply_thresholds
from reportgen.metrics.intervals import subtract_intervals
from reportgen.metrics.rates import RateEstimator
from reportgen.metrics.samples import Samples
from reportgen.schema.metrics import ZERO_INTERVAL, ConfidenceInterval

# Two good detectors agree on the rows that they get right, so only shared errors show that they are one.
MIN_SHARED_ERRORS = 10


class DropEffect(NamedTuple):
    """The daily effect of not having one detector."""

    saving: ConfidenceInterval  # Its license, plus `alert_saving`, minus `added_loss`.
    alert_saving: float
    added_loss: float
    added_misses: float
    duplicate_index: int | None  # A remaining detector that flags exactly the same rows.

    @property
    def is_estimated_saving(self) -> bool:
        return self.duplicate_index is not None or self.saving.value > 0


class RetirementPricer:
    """Prices subsets of the detectors on `cases`, at their `thresholds`.

    Attributes:
        is_flagged: bool, shape (n_detectors, n_samples).
        corrected_confidence: The two-sided level whose lower bounds hold for all detectors at once.
    """

    def __init__(
        self, context: EvaluationContext, cases: Samples, thresholds: Sequence[float | None]
    ) -> None:
        self._context, self._cases = context, cases
        self.is_flagged = apply_thresholds(cases.column_scores, thresholds)
        self._flagged_indices = [np.flatnonzero(flags) for flags in self.is_flagged]
        self._alert_counts: tuple[frozenset[int], np.ndarray] | None = None
        self.attack_estimator = RateEstimator(cases, cases.is_attack)
        self.benign_estimator = RateEstimator(cases, ~cases.is_attack)
        self._loss_estimator = self.attack_estimator
        if cases.damage is not None:
            self._loss_estimator = RateEstimator(cases, cases.is_attack, cases.damage * cases.is_attack)
        self.corrected_confidence = 1 - 2 * (1 - context.confidence) / len(thresholds)

    def count_alerts(self, detectors: Collection[int]) -> np.ndarray:
        """Return how many of `detectors` flag each row; shape (n_samples,). The last result is cached."""
        if self._alert_counts is None or self._alert_counts[0] != frozenset(detectors):
            counts = self.is_flagged[sorted(detectors)].sum(axis=0, dtype=np.int8)
            self._alert_counts = frozenset(detectors), counts
        return self._alert_counts[1]

    def find_unique_rows(self, index: int, kept: Collection[int]) -> np.ndarray:
        """Return the indices of the rows that detector `index` flags and no other of `kept` does."""
        flagged = self._flagged_indices[index]
        return flagged[self.count_alerts(kept)[flagged] == (index in kept)]

    def estimate_effect(self, index: int, kept: Collection[int], confidence: float) -> DropEffect:
        """Return the effect of not having detector `index` beside the others of `kept`.

        The bound on the loss counts one more unique attack than the rows show, so that a small sample
        without any does not prove a saving.
        """
        scenario, rows = self._context.scenario, self.find_unique_rows(index, kept)
        recall, fpr, loss_fraction = (
            estimator.estimate_rate(rows, confidence) or ZERO_INTERVAL
            for estimator in (self.attack_estimator, self.benign_estimator, self._loss_estimator)
        )
        mean_loss = self._loss_estimator.total / (self.attack_estimator.total or 1)
        total_loss = scenario.attack_volume * scenario.miss_cost * mean_loss
        license_cost = list(self._context.licenses.values())[index] / DAYS_PER_YEAR
        true_alert_cost = scenario.attack_volume * recall.value * scenario.review_cost
        benign_cost = scenario.benign_volume * (scenario.review_cost + scenario.false_alarm_cost)
        gain = ConfidenceInterval(
            **{end: license_cost + true_alert_cost + benign_cost * rate for end, rate in fpr}
        )
        saving = subtract_intervals(gain, loss_fraction, total_loss)
        duplicate_index = next((i for i in self._duplicates[index] if i in kept), None)
        if duplicate_index is not None:
            saving = ConfidenceInterval(value=license_cost, low=license_cost, high=license_cost)
        return DropEffect(
            saving,
            alert_saving=true_alert_cost + benign_cost * fpr.value,
            added_loss=total_loss * loss_fraction.value,
            added_misses=scenario.attack_volume * recall.value,
            duplicate_index=duplicate_index,
        )

    def violates_recall_floor(self, index: int, kept: Collection[int]) -> bool:
        """Return whether dropping detector `index` loses attacks and leaves the recall floor unproven."""
        context = self._context
        floor = max(context.min_recall or 0, context.gate_limits.get("min_recall", 0))
        if not floor or not self._cases.is_attack[self.find_unique_rows(index, kept)].any():
            return False
        is_alert = self.count_alerts(set(kept) - {index}) > 0
        recall = self.attack_estimator.estimate_rate(is_alert, 2 * context.confidence - 1)
        return recall is None or recall.low < floor

    @cached_property
    def _duplicates(self) -> list[list[int]]:
        """For each detector, the others with the same verdict on every row, enough errors included."""
        keys = [np.packbits(flags).tobytes() for flags in self.is_flagged]
        return [
            [other for other, key in enumerate(keys) if other != index and key == keys[index]]
            if keys.count(keys[index]) > 1 and self._count_error_clusters(index) >= MIN_SHARED_ERRORS
            else []
            for index in range(len(keys))
        ]

    def _count_error_clusters(self, index: int) -> int:
        return int(
            np.count_nonzero(self._cases.sum_by_cluster(self.is_flagged[index] != self._cases.is_attack))
        )
