"""Reader for Parquet files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import pyarrow as pa
lazy import pyarrow.parquet as pq

from reportgen.dataset.io.base import InputStream, ParsedTable, ReadRequest, make_corrupt_file_error
from reportgen.dataset.io.limits import MIN_STREAM_ROW_CELLS, STREAM_BATCH_CELLS, check_shape
from reportgen.dataset.parsing.column_names import make_unique_names
from reportgen.dataset.parsing.strings import ArrowColumn

_BATCH_CELLS = 10_000_000
_PANDAS_INDEX_NAME = re.compile(r"__index_level_\d+__")
_BUFFER_BYTES = 2**16  # Per column. Without a buffer, each column of a row group is read whole.


def read_parquet(source: InputStream, request: ReadRequest) -> ParsedTable:
    """Read the metadata now, and the columns when they are iterated. An unnamed pandas index is dropped."""
    file, schema = _open_file(source, buffer_size=0)
    row_count = file.metadata.num_rows
    check_shape(source.name, row_count, file.metadata.num_columns)
    columns = _iter_columns(source.name, file, schema.names)
    return ParsedTable(source.name, _list_column_names(schema), columns, row_count)


def iter_parquet_batches(source: InputStream, request: ReadRequest) -> Iterator[ParsedTable]:
    """Yield record batches. A column that `request` does not select is not read, and is null."""
    file, schema = _open_file(source, buffer_size=_BUFFER_BYTES)
    check_shape(source.name, 0, file.metadata.num_columns)
    column_names = _list_column_names(schema)
    if not file.metadata.num_rows or not column_names:
        yield read_parquet(source, request)
        return
    unique_names = make_unique_names(column_names)
    selected_names, remaining_names = request.select_columns(unique_names), iter(unique_names)
    field_names, read_names = [], []
    for field in schema:
        leaf_names = list(islice(remaining_names, len(_list_column_names(pa.schema([field])))))
        if _has_duplicates(schema.names) or not selected_names.isdisjoint(leaf_names):
            field_names.append(field.name)
            read_names += leaf_names
    batch_size = max(1, STREAM_BATCH_CELLS // max(len(read_names), MIN_STREAM_ROW_CELLS))
    with _translate_errors(source.name):
        for batch in file.iter_batches(
            batch_size, columns=None if _has_duplicates(field_names) else field_names
        ):
            cells = dict(zip(read_names, _extract_columns(pa.table(batch), field_names), strict=True))
            columns = [cells.get(name, pa.nulls(len(batch))) for name in unique_names]
            yield ParsedTable(source.name, column_names, columns, len(batch))


@contextmanager
def _translate_errors(source_name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise make_corrupt_file_error(source_name, "Parquet file", error) from None


def _open_file(source: InputStream, buffer_size: int) -> tuple[pq.ParquetFile, pa.Schema]:
    with _translate_errors(source.name):
        file = pq.ParquetFile(
            source.stream,
            buffer_size=buffer_size,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # In nanoseconds, Spark's 9999-12-31 overflows to 1816.
            page_checksum_verification=True,
        )
        fields = [field for field in file.schema_arrow if not _PANDAS_INDEX_NAME.fullmatch(field.name)]
        _list_column_names(pa.schema(fields))  # Fails if a nested name is not UTF-8.
    return file, pa.schema(fields)


def _list_column_names(schema: pa.Schema) -> list[str]:
    return list(flatten_structs(pa.Table.from_batches([], schema)).column_names)


def _has_duplicates(field_names: list[str]) -> bool:
    """Fields with equal names cannot be selected by name."""
    return len(set(field_names)) < len(field_names)


def flatten_structs(table: pa.Table) -> pa.Table:
    """Replace each struct column, at any depth, by one column per field, named "outer.inner"."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _iter_columns(source_name: str, file: pq.ParquetFile, field_names: list[str]) -> Iterator[ArrowColumn]:
    """Read a few fields at a time, so that each column is downcast before the next batch is read."""
    has_duplicates = _has_duplicates(field_names)
    batch_size = (
        len(field_names) if has_duplicates else max(1, _BATCH_CELLS // max(1, file.metadata.num_rows))
    )
    for start in range(0, len(field_names), batch_size):
        batch_names = field_names[start : start + batch_size]
        with _translate_errors(source_name):
            table = file.read(None if has_duplicates else batch_names)
            if len(table) != file.metadata.num_rows:
                raise ValueError(f"it has {len(table):,} rows, but declares {file.metadata.num_rows:,}")
            columns = _extract_columns(table, batch_names)
        yield from columns


def _extract_columns(table: pa.Table, field_names: list[str]) -> list[ArrowColumn]:
    table.validate(full=True)
    requested_names = set(field_names)  # Selecting "a.b" also returns the field b of a struct "a".
    indices = [index for index, name in enumerate(table.column_names) if name in requested_names]
    return list(flatten_structs(table.select(indices)).columns)
