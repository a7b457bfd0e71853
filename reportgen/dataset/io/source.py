"""Reading and hashing of one input: a file or a DataFrame."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.dataset.io.base import InputStream, ParsedTable, ReadRequest
from reportgen.dataset.io.column_builder import ColumnBuilder, StoredColumn
from reportgen.dataset.io.dataframe import read_dataframe
from reportgen.dataset.io.files import DataFile, open_hashed_file
from reportgen.dataset.io.formats import iter_stream_batches, read_stream
from reportgen.dataset.io.sample_file import remove_formula_guards
from reportgen.dataset.parsing.column_names import (
    list_required_columns,
    make_unique_names,
    match_names,
    normalize_name,
)
from reportgen.dataset.parsing.numbers import clip_infinities
from reportgen.dataset.parsing.strings import (
    TEXT_TYPE,
    ArrowColumn,
    cast_to_text,
    concatenate_text,
    decode_dictionary,
)
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig, TableFile

type TableInput = TableFile | pd.DataFrame


@dataclass
class SourceTable:
    """The columns of one input, with its provenance."""

    name: str  # The file name, with its archive member or sheet.
    columns: dict[str, StoredColumn]
    ambiguous_numbers: dict[str, str]  # An example cell per column with an undetermined decimal separator.
    row_count: int
    ignored_row_count: int
    encoding: str | None = None
    string_columns: set[str] = field(default_factory=set)  # Declared as non-numeric by the file.
    instance_weights: np.ndarray | None = None
    file: DataFile | None = None  # None for a DataFrame.
    sha256: str = ""
    size: int | None = None  # Bytes on disk.

    @property
    def file_label(self) -> str | None:
        """The label that the job assigns to every row of this file."""
        return self.file.label if self.file else None

    @property
    def row_weights(self) -> np.ndarray | None:
        """The job's weight for this file times the file's own instance weights. None without either."""
        if self.file is None or self.file.weight is None:
            return self.instance_weights
        return self.file.weight * (
            np.ones(self.row_count) if self.instance_weights is None else self.instance_weights
        )

    def rename_columns(self, target_names: Sequence[str]) -> None:
        """Rename each column that matches one of `target_names`, ignoring case and spacing, to that name."""
        renames = {name: target for target, name in match_names(target_names, self.columns).items()}
        self.columns = {renames.get(name, name): column for name, column in self.columns.items()}
        self.string_columns = {renames.get(name, name) for name in self.string_columns}
        self.ambiguous_numbers = {
            renames.get(name, name): example for name, example in self.ambiguous_numbers.items()
        }


def read_source(
    name: str,
    table_input: DataFile | pd.DataFrame,
    config: DataConfig,
    column_types: Mapping[str, str] | None,
) -> SourceTable:
    """Read `table_input`. The label column is required unless `column_types` or a file label is given."""
    label_column = config.label if column_types is None else None
    request = ReadRequest(config, label_column, column_types or {})
    if isinstance(table_input, pd.DataFrame):
        source = _build_source(read_dataframe(name, table_input, request), request)
        source.sha256 = _hash_columns(source.columns)
        return source
    request = _adapt_request(request, table_input)
    with open_hashed_file(table_input.path) as file:
        table = read_stream(InputStream(name, file.stream, config.encoding), request)
        source = _build_source(table, request, table_input)
    source.sha256, source.size = file.sha256, file.size
    pa.default_memory_pool().release_unused()
    return source


def iter_source_parts(name: str, data_file: DataFile, request: ReadRequest) -> Iterator[SourceTable]:
    """Yield consecutive parts of `data_file`. The last has no rows, and holds the file's hash and size."""
    request = _adapt_request(request, data_file)
    with open_hashed_file(data_file.path) as file:
        stream = InputStream(name, file.stream, request.config.encoding)

        @cache
        def count_file_notations() -> dict[str, np.ndarray]:
            """Read every column of the file once more: any of them may show the decimal separator."""
            full_request, totals = replace(request, selected_names=None), dict[str, np.ndarray]()
            for table in map(remove_formula_guards, iter_stream_batches(stream, full_request)):
                for column, counts in _fill_builder(table, full_request, data_file).notation_counts.items():
                    totals[column] = totals.get(column, 0) + counts
            return totals

        for table in iter_stream_batches(stream, request):
            yield _build_source(table, request, data_file, count_file_notations)
    yield SourceTable(
        table.source_name, {}, {}, 0, 0, table.encoding, file=data_file, sha256=file.sha256, size=file.size
    )


def iter_unconverted_parts(name: str, data_file: DataFile, request: ReadRequest) -> Iterator[ParsedTable]:
    """Yield the rows of `iter_source_parts` with every column, each cell as the file stores it."""
    request = replace(_adapt_request(request, data_file), selected_names=None)
    with open_hashed_file(data_file.path) as file:
        for table in iter_stream_batches(InputStream(name, file.stream, request.config.encoding), request):
            names, columns = _list_columns(remove_formula_guards(table), data_file)
            yield replace(table, column_names=names, columns=columns)


def _adapt_request(request: ReadRequest, file: DataFile) -> ReadRequest:
    has_label = file.label is not None or match_names([request.label_column or ""], file.partition)
    return replace(
        request,
        label_column=None if has_label else request.label_column,
        member=file.member or request.config.member,
        sheet=file.sheet or request.config.sheet,
    )


def _list_columns(table: ParsedTable, file: DataFile | None) -> tuple[list[str], Iterator[ArrowColumn]]:
    """Return the unique names and the cells of the columns of `table`, then of the partition of `file`."""
    names = make_unique_names(table.column_names)
    partition = {normalize_name(name): value for name, value in (file.partition if file else {}).items()}
    for name in match_names(partition, names):  # The file's own column takes precedence.
        del partition[name]
    constants = (pa.repeat(pa.scalar(value, TEXT_TYPE), table.row_count) for value in partition.values())
    return [*names, *partition], chain(table.columns, constants)


def _fill_builder(table: ParsedTable, request: ReadRequest, file: DataFile | None) -> ColumnBuilder:
    """Convert the columns that `request` selects, among those of `table` and the partition of `file`."""
    names, columns = _list_columns(table, file)
    selected_names = request.select_columns(names)
    score_names = match_names(request.config.score_columns, names).values()
    text_columns = _select_text_columns(names, request) | {names[index] for index in table.string_indices}
    builder = ColumnBuilder(table.source_name, table.row_count, text_columns)
    builder.add_columns(
        (name, clip_infinities(decode_dictionary(cells)) if name in score_names else cells)
        for name, cells in zip(names, columns, strict=True)
        if name in selected_names
    )
    return builder


def _build_source(
    table: ParsedTable,
    request: ReadRequest,
    file: DataFile | None = None,
    count_file_notations: Callable[[], Mapping[str, np.ndarray]] | None = None,
) -> SourceTable:
    table = remove_formula_guards(table)
    names, builder = make_unique_names(table.column_names), _fill_builder(table, request, file)
    ambiguous_numbers = {}
    if table.decimal_separator != ".":  # Ambiguous cells are first parsed with a decimal point.
        ambiguous_numbers = builder.resolve_ambiguous_numbers(
            table.delimiter, request.config.decimal, count_file_notations
        )
    # A trailing delimiter produces an unnamed, empty column, which is dropped unless it is selected.
    columns = {
        name: builder.columns[name]
        for name, raw_name in zip(names, table.column_names, strict=True)
        if name in builder.columns
        and (raw_name.strip() or request.selected_names or not _is_empty(builder.columns[name]))
    }
    partition_names = map(normalize_name, file.partition if file else {})
    columns |= {name: builder.columns[name] for name in partition_names if name in builder.columns}
    _check_duplicate_names(table, names, request.config)
    return SourceTable(
        table.source_name,
        columns,
        ambiguous_numbers,
        table.row_count,
        table.ignored_row_count,
        table.encoding,
        {names[index] for index in table.string_indices},
        table.weights,
        file,
    )


def _select_text_columns(names: list[str], request: ReadRequest) -> set[str]:
    """Return the columns of `names` that must not be parsed as numbers, so that "007" stays "007"."""
    config = request.config
    time_column = config.time if config.date_format else None  # 01022026 must keep its leading zero.
    role_columns = [
        name
        for name in (config.label, config.id, config.group, time_column, *config.case, *config.slices)
        if isinstance(name, str)
    ]
    text_features = [
        name for name, column_type in request.column_types.items() if column_type in ("category", "text")
    ]
    return {*match_names(role_columns, names).values(), *match_names(text_features, names).values()}


def _is_empty(column: StoredColumn) -> bool:
    if isinstance(column, np.ndarray):
        return bool(np.isnan(column).all())
    return not any(cell.strip() for cell in cast_to_text(column.unique()[:5]).drop_null().to_pylist())


def _check_duplicate_names(table: ParsedTable, unique_names: list[str], config: DataConfig) -> None:
    name_counts = Counter(map(normalize_name, table.column_names))
    for job_key, name in list_required_columns(config):
        match = match_names([name], unique_names).get(name)
        if match and name_counts[match] > 1 and job_key != "data.keep":
            raise InputError(
                f'{job_key}: {table.source_name} has {name_counts[match]} columns named "{match}". '
                "Rename all but one."
            )


def _hash_columns(columns: dict[str, StoredColumn]) -> str:
    """Return the SHA-256 that identifies a DataFrame in the record. Stored runs depend on this encoding."""
    digest = hashlib.sha256()
    for name, column in columns.items():
        digest.update(f"{name!r} {len(column)}".encode())
        for buffer in _get_canonical_buffers(column):
            digest.update(buffer)
    return digest.hexdigest()


def _get_canonical_buffers(column: StoredColumn) -> list[Any]:
    if not isinstance(column, np.ndarray):
        text = concatenate_text([cast_to_text(column).fill_null("")])
        offsets = np.frombuffer(text.buffers()[1], np.int64, len(text) + 1)
        return [offsets, memoryview(text.buffers()[2] or b"")[: offsets[-1]]]
    # NaN has many bit patterns. Infinity has one, and does not occur in a stored column.
    values = np.nan_to_num(column, nan=np.inf) if column.dtype.kind == "f" else column
    return [values.dtype.str.encode(), values.tobytes()]
