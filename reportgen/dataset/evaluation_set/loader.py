"""Reads labelled tables as the test rows of a stored detector."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.dataset.columns.features import FeatureSelection
from reportgen.dataset.columns.labels import LabelEncoding, parse_labels
from reportgen.dataset.columns.role_detection import add_cases, copy_detected_roles
from reportgen.dataset.columns.roles import format_source_names, get_label_values
from reportgen.dataset.columns.row_metadata import RowMetadata, format_row_exclusions, parse_row_metadata
from reportgen.dataset.container import TEST_FOLD, Dataset
from reportgen.dataset.evaluation_set.builder import EvaluationSetBuilder
from reportgen.dataset.evaluation_set.columns import (
    find_identifying_columns,
    remove_absent_columns,
    restore_roles,
    select_file_format,
)
from reportgen.dataset.evaluation_set.labels import restore_label_encoding
from reportgen.dataset.evaluation_set.seen_rows import SeenHashes, match_seen_rows
from reportgen.dataset.io.reader import RawTable, read_tables
from reportgen.dataset.preparation import PreparationStrategy
from reportgen.dataset.schema import DatasetSchema
from reportgen.dataset.splitting.partition import merge_table_records
from reportgen.dataset.splitting.records import list_key_columns
from reportgen.dataset.splitting.units import find_counted_rows
from reportgen.dataset.tables import LabeledTable, TableLayout
from reportgen.exceptions import InputError
from reportgen.formatting import format_count
from reportgen.schema.dataset import DataSummary
from reportgen.schema.job import Job

_MIN_IDENTIFYING_COLUMNS = 2  # Beside the score, in a job that trains nothing.


class EvaluationSet(NamedTuple):
    job: Job  # Without the optional columns that the table lacks.
    dataset: Dataset  # Every row is a test row.
    seen_row_count: int


def load_evaluation_set(
    job: Job,
    strategy: PreparationStrategy,
    source: DataSummary,
    seen: SeenHashes,
    frame: pd.DataFrame | None = None,
) -> EvaluationSet:
    """Read `job.data.files`, or `frame`, as the run of `source` would, and skip the rows that it has `seen`.

    Raises InputError for a missing column, another label coding, or unseen rows that lack a class.
    """
    inputs = job.data.files if frame is None else [frame]
    job = select_file_format(job, inputs)
    raw_table = read_tables(inputs, job.data, "data", column_types=source.feature_types)
    job = remove_absent_columns(job, raw_table, source)
    # An existing detector reads no feature, but those of its run identify the rows that set its threshold.
    has_features = bool(source.feature_types and (job.models.candidates or len(seen.rows)))
    table, layout = _parse_table(job, replace(raw_table, config=job.data), source, has_features=has_features)
    del raw_table
    strategy.downcast_features(table.features)
    metadata = merge_table_records(table, layout, strategy, is_trained=has_features)
    is_coarse = source.coarse or (not has_features and table.features.shape[1] < _MIN_IDENTIFYING_COLUMNS)
    is_seen, is_shared = match_seen_rows(
        metadata.frame, table.sources, source, seen.rows, is_coarse=is_coarse
    )
    seen_count = int(is_seen.sum())
    metadata = replace(metadata, frame=metadata.frame.assign(is_shared=is_shared & has_features)[~is_seen])
    if seen_count and not len(metadata.frame):
        raise InputError(
            f"{table.source_name}: the detector was trained or selected on all "
            f"{format_count(seen_count, 'labelled row')}, so none can test it. Evaluate it on newer rows."
        )
    if len(metadata.frame):
        metadata = strategy.identify_events(
            metadata, is_trained=has_features, is_coarse=source.coarse, is_external_test=True
        )
    _validate_classes(table, metadata, layout.encoding, seen_count)
    table = replace(
        table,
        features=table.features if job.models.candidates else table.features[[]],
        metadata=metadata.assign_columns(fold=np.int8(TEST_FOLD)),
        other_columns=pd.DataFrame(),
    )
    builder = EvaluationSetBuilder(job, table.compact_rows(), layout, source)
    dataset = builder.build_dataset(seen, seen_count, detects_sampling=strategy.detects_sampling)
    return EvaluationSet(job, dataset, seen_count)


def _parse_table(
    job: Job, table: RawTable, source: DataSummary, *, has_features: bool
) -> tuple[LabeledTable, TableLayout]:
    feature_types = source.feature_types if has_features else find_identifying_columns(table, source)
    schema = DatasetSchema(feature_types, coerce_numeric=source.coerce_numeric or not has_features)
    features = schema.transform_features(table, fix="Add the columns that the run's table had.")
    roles = restore_roles(table, source)
    labels = parse_labels(get_label_values(table, roles), roles.label, format_source_names(table), job.data)
    is_multiclass = source.classes is not None and bool(job.models.candidates)
    encoding = restore_label_encoding(source, labels, job.data, is_multiclass=is_multiclass)
    # A detected column that cannot be parsed counts as empty.
    parsed_columns = {
        key: name for key, name in roles.columns.items() if key not in roles.detected - {"weight"}
    }
    is_numeric = source.is_time_numeric if source.time else None
    metadata = parse_row_metadata(
        table, replace(roles, columns=parsed_columns), labels, encoding, is_time_numeric=is_numeric
    )
    metadata = copy_detected_roles(table, metadata, roles, is_time_numeric=source.is_time_numeric)
    metadata = add_cases(table, metadata, roles)
    selection = FeatureSelection(dict(feature_types), source.excluded, {}, [])
    rows = metadata.frame
    layout = TableLayout(
        roles=roles,
        encoding=encoding,
        selection=selection,
        unshared_columns=table.unshared_columns,
        key_columns=list_key_columns(roles, selection),
        is_time_numeric="time" in rows and rows["time"].dtype.kind != "M",
        has_weights="weight" in rows,
        pins=None,
    )
    return LabeledTable.from_raw_table(table, features, feature_types, metadata, labels), layout


def _validate_classes(
    table: LabeledTable, metadata: RowMetadata, encoding: LabelEncoding, seen_count: int
) -> None:
    """With one class, either the misses or the false alerts are unknown, and so is the cost."""
    rows = metadata.frame
    is_attack = rows["attack"].to_numpy()[find_counted_rows(rows)] if len(rows) else np.empty(0, bool)
    if is_attack.any() and not (encoding.negative and is_attack.all()):
        return
    absent_class, figure = ("benign", "false alerts") if is_attack.any() else ("attack", "misses")
    exclusions = [f"{format_count(seen_count, 'row')} (seen in training)"] if seen_count else []
    exclusions += filter(None, [format_row_exclusions(metadata.excluded_counts)])
    raise InputError(
        f"{table.labels.location} contains {table.labels.format_counts()}. That gives no usable "
        f"{absent_class} {'case' if 'case' in rows else 'row'}, so the {figure} and the cost "
        "cannot be measured."
        + (f" Excluded: {', '.join(exclusions)}." if exclusions else "")
        + " Evaluate these rows together with a table that has both classes, or count the alerts on them "
        "with `reportgen score`."
    )
