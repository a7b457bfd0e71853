"""Interprets a table's columns as the label, per-row roles, slices, identifiers and features.

To add a per-row role, add its key to `DataConfig`, `roles.ROW_ROLES`, `roles.ROLE_PARSERS` and
`parsing.column_names.REQUIRED_COLUMN_KEYS`, and a `ROLE_<KEY>` member to `ColumnExclusion` with its phrase in
`schema.reasons`. If later stages need the values, copy them to a field of `Samples` in `split_fields`.
"""

lazy from reportgen.dataset.columns.features import FeatureSelection
lazy from reportgen.dataset.columns.labels import LabelColumn, LabelEncoding, fit_label_encoding, parse_labels
lazy from reportgen.dataset.columns.roles import ROW_ROLES, ColumnRoles, resolve_roles
lazy from reportgen.dataset.columns.row_metadata import RowMetadata

__all__ = [
    "ROW_ROLES",
    "ColumnRoles",
    "FeatureSelection",
    "LabelColumn",
    "LabelEncoding",
    "RowMetadata",
    "fit_label_encoding",
    "parse_labels",
    "resolve_roles",
]
