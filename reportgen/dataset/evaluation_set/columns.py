"""Decides which of a stored run's columns a new table must have, and reads their roles."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reportgen.dataset.columns.role_detection import add_weight_role
from reportgen.dataset.columns.roles import ColumnRoles, format_source_names, resolve_roles
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.io.sample_file import ROW_COLUMN, WEIGHT_COLUMN, is_sample_file
from reportgen.dataset.io.source import TableInput
from reportgen.dataset.io.stream import TableStream
from reportgen.dataset.parsing.column_names import match_names
from reportgen.dataset.parsing.column_types import infer_column_types
from reportgen.exceptions import InputError
from reportgen.formatting import quote_name
from reportgen.schema.dataset import ColumnExclusion, DataSummary, FeatureType, SplitObstacle
from reportgen.schema.job import Job

_SAMPLE_FILE_FORMAT = {"header": True, "separator": None, "encoding": None, "member": None, "sheet": None}


def select_file_format(job: Job, inputs: Sequence[TableInput]) -> Job:
    """Return `job` without the run's file format if `inputs` come from `sample`, which writes its own."""
    config = job.data.model_copy(update=_SAMPLE_FILE_FORMAT)
    if config == job.data:
        return job
    with suppress(InputError):
        heads = TableStream(inputs, config, {}, extra_columns=[ROW_COLUMN, WEIGHT_COLUMN]).iter_heads()
        if all(is_sample_file(head.frame.columns) for head in heads):
            return job.model_copy(update={"data": config})
    return job


def remove_absent_columns(job: Job, table: RawTable, source: DataSummary) -> Job:
    """Return `job` without the keys that name an optional column of `source` which `table` lacks.

    A column is optional if no score, rate or interval depends on it.
    """
    config, source_columns = job.data, [*source.features, *source.excluded]

    def is_absent(name: object) -> bool:
        if not isinstance(name, str) or match_names([name], table.frame.columns):
            return False
        return bool(match_names([name], source_columns))

    updates: dict[str, Any] = {"slices": [name for name in config.slices if not is_absent(name)]}
    if is_absent(config.time) and config.case_window is None:
        updates["time"] = None
    if is_absent(config.id) and source.feature_types and not (source.coarse or source.recurring_rows):
        updates["id"] = None
    is_run_weight = source.weight is not None and config.weight == source.weight.column
    if is_run_weight and is_sample_file(table.frame.columns):
        updates["weight"] = WEIGHT_COLUMN
    elif is_absent(config.weight):
        raise _make_absent_role_error(table, "weight", str(config.weight), "are a uniform sample")
    group = config.group or (source.group.column if source.group and config.group is None else None)
    if is_absent(group):
        raise _make_absent_role_error(table, "group", str(group), "are independent")
    costs = job.costs
    if job.models.candidates and any(map(is_absent, config.score_columns)):
        updates |= {"score": None, "score_threshold": None, "score_direction": None}
        costs = costs.model_copy(update={"license": {}}) if costs.license else costs
    return job.model_copy(update={"data": config.model_copy(update=updates), "costs": costs})


def _make_absent_role_error(table: RawTable, role: str, column: str, condition: str) -> InputError:
    return InputError(
        f"{format_source_names(table)} lacks {quote_name(column)}, the run's data.{role} column. Add it or, "
        f"if these rows {condition}, set data.{role} = false."
    )


def restore_roles(table: RawTable, source: DataSummary) -> ColumnRoles:
    """Return the roles that `table.config` names, the weight column, and those that `source` detected."""
    # A column that the run read as something else is no weight, whatever its name.
    other_columns = {*source.features, *source.excluded} - {source.weight and source.weight.column}
    if is_sample_file(table.frame.columns):
        other_columns.discard(WEIGHT_COLUMN)
    config = table.config.model_copy(update={"drop": sorted(other_columns), "keep": []})
    roles = add_weight_role(replace(table, config=config), resolve_roles(table))
    for key, role in (("time", source.time), ("group", source.group)):
        if role is None or key in roles.columns or (key == "group" and table.config.group is False):
            continue
        if column := match_names([role.column], table.frame.columns).get(role.column):
            roles = roles.add_detected_column(key, column)
    if source.time and "time" in roles.detected:
        is_evident = table.config.time is None and source.time.obstacle is not SplitObstacle.DETECTION_IS_OFF
        roles = replace(roles, is_time_evident=is_evident)
    return roles


def find_identifying_columns(table: RawTable, source: DataSummary) -> dict[str, FeatureType]:
    """Return the types of the columns of `table` that identify a row where no model reads them."""
    unused = [name for name, reason in source.excluded.items() if reason is ColumnExclusion.NOT_TRAINED]
    columns = match_names([*source.features, *unused], table.frame.columns)
    stored_types = (source.pins.hashed_columns if source.pins else {}) | source.feature_types
    untyped = [column for name, column in columns.items() if name not in stored_types]
    inferred = infer_column_types(table.frame[untyped])
    types: dict[str, FeatureType] = {
        column: "number" if kind == "date" or kind == "empty" else kind for column, kind in inferred.items()
    }
    return {name: stored_types.get(name) or types[column] for name, column in columns.items()}
