"""Concatenation of a job's files and DataFrames into one table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.dataset.io.base import AmbiguousNumberError
from reportgen.dataset.io.column_builder import StoredColumn
from reportgen.dataset.io.files import DataFile, expand_patterns, make_display_names
from reportgen.dataset.io.limits import check_shape
from reportgen.dataset.io.source import SourceTable, TableInput, read_source
from reportgen.dataset.parsing.column_names import (
    list_required_columns,
    make_missing_column_error,
    match_names,
)
from reportgen.dataset.parsing.column_types import mark_as_strings
from reportgen.dataset.parsing.strings import TEXT_TYPE, cast_to_text, compress_text, concatenate_text
from reportgen.exceptions import InputError
from reportgen.schema.dataset import Source, UnsharedColumn
from reportgen.schema.job import DataConfig, TableFile

type TableRole = Literal["data", "test", "production"]

_MAX_CONSOLIDATED_ROWS = 50_000  # Shorter tables are copied into 2-D blocks, which pandas processes faster.


@dataclass
class RawTable:
    """The concatenated inputs, before column types are inferred.

    In `frame`, fully numeric columns are floats and typed timestamps are in UTC. All other columns are
    unmodified text, as are the label, id, group, case and slice columns. A column that its file declares as
    non-numeric is never inferred to be a number: see `mark_as_strings`.
    """

    frame: pd.DataFrame
    sources: list[Source]
    file_labels: pd.Series | None  # Per row, the label of its file; None if no file has a label.
    unshared_columns: dict[str, UnsharedColumn]  # Omitted from `frame`, because some input lacks them.
    ignored_row_count: int  # Repeated headers, and rows of units or totals.
    config: DataConfig  # The settings that the inputs were read with.
    row_weights: np.ndarray | None = (
        None  # Per-file weight times ARFF instance weight. None if no input has any.
    )


def read_tables(
    inputs: Sequence[TableInput],
    config: DataConfig,
    role: TableRole,
    first_row: int = 0,
    column_types: Mapping[str, str] | None = None,
) -> RawTable:
    """Read `inputs`, files before DataFrames, and concatenate the columns that all of them have.

    `role` and `first_row`, the index of the first row, are recorded in the sources. `column_types` describes
    a training table that was read earlier: matching columns take its names, and the label is optional.
    """
    tables: list[SourceTable] = []
    row_count = 0
    for name, table_input in list_named_inputs(inputs, role):
        table = read_source(name, table_input, config, column_types)
        tables.append(table)
        row_count += table.row_count
        check_shape("The input", row_count, 1)
    return combine_tables(tables, config, role, first_row, column_types)


def combine_tables(
    tables: list[SourceTable],
    config: DataConfig,
    role: TableRole,
    first_row: int,
    column_types: Mapping[str, str] | None,
) -> RawTable:
    """Concatenate `tables`, and remove their columns. The other parameters are those of `read_tables`."""
    for table in tables:
        table.rename_columns(list(column_types or tables[0].columns))
        table.rename_columns(list(tables[0].columns))
    non_empty_tables = [table for table in tables if table.row_count]
    if not non_empty_tables:
        raise InputError(f"{tables[0].name} has column names but no rows. Export the table again.")
    _align_required_columns(non_empty_tables, config, is_label_optional=column_types is not None)
    shared_names, unshared_columns = _partition_columns(non_empty_tables)
    check_shape("The input", sum(table.row_count for table in tables), len(shared_names))
    _check_ambiguous_numbers(non_empty_tables, shared_names, config, column_types)
    return RawTable(
        frame=_concatenate_tables(non_empty_tables, shared_names),
        sources=describe_sources(tables, role, first_row),
        file_labels=_build_file_labels(non_empty_tables),
        unshared_columns=unshared_columns,
        ignored_row_count=sum(table.ignored_row_count for table in tables),
        config=config,
        row_weights=_concatenate_weights(non_empty_tables),
    )


def list_named_inputs(
    inputs: Sequence[TableInput], role: TableRole
) -> list[tuple[str, DataFile | pd.DataFrame]]:
    """Return (display name, input) for each file that `inputs` names, and then for each DataFrame."""
    if not inputs:
        raise InputError("No table was given. Name one in data.files.")
    files = expand_patterns([item for item in inputs if isinstance(item, TableFile)])
    display_names = make_display_names(files)
    frame_name = "DataFrame" if role == "data" else f"{role} DataFrame"
    frames = [(frame_name, item) for item in inputs if isinstance(item, pd.DataFrame)]
    return [*((display_names[file.path], file) for file in files), *frames]


def _align_required_columns(
    tables: list[SourceTable], config: DataConfig, *, is_label_optional: bool
) -> None:
    """Give each column that the job names the same name in all `tables`, or raise if only some have it.

    Dropping it as an unshared column would hide which file lacks it. An optional label is filled with nulls,
    and the weight column of a file that has its own weights with ones.
    """
    for job_key, name in list_required_columns(config):
        matches = [match_names([name], table.columns).get(name) for table in tables]
        if (canonical_name := next(filter(None, matches), None)) is None:
            continue
        for table in (table for table, match in zip(tables, matches, strict=True) if match is None):
            if job_key == "data.label" and (table.file_label is not None or is_label_optional):
                table.columns[canonical_name] = pa.nulls(table.row_count, TEXT_TYPE)
            elif job_key == "data.weight" and table.row_weights is not None:
                table.columns[canonical_name] = np.ones(table.row_count, np.float32)
            else:
                raise make_missing_column_error(table.name, name, job_key, table.columns)
        for table in tables:
            if canonical_name not in table.columns:
                table.rename_columns([*tables[0].columns, canonical_name])


def _partition_columns(tables: list[SourceTable]) -> tuple[list[str], dict[str, UnsharedColumn]]:
    """Return the names of the columns that all `tables` have, and the other columns."""
    table_counts = Counter(name for table in tables for name in table.columns)
    shared_names = [name for name, count in table_counts.items() if count == len(tables)]
    if not shared_names:
        raise InputError(
            f"The files have no column in common ({tables[0].name}, {tables[-1].name}). "
            "Check that they are parts of one table, and that each has a header row."
        )
    unshared_columns = {
        name: UnsharedColumn(
            first_file=next(table.name for table in tables if name not in table.columns),
            other_file_count=len(tables) - count - 1,
        )
        for name, count in table_counts.items()
        if count < len(tables)
    }
    return shared_names, unshared_columns


def _check_ambiguous_numbers(
    tables: list[SourceTable],
    shared_names: list[str],
    config: DataConfig,
    column_types: Mapping[str, str] | None,
) -> None:
    """Raise AmbiguousNumberError if a column that the job uses has an undetermined decimal separator."""
    if not any(table.ambiguous_numbers for table in tables):
        return
    numeric_roles = (*config.score_columns, config.damage, config.weight, config.time)
    role_names = match_names([name for name in numeric_roles if name], shared_names).values()
    used_names = {*(shared_names if column_types is None else column_types), *role_names} & set(shared_names)
    used_names -= set(match_names(config.drop, shared_names).values())
    for table in tables:
        for name, example in table.ambiguous_numbers.items():
            if name in used_names:
                raise AmbiguousNumberError(
                    f'{table.name}, column "{name}": {example} is ambiguous: it could have a decimal '
                    'separator or a thousands separator. Set data.decimal = "." or data.decimal = "," to '
                    "the file's decimal separator."
                )


def _concatenate_tables(tables: list[SourceTable], names: list[str]) -> pd.DataFrame:
    """Return the columns `names` as one frame, removing them from `tables` to limit peak memory."""
    string_names = set().union(*(table.string_columns for table in tables))
    columns = {}
    for name in names:
        column = _convert_to_pandas(_concatenate_columns([table.columns.pop(name) for table in tables]))
        columns[name] = mark_as_strings(column) if name in string_names else column
    return pd.DataFrame(columns, copy=sum(table.row_count for table in tables) <= _MAX_CONSOLIDATED_ROWS)


def _concatenate_columns(columns: list[StoredColumn]) -> StoredColumn:
    """Concatenate `columns`, as text unless all are floats or all are timestamps."""
    if len(columns) == 1:
        return columns[0]
    dtype_kinds = {column.dtype.kind if isinstance(column, np.ndarray) else "text" for column in columns}
    if dtype_kinds in ({"f"}, {"M"}):
        return np.concatenate(columns)
    arrays = (pa.array(column) if isinstance(column, np.ndarray) else column for column in columns)
    return compress_text(concatenate_text([cast_to_text(array) for array in arrays]))


def _convert_to_pandas(column: StoredColumn) -> Any:
    if isinstance(column, np.ndarray):
        return pd.DatetimeIndex(column, tz="UTC").array if column.dtype.kind == "M" else column
    if isinstance(column, pa.DictionaryArray):
        categories = pd.Index(pd.array(column.dictionary, "str"))
        return pd.Categorical.from_codes(column.indices.fill_null(-1).to_numpy(), categories, validate=False)
    return pd.array(column, "str")


def _concatenate_weights(tables: list[SourceTable]) -> np.ndarray | None:
    weights = [table.row_weights for table in tables]
    if all(values is None for values in weights):
        return None
    return np.concatenate(
        [
            np.ones(table.row_count) if values is None else values
            for table, values in zip(tables, weights, strict=True)
        ]
    )


def describe_sources(tables: list[SourceTable], role: TableRole, first_row: int) -> list[Source]:
    """Return the record's entry for each of `tables`, whose rows are numbered from `first_row`."""
    start_indices = first_row + np.cumsum([0, *(table.row_count for table in tables[:-1])])
    return [
        Source(
            name=table.name,
            origin="file" if table.file else "dataframe",
            path=str(Path(table.file.path).absolute()) if table.file else None,
            sha256=table.sha256,
            bytes=table.size,
            role=role,
            first_row=int(start_index),
            rows=table.row_count,
            encoding=table.encoding,
            **(table.file.model_dump(exclude={"path"}, exclude_defaults=True) if table.file else {}),
        )
        for table, start_index in zip(tables, start_indices, strict=True)
    ]


def _build_file_labels(tables: list[SourceTable]) -> pd.Series | None:
    if all(table.file_label is None for table in tables):
        return None
    labels = pd.Categorical([table.file_label for table in tables])
    return pd.Series(labels.repeat([table.row_count for table in tables]))
