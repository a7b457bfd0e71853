"""Splitters select the training, validation and test rows, and divide the training rows into folds.

`rows` is always a `RowMetadata.frame` with fingerprints, and every index is a position in it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self, override

import numpy as np
import pandas as pd
lazy from sklearn.model_selection import train_test_split

from reportgen.dataset.columns.cases import encode_cases
from reportgen.dataset.columns.row_metadata import RowMetadata
from reportgen.dataset.container import TEST_FOLD
from reportgen.dataset.splitting.duplicates import find_first_occurrences
from reportgen.dataset.splitting.hashing import hash_to_uniform, mix_bits
from reportgen.dataset.splitting.units import (
    assign_stratified_folds,
    find_case_representatives,
    find_divided_copies,
    get_unit_keys,
)
from reportgen.exceptions import InputError
from reportgen.formatting import format_count, quote_name
from reportgen.schema.dataset import RowExclusion, SplitMethod

# The codes of the `split` column. `TimeSplitter` hashes them, so they must not change.
TRAINING, VALIDATION, TEST, UNASSIGNED = 1, 0, TEST_FOLD, -2
TEST_FRACTION = 0.2
VALIDATION_FRACTION = TEST_FRACTION / (1 - TEST_FRACTION)  # Of the development rows.


class SplitIndices(NamedTuple):
    """Disjoint row indices. A row in none of them is excluded from the dataset."""

    training: np.ndarray
    validation: np.ndarray  # Empty unless the splitter has a holdout.
    test: np.ndarray  # Empty with an external test table.

    @classmethod
    def from_codes(cls, codes: np.ndarray) -> Self:
        return cls(*(np.flatnonzero(codes == code) for code in (TRAINING, VALIDATION, TEST)))

    def to_codes(self, row_count: int) -> np.ndarray:
        """Return TRAINING, VALIDATION, TEST or UNASSIGNED for each row, as int8."""
        codes = np.full(row_count, UNASSIGNED, np.int8)
        codes[self.training], codes[self.validation], codes[self.test] = TRAINING, VALIDATION, TEST
        return codes


@dataclass(frozen=True)
class Splitter(ABC):
    seed: int
    has_external_test: bool  # No test rows are selected.

    method: ClassVar[SplitMethod]
    has_holdout: ClassVar[bool] = False  # `split_rows` selects validation rows, which become fold 0.
    cut_reason: ClassVar[RowExclusion] = RowExclusion.DUPLICATE  # Of the UNASSIGNED rows.

    @property
    def uses_groups(self) -> bool:
        """Whether each group stays in one split and fold."""
        return False

    def prepare_rows(self, metadata: RowMetadata) -> RowMetadata:
        """Return the rows that can be split, in the order that `split_rows` expects."""
        return metadata

    @abstractmethod
    def split_rows(self, rows: pd.DataFrame) -> SplitIndices:
        """Split `rows`."""

    def reassign_copies(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the `split` codes of `rows`, corrected for copies that were distinct in `split_rows`."""
        return rows["split"].to_numpy()

    def iter_folds(self, rows: pd.DataFrame, fold_count: int) -> Iterator[np.ndarray]:
        """Yield the indices of at most `fold_count` folds that partition the training `rows`."""
        units = get_unit_keys(rows, use_groups=self.uses_groups)
        folds = assign_stratified_folds(rows, units, self.seed, fold_count)
        return (np.flatnonzero(folds == fold) for fold in range(fold_count))

    def describe_fix(self, class_name: str, rows: pd.DataFrame) -> str:
        """Return the end of the error message for a split of `rows` that has too few `class_name` rows."""
        return (
            f"The {self.method} split (test fraction {TEST_FRACTION}, seed={self.seed}) needs about 30 "
            f"{class_name} rows in total. Add rows or change seed."
        )


class HashSplitter(Splitter):
    """Selects test rows by their own hash, so appending rows to a table moves no earlier row."""

    method: ClassVar[SplitMethod] = "hash"

    @override
    def split_rows(self, rows: pd.DataFrame) -> SplitIndices:
        test_fraction = 0 if self.has_external_test else TEST_FRACTION
        units = get_unit_keys(rows, use_groups=self.uses_groups)
        is_test = hash_to_uniform(units, self.seed, salt="test") < test_fraction
        codes = np.where(is_test, np.int8(TEST), np.int8(TRAINING))
        return SplitIndices.from_codes(self._exclude_divided_copies(rows, units, codes))

    @override
    def reassign_copies(self, rows: pd.DataFrame) -> np.ndarray:
        codes = rows["split"].to_numpy()
        if "copy_key" not in rows:
            return codes
        units = get_unit_keys(rows, use_groups=self.uses_groups)
        return self._exclude_divided_copies(rows, units, codes[find_first_occurrences(units)])

    def _exclude_divided_copies(self, rows: pd.DataFrame, units: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Leave copies that span groups in the group of their first row only."""
        if not self.uses_groups or not (is_divided := find_divided_copies(rows, units)).any():
            return codes
        first_units = units[find_first_occurrences(rows["fingerprint"].to_numpy())]
        return np.where(is_divided & (units != first_units), np.int8(UNASSIGNED), codes)


class GroupSplitter(HashSplitter):
    """Selects whole groups by the hash of their value."""

    method = "group"

    @property
    @override
    def uses_groups(self) -> bool:
        return True

    @override
    def describe_fix(self, class_name: str, rows: pd.DataFrame) -> str:
        return (
            f"The group split (test fraction {TEST_FRACTION}, seed={self.seed}) holds out whole groups. "
            f"Add groups with {class_name} rows, or change seed."
        )


@dataclass(frozen=True)
class TimeSplitter(Splitter):
    """Selects the latest rows for the test, and the preceding ones for validation. Ties stay together."""

    column: str  # For error messages.
    cuts_groups: bool = False  # A group's rows in other splits are excluded.

    method = "time"
    has_holdout = True
    cut_reason = RowExclusion.GROUP_SPANS_TIME_SPLIT

    @property
    @override
    def uses_groups(self) -> bool:
        return self.cuts_groups

    @override
    def prepare_rows(self, metadata: RowMetadata) -> RowMetadata:
        is_undated = metadata.frame["time"].isna().to_numpy()
        return metadata.drop_rows(is_undated, RowExclusion.MISSING_DATE).sort_rows("time")

    @override
    def split_rows(self, rows: pd.DataFrame) -> SplitIndices:
        self._validate_times(rows["time"])
        times = counted_times = rows["time"].to_numpy()
        if "case" in rows:  # A case goes where its window, or else its first row, does.
            times = rows["window"].to_numpy() if "window" in rows else times
            times = times[find_first_occurrences(encode_cases(rows["case"].to_numpy()))]
            counted_times = times[find_case_representatives(rows)]
        codes = np.full(len(rows), TRAINING, np.int8)
        if self.has_external_test:
            codes[times >= _find_cutoff(counted_times, TEST_FRACTION, min_index=1)] = VALIDATION
        else:
            test_start = _find_cutoff(counted_times, TEST_FRACTION, min_index=2)
            if len(development_times := counted_times[counted_times < test_start]):
                codes[times >= _find_cutoff(development_times, VALIDATION_FRACTION, min_index=1)] = VALIDATION
            codes[times >= test_start] = TEST
        if self.cuts_groups:
            codes = self._restrict_groups(codes, get_unit_keys(rows, use_groups=True))
        return SplitIndices.from_codes(self._exclude_divided_copies(rows, codes))

    @override
    def reassign_copies(self, rows: pd.DataFrame) -> np.ndarray:
        return self._exclude_divided_copies(rows, rows["split"].to_numpy().copy())

    def _exclude_divided_copies(self, rows: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        """Keep each set of copies in one split, by changing `codes` in place."""
        mask = find_divided_copies(rows, codes) & (codes != UNASSIGNED)
        codes[mask] = self._restrict_groups(codes[mask], rows["fingerprint"].to_numpy()[mask])
        return codes

    @override
    def describe_fix(self, class_name: str, rows: pd.DataFrame) -> str:
        groups = ", with separate groups in each period" if self.cuts_groups else ""
        return (
            "With data.time, the earliest 60% of rows are for training, the next 20% for validation and the "
            f"latest 20% for the test. Add {class_name} rows from that period{groups}, or remove data.time."
        )

    def _validate_times(self, times: pd.Series) -> None:
        min_count = 2 if self.has_external_test else 3
        if (time_count := times.nunique()) < min_count:
            noun = "distinct date" if times.dtype.kind == "M" else "distinct value"
            raise InputError(
                f"The data.time column {quote_name(self.column)} has "
                f"{format_count(time_count, noun)}; a time split requires at least {min_count}. "
                "Add rows, or remove data.time."
            )

    def _restrict_groups(self, codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Keep each group in one randomly chosen split. Moving its other rows would break the time order."""
        uniforms = hash_to_uniform(groups + mix_bits(codes + 2), self.seed, salt="side")
        # The minimum of exponential variables selects by rate, so training is twice as likely.
        priorities = -np.log1p(-uniforms) / np.where(codes == TRAINING, 2, 1)
        group_minimums = pd.Series(priorities).groupby(groups, sort=False).transform("min").to_numpy()
        return np.where(priorities == group_minimums, codes, UNASSIGNED)


def _find_cutoff(times: np.ndarray, fraction: float, *, min_index: int) -> np.generic:
    """Return the time from which closest to `fraction` of `times` remain, after `min_index` distinct ones."""
    distinct_times, counts = np.unique(times, return_counts=True)
    remaining_fractions = np.cumsum(counts[::-1])[::-1] / len(times)
    index = max(int(np.abs(remaining_fractions - fraction).argmin()), min_index)
    return distinct_times[min(index, len(distinct_times) - 1)]


class TextbookSplitter(Splitter):
    """Applies scikit-learn's stratified `train_test_split` twice, ignoring groups, times and duplicates."""

    method = "textbook"
    has_holdout = True

    @override
    def split_rows(self, rows: pd.DataFrame) -> SplitIndices:
        labels = rows["attack"].to_numpy().astype(int)
        development, test = np.arange(len(rows)), np.empty(0, np.intp)
        if not self.has_external_test:
            development, test = train_test_split(
                development, test_size=TEST_FRACTION, stratify=labels, random_state=self.seed
            )
        training, validation = train_test_split(
            development, test_size=VALIDATION_FRACTION, stratify=labels[development], random_state=self.seed
        )
        return SplitIndices(training, validation, test)

    @override
    def iter_folds(self, rows: pd.DataFrame, fold_count: int) -> Iterator[np.ndarray]:
        yield np.arange(len(rows))
