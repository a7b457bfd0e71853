"""Discovery of the data files of a directory, and of the Hive partition values in their paths."""

from pathlib import Path

import pyarrow as pa
lazy import pyarrow.dataset as ds

from reportgen.dataset.io.table_selection import is_documentation
from reportgen.exceptions import InputError

# These table formats keep deleted rows on disk, and only their log identifies the current files.
_TRANSACTION_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
_WORK_DIRECTORIES = frozenset({"_temporary", "_delta_log", "_spark_metadata"})


def list_data_files(directory: Path) -> list[Path]:
    """Return the files at any depth of `directory`, by name. Names that start with "." or "_" are skipped."""
    for pattern, table_format in _TRANSACTION_LOGS.items():
        if any(directory.glob(pattern)):
            raise InputError(
                f"{directory} is a {table_format} table, whose files may hold deleted rows. "
                "Export its current version as plain Parquet."
            )
    try:
        # With a schema, no file is opened, so the files may have any format.
        names = ds.dataset(str(directory.absolute()), schema=pa.schema([])).files
        paths = [directory / Path(name).relative_to(directory.absolute()) for name in sorted(names)]
        paths = [path for path in paths if path.stat().st_size and not is_documentation(path.name)]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"The directory {directory} cannot be listed: {error}.") from None
    if not paths:
        raise InputError(f"{directory} is a directory without data files. Name a table or its directory.")
    return paths


def is_work_file(relative_path: Path) -> bool:
    """Return whether a glob match is a marker or temporary file of Spark or Hadoop, or Excel's lock file."""
    is_marker = relative_path.name.startswith("_") and not relative_path.suffix
    return (
        is_marker
        or relative_path.name.startswith("~$")
        or not _WORK_DIRECTORIES.isdisjoint(relative_path.parts)
    )


def parse_partition(relative_path: Path) -> dict[str, str | None]:
    """Return the columns that directory names such as "site=east" define, with None for Hive's null."""
    partition: dict[str, str | None] = {}
    for segment in relative_path.parent.parts:
        name, separator, _ = segment.partition("=")
        if name and separator:
            try:
                expression = ds.HivePartitioning(pa.schema({name: pa.string()})).parse(f"/{segment}/")
                partition[name] = ds.get_partition_keys(expression).get(name)
            except (pa.ArrowException, ValueError) as error:
                raise InputError(
                    f"The directory name {segment!r} is not a valid partition: {error}."
                ) from None
    return partition
