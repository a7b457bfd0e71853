"""A typed, labelled table, and the meaning of its columns."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from reportgen.dataset.columns.features import FeatureSelection
from reportgen.dataset.columns.labels import (
    LabelColumn,
    LabelEncoding,
)
from reportgen.dataset.columns.roles import ColumnRoles, format_source_names
from reportgen.dataset.columns.row_metadata import RowMetadata
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.parsing.conversion import count_non_numeric_cells
from reportgen.schema.dataset import Source, SplitPins, UnsharedColumn


@dataclass(frozen=True)
class LabeledTable:
    """A typed table. The column `row` of `metadata` indexes `features` and `baseline_features`."""

    features: pd.DataFrame
    baseline_features: pd.DataFrame | None  # None without a baseline, or if one of its columns is missing.
    metadata: RowMetadata
    labels: LabelColumn
    sources: list[Source]
    source_name: str  # For error messages.
    non_numeric_counts: Counter[str]  # Number feature: its cells that hold text.
    ignored_row_count: int
    other_columns: pd.DataFrame  # Untyped; they tell records with equal features apart. Empty once split.
    post_triage_features: pd.DataFrame | None = None  # Of the training table's rows.

    @classmethod
    def from_raw_table(
        cls,
        table: RawTable,
        features: pd.DataFrame,
        feature_types: Mapping[str, str],
        metadata: RowMetadata,
        labels: LabelColumn,
    ) -> Self:
        """Return `table` with its typed `features`, and without those of a baseline."""
        column_types = {name: value for name, value in feature_types.items() if name in table.frame}
        return cls(
            features=features,
            baseline_features=None,
            metadata=metadata,
            labels=labels,
            sources=table.sources,
            source_name=format_source_names(table),
            non_numeric_counts=Counter(count_non_numeric_cells(table.frame, column_types)),
            ignored_row_count=table.ignored_row_count,
            other_columns=table.frame.drop(columns=list(column_types)),
        )

    def append_table(self, other: Self) -> Self:
        """Return this table followed by `other`. `labels` gains only new names and undecided values."""
        rows = self.metadata.add_missing_columns(other.metadata.frame.columns).frame
        other_rows = other.metadata.add_missing_columns(rows.columns).frame
        other_rows = other_rows.assign(row=other_rows["row"] + len(self.features))
        baseline_features = None
        if self.baseline_features is not None and other.baseline_features is not None:
            baseline_features = _concatenate_frames(self.baseline_features, other.baseline_features)
        return replace(
            self,
            features=_concatenate_frames(self.features, other.features),
            baseline_features=baseline_features,
            metadata=RowMetadata(
                _concatenate_frames(rows, other_rows),
                self.metadata.excluded_counts + other.metadata.excluded_counts,
            ),
            labels=replace(
                self.labels,
                names=other.labels.names | self.labels.names,
                undecided_counts=dict(
                    Counter(self.labels.undecided_counts) + Counter(other.labels.undecided_counts)
                ),
            ),
            sources=self.sources + other.sources,
            non_numeric_counts=self.non_numeric_counts + other.non_numeric_counts,
            ignored_row_count=self.ignored_row_count + other.ignored_row_count,
        )

    def compact_rows(self) -> Self:
        """Return a copy whose frames are aligned: the retained rows only, in input order.

        `row` keeps each row's index in the inputs, and so no longer indexes the features.
        """
        rows = self.metadata.sort_rows("row").frame.reset_index(drop=True)

        def select_rows(frame: pd.DataFrame) -> pd.DataFrame:
            if len(frame) == len(rows):
                return frame
            return frame.iloc[rows["row"].to_numpy()].reset_index(drop=True)

        post_triage = self.post_triage_features
        if post_triage is not None:
            post_triage = post_triage.reindex(rows["row"].to_numpy()).reset_index(drop=True)
        return replace(
            self,
            post_triage_features=post_triage,
            features=select_rows(self.features),
            baseline_features=None if self.baseline_features is None else select_rows(self.baseline_features),
            metadata=replace(self.metadata, frame=rows),
        )


@dataclass(frozen=True)
class TableLayout:
    """The meaning of each column, as fitted on the training table."""

    roles: ColumnRoles
    encoding: LabelEncoding
    selection: FeatureSelection
    unshared_columns: dict[str, UnsharedColumn]
    key_columns: list[str]  # The ids and times that identify a record.
    is_time_numeric: bool
    has_weights: bool
    pins: SplitPins | None  # Those of an earlier run, if they still hold.


def _concatenate_frames(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Concatenate the rows. Categories that only `second` has are appended, so the codes of `first` stay."""
    first, second = first.copy(deep=False), second.copy(deep=False)
    for name in first.select_dtypes("category").columns.intersection(second.columns):
        known_categories, second_column = first[name].cat.categories, second[name].astype("category")
        categories = known_categories.append(second_column.cat.categories.difference(known_categories))
        first[name] = first[name].cat.set_categories(categories)
        second[name] = second_column.cat.set_categories(categories)
    return pd.concat([first, second], ignore_index=True)
