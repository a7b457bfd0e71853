"""The minimum numbers of rows, cases and groups that a table and each of its splits must have."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from reportgen.dataset.columns.labels import LabelColumn, LabelEncoding
from reportgen.dataset.columns.row_metadata import RowMetadata, format_row_exclusions
from reportgen.dataset.container import FOLD_COUNT
from reportgen.dataset.splitting.splitters import TEST, TRAINING, VALIDATION, Splitter
from reportgen.dataset.splitting.units import find_counted_rows, get_unit_keys
from reportgen.exceptions import InputError
from reportgen.formatting import format_count

_MIN_CLASS_ROWS = 10  # In a table that also supplies the test rows.
_SPLIT_NAMES = {TRAINING: "training", VALIDATION: "validation", TEST: "test"}


@dataclass(frozen=True)
class SizeValidator:
    """Raises InputError if one table has too few rows or groups of a class."""

    labels: LabelColumn
    encoding: LabelEncoding
    source_name: str

    def validate_table(self, metadata: RowMetadata, *, has_external_test: bool) -> None:
        """Validate the retained rows of the training table."""
        min_count = FOLD_COUNT + 1 if has_external_test else _MIN_CLASS_ROWS
        rows = metadata.frame
        is_counted = find_counted_rows(rows)
        for class_name, mask in self._get_class_masks(rows).items():
            if (count := int(np.sum(mask & is_counted))) < min_count:
                noun, exclusions = (
                    _get_noun(class_name, rows),
                    format_row_exclusions(metadata.excluded_counts),
                )
                has_copies = "case" not in rows and count < mask.sum()
                raise InputError(
                    f"{self.labels.location} contains {self.labels.format_counts()}. That gives "
                    f"{format_count(count, f'usable {noun}')}, and at least {min_count} are "
                    f"required: add {format_count(min_count - count, f'more {noun}')}."
                    + (" Equal rows count once." if has_copies else "")
                    + (f" Excluded: {exclusions}." if exclusions else "")
                )

    def validate_splits(self, rows: pd.DataFrame, splits: list[int], splitter: Splitter) -> None:
        """Validate the `rows` of each code in `splits`: training needs one per fold, other splits one."""
        is_counted = find_counted_rows(rows) if "case" in rows else True
        for split, (class_name, mask) in product(splits, self._get_class_masks(rows).items()):
            min_count, is_in_split = FOLD_COUNT if split == TRAINING else 1, rows["split"].to_numpy() == split
            if (count := int(np.sum(mask & is_in_split & is_counted))) >= min_count:
                continue
            noun = _get_noun(class_name, rows)
            fix = (
                f"Add {noun}s to that table."
                if is_in_split.all()
                else splitter.describe_fix(class_name, rows)
            )
            raise InputError(
                f"{self.source_name}: the {_SPLIT_NAMES[split]} rows include {format_count(count, noun)}, "
                f"and at least {format_count(min_count, f'{noun} is', f'{noun}s are')} required. {fix}"
            )

    def count_usable_folds(self, rows: pd.DataFrame, splitter: Splitter) -> int:
        """Return how many folds of the development `rows`, up to FOLD_COUNT, can each hold both classes."""
        if not splitter.uses_groups:
            return FOLD_COUNT
        groups = get_unit_keys(rows, use_groups=True)
        counts = {name: len(pd.unique(groups[mask])) for name, mask in self._get_class_masks(rows).items()}
        class_name = min(counts, key=counts.__getitem__)
        if counts[class_name] < 2:
            raise InputError(
                f"{self.source_name}: outside the test rows, all {class_name} rows belong to one group of "
                f"data.group. At least 2 groups with {class_name} rows are required, one for training and "
                "one for validation. Add groups, or set data.group to a finer column."
            )
        return min(FOLD_COUNT, counts[class_name])

    def _get_class_masks(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        if self.encoding.is_multiclass and not self.encoding.negative:
            return {"labelled": np.ones(len(rows), bool)}
        is_attack = rows["attack"].to_numpy()
        return {"attack": is_attack, "benign": ~is_attack}


def _get_noun(class_name: str, rows: pd.DataFrame) -> str:
    return f"{class_name} {'case' if 'case' in rows else 'row'}"
