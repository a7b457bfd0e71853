"""Expansion of file patterns, and opening of a file with its SHA-256 computed concurrently."""

import glob
import hashlib
import os
import stat
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from reportgen.dataset.io.directories import is_work_file, list_data_files, parse_partition
from reportgen.exceptions import InputError
from reportgen.formatting import suggest_name
from reportgen.schema.dataset import Source
from reportgen.schema.job import TableFile

_HASH_BLOCK_BYTES = 2**22
_RELATIVE_PATH_HINT = " Paths in a job file are relative to that file."


@dataclass
class HashedFile:
    stream: BinaryIO
    size: int  # Bytes.
    sha256: str = ""  # Set when the `open_hashed_file` block exits.


class _FileState(NamedTuple):
    size: int
    mtime_ns: int
    ctime_ns: int


class DataFile(TableFile):
    """One file of an entry of data.files, which may name a directory or a glob pattern."""

    partition: dict[str, str | None] = {}  # Constant columns, from directory names such as "site=east".


def restore_table_file(source: Source, path: Path | str) -> DataFile:
    """Return the input that reads the file at `path` as the recorded `source` was read."""
    options = source.model_dump(include={"label", "weight", "member", "sheet", "partition"})
    return DataFile(path=".", **options).model_copy(update={"path": str(path)})


def expand_patterns(files: Sequence[TableFile]) -> list[DataFile]:
    """Replace each directory and glob pattern in `files` by its files, sorted by name, without duplicates."""
    unique_files: dict[tuple[str, str | None, str | None], DataFile] = {}
    for file in files:
        for path, partition in _find_paths(file.path):
            data_file = DataFile.model_construct(**{"partition": partition, **dict(file), "path": path})
            first_file = unique_files.setdefault((os.path.realpath(path), file.member, file.sheet), data_file)
            if (first_file.label, first_file.weight) != (file.label, file.weight):
                raise InputError(f"{path} is listed twice, with different labels or weights. List it once.")
    return list(unique_files.values())


def make_display_names(files: Sequence[DataFile]) -> dict[str, str]:
    """Map each path to its file name, with its partition directories, or its parent if the name is shared."""
    name_counts = Counter(Path(path).name for path in {file.path for file in files})
    display_names = {}
    for file in files:
        path = Path(file.path)
        directory_count = len(file.partition) or int(name_counts[path.name] > 1)
        display_names[file.path] = (
            str(Path(*path.parts[-1 - directory_count :])).encode(errors="replace").decode()
        )
    return display_names


def _find_paths(pattern: str) -> list[tuple[str, dict[str, str | None]]]:
    """Return each file's path, with the partition values below the part of `pattern` that is literal."""
    if "\0" in pattern:
        raise InputError(f"{pattern!r} is not a valid path: it contains a NUL character.")
    root = Path(pattern)
    if root.is_dir():
        paths = list_data_files(root)
    elif os.path.lexists(root):
        return [(pattern, {})]
    else:
        # The existing prefix is taken literally, because the job's directory name may contain brackets.
        root = next((parent for parent in root.parents if parent.is_dir()), Path())
        relative_pattern = str(Path(pattern).relative_to(root))
        names = glob.glob(relative_pattern, root_dir=root, recursive=True)  # noqa: PTH207
        matches = [root / name for name in sorted(names) if not is_work_file(Path(name))]
        paths = [match for match in matches if not match.is_dir()] or [
            path for match in matches for path in list_data_files(match)
        ]
        if not paths:
            raise _make_not_found_error(pattern, root, relative_pattern)
    return [(str(path), parse_partition(path.relative_to(root))) for path in paths]


def _make_not_found_error(pattern: str, directory: Path, relative_pattern: str) -> InputError:
    if any(f"{scheme}:/" in pattern for scheme in ("http", "https", "s3", "gs", "ftp")):
        return InputError(f"{pattern} is a URL, and only local files are read. Download the file first.")
    if any(character in relative_pattern for character in "*?["):
        return InputError(f"No file matches {pattern}.{_RELATIVE_PATH_HINT}")
    sibling_names = glob.glob("*", root_dir=directory)  # noqa: PTH207
    hint = suggest_name(Path(relative_pattern).parts[0], sibling_names) or _RELATIVE_PATH_HINT
    return InputError(f"There is no file {pattern}.{hint}")


@contextmanager
def open_hashed_file(path: str) -> Iterator[HashedFile]:
    """Open `path`, and hash it in a thread while the caller parses it.

    Raises InputError if the file changes meanwhile, because the hash would not describe the parsed content.
    """
    with _open_regular_file(path) as stream, ThreadPoolExecutor(1) as executor:
        initial_state = _get_file_state(stream)
        file = HashedFile(stream, initial_state.size)
        stop_event = threading.Event()
        digest = executor.submit(_compute_sha256, stream.fileno(), stop_event)
        try:
            yield file
            file.sha256 = digest.result()
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
        finally:
            stop_event.set()
            if _get_file_state(stream) != initial_state:
                raise InputError(
                    f"{path} changed while it was being read. Run again once it is complete, or on a copy."
                )


def _open_regular_file(path: str) -> BinaryIO:
    try:
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise InputError(
                f"{path} is a pipe or a device, which cannot be verified later. Save it as a file."
            )
        return Path(path).open("rb")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _get_file_state(stream: BinaryIO) -> _FileState:
    status = os.fstat(stream.fileno())
    return _FileState(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _compute_sha256(descriptor: int, stop_event: threading.Event) -> str:
    """Hash the file with `pread`, which does not move the parser's file offset, until `stop_event` is set."""
    digest, offset = hashlib.sha256(), 0
    while not stop_event.is_set() and (block := os.pread(descriptor, _HASH_BLOCK_BYTES, offset)):
        digest.update(block)
        offset += len(block)
    return digest.hexdigest()
