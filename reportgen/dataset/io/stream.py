"""Reading of unlabelled tables of any length, in batches of bounded size."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

import pandas as pd

from reportgen.dataset.io.base import ReadRequest
from reportgen.dataset.io.files import DataFile
from reportgen.dataset.io.limits import MIN_STREAM_ROW_CELLS, STREAM_BATCH_CELLS
from reportgen.dataset.io.reader import (
    RawTable,
    TableRole,
    combine_tables,
    describe_sources,
    list_named_inputs,
)
from reportgen.dataset.io.source import SourceTable, TableInput, iter_source_parts, read_source
from reportgen.dataset.parsing.column_names import make_missing_column_error, match_names
from reportgen.schema.dataset import Source
from reportgen.schema.job import DataConfig


class TableStream:
    """Iterates over the rows of `inputs` as `RawTable` batches, with the values that `read_tables` gives.

    Parquet and UTF-8 delimited text are read in parts; any other input is read whole. Only the columns of
    `column_types`, data.id, data.score and `extra_columns` are converted. The `sources` of a batch only name
    its inputs. The stream's own `sources`, with hashes and row counts, are complete after the last batch.
    """

    def __init__(
        self,
        inputs: Sequence[TableInput],
        config: DataConfig,
        column_types: Mapping[str, str],
        role: TableRole = "data",
        extra_columns: Sequence[str] = (),
    ) -> None:
        self.sources: list[Source] = []
        self._named_inputs = list_named_inputs(inputs, role)
        self._role = role
        self._selected_names = list(
            dict.fromkeys([*column_types, *filter(None, [config.id, *config.score_columns]), *extra_columns])
        )
        self._request = ReadRequest(config, None, column_types, selected_names=self._selected_names)

    @property
    def paths(self) -> list[str]:
        """The input files, after the expansion of directories and glob patterns."""
        return [item.path for _, item in self._named_inputs if not isinstance(item, pd.DataFrame)]

    def __iter__(self) -> Iterator[RawTable]:
        first_row, first_batch_columns = 0, None
        for parts in _group_parts(self._iter_parts()):
            batch = combine_tables(
                [part for part in parts if part.row_count] or parts,
                self._request.config,
                self._role,
                first_row,
                self._request.column_types,
            )
            columns = (batch.sources[0].name, list(batch.frame))
            first_batch_columns = first_batch_columns or columns
            self._check_columns(*columns, first_batch_columns[1])
            self._check_columns(*first_batch_columns, columns[1])
            first_row += len(batch.frame)
            yield batch

    def iter_heads(self) -> Iterator[RawTable]:
        """Yield the first part of each input that has rows, so that its columns can be checked early."""
        for name, item in self._named_inputs:
            with closing(self._iter_input_parts(name, item)) as parts:
                head = next(parts)
            if head.row_count:
                yield combine_tables([head], self._request.config, self._role, 0, self._request.column_types)

    def _iter_input_parts(self, name: str, item: DataFile | pd.DataFrame) -> Generator[SourceTable]:
        if isinstance(item, pd.DataFrame):
            yield read_source(name, item, self._request.config, self._request.column_types)
        else:
            yield from iter_source_parts(name, item, self._request)

    def _check_columns(self, source_name: str, column_names: list[str], other_names: list[str]) -> None:
        """Raise InputError if a batch lacks an optional column that another has: its output would differ."""
        config, matches = self._request.config, match_names(self._selected_names, column_names)
        for name in match_names(self._selected_names, other_names):
            if name not in matches and name not in self._request.column_types:
                job_key = (
                    "data.id"
                    if name == config.id
                    else "data.score"
                    if name in config.score_columns
                    else "data"
                )
                raise make_missing_column_error(source_name, name, job_key, column_names)

    def _iter_parts(self) -> Iterator[SourceTable]:
        self.sources, first_row = [], 0
        for name, item in self._named_inputs:
            row_count = 0
            for part in self._iter_input_parts(name, item):
                row_count += part.row_count
                yield part
            self.sources += describe_sources([replace(part, row_count=row_count)], self._role, first_row)
            first_row += row_count


def _group_parts(parts: Iterator[SourceTable]) -> Iterator[list[SourceTable]]:
    """Group `parts` into batches. No batch is short, since a few rows are no evidence of a column's type."""
    full_batch: list[SourceTable] = []
    batch: list[SourceTable] = []
    cell_count = 0
    for part in parts:
        batch.append(part)
        cell_count += part.row_count * max(len(part.columns), MIN_STREAM_ROW_CELLS)
        if cell_count > STREAM_BATCH_CELLS / 2:
            if full_batch:
                yield full_batch
            full_batch, batch, cell_count = batch, [], 0
    yield full_batch + batch
