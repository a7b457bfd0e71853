"""Read and type the labelled tables. Nothing here depends on the split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from reportgen.dataset.columns.features import select_candidate_features
from reportgen.dataset.columns.labels import (
    ATTACK,
    BENIGN,
    LabelColumn,
    LabelEncoding,
    extend_label_encoding,
    fit_label_encoding,
    parse_labels,
    validate_configured_labels,
)
from reportgen.dataset.columns.role_detection import (
    RoleDetector,
    add_cases,
    add_weight_role,
    copy_detected_roles,
)
from reportgen.dataset.columns.roles import ColumnRoles, format_source_names, get_label_values, resolve_roles
from reportgen.dataset.columns.row_metadata import RowMetadata, parse_row_metadata
from reportgen.dataset.io.reader import RawTable, read_tables
from reportgen.dataset.io.sample_file import ROW_COLUMN, is_sample_file
from reportgen.dataset.io.source import TableInput
from reportgen.dataset.parsing.column_names import match_names
from reportgen.dataset.parsing.conversion import convert_columns
from reportgen.dataset.preparation import PreparationStrategy
from reportgen.dataset.schema import DatasetSchema
from reportgen.dataset.splitting.duplicates import compute_content_hashes
from reportgen.dataset.splitting.pins import resolve_pins
from reportgen.dataset.splitting.records import list_key_columns
from reportgen.dataset.splitting.size_validation import SizeValidator
from reportgen.dataset.tables import LabeledTable, TableLayout
from reportgen.exceptions import InputError
from reportgen.schema.dataset import ColumnExclusion, SplitPins
from reportgen.schema.job import Job


@dataclass(frozen=True)
class TableLoader:
    """Reads the training table and the external test table of `job`."""

    job: Job
    strategy: PreparationStrategy
    baseline_schema: DatasetSchema | None = None
    pins: SplitPins | None = None

    def read_training_table(
        self, inputs: Sequence[TableInput], *, has_external_test: bool
    ) -> tuple[LabeledTable, TableLayout]:
        """Read `inputs`, and fit the layout on them."""
        config, is_trained = (
            self.strategy.configure_detection(self.job.data),
            bool(self.job.models.candidates),
        )
        table = read_tables(inputs, config, "data")
        roles, labels = _parse_roles_and_labels(table)
        encoding = self._fit_encoding(labels)
        # A configured value may occur in the external test table only, if training has both classes.
        if not has_external_test or not {ATTACK, BENIGN} <= set(map(encoding.encode_key, labels.counts)):
            validate_configured_labels(labels, None, config)
        metadata = parse_row_metadata(table, roles, labels, encoding)
        SizeValidator(labels, encoding, format_source_names(table)).validate_table(
            metadata, has_external_test=has_external_test
        )
        candidates = select_candidate_features(table, roles)
        if (
            is_sample_file(table.frame.columns)
            and ROW_COLUMN in candidates.feature_types.keys() - config.keep
        ):
            candidates = candidates.exclude_columns({ROW_COLUMN: ColumnExclusion.COUNTER})
        selection = self.strategy.select_features(table, candidates, is_trained=is_trained)
        features = convert_columns(table.frame, selection.feature_types, config)
        pins = resolve_pins(self.pins, self.job, table)
        detector = RoleDetector(table, roles, selection, metadata, pins)
        detector.detect_time()
        key_columns = list_key_columns(detector.roles, detector.selection)
        detector.detect_group(features)
        roles, selection = detector.roles, detector.selection
        metadata, features = (
            add_cases(table, detector.metadata, roles),
            features[list(selection.feature_types)],
        )
        rows = metadata.frame
        if pins and pins.hashed_columns != selection.feature_types:
            pinned_columns = convert_columns(table.frame, pins.hashed_columns, config)
            pinned_hashes = compute_content_hashes(pinned_columns, rows, is_trained=is_trained)
            metadata = metadata.assign_columns(pinned_hash=pinned_hashes)
        layout = TableLayout(
            roles=roles,
            encoding=encoding,
            selection=selection,
            unshared_columns=table.unshared_columns,
            key_columns=key_columns,
            is_time_numeric="time" in rows and rows["time"].dtype.kind != "M",
            has_weights="weight" in rows,
            pins=pins,
        )
        return self._build_table(table, features, selection.feature_types, metadata, labels), layout

    def read_test_table(
        self, inputs: Sequence[TableInput], training: LabeledTable, layout: TableLayout
    ) -> LabeledTable:
        """Read `inputs` with the `layout` of the `training` table."""
        config, feature_types = (
            self.strategy.configure_detection(self.job.data),
            layout.selection.feature_types,
        )
        baseline_types = self.baseline_schema.feature_types if self.baseline_schema else {}
        table = read_tables(
            inputs, config, "test", len(training.features), {**baseline_types, **feature_types}
        )
        roles, labels = _parse_roles_and_labels(table)
        validate_configured_labels(training.labels, labels, config)
        encoding, is_numeric = extend_label_encoding(layout.encoding, labels), layout.is_time_numeric
        metadata = parse_row_metadata(table, roles, labels, encoding, is_time_numeric=is_numeric)
        metadata = copy_detected_roles(table, metadata, layout.roles, is_time_numeric=is_numeric)
        metadata = add_cases(table, metadata, roles)
        is_trained = bool(self.job.models.candidates)
        if not is_trained:  # The columns only identify rows, so any of them may be missing or malformed.
            feature_types = {name: feature_types[name] for name in match_names(feature_types, table.frame)}
        schema = DatasetSchema(feature_types, coerce_numeric=self.strategy.coerce_numeric or not is_trained)
        features = schema.transform_features(
            table, fix="Add the training table's columns to data.test, or list the missing ones in data.drop."
        )
        return self._build_table(table, features, feature_types, metadata, labels)

    def _fit_encoding(self, labels: LabelColumn) -> LabelEncoding:
        """Fit the label encoding, reduced to two classes if the job cannot handle more."""
        encoding = fit_label_encoding(labels, self.job.data)
        if not encoding.is_multiclass or (self.job.models.candidates and self.strategy.supports_multiclass):
            return encoding
        if encoding.negative:
            return LabelEncoding(negative=encoding.negative)
        subject = f'selection.protocol = "{self.job.selection.protocol}"'
        raise InputError(
            f"{labels.location} contains {labels.format_counts()}. "
            f"{'data.score without a trained model' if self.strategy.supports_multiclass else subject} "
            "supports only two classes: list the benign values with --negative (data.negative), or the "
            "attack values with --positive (data.positive)."
        )

    def _build_table(
        self,
        table: RawTable,
        features: pd.DataFrame,
        feature_types: Mapping[str, str],
        metadata: RowMetadata,
        labels: LabelColumn,
    ) -> LabeledTable:
        baseline_schema = self.baseline_schema
        return replace(
            LabeledTable.from_raw_table(table, features, feature_types, metadata, labels),
            baseline_features=baseline_schema.try_convert_features(table) if baseline_schema else None,
        )


def _parse_roles_and_labels(table: RawTable) -> tuple[ColumnRoles, LabelColumn]:
    roles = add_weight_role(table, resolve_roles(table))
    values = get_label_values(table, roles)
    return roles, parse_labels(values, roles.label, format_source_names(table), table.config)
