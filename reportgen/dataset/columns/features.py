"""Select the feature columns. Labels are not used here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from reportgen.dataset.columns.identifiers import MAX_SAMPLE_ROWS, find_identifiers
from reportgen.dataset.columns.roles import ColumnRoles, resolve_column
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.parsing.column_names import match_names
from reportgen.dataset.parsing.column_types import ColumnType, infer_column_types
from reportgen.dataset.parsing.conversion import convert_columns
from reportgen.dataset.parsing.matrix import convert_to_matrix, make_block_slices
from reportgen.dataset.parsing.numbers import convert_to_numbers
from reportgen.exceptions import InputError
from reportgen.formatting import format_list, quote_name
from reportgen.schema.dataset import ColumnExclusion, FeatureType
from reportgen.schema.reasons import COLUMN_EXCLUSION_PHRASES


@dataclass(frozen=True)
class FeatureSelection:
    """The columns of a table other than the label, divided into features and excluded columns."""

    feature_types: dict[str, FeatureType]
    excluded: dict[str, ColumnExclusion]
    inferred_types: dict[str, ColumnType]  # Of each column that the job does not exclude.
    kept_columns: list[str]  # Listed in data.keep.
    identifiers: dict[str, ColumnExclusion] = field(default_factory=dict)  # Detected; not always excluded.

    @property
    def date_columns(self) -> list[str]:
        return [name for name, column_type in self.inferred_types.items() if column_type == "date"]

    def exclude_columns(self, exclusions: Mapping[str, ColumnExclusion]) -> Self:
        """Return a copy in which the columns of `exclusions` are not features."""
        feature_types = {name: value for name, value in self.feature_types.items() if name not in exclusions}
        return replace(self, feature_types=feature_types, excluded={**self.excluded, **exclusions})


def select_candidate_features(table: RawTable, roles: ColumnRoles) -> FeatureSelection:
    """Exclude the columns that the job drops or gives a role, and infer the types of the others."""
    config = table.config
    unshared_drops = match_names(config.drop, table.unshared_columns)
    dropped = [resolve_column(table, name, "data.drop") for name in config.drop if name not in unshared_drops]
    excluded = (
        dict.fromkeys(table.unshared_columns, ColumnExclusion.MISSING_IN_SOME_FILES)
        | dict.fromkeys(dropped, ColumnExclusion.DROPPED)
        | roles.get_exclusions()
    )
    kept_columns = [resolve_column(table, name, "data.keep") for name in config.keep]
    for name in kept_columns:
        if excluded.get(name) == ColumnExclusion.ROLE_SCORE and name not in dropped:
            del excluded[name]
        elif name in excluded or name == roles.label:
            cause = COLUMN_EXCLUSION_PHRASES[excluded[name]] if name in excluded else "it is the label"
            raise InputError(
                f"data.keep lists {quote_name(name)}, which cannot be a feature: {cause}. "
                "Remove it from one of the two keys."
            )
    inferred_types = infer_column_types(table.frame.drop(columns=[*excluded, roles.label], errors="ignore"))
    feature_types: dict[str, FeatureType] = {
        name: "number" if column_type == "date" or column_type == "empty" else column_type
        for name, column_type in inferred_types.items()
    }
    return FeatureSelection(feature_types, excluded, inferred_types, kept_columns)


def detect_identifiers(table: RawTable, selection: FeatureSelection) -> FeatureSelection:
    """Return `selection` with `identifiers` set, and with categories that are phrases retyped as text."""
    frame = table.frame
    if len(frame) > MAX_SAMPLE_ROWS:
        indices = np.random.default_rng(0).choice(len(frame), MAX_SAMPLE_ROWS, replace=False)
        frame = frame.iloc[np.sort(indices)]
    sample = convert_columns(frame, selection.feature_types, table.config)
    reasons, text_columns = find_identifiers(
        sample, selection.feature_types, lambda name: convert_to_numbers(frame[name])
    )
    identifier_names = reasons.keys() - selection.kept_columns
    text_types: dict[str, FeatureType] = dict.fromkeys(text_columns, "text")
    return replace(
        selection,
        feature_types=selection.feature_types | text_types,
        identifiers={name: reasons[name] for name in selection.feature_types if name in identifier_names},
    )


def validate_feature_variance(features: pd.DataFrame, selection: FeatureSelection, source_name: str) -> None:
    """Raise InputError unless at least one column of `features` has two distinct values."""
    row_count, column_count = features.shape
    blocks = make_block_slices(row_count, column_count, max_cells=1 << 22) if column_count else []
    if any(_has_distinct_rows(features.iloc[[0, *range(row_count)[block]]]) for block in blocks):
        return
    exclusions = [
        f"{quote_name(name)} ({COLUMN_EXCLUSION_PHRASES[reason]})"
        for name, reason in selection.excluded.items()
    ]
    cause = f" Excluded: {format_list(exclusions, max_items=8)}." if exclusions else ""
    cause += " Every other column is constant." if column_count else ""
    raise InputError(
        f"{source_name}: no usable feature column remains.{cause} If one of these is known before the "
        "verdict, list it in data.keep. To evaluate only an existing detector's column, name it in "
        "data.score and set models.candidates = []."
    )


def _has_distinct_rows(frame: pd.DataFrame) -> bool:
    matrix = np.nan_to_num(convert_to_matrix(frame), nan=np.inf)
    return bool((matrix != matrix[:, :1]).any())


def count_unseen_category_rows(features: pd.DataFrame, is_test: np.ndarray) -> int:
    """Return the number of test rows with a category that no development row has."""
    is_unseen = np.zeros(len(features), bool)
    for _, column in features.select_dtypes("category").items():
        codes = column.cat.codes.to_numpy()
        is_known_code = np.zeros(len(column.cat.categories) + 1, bool)
        is_known_code[codes[~is_test]] = is_known_code[-1] = True  # Code -1 is a missing value.
        is_unseen |= ~is_known_code[codes]
    return int(is_unseen.sum())
