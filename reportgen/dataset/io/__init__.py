"""Reading of files and DataFrames into one table, with the provenance of each input.

`reader` concatenates the inputs, `stream` yields them in batches, `source` reads and hashes one input, and
`formats` selects the reader for its format. To add a format, write a function
`(InputStream, ReadRequest) -> ParsedTable` in a new module and list it with its signature
in `formats.FORMATS`.
"""

lazy from reportgen.dataset.io.base import (
    AmbiguousNumberError,
    MissingHeaderError,
    MultipleTablesError,
    TableMismatchError,
)
lazy from reportgen.dataset.io.reader import RawTable, TableInput, TableRole, read_tables
lazy from reportgen.dataset.io.stream import TableStream

__all__ = [
    "AmbiguousNumberError",
    "MissingHeaderError",
    "MultipleTablesError",
    "RawTable",
    "TableInput",
    "TableMismatchError",
    "TableRole",
    "TableStream",
    "read_tables",
]
