"""The per-row roles that a job can give to a column, and their resolution against a table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from reportgen.dataset.columns.detector_scores import parse_scores
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.parsing.column_names import make_missing_column_error, match_names
from reportgen.dataset.parsing.conversion import (
    convert_to_text,
    count_non_numeric_cells,
)
from reportgen.dataset.parsing.numbers import MISSING_VALUE_PATTERN, convert_to_numbers
from reportgen.dataset.parsing.strings import convert_series_to_arrow, match_regex
from reportgen.dataset.splitting.hashing import hash_values
from reportgen.exceptions import InputError
from reportgen.formatting import format_count, quote_name
from reportgen.schema.dataset import ColumnExclusion
from reportgen.schema.job import DataConfig

_ROUNDED_NUMBER_PATTERN = r"^\d([.,]\d+)?E\+\d\d$"

# (column, config, location) -> one value per row. `location` is the prefix of its error messages.
type ColumnParser = Callable[[pd.Series, DataConfig, str], np.ndarray | pd.Series]


def _parse_ids(column: pd.Series, config: DataConfig, location: str) -> pd.Series:
    """Equal ids make rows duplicates or one group, so null markers and rounded numbers must not match."""
    text = convert_to_text(column)
    cells = convert_series_to_arrow(text)
    rounded = text[match_regex(cells, _ROUNDED_NUMBER_PATTERN)]
    if len(repeated := rounded[rounded.duplicated()]):
        raise InputError(
            f"{location} has {repeated.iloc[0]} in several rows: a spreadsheet has rounded its long numbers. "
            "Export the column again as text."
        )
    return text.mask(match_regex(cells, MISSING_VALUE_PATTERN))


def _parse_groups(column: pd.Series, config: DataConfig, location: str) -> np.ndarray:
    return hash_values(_parse_ids(column, config, location), fold_case=True)


def _parse_damage(column: pd.Series, config: DataConfig, location: str) -> np.ndarray:
    damage, name = convert_to_numbers(column), str(column.name)
    if (is_negative := damage < 0).any():
        raise InputError(
            f"{location} has {format_count(int(is_negative.sum()), 'negative value')}, the first in data row "
            f"{is_negative.argmax() + 1:,}. Damage must be at least 0: correct or empty those cells."
        )
    text_count = count_non_numeric_cells(column.to_frame(), {name: "number"}).get(name, 0)
    if np.isnan(damage).all() or text_count > np.sum(~np.isnan(damage)) / 20:
        cause = f"{format_count(text_count, 'cell')} with non-numeric text" if text_count else "no numbers"
        raise InputError(f"{location} has {cause}. Write each loss as a number, or leave its cell empty.")
    return damage


# Key of the job's [data] section: why its column is not a feature. The parsed values become the
# `RowMetadata` column of that name.
ROW_ROLES = {
    "time": ColumnExclusion.ROLE_TIME,
    "group": ColumnExclusion.ROLE_GROUP,
    "damage": ColumnExclusion.ROLE_DAMAGE,
    "id": ColumnExclusion.ROLE_ID,
    "weight": ColumnExclusion.ROLE_WEIGHT,
}
# The roles whose values depend on their column alone.
ROLE_PARSERS: dict[str, ColumnParser] = {
    "group": _parse_groups,
    "damage": _parse_damage,
    "score": parse_scores,
    "id": _parse_ids,
}


@dataclass(frozen=True)
class ColumnRoles:
    """The columns that have a role, as one table spells them."""

    label: str | None  # None if every file has a label of its own.
    columns: dict[str, str]  # Key of ROW_ROLES: column.
    slices: list[str]
    cases: list[str]
    scores: list[str]
    detected: frozenset[str] = frozenset()  # The keys of `columns` that the job does not set.
    is_time_evident: bool = True  # False if the time column is merely one of the table's date columns.

    def add_detected_column(self, role: str, column: str) -> Self:
        return replace(self, columns=self.columns | {role: column}, detected=self.detected | {role})

    def get_exclusions(self) -> dict[str, ColumnExclusion]:
        """Return the reason code of each of these columns except the label."""
        exclusions = dict.fromkeys(self.slices, ColumnExclusion.ROLE_SLICE)
        exclusions |= dict.fromkeys(self.cases, ColumnExclusion.ROLE_CASE)
        exclusions |= dict.fromkeys(self.scores, ColumnExclusion.ROLE_SCORE)
        exclusions |= {column: ROW_ROLES[role] for role, column in self.columns.items()}
        return {column: reason for column, reason in exclusions.items() if column != self.label}


def format_source_names(table: RawTable) -> str:
    """Return the first input's name and the number of others, for error messages."""
    first_name, *other_names = (source.name for source in table.sources)
    return f"{first_name} and {len(other_names):,} more" if other_names else first_name


def resolve_column(table: RawTable, name: str, job_key: str) -> str:
    """Return the table's spelling of the column `name`, or raise an InputError that cites `job_key`."""
    if matches := match_names([name], table.frame.columns):
        return matches[name]
    raise make_missing_column_error(format_source_names(table), name, job_key, list(table.frame.columns))


def resolve_roles(table: RawTable) -> ColumnRoles:
    """Find the label, role and slice columns that `table.config` names."""
    config, label = table.config, _resolve_label(table)
    columns = {
        role: resolve_column(table, name, f"data.{role}")
        for role in ROW_ROLES
        if isinstance(name := getattr(config, role), str)
    }
    cases = list(dict.fromkeys(resolve_column(table, name, "data.case") for name in config.case))
    scores = [resolve_column(table, name, "data.score") for name in config.score_columns]
    if repeated := [name for index, name in enumerate(scores) if name in scores[:index]]:
        raise InputError(f"data.score lists the column {quote_name(repeated[0])} twice. Remove one entry.")
    listed = [*(("case", name) for name in cases), *(("score", name) for name in scores)]
    for role, column in [*columns.items(), *listed]:
        if column == label:
            raise InputError(f"data.{role} is the label column {quote_name(column)}. Set another column.")
    slices = [resolve_column(table, name, "data.slices") for name in config.slices]
    return ColumnRoles(label, columns, list(dict.fromkeys(slices)), cases, scores)


def _resolve_label(table: RawTable) -> str | None:
    name = table.config.label
    has_file_labels = table.file_labels is not None and not pd.isna(table.file_labels).any()
    if has_file_labels and (name is None or not match_names([name], table.frame.columns)):
        return None
    if name is None:
        raise InputError(
            f"{format_source_names(table)}: no label is given. Set the label column with --label "
            '(data.label), or give every file a label: files = [{ path = "...", label = "benign" }].'
        )
    return resolve_column(table, name, "data.label")


def parse_role_column(table: RawTable, role: str, column: str) -> np.ndarray | pd.Series:
    """Return the values of `column`, parsed for `role`, a key of ROLE_PARSERS."""
    return ROLE_PARSERS[role](table.frame[column], table.config, _format_location(table, role, column))


def hash_key_column(table: RawTable, column: str, role: str) -> np.ndarray:
    """Return a case-insensitive hash of each cell; EMPTY_HASH for an empty one. Errors name `role`."""
    return _parse_groups(table.frame[column], table.config, _format_location(table, role, column))


def _format_location(table: RawTable, role: str, column: str) -> str:
    return f"{format_source_names(table)}: the data.{role} column {quote_name(column)}"


def get_label_values(table: RawTable, roles: ColumnRoles) -> pd.Series:
    """Return each row's raw label. A per-file label overrides that file's label column."""
    if table.file_labels is None:
        return table.frame[roles.label]
    if roles.label is None:
        return table.file_labels
    return table.file_labels.astype("str").fillna(table.frame[roles.label].astype("str"))
