"""Give the weight, time, group and case roles their columns and values, where the job may not name them."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.dataset.columns.cases import (
    add_windows,
    compute_window_indices,
    hash_case_columns,
    merge_groups_by_case,
)
from reportgen.dataset.columns.features import FeatureSelection
from reportgen.dataset.columns.roles import ColumnRoles, format_source_names, hash_key_column
from reportgen.dataset.columns.row_metadata import RowMetadata
from reportgen.dataset.columns.times import parse_times
from reportgen.dataset.detection.groups import detect_group_column
from reportgen.dataset.detection.times import detect_time_column
from reportgen.dataset.detection.weights import detect_weight_column
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.parsing.column_names import make_name_key, match_names
from reportgen.dataset.splitting.hashing import EMPTY_HASH
from reportgen.exceptions import InputError
from reportgen.formatting import quote_name
from reportgen.schema.dataset import ColumnExclusion, SplitPins

logger = logging.getLogger(__name__)

_MAX_DATE_CANDIDATES = 3


def add_weight_role(table: RawTable, roles: ColumnRoles) -> ColumnRoles:
    """Return `roles` with the weight column, if `data.weight` is unset."""
    config = table.config
    if config.weight is not None:
        return roles
    names = [*table.frame.columns, *table.unshared_columns]
    listed_names = match_names([*config.drop, *config.keep], names).values()
    used_names = {roles.label, *roles.columns.values(), *roles.cases, *roles.scores, *listed_names}
    column = detect_weight_column(name for name in names if name not in used_names)
    if column in table.unshared_columns:
        raise InputError(
            f"{table.unshared_columns[column].first_file} lacks the weight column {quote_name(column)}, "
            "which other files have. Add it to every file, or set data.weight = false."
        )
    return roles if column is None else roles.add_detected_column("weight", column)


@dataclass
class RoleDetector:
    """Extends `roles`, `selection` and `metadata` by the detected time and group columns of `table`."""

    table: RawTable
    roles: ColumnRoles
    selection: FeatureSelection
    metadata: RowMetadata
    pins: SplitPins | None

    def detect_time(self) -> None:
        """Add the observation time or, failing that, any date column, which serves only the summary."""
        if "time" in self.roles.columns:
            return
        frame, config, selection = self.table.frame, self.table.config, self.selection
        candidates: list[tuple[str, bool | None]] = []  # (column, is_numeric)
        if config.time is None:
            types = {n: t for n, t in selection.inferred_types.items() if n not in selection.kept_columns}
            detection = detect_time_column(frame, types, config)
            column = (self.pins and self.pins.time) or detection.column
            if column is not None:
                candidates.append((column, (column == detection.column and detection.is_elapsed) or None))
        evident_count = len(candidates)
        dates = sorted(selection.date_columns, key=lambda name: (-frame[name].count(), make_name_key(name)))
        candidates += [(name, False) for name in dates[:_MAX_DATE_CANDIDATES]]
        for index, (name, is_numeric) in enumerate(candidates):
            if (times := _try_parse_times(self.table, name, is_numeric)) is None:
                continue
            self.metadata = self.metadata.assign_columns(time=times[self.metadata.frame["row"]])
            self.roles = replace(
                self.roles.add_detected_column("time", name), is_time_evident=index < evident_count
            )
            if index < evident_count and name in selection.feature_types:
                self.selection = selection.exclude_columns({name: ColumnExclusion.TIMESTAMP})
            return

    def detect_group(self, features: pd.DataFrame) -> None:
        """Add the group column. `features` holds every row of the table, typed."""
        if self.table.config.group is not None:
            return
        features = features[list(self.selection.feature_types)]
        column = (self.pins and self.pins.group) or detect_group_column(
            self.table.frame, features, self._get_group_candidates(), self.metadata.frame
        )
        if column is None or list(features) == [column]:
            return
        if (groups := _try_hash_groups(self.table, column)) is None:
            return
        self.metadata = self.metadata.assign_columns(group=groups[self.metadata.frame["row"]])
        self.roles = self.roles.add_detected_column("group", column)
        if column not in self.roles.cases:
            identifiers = {name: code for name, code in self.selection.identifiers.items() if name != column}
            selection = self.selection.exclude_columns({column: ColumnExclusion.ROLE_GROUP})
            self.selection = replace(selection, identifiers=identifiers)

    def _get_group_candidates(self) -> FeatureSelection:
        """A part of the case key, such as the host of a host-hour, may group the cases."""
        selection, cases = self.selection, self.roles.cases
        if len(cases) < 2 and self.table.config.case_window is None:
            return selection
        return replace(selection, inferred_types=selection.inferred_types | dict.fromkeys(cases, "category"))


def copy_detected_roles(
    table: RawTable, metadata: RowMetadata, roles: ColumnRoles, *, is_time_numeric: bool
) -> RowMetadata:
    """Parse the training table's detected `roles` in the test `table`. An unusable column counts as empty."""
    row_indices, columns = metadata.frame["row"], match_names(roles.columns.values(), table.frame.columns)
    if "time" in roles.detected:
        name = columns.get(roles.columns["time"])
        times = None if name is None else _try_parse_times(table, name, is_time_numeric)
        missing = np.nan if is_time_numeric else np.datetime64("NaT", "us")
        metadata = metadata.assign_columns(time=missing if times is None else times[row_indices])
    if "group" in roles.detected:
        name = columns.get(roles.columns["group"])
        groups = None if name is None else _try_hash_groups(table, name)
        metadata = metadata.assign_columns(group=EMPTY_HASH if groups is None else groups[row_indices])
    return metadata


def add_cases(table: RawTable, metadata: RowMetadata, roles: ColumnRoles) -> RowMetadata:
    """Add the `case` keys, and merge the groups that share a case."""
    if not roles.cases:
        return metadata
    rows, window = metadata.frame, table.config.case_window_size
    keys = hash_case_columns(table, roles.cases)[rows["row"]]
    if window is not None:
        if "time" not in rows or rows["time"].isna().all() or not roles.is_time_evident:
            raise InputError(
                f"{format_source_names(table)}: data.case_window requires a time column, and none was "
                "detected. Name it in data.time, or remove data.case_window."
            )
        window_indices = compute_window_indices(rows["time"].to_numpy(), window)
        keys = add_windows(keys, window_indices)
        metadata = metadata.assign_columns(window=window_indices)
    if "group" in rows:
        metadata = metadata.assign_columns(group=merge_groups_by_case(rows["group"].to_numpy(), keys))
    return metadata.assign_columns(case=keys)


def _try_parse_times(table: RawTable, column: str, is_numeric: bool | None) -> np.ndarray | None:
    """Return None if `column` holds no times: a column that the job does not name must not abort the run."""
    config = table.config
    # data.date_format may describe another column.
    for date_format in dict.fromkeys([config.date_format, None]):
        try:
            candidate_config = config.model_copy(update={"date_format": date_format})
            times = parse_times(table.frame[column], candidate_config, is_numeric=is_numeric)
        except InputError as error:
            logger.debug("Detected time column not parsed: %s", error)
        else:
            return None if pd.isna(times).all() else times
    return None


def _try_hash_groups(table: RawTable, column: str) -> np.ndarray | None:
    try:
        return hash_key_column(table, column, "group")
    except InputError as error:
        logger.debug("Detected group column not parsed: %s", error)
        return None
