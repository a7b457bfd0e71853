"""Several existing detectors in use together. An item alerts if any of them flags it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.samples import Samples
from reportgen.schema.dataset import ExistingDetector

ANY_OF_POLICY = DecisionPolicy(1)  # On the number of detectors that alert.


class DetectorColumn(NamedTuple):
    scores: np.ndarray  # Shape (n_samples,). Higher means attack; NaN is missing.
    threshold: float | None


def get_detector_columns(
    names: Iterable[str], samples: Samples, thresholds: Sequence[float | None]
) -> dict[str, DetectorColumn]:
    """Return the scores of `samples` with their thresholds, by the `names` of the columns of `data.score`."""
    return dict(zip(names, map(DetectorColumn, samples.column_scores, thresholds, strict=True), strict=True))


def apply_thresholds(scores: Sequence[np.ndarray], thresholds: Sequence[float | None]) -> np.ndarray:
    """Return whether each detector flags each row; bool, shape (n_detectors, n_samples)."""
    return np.array(
        [DecisionPolicy(limit).apply(values) for values, limit in zip(scores, thresholds, strict=True)]
    )


def combine_scores(detector: ExistingDetector, scores: Sequence[np.ndarray]) -> np.ndarray:
    """Return the score of `detector` from the `scores` of its columns; NaN where none of them has one."""
    if not detector.members:
        return scores[0]
    counts = apply_thresholds(scores, [member.threshold for member in detector.members]).sum(axis=0)
    return np.where(np.logical_and.reduce([np.isnan(values) for values in scores]), np.nan, counts)


def rescore_samples(
    stored: ExistingDetector | None, current: ExistingDetector | None, samples: Samples
) -> np.ndarray | None:
    """Return the scores that `stored`, of another run, gives to `samples`, which hold those of `current`.

    Returns None if a column of `stored` is absent or on another scale.
    """
    if stored is None or current is None:
        return None
    scores = dict(zip(map(_get_scale, current.column_detectors), samples.column_scores, strict=True))
    scales = [_get_scale(member) for member in stored.column_detectors]
    return combine_scores(stored, [scores[scale] for scale in scales]) if set(scales) <= set(scores) else None


def _get_scale(detector: ExistingDetector) -> tuple[str, str, bool]:
    return detector.column, detector.direction, detector.is_binary and detector.direction == "lower"
