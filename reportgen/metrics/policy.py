"""The rule that maps scores to actions: allow, review or block."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.schema.selection import DetectorChoice

ACTION_NAMES = ("allow", "review", "block")


@dataclass(frozen=True)
class DecisionPolicy:
    """Flags scores at or above `threshold`; of those, blocks the ones at or above `block_threshold`.

    The other flagged rows are reviewed. A NaN score is never flagged, and a None threshold matches no score.
    """

    threshold: float | None
    block_threshold: float | None = None

    @classmethod
    def from_choice(cls, choice: DetectorChoice) -> Self:
        return cls(choice.threshold, choice.block_threshold)

    @property
    def block_policy(self) -> DecisionPolicy:
        """The policy that flags exactly the rows that this one blocks."""
        if self.threshold is None or self.block_threshold is None:
            return NEVER_ALERT
        return DecisionPolicy(max(self.threshold, self.block_threshold))

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """Return whether each of `scores` is flagged; bool, shape (n_samples,)."""
        if self.threshold is None:
            return np.zeros(len(scores), dtype=bool)
        return np.asarray(scores, dtype=np.float64) >= self.threshold

    def assign_actions(self, scores: np.ndarray) -> np.ndarray:
        """Return an index into `ACTION_NAMES` for each of `scores`; int8, shape (n_samples,)."""
        return self.apply(scores).astype(np.int8) + self.block_policy.apply(scores)


NEVER_ALERT = DecisionPolicy(None)
