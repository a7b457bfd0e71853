"""The score distribution of unlabelled production rows, from which workload is measured."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.metrics.intervals import RateMoments


@dataclass(frozen=True)
class ProductionScores:
    """One detector's scores on a fair sample of production items, which are cases if the job has cases."""

    scores: np.ndarray  # float, shape (n_levels,). Distinct and decreasing, without NaN.
    counts: np.ndarray  # int, shape (n_levels,). The items at each level.
    item_count: int  # Includes the items without a score.
    design_effect: float = 1  # The number of items that carry the information of one independent item.

    @cached_property
    def _running_counts(self) -> np.ndarray:
        return np.cumulative_sum(self.counts, include_initial=True)

    def count_flagged(self, thresholds: np.ndarray) -> np.ndarray:
        """Return the number of items that score at least each of `thresholds`."""
        return self._running_counts[np.searchsorted(-self.scores, -thresholds, side="right")]

    def build_moments(self, count: float) -> RateMoments:
        """Return the rate of `count` items among all."""
        return RateMoments.from_counts(count / self.design_effect, self.item_count / self.design_effect)


class ProductionPredictions(NamedTuple):
    """The scores of one half of the production rows: that of selection, or that of the test."""

    detector: ProductionScores  # Of the chosen candidate.
    existing: ProductionScores | None = None  # Of `data.score`, if the production table has that column.
