"""Confusion counts and weighted rates at one threshold, and at every threshold from one sort."""

from functools import cached_property

import numpy as np

from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import EventSums, RateEstimator
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.metrics import ConfusionCounts


def compute_confusion_counts(samples: ScoredSamples, policy: DecisionPolicy) -> ConfusionCounts:
    """Return the unweighted confusion matrix of `samples` under `policy`."""
    cells = 2 * samples.is_attack.astype(np.int8) + policy.apply(samples.score)
    tn, fp, fn, tp = np.bincount(cells, minlength=4).tolist()
    return ConfusionCounts(threshold=policy.threshold, tp=tp, fp=fp, fn=fn, tn=tn)


class ThresholdSweep:
    """Counts and rates at every threshold. `extra_scores` adds thresholds that no sample has as its score.

    Threshold index 0 flags no row, and index i the rows with the i highest distinct scores.

    Attributes:
        distinct_scores: float, shape (n_scores,). Decreasing, without NaN.
        last_index: n_scores, the index that flags every row that has a score.
        tp, fp: int, shape (n_scores + 1,). Unweighted true and false positives by threshold index.
        recall, fpr: float, shape (n_scores + 1,). The weighted rates.
        attack_count, benign_count: Rows per class, including those with a NaN score.
    """

    def __init__(self, samples: ScoredSamples, extra_scores: np.ndarray | None = None) -> None:
        self.samples = samples
        self.attack_count = int(samples.is_attack.sum())
        self.benign_count = len(samples) - self.attack_count
        self._full_order = np.argsort(-samples.score)  # NaN sorts last.
        self._order = self._full_order[: np.count_nonzero(~np.isnan(samples.score))]
        negated = -samples.score[self._order]
        thresholds = negated if extra_scores is None else np.sort(np.concatenate([negated, -extra_scores]))
        is_distinct = np.ones(len(thresholds), dtype=bool)
        is_distinct[:-1] = thresholds[1:] != thresholds[:-1]
        self.distinct_scores = -thresholds[is_distinct]
        self.last_index = len(self.distinct_scores)
        self._flagged_counts = np.concatenate(
            [[0], np.searchsorted(negated, thresholds[is_distinct], "right")]
        )
        self.tp = self._sum_flagged(samples.is_attack)
        self.fp = self._flagged_counts - self.tp
        weights = samples.get_weights()
        self.attack_weight, self.recall = self._compute_rates(weights * samples.is_attack)
        self.benign_weight, self.fpr = self._compute_rates(weights * ~samples.is_attack)

    def _sum_flagged(self, values: np.ndarray) -> np.ndarray:
        return np.cumulative_sum(values[self._order], include_initial=True)[self._flagged_counts]

    def _compute_rates(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        running = np.cumulative_sum(weights[self._full_order], include_initial=True)
        return float(running[-1]), running[self._flagged_counts] / (running[-1] or 1)

    @cached_property
    def attack_estimator(self) -> RateEstimator:
        return RateEstimator(self.samples, self.samples.is_attack)

    @cached_property
    def benign_estimator(self) -> RateEstimator:
        return RateEstimator(self.samples, ~self.samples.is_attack)

    @cached_property
    def flagged_sums(self) -> tuple[EventSums, EventSums]:
        """The sums over the flagged attacks and the flagged benign rows, by threshold index."""
        return self.accumulate_flagged(self.attack_estimator), self.accumulate_flagged(self.benign_estimator)

    @cached_property
    def row_losses(self) -> np.ndarray:
        """Each row's loss if missed, in units of `Scenario.miss_cost`; 0 if benign. Shape (n_samples,)."""
        return self.samples.is_attack * (1.0 if self.samples.damage is None else self.samples.damage)

    @cached_property
    def loss_estimator(self) -> RateEstimator:
        return RateEstimator(self.samples, self.samples.is_attack, self.row_losses)

    @cached_property
    def missed_loss(self) -> np.ndarray:
        """The loss per attack that is not flagged; shape (n_scores + 1,)."""
        # Summing from the lowest score upward gives exactly 0 where every row is flagged.
        losses = (self.row_losses * self.samples.get_weights())[self._full_order[::-1]]
        running = np.cumulative_sum(losses, include_initial=True)
        return running[len(self.samples) - self._flagged_counts] / (self.attack_weight or 1)

    @property
    def mean_loss(self) -> float:
        """The weighted mean of `row_losses` over the attacks."""
        return float(self.missed_loss[0])

    def accumulate_flagged(self, estimator: RateEstimator, start_index: int = 0) -> EventSums:
        """Return the sums over the rows that each threshold index flags and `start_index` does not."""
        start = self._flagged_counts[start_index]
        counts = np.maximum(self._flagged_counts - start, 0)
        return EventSums(*(sums[counts] for sums in estimator.accumulate_events(self._order[start:])))

    def accumulate_unflagged(self, estimator: RateEstimator) -> EventSums:
        """Return the sums over the rows that each threshold index does not flag."""
        counts = len(self.samples) - self._flagged_counts
        return EventSums(*(sums[counts] for sums in estimator.accumulate_events(self._full_order[::-1])))

    def find_index(self, policy: DecisionPolicy) -> int:
        """Return the threshold index that flags the same rows as `policy`."""
        return int(np.count_nonzero(policy.apply(self.distinct_scores)))

    def get_counts(self, policy: DecisionPolicy) -> ConfusionCounts:
        """Return the unweighted confusion matrix under `policy`."""
        index = self.find_index(policy)
        tp, fp = int(self.tp[index]), int(self.fp[index])
        return ConfusionCounts(
            threshold=policy.threshold, tp=tp, fp=fp, fn=self.attack_count - tp, tn=self.benign_count - fp
        )

    def compute_precision(self, index: int) -> float | None:
        """Return the weighted precision at the table's class mix; None if `index` flags no row."""
        tp, fp = self.recall[index] * self.attack_weight, self.fpr[index] * self.benign_weight
        return float(tp / (tp + fp)) if tp + fp else None

    @cached_property
    def roc_auc(self) -> float:
        """The weighted area under the ROC curve. Rows with a NaN score tie for the lowest rank."""
        return float(np.trapezoid(np.append(self.recall, 1), np.append(self.fpr, 1)))

    @property
    def average_precision(self) -> float:
        recall = np.append(self.recall, 1)
        tp, fp = recall[1:] * self.attack_weight, np.append(self.fpr, 1)[1:] * self.benign_weight
        return float(np.diff(recall) @ np.divide(tp, tp + fp, out=np.zeros_like(tp), where=tp > 0))
