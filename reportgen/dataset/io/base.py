"""The interface between the format registry and the readers, and the errors that readers raise."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import BinaryIO

import numpy as np

from reportgen.dataset.io.encoding import DecodedText, transcode_to_utf8
from reportgen.dataset.parsing.column_names import (
    make_missing_column_error,
    make_name_key,
    make_unique_names,
    match_names,
)
from reportgen.dataset.parsing.strings import ArrowColumn
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig

_PREFIX_BYTES = 512
_BLOCK_BYTES = 2**24


class TableMismatchError(InputError):
    """The input is not a table, or lacks the label column. Such an archive member or sheet is skipped."""


class MissingHeaderError(TableMismatchError):
    """The first row holds data, but data.header is true."""


class AmbiguousNumberError(InputError):
    """A column's decimal separator cannot be determined without data.decimal."""


class MultipleTablesError(InputError):
    """An archive or workbook does not have exactly one member or sheet that matches the request."""

    def __init__(self, message: str, key: str = "", largest_name: str | None = None) -> None:
        super().__init__(message)
        self.key = key  # The key of [data] that selects one: "member" or "sheet".
        self.largest_name = largest_name  # The match with the most cells.


@dataclass(frozen=True)
class InputStream:
    """The bytes of a file, or of a decompressed file or archive member."""

    name: str  # For messages: the file name, with its archive member.
    stream: BinaryIO  # Seekable.
    encoding: str | None = None  # None detects it.
    depth: int = 0  # The number of enclosing archives and compression layers.

    @cached_property
    def size(self) -> int:
        size = self.stream.seek(0, io.SEEK_END)
        self.stream.seek(0)
        return size

    @cached_property
    def prefix(self) -> bytes:
        """The leading bytes, which identify a binary format."""
        return self.read_bytes(_PREFIX_BYTES)

    @cached_property
    def decoded_text(self) -> DecodedText:
        """The whole content as UTF-8, with its original encoding."""
        decoded_text = transcode_to_utf8(self.name, self.read_bytes(), self.encoding)
        if decoded_text is None:
            raise TableMismatchError(
                f"{self.name} is not text in an encoding that can be detected. If it is text, set "
                'data.encoding, as in "cp1251". Otherwise export the table as CSV or Parquet.'
            )
        return decoded_text

    @property
    def utf8_content(self) -> bytes:
        return self.decoded_text.content

    def iter_line_blocks(self) -> Iterator[bytes]:
        """Yield the undecoded content in blocks of whole lines. Several iterators may be interleaved."""
        offset = 0
        while offset < self.size:
            self.stream.seek(offset)
            block = self.stream.read(_BLOCK_BYTES) + self.stream.readline()
            if not block:  # The file was truncated, which `open_hashed_file` reports.
                return
            offset += len(block)
            yield block

    def read_bytes(self, max_size: int = -1) -> bytes:
        """Return up to `max_size` bytes from the start, by default all, and rewind the stream."""
        self.stream.seek(0)
        content = self.stream.read(max_size)
        self.stream.seek(0)
        return content

    def make_nested_stream(self, name: str, stream: BinaryIO) -> InputStream:
        """Return the input for `stream`, which was extracted from this one."""
        return replace(self, name=name, stream=stream, depth=self.depth + 1)


@dataclass(frozen=True)
class ReadRequest:
    """What the caller expects of one input. Readers use it to find the header, member or sheet."""

    config: DataConfig
    label_column: str | None = None  # Required, unless None.
    column_types: Mapping[str, str] = field(default_factory=dict)  # Of the training table, if already read.
    member: str | None = None
    sheet: str | None = None
    selected_names: Sequence[str] | None = None  # The only columns that are needed. None selects all.

    @cached_property
    def expected_name_keys(self) -> set[str]:
        """The `make_name_key` values of the column names that identify the header row."""
        if self.label_column:
            return {make_name_key(self.label_column)}
        names = [*self.column_types, self.config.label, *self.config.score_columns]
        return {make_name_key(name) for name in names if name}

    def select_columns(self, unique_names: Sequence[str]) -> set[str]:
        """Return the needed columns among `unique_names`: at least one, so that rows can be counted."""
        if self.selected_names is None:
            return set(unique_names)
        return set(match_names(self.selected_names, unique_names).values() or unique_names[:1])

    def check_label_column(self, source_name: str, column_names: Sequence[str]) -> None:
        """Raise TableMismatchError if `label_column` matches none of the raw `column_names`."""
        if self.label_column is None:
            return
        names = make_unique_names(column_names)
        if not match_names([self.label_column], names):
            raise TableMismatchError(
                str(make_missing_column_error(source_name, self.label_column, "data.label", names))
            )


@dataclass
class ParsedTable:
    """A reader's result: Arrow columns of any type. Text is parsed as numbers and dates later."""

    source_name: str  # The file name, with its archive member or sheet.
    column_names: list[str]  # As in the file: possibly empty, padded or duplicated.
    columns: Iterable[ArrowColumn]  # Consumed once, in order, so that each can be freed after conversion.
    row_count: int
    delimiter: str | None = None  # Evidence for the decimal separator.
    ignored_row_count: int = 0  # Repeated headers, and rows of units or totals.
    encoding: str | None = None  # Of a text format.
    decimal_separator: str | None = None  # If the format specifies one.
    string_indices: frozenset[int] = frozenset()  # Columns that the file declares as non-numeric.
    weights: np.ndarray | None = None  # Of shape (row_count,), if the format stores them beside the columns.


type TableReader = Callable[[InputStream, ReadRequest], ParsedTable]
# Yields consecutive parts of bounded size, and at least one.
type BatchReader = Callable[[InputStream, ReadRequest], Iterator[ParsedTable]]


def make_corrupt_file_error(source_name: str, format_name: str, cause: BaseException) -> InputError:
    return InputError(
        f"{source_name} cannot be read as a {format_name}: {str(cause).strip().rstrip('.')}. "
        "It may be corrupt, truncated or password-protected; export or copy it again."
    )


def make_empty_input_error(source_name: str) -> TableMismatchError:
    return TableMismatchError(f"{source_name} is empty. Export the table again.")
