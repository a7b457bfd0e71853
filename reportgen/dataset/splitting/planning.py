"""Choose between a split by time, by group and by hash. A detected column never gives an unusable split."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.dataset.columns.roles import ColumnRoles
from reportgen.dataset.columns.row_metadata import RowMetadata
from reportgen.dataset.detection.times import are_class_periods_disjoint
from reportgen.dataset.splitting.splitters import (
    TEST,
    TEST_FRACTION,
    TRAINING,
    UNASSIGNED,
    VALIDATION,
    GroupSplitter,
    HashSplitter,
    Splitter,
    TimeSplitter,
)
from reportgen.dataset.splitting.units import find_counted_rows, get_unit_keys
from reportgen.exceptions import InputError
from reportgen.schema.dataset import BetterSplit, SplitObstacle, SplitPins

# A test with fewer rows of a class, or fewer groups, gives a serious warning.
ADEQUATE_CLASS_ROWS = 30
ADEQUATE_GROUPS = 10
_MIN_CLASS_ROWS = 10
_MIN_CLASS_GROUPS = 2
_MAX_UNDATED_FRACTION = 0.05  # Of each class.


@dataclass(frozen=True)
class SplitPlan:
    splitter: Splitter
    obstacles: dict[str, SplitObstacle] = field(default_factory=dict)  # Detected role: why it is unused.
    better_split: BetterSplit | None = None


@dataclass(frozen=True)
class _Trial:
    """The sizes that one splitter gives. Counts are of cases or distinct rows."""

    class_counts: dict[int, np.ndarray]  # Split code: the count of each class, attacks last.
    class_groups: int | None  # The fewest groups of a class in any split.
    test_groups: int | None
    has_unassigned_rows: bool

    @property
    def is_test_adequate(self) -> bool:
        has_groups = self.test_groups is None or self.test_groups >= ADEQUATE_GROUPS
        return has_groups and bool(self.class_counts[TEST].min() >= ADEQUATE_CLASS_ROWS)


@dataclass(frozen=True)
class SplitPlanner:
    """Plans the split of the training table. `metadata` has fingerprints."""

    metadata: RowMetadata
    roles: ColumnRoles
    pins: SplitPins | None
    seed: int
    has_external_test: bool

    def plan_split(self) -> SplitPlan:
        """Return the first usable splitter in the order time, group, hash."""
        obstacles = {}
        for role, splitter in self._role_splitters.items():
            if role in self.roles.detected and (obstacle := self._find_obstacle(role, splitter)):
                obstacles[role] = obstacle
                continue
            is_given = role not in self.roles.detected
            return SplitPlan(splitter, obstacles, self._find_better_split(splitter) if is_given else None)
        return SplitPlan(HashSplitter(self.seed, self.has_external_test), obstacles)

    @property
    def _is_group_given(self) -> bool:
        return "group" in self.roles.columns and "group" not in self.roles.detected

    @cached_property
    def _role_splitters(self) -> dict[str, Splitter]:
        splitters: dict[str, Splitter] = {}
        if (column := self.roles.columns.get("time")) is not None:
            uses_groups = self._is_group_given and "time" not in self.roles.detected
            splitters["time"] = TimeSplitter(self.seed, self.has_external_test, column, uses_groups)
        if "group" in self.roles.columns:
            splitters["group"] = GroupSplitter(self.seed, self.has_external_test)
        return splitters

    def _find_obstacle(self, role: str, splitter: Splitter) -> SplitObstacle | None:
        pinned_column = getattr(self.pins, role, None)
        if role == "time" and self.roles.is_time_evident and self._is_group_given:
            return SplitObstacle.GROUP_IS_GIVEN
        if role == "time" and (obstacle := self._find_time_obstacle()):
            return obstacle
        if role == "group" and pinned_column:  # More rows cannot shrink a hashed split.
            return None
        trial = self._try_splitter(splitter)
        if role == "time" and trial is not None and trial.has_unassigned_rows:
            return SplitObstacle.COPIED_ROWS
        if trial is None or not self._is_usable(trial):
            return SplitObstacle.TOO_FEW_ROWS
        return SplitObstacle.PINNED if self.pins and not pinned_column else None

    def _find_time_obstacle(self) -> SplitObstacle | None:
        if not self.roles.is_time_evident:
            return SplitObstacle.DETECTION_IS_OFF
        rows = self.metadata.frame
        if rows["time"].isna().groupby(rows["attack"]).mean().max() > _MAX_UNDATED_FRACTION:
            return SplitObstacle.MISSING_TIMES
        if has_disjoint_class_periods(rows):
            return SplitObstacle.CLASSES_IN_DIFFERENT_PERIODS
        return None

    def _is_usable(self, trial: _Trial) -> bool:
        """Each split needs an adequate count of each class or, in a small table, half of its due share."""
        totals = np.sum(list(trial.class_counts.values()), axis=0)
        required = np.clip(totals * TEST_FRACTION / 2, _MIN_CLASS_ROWS, ADEQUATE_CLASS_ROWS)
        return (
            all((counts >= required).all() for counts in trial.class_counts.values())
            and (trial.class_groups is None or trial.class_groups >= _MIN_CLASS_GROUPS)
            and (trial.test_groups is None or trial.test_groups >= ADEQUATE_GROUPS)
        )

    def _find_better_split(self, current: Splitter) -> BetterSplit | None:
        """Return a split with an adequate test, if that of `current` is inadequate."""
        if self.has_external_test or (trial := self._try_splitter(current)) is None or trial.is_test_adequate:
            return None
        hash_splitter = HashSplitter(self.seed, self.has_external_test)
        for role, splitter in (self._role_splitters | {"hash": hash_splitter}).items():
            if splitter == current or (role == "time" and self._find_time_obstacle()):
                continue
            trial = self._try_splitter(splitter)
            if trial is not None and trial.is_test_adequate and self._is_usable(trial):
                return BetterSplit.model_validate(
                    {
                        "method": role,
                        "column": self.roles.columns.get(role),
                        "test_attacks": int(trial.class_counts[TEST][-1]),
                        "test_groups": trial.test_groups,
                    }
                )
        return None

    def _try_splitter(self, splitter: Splitter) -> _Trial | None:
        """Return None if `splitter` cannot split the rows at all."""
        rows = self.metadata.frame
        rows = splitter.prepare_rows(RowMetadata(rows[rows.columns.intersection(_TRIAL_COLUMNS)])).frame
        try:
            codes = splitter.split_rows(rows).to_codes(len(rows))
        except InputError:
            return None
        is_counted, is_attack = find_counted_rows(rows), rows["attack"].to_numpy()
        class_masks = [is_attack] if is_attack.all() else [~is_attack, is_attack]
        splits = [TRAINING, *[VALIDATION] * splitter.has_holdout, *[TEST] * (not self.has_external_test)]
        masks = {split: [mask & (codes == split) for mask in class_masks] for split in splits}
        class_groups = test_groups = None
        if splitter.uses_groups:
            units = get_unit_keys(rows, use_groups=True)
            class_groups = min(len(pd.unique(units[mask])) for split in splits for mask in masks[split])
            test_groups = len(pd.unique(units[codes == TEST])) if TEST in splits else None
        return _Trial(
            {split: np.array([np.sum(mask & is_counted) for mask in masks[split]]) for split in splits},
            class_groups,
            test_groups,
            has_unassigned_rows=bool((codes == UNASSIGNED).any()),
        )


_TRIAL_COLUMNS = [
    *("attack", "target", "time", "window", "group", "case"),
    *("content_hash", "fingerprint", "copy_key", "is_recurring"),
]


def has_disjoint_class_periods(rows: pd.DataFrame) -> bool:
    """Return whether the dated attacks and the dated benign `rows` come from different periods."""
    is_dated = rows["time"].notna().to_numpy()
    times, is_attack = rows["time"].to_numpy()[is_dated], rows["attack"].to_numpy()[is_dated]
    return bool(is_attack.any() and not is_attack.all() and are_class_periods_disjoint(times, is_attack))
