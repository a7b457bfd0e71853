"""The preparation steps that depend on `selection.protocol`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar, override

import numpy as np
import pandas as pd

from reportgen.dataset.columns.features import FeatureSelection, detect_identifiers
from reportgen.dataset.columns.row_metadata import RowMetadata
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.parsing.column_names import make_name_key
from reportgen.dataset.parsing.matrix import downcast_frame
from reportgen.dataset.splitting.duplicates import compute_fingerprints, count_duplicates, identify_events
from reportgen.dataset.splitting.hashing import hash_rows
from reportgen.dataset.splitting.planning import SplitPlan, SplitPlanner
from reportgen.dataset.splitting.records import merge_repeated_records
from reportgen.dataset.splitting.splitters import TextbookSplitter
from reportgen.schema.dataset import ColumnExclusion, FeatureType, SplitObstacle
from reportgen.schema.job import DataConfig

_UNUSABLE_TYPES = {"date": ColumnExclusion.TIMESTAMP, "empty": ColumnExclusion.EMPTY}
_SOURCE_COLUMN_KEY = "source"


class PreparationStrategy(ABC):
    """Decides which columns and rows are retained, and how the rows are split."""

    coerce_numeric: ClassVar[bool]  # See `DatasetSchema.coerce_numeric`.
    supports_multiclass: ClassVar[bool]
    detects_sampling: ClassVar[bool]

    @abstractmethod
    def configure_detection(self, config: DataConfig) -> DataConfig:
        """Return `config`, with false for each role that must not be detected."""

    @abstractmethod
    def select_features(
        self, table: RawTable, candidates: FeatureSelection, *, is_trained: bool
    ) -> FeatureSelection:
        """Narrow `candidates` and detect identifiers, without using the labels."""

    @abstractmethod
    def downcast_features(self, features: pd.DataFrame) -> None:
        """Reduce the memory of `features` in place, if the protocol allows a loss of precision."""

    @abstractmethod
    def plan_split(self, planner: SplitPlanner) -> SplitPlan:
        """Return the splitter of the training table."""

    @abstractmethod
    def resolve_leaks(
        self, selection: FeatureSelection, leaks: Mapping[str, ColumnExclusion]
    ) -> FeatureSelection:
        """Return the features that remain, given the detected `leaks`."""

    @abstractmethod
    def merge_records(
        self, metadata: RowMetadata, other_columns: pd.DataFrame, key_columns: list[str], *, is_trained: bool
    ) -> RowMetadata:
        """Return the rows that remain; see `merge_repeated_records`."""

    @abstractmethod
    def identify_events(
        self, metadata: RowMetadata, *, is_trained: bool, is_coarse: bool, is_external_test: bool = False
    ) -> RowMetadata:
        """Add the fingerprints; see `duplicates.identify_events`."""

    @abstractmethod
    def count_retained_duplicates(self, features: pd.DataFrame, selection: FeatureSelection) -> int:
        """Return how many rows of `features` are duplicates that may be in different splits."""


class DefaultPreparation(PreparationStrategy):
    """Excludes identifiers, dates and leaks, clusters copies, and splits by hash, group or time."""

    coerce_numeric = False
    supports_multiclass = True
    detects_sampling = True

    @override
    def configure_detection(self, config: DataConfig) -> DataConfig:
        return config

    @override
    def select_features(
        self, table: RawTable, candidates: FeatureSelection, *, is_trained: bool
    ) -> FeatureSelection:
        unusable = {
            name: _UNUSABLE_TYPES[column_type]
            for name, column_type in candidates.inferred_types.items()
            if column_type in _UNUSABLE_TYPES and name not in candidates.kept_columns
        }
        selection = candidates.exclude_columns(unusable)
        if not is_trained:
            return selection
        selection = detect_identifiers(table, selection)
        return selection.exclude_columns(selection.identifiers)

    @override
    def downcast_features(self, features: pd.DataFrame) -> None:
        downcast_frame(features)

    @override
    def plan_split(self, planner: SplitPlanner) -> SplitPlan:
        return planner.plan_split()

    @override
    def resolve_leaks(
        self, selection: FeatureSelection, leaks: Mapping[str, ColumnExclusion]
    ) -> FeatureSelection:
        return selection.exclude_columns(
            {name: reason for name, reason in leaks.items() if name not in selection.kept_columns}
        )

    @override
    def merge_records(
        self, metadata: RowMetadata, other_columns: pd.DataFrame, key_columns: list[str], *, is_trained: bool
    ) -> RowMetadata:
        return merge_repeated_records(metadata, other_columns, key_columns, is_trained=is_trained)

    @override
    def identify_events(
        self, metadata: RowMetadata, *, is_trained: bool, is_coarse: bool, is_external_test: bool = False
    ) -> RowMetadata:
        return identify_events(
            metadata, is_trained=is_trained, is_coarse=is_coarse, is_external_test=is_external_test
        )

    @override
    def count_retained_duplicates(self, features: pd.DataFrame, selection: FeatureSelection) -> int:
        return 0


class TextbookPreparation(PreparationStrategy):
    """Coerces every column but "source" to numbers, and retains identifiers, leaks and duplicates."""

    coerce_numeric = True
    supports_multiclass = False
    detects_sampling = False

    @override
    def configure_detection(self, config: DataConfig) -> DataConfig:
        unset_roles = [role for role in ("time", "group", "weight") if getattr(config, role) is None]
        return config.model_copy(update=dict.fromkeys(unset_roles, False))

    @override
    def select_features(
        self, table: RawTable, candidates: FeatureSelection, *, is_trained: bool
    ) -> FeatureSelection:
        feature_types: dict[str, FeatureType] = dict.fromkeys(candidates.feature_types, "number")
        source_columns = [name for name in feature_types if make_name_key(name) == _SOURCE_COLUMN_KEY]
        selection = replace(candidates, feature_types=feature_types).exclude_columns(
            dict.fromkeys(source_columns, ColumnExclusion.SOURCE_COLUMN)
        )
        return detect_identifiers(table, selection)  # Only for the `identifiers` check.

    @override
    def downcast_features(self, features: pd.DataFrame) -> None:
        """Leave `features` unchanged: the results must equal scikit-learn's on the original values."""

    @override
    def plan_split(self, planner: SplitPlanner) -> SplitPlan:
        obstacles = dict.fromkeys(planner.roles.detected, SplitObstacle.DETECTION_IS_OFF)
        return SplitPlan(TextbookSplitter(planner.seed, planner.has_external_test), obstacles)

    @override
    def resolve_leaks(
        self, selection: FeatureSelection, leaks: Mapping[str, ColumnExclusion]
    ) -> FeatureSelection:
        return selection

    @override
    def merge_records(
        self, metadata: RowMetadata, other_columns: pd.DataFrame, key_columns: list[str], *, is_trained: bool
    ) -> RowMetadata:
        return metadata

    @override
    def identify_events(
        self, metadata: RowMetadata, *, is_trained: bool, is_coarse: bool, is_external_test: bool = False
    ) -> RowMetadata:
        rows = metadata.frame
        fingerprints = compute_fingerprints(
            rows["content_hash"].to_numpy(),
            rows,
            is_trained=is_trained,
            is_event=np.full(len(rows), is_coarse or not is_trained),
            is_external_test=is_external_test,
        )
        return metadata.assign_columns(fingerprint=fingerprints)

    @override
    def count_retained_duplicates(self, features: pd.DataFrame, selection: FeatureSelection) -> int:
        # An identifier would make every row distinct.
        return count_duplicates(hash_rows(features.drop(columns=list(selection.identifiers))))
