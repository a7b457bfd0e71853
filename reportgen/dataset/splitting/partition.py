"""Merge, fingerprint and split a table, in an order that keeps test rows out of everything fitted."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.dataset.columns.classes import ClassEncoding, fit_class_encoding
from reportgen.dataset.columns.features import validate_feature_variance
from reportgen.dataset.columns.row_metadata import RowMetadata
from reportgen.dataset.container import FOLD_COUNT, TEST_FOLD
from reportgen.dataset.preparation import PreparationStrategy
from reportgen.dataset.splitting.duplicates import (
    compute_content_hashes,
    compute_fingerprints,
    count_duplicates,
    get_recurring_mask,
    is_coarse_table,
)
from reportgen.dataset.splitting.hashing import hash_rows, mix_bits
from reportgen.dataset.splitting.leakage import LeakageResult, find_leaks
from reportgen.dataset.splitting.pins import get_pinned_job_keys
from reportgen.dataset.splitting.planning import SplitPlan, SplitPlanner
from reportgen.dataset.splitting.size_validation import SizeValidator
from reportgen.dataset.splitting.splitters import TEST, TRAINING, UNASSIGNED, VALIDATION, Splitter
from reportgen.dataset.splitting.units import find_distinct_rows
from reportgen.dataset.tables import LabeledTable, TableLayout
from reportgen.schema.dataset import ColumnExclusion, SplitPins
from reportgen.schema.job import Job

# Those that `Splitter.iter_folds` reads.
_FOLD_COLUMNS = ["group", "case", "copy_key", "fingerprint", "attack", "target"]


@dataclass(frozen=True)
class Partition:
    """What was fitted while splitting the training table."""

    plan: SplitPlan
    is_trained: bool  # False if the job only evaluates `data.score`.
    is_coarse: bool
    classes: ClassEncoding | None  # None with two classes.
    leakage: LeakageResult  # Includes the leaks that remain features.
    holdout_only: bool  # Only fold 0 may validate.
    pins: SplitPins | None  # None if no row was split.

    @property
    def splitter(self) -> Splitter:
        return self.plan.splitter


def partition_table(
    job: Job,
    table: LabeledTable,
    layout: TableLayout,
    strategy: PreparationStrategy,
    *,
    has_external_test: bool,
) -> tuple[LabeledTable, TableLayout, Partition]:
    """Assign the rows of the training `table` to folds.

    The returned table and layout lack the repeated records and the leaks that `strategy` excludes.
    """
    validator = SizeValidator(table.labels, layout.encoding, table.source_name)
    is_trained, features, pins = bool(job.models.candidates), table.features, layout.pins
    metadata = merge_table_records(table, layout, strategy, is_trained=is_trained)
    is_coarse = pins.is_coarse if pins else is_trained and is_coarse_table(features, metadata.frame)
    if "pinned_hash" in metadata.frame:
        metadata = metadata.assign_columns(content_hash=metadata.frame["pinned_hash"])
    metadata = strategy.identify_events(metadata, is_trained=is_trained, is_coarse=is_coarse)
    plan = strategy.plan_split(SplitPlanner(metadata, layout.roles, pins, job.seed, has_external_test))
    splitter = plan.splitter
    pins = _create_pins(job, layout, splitter, is_coarse=is_coarse)
    metadata = splitter.prepare_rows(metadata)
    validator.validate_table(metadata, has_external_test=has_external_test)
    metadata = metadata.assign_columns(
        split=splitter.split_rows(metadata.frame).to_codes(len(metadata.frame))
    )

    development = _select_distinct_development(metadata.frame, is_coarse=is_coarse)
    classes = None
    if layout.encoding.is_multiclass:
        classes = fit_class_encoding(development["label"], table.labels, layout.encoding)
    leakage = find_leaks(features, development, classes) if is_trained else LeakageResult()
    del development  # It is a copy of most of the metadata.
    selection = strategy.resolve_leaks(layout.selection, leakage.leaks)
    post_triage = [n for n in features if selection.excluded.get(n) == ColumnExclusion.LEAK_POST_TRIAGE]
    table = replace(table, post_triage_features=features[post_triage] if post_triage else None)
    if len(selection.feature_types) < features.shape[1] or "pinned_hash" in metadata.frame:
        # A column that was hashed but is no feature may have made equal rows look distinct.
        features = features[list(selection.feature_types)]
        previous_count = count_duplicates(metadata.frame["content_hash"].to_numpy())
        content_hashes = compute_content_hashes(features, metadata.frame, is_trained=is_trained)
        metadata = metadata.assign_columns(content_hash=content_hashes)
        if is_trained and previous_count != count_duplicates(content_hashes):
            is_coarse = is_coarse_table(features, metadata.frame)
        metadata = strategy.identify_events(metadata, is_trained=is_trained, is_coarse=is_coarse)
        metadata = metadata.assign_columns(split=splitter.reassign_copies(metadata.frame))

    metadata = metadata.drop_rows(metadata.frame["split"].to_numpy() == UNASSIGNED, splitter.cut_reason)
    if is_trained:
        validate_feature_variance(features, selection, table.source_name)
    validator.validate_table(metadata, has_external_test=has_external_test)
    folds, holdout_only = _assign_folds(metadata.frame, splitter, validator)

    partition = Partition(plan, is_trained, is_coarse, classes, leakage, holdout_only, pins)
    metadata = metadata.assign_columns(fold=folds)
    table = replace(table, features=features, metadata=metadata, other_columns=pd.DataFrame())
    table = _add_baseline_fingerprints(table, partition, is_external_test=False)
    return table, replace(layout, selection=selection), partition


def append_test_table(
    training: LabeledTable,
    test: LabeledTable,
    layout: TableLayout,
    partition: Partition,
    strategy: PreparationStrategy,
) -> LabeledTable:
    """Return the partitioned `training` table followed by the external `test` table, as its test rows."""
    metadata = strategy.identify_events(
        merge_table_records(test, layout, strategy, is_trained=partition.is_trained),
        is_trained=partition.is_trained,
        is_coarse=partition.is_coarse,
        is_external_test=True,
    ).assign_columns(split=np.int8(TEST), fold=np.int8(TEST_FOLD))
    if "case" in metadata.frame:  # A key that both tables have names two cases.
        metadata = metadata.assign_columns(case=mix_bits(metadata.frame["case"].to_numpy()))
    validator = SizeValidator(test.labels, layout.encoding, test.source_name)
    validator.validate_splits(metadata.frame, [TEST], partition.splitter)
    test = replace(test, metadata=metadata)
    return training.append_table(_add_baseline_fingerprints(test, partition, is_external_test=True))


def merge_table_records(
    table: LabeledTable, layout: TableLayout, strategy: PreparationStrategy, *, is_trained: bool
) -> RowMetadata:
    """Return the table's metadata with `content_hash`, and without the records that `strategy` merges."""
    content_hashes = compute_content_hashes(table.features, table.metadata.frame, is_trained=is_trained)
    metadata = table.metadata.assign_columns(content_hash=content_hashes)
    return strategy.merge_records(metadata, table.other_columns, layout.key_columns, is_trained=is_trained)


def _create_pins(job: Job, layout: TableLayout, splitter: Splitter, *, is_coarse: bool) -> SplitPins:
    detected = {role: layout.roles.columns[role] for role in layout.roles.detected}
    return SplitPins(
        job_keys=get_pinned_job_keys(job),
        hashed_columns=layout.pins.hashed_columns if layout.pins else layout.selection.feature_types,
        is_coarse=is_coarse,
        time=detected.get("time") if splitter.method == "time" else None,
        group=detected.get("group") if splitter.method == "group" else None,
    )


def _select_distinct_development(rows: pd.DataFrame, *, is_coarse: bool) -> pd.DataFrame:
    """Return the training and validation rows, with one row per pattern and target unless `is_coarse`."""
    rows = rows[np.isin(rows["split"].to_numpy(), [TRAINING, VALIDATION])]
    if is_coarse:
        return rows[find_distinct_rows(rows)]
    return rows[find_distinct_rows(rows, "content_hash")] if "copy_key" in rows else rows


def _add_baseline_fingerprints(
    table: LabeledTable, partition: Partition, *, is_external_test: bool
) -> LabeledTable:
    """Add `baseline_fingerprint`: each row's fingerprint over the columns of the baseline's schema."""
    baseline_features, rows = table.baseline_features, table.metadata.frame
    if baseline_features is None:
        return table
    if _get_column_kinds(baseline_features) == (
        _get_column_kinds(table.features) if partition.is_trained else {}
    ):
        fingerprints = rows["fingerprint"].to_numpy()
    else:
        has_features = baseline_features.shape[1] > 0
        fingerprints = compute_fingerprints(
            hash_rows(baseline_features)[rows["row"]],
            rows,
            is_trained=has_features,
            is_event=get_recurring_mask(rows) | (partition.is_coarse or not has_features),
            is_external_test=is_external_test,
        )
    return replace(table, metadata=table.metadata.assign_columns(baseline_fingerprint=fingerprints))


def _get_column_kinds(frame: pd.DataFrame) -> dict[str, str]:
    return {name: dtype.kind for name, dtype in zip(frame.columns, frame.dtypes, strict=True)}


def _assign_folds(
    rows: pd.DataFrame, splitter: Splitter, validator: SizeValidator
) -> tuple[np.ndarray, bool]:
    """Validate each split's size. Return an int8 fold per row, and whether only fold 0 may validate."""
    splits = [*[TEST] * (not splitter.has_external_test), TRAINING, *[VALIDATION] * splitter.has_holdout]
    validator.validate_splits(rows, splits, splitter)
    split_codes = rows["split"].to_numpy()
    training_indices = np.flatnonzero(split_codes == TRAINING)
    training_rows = rows[rows.columns.intersection(_FOLD_COLUMNS)].iloc[training_indices]
    if splitter.has_holdout:
        first_fold, fold_count = 1, FOLD_COUNT - 1
    else:
        first_fold, fold_count = 0, validator.count_usable_folds(training_rows, splitter)
    folds = np.where(split_codes == TEST, np.int8(TEST_FOLD), np.int8(0))
    for fold, indices in enumerate(splitter.iter_folds(training_rows, fold_count), first_fold):
        folds[training_indices[indices]] = fold
    return folds, fold_count < FOLD_COUNT
