"""Reads the drawn rows again with all their columns, as text, and writes them as CSV."""

import codecs
import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from reportgen.dataset.io.base import ReadRequest
from reportgen.dataset.io.files import DataFile
from reportgen.dataset.io.reader import list_named_inputs
from reportgen.dataset.io.sample_file import add_formula_guards
from reportgen.dataset.io.source import iter_unconverted_parts
from reportgen.dataset.parsing.column_names import match_names
from reportgen.dataset.parsing.strings import TEXT_TYPE, ArrowColumn, cast_to_text, decode_dictionary
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig, TableFile

MAX_SAMPLE_BYTES = 2**29  # The rows are shuffled in memory.
CELLS_PER_WRITE = 1_000_000


@dataclass(frozen=True)
class DrawnRows:
    table: pa.Table  # Text. A column that an input lacks is null in its rows.
    input_row_count: int
    delimiter: str  # Of the output. A semicolon is kept, since it is evidence of decimal commas.


def read_drawn_rows(
    files: Sequence[TableFile], config: DataConfig, column_types: Mapping[str, str], row_indices: np.ndarray
) -> DrawnRows:
    """Return the rows of `files` at the increasing `row_indices`."""
    request, first_row, byte_count, delimiters = ReadRequest(config, None, column_types), 0, 0, set()
    tables: list[pa.Table] = []
    known_names: dict[str, None] = {}
    for name, data_file in list_named_inputs(files, "data"):
        assert isinstance(data_file, DataFile)
        for part in iter_unconverted_parts(name, data_file, request):
            start, stop = np.searchsorted(row_indices, [first_row, first_row + part.row_count])
            indices = row_indices[start:stop] - first_row
            # Later inputs take the first one's spelling of a name.
            spellings = {own: known for known, own in match_names(known_names, part.column_names).items()}
            names = [spellings.get(own, own) for own in part.column_names]
            known_names |= dict.fromkeys(names)
            tables.append(pa.table([_take_text(cells, indices) for cells in part.columns], names=names))
            first_row += part.row_count
            delimiters.add(part.delimiter)
            if (byte_count := byte_count + tables[-1].nbytes) > MAX_SAMPLE_BYTES:
                raise make_sample_size_error(len(row_indices))
    table = pa.concat_tables(tables, promote_options="default")
    return DrawnRows(table, first_row, ";" if ";" in delimiters else ",")


def make_sample_size_error(row_count: int) -> InputError:
    return InputError(
        f"The sample has at least {row_count:,} rows, and exceeds the limit of {MAX_SAMPLE_BYTES >> 20} MiB. "
        "Lower --size, or export fewer columns."
    )


def _take_text(cells: ArrowColumn, indices: np.ndarray) -> pa.Array:
    if cells.type == pa.string_view():  # `take` has no kernel for it.
        cells = cells.cast(TEXT_TYPE)
    return cast_to_text(decode_dictionary(cells.take(indices)))


def write_rows(table: pa.Table, file: BinaryIO, delimiter: str) -> None:
    """Write the text columns of `table` as UTF-8 CSV, with formula guards."""
    csv.writer(codecs.getwriter("utf-8")(file), delimiter=delimiter).writerows(_iter_records(table))


def _iter_records(table: pa.Table) -> Iterator[Sequence[str | None]]:
    yield add_formula_guards(pa.array(table.column_names)).to_pylist()
    for batch in table.to_batches(max(CELLS_PER_WRITE // table.num_columns, 1)):
        yield from zip(*(add_formula_guards(column).to_pylist() for column in batch.columns), strict=True)
