"""Size limits for input tables. Readers check them before parsing wherever the size is known."""

from reportgen.exceptions import InputError

GIB = 2**30
MAX_ROWS = 50_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 1_000_000_000
MAX_CELL_LENGTH = 1_000_000  # Characters.
MAX_BYTES = 16 * GIB
MAX_COMPRESSION_RATIO = 250  # Applies above 1 GiB. Sparse tables of zeros and ones reach about 200.
MAX_ARCHIVE_DEPTH = 3
MAX_JSON_DEPTH = 100
MAX_JSON_NAME_LENGTH = 1000  # Characters of a field's name, with those of its parents.
MAX_UNCHECKED_CELLS = 10_000_000  # A larger table must be in proportion to its file: see `check_density`.
STREAM_BATCH_CELLS = 4_000_000  # The size of a batch of a streamed table, to within a small factor.
MIN_STREAM_ROW_CELLS = 16  # A row of a narrower table counts as this many cells: its results need memory too.


def check_shape(source_name: str, row_count: int, column_count: int) -> None:
    """Raise InputError if the table exceeds MAX_COLUMNS, MAX_ROWS or MAX_CELLS."""
    if column_count > MAX_COLUMNS:
        raise InputError(
            f"{source_name} has {column_count:,} columns; the limit is {MAX_COLUMNS:,}. Export fewer columns."
        )
    if row_count > MAX_ROWS:
        raise InputError(
            f"{source_name} has {row_count:,} rows; the limit is {MAX_ROWS:,}. Use a sample of the rows."
        )
    if row_count * column_count > MAX_CELLS:
        raise InputError(
            f"{source_name} has {row_count:,} rows of {column_count:,} columns; the limit is "
            f"{MAX_CELLS:,} cells. Use a sample of the rows, or export fewer columns."
        )


def check_density(source_name: str, row_count: int, column_count: int, max_cells: int, advice: str) -> None:
    """Check the shape of a format that omits empty cells, so that a small file can span a huge table.

    `max_cells` is the cell count that the size of the file justifies.
    """
    max_cells = max(max_cells, MAX_UNCHECKED_CELLS)
    if row_count * column_count > max_cells:
        raise InputError(
            f"{source_name} spans at least {row_count:,} rows of {column_count:,} columns, nearly all empty; "
            f"the limit for a file of its size is {max_cells:,} cells. {advice}"
        )
    check_shape(source_name, row_count, column_count)


def check_size(source_name: str, size: int, compressed_size: int | None = None) -> None:
    """Raise InputError if `size` bytes exceed MAX_BYTES, or MAX_COMPRESSION_RATIO times `compressed_size`."""
    if size > MAX_BYTES:
        raise InputError(
            f"{source_name} is larger than {MAX_BYTES / GIB:g} GiB, the limit for one file. "
            "Convert it to Parquet, or use a sample of its rows."
        )
    if compressed_size is not None and size > max(GIB, MAX_COMPRESSION_RATIO * compressed_size):
        raise InputError(
            f"{source_name} decompresses to more than 1 GiB and more than {MAX_COMPRESSION_RATIO} times its "
            "compressed size, which is the limit. If it is a table, decompress it first."
        )


def check_archive_depth(source_name: str, depth: int) -> None:
    if depth > MAX_ARCHIVE_DEPTH:
        raise InputError(
            f"{source_name} has more than {MAX_ARCHIVE_DEPTH} nested archives or compression layers, "
            "which is the limit. Extract it first."
        )


def make_cell_length_error(location: str) -> InputError:
    return InputError(
        f"{location} has a cell of more than {MAX_CELL_LENGTH:,} characters, which is the limit. "
        "Shorten the cell, or check for an unclosed quote."
    )
