"""The labelled table after typing, splitting and checking."""

from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from reportgen.metrics.samples import Samples
from reportgen.schema.dataset import CheckResult, DataSummary
lazy from reportgen.dataset.schema import DatasetSchema

TEST_FOLD = -1
FOLD_COUNT = 5


@dataclass(frozen=True)
class Dataset:
    """The retained rows in input order. Every frame and array has one entry per retained row."""

    features: pd.DataFrame  # Floats with NaN, categoricals and strings, as in `schema.feature_types`.
    samples: Samples  # `damage` is NaN for an empty cell; `select_samples` fills it.
    fingerprint: np.ndarray  # uint64, independent of seed and label; equal only for duplicates.
    schema: DatasetSchema
    summary: DataSummary
    checks: list[CheckResult]
    group_fingerprint: np.ndarray | None = None  # uint64 hash of the group's value, stable across runs.
    ids: pd.Series | None = None
    post_triage_features: pd.DataFrame | None = None  # The columns excluded as LEAK_POST_TRIAGE.
    # The rows as the baseline run's schema types and hashes them; None if the table lacks its columns.
    baseline_features: pd.DataFrame | None = None
    baseline_fingerprint: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def fold(self) -> np.ndarray:
        """TEST_FOLD, or 0 to FOLD_COUNT - 1. Fold 0 is the validation holdout."""
        assert self.samples.fold is not None
        return self.samples.fold

    @property
    def is_test(self) -> np.ndarray:
        return np.asarray(self.fold == TEST_FOLD)

    @property
    def target(self) -> np.ndarray:
        """The training target: the class index or, with two classes, 1 for an attack."""
        samples = self.samples
        return samples.is_attack.astype(np.int8) if samples.class_index is None else samples.class_index

    def select_samples(self, keep: np.ndarray, default_damage: float) -> Samples:
        """Return the rows that `keep`, a mask or index array, selects; NaN damage is `default_damage`."""
        samples = self.samples.select(keep)
        if samples.damage is None:
            return samples
        damage = np.where(np.isnan(samples.damage), default_damage, samples.damage)
        return replace(samples, damage=damage.astype(np.float64, copy=False))
