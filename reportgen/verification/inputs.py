"""`verify --data`: finds a run's input files by hash, and makes them readable under their original names."""

import hashlib
import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from reportgen.exceptions import InputError
from reportgen.schema.dataset import Source
from reportgen.schema.job import Job, TableFile
from reportgen.schema.record import Record
from reportgen.store.input_paths import read_input_paths
from reportgen.store.reader import IntegrityError, StoredRun
from reportgen.verification.results import CheckUnavailableError
lazy from reportgen.dataset.io.files import restore_table_file
lazy from reportgen.dataset.io.stream import TableStream


class InputFile(NamedTuple):
    """One of a record's `all_sources`, and the file that has its hash."""

    source: Source
    path: Path
    is_production: bool = False


def locate_inputs(run: StoredRun, search_paths: Sequence[Path]) -> list[InputFile]:
    """Find each input at its original path, or else under any name in `search_paths`.

    Raises IntegrityError if an input was modified, and CheckUnavailableError if one cannot be checked.
    The demo table has no file: the model check regenerates it.
    """
    paths_by_size, compute_digest = _index_by_size(search_paths), cache(_compute_file_digest)
    inputs, modified_names, reasons = [], [], []
    sources = zip(run.record.all_sources, read_input_paths(run), strict=True)
    for index, (source, original_path) in enumerate(sources):
        if source.origin == "demo":
            continue
        candidates = [*([Path(original_path)] if original_path else []), *paths_by_size[source.bytes]]
        if path := next((path for path in candidates if compute_digest(path) == source.sha256), None):
            inputs.append(InputFile(source, path.resolve(), index >= len(run.record.data.sources)))
        elif reason := _get_unavailable_reason(run.record, source, original_path):
            reasons.append(reason)
        else:
            modified_names.append(source.name)
    if modified_names:
        raise IntegrityError(run.path, f"the content has changed since the run: {', '.join(modified_names)}")
    if reasons:
        raise CheckUnavailableError("; ".join(dict.fromkeys(reasons)))
    return inputs


@contextmanager
def restore_input_paths(job: Job, inputs: Sequence[InputFile]) -> Iterator[Job]:
    """Yield `job` with its tables replaced by temporary links to `inputs`, in the recorded order.

    Each link has the recorded file name, because the suffix selects the reader.
    """
    with tempfile.TemporaryDirectory(prefix="reportgen-") as root:
        tables: dict[str, list[TableFile]] = {"files": [], "test": [], "production": []}
        links: dict[tuple[Path, str, int], Path] = {}
        occurrences: Counter[tuple[object, ...]] = Counter()
        for source, path, is_production in inputs:
            job_key = "production" if is_production else {"data": "files", "test": "test"}[source.role]
            table_key = (path, job_key, source.member, source.sheet)
            link_key = (path, Path(source.path or source.name).name, occurrences[table_key])
            if link_key not in links:
                link = links[link_key] = Path(root, str(len(links)), link_key[1])
                link.parent.mkdir()
                # The reader merges links to one file, so a second input with equal content needs a copy.
                (shutil.copyfile if occurrences[table_key] else os.symlink)(path, link)
            occurrences[table_key] += 1
            tables[job_key].append(restore_table_file(source, links[link_key]))
        yield job.model_copy(update={"data": job.data.model_copy(update=tables)})


def _index_by_size(search_paths: Sequence[Path]) -> defaultdict[int | None, list[Path]]:
    paths_by_size: defaultdict[int | None, list[Path]] = defaultdict(list)
    for path in (path for root in search_paths for path in (root, *root.rglob("*"))):
        with suppress(OSError):
            paths_by_size[path.stat().st_size].append(path)
    return paths_by_size


def _compute_file_digest(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _get_unavailable_reason(record: Record, source: Source, original_path: str | None) -> str | None:
    """Return why `source` cannot be verified, or None if its content was modified."""
    if source.origin == "dataframe":
        return "the table was a DataFrame, which is not stored"
    if original_path is None:
        return f"the path of {source.name} is not stored, and no copy was found; specify --inputs"
    if not (Path(original_path).is_file() and os.access(original_path, os.R_OK)):
        return f"{original_path} is missing or unreadable, and no copy was found; specify --inputs"
    # Rows are counted, because a compressed or sorted table does not grow at its end.
    try:
        file = restore_table_file(source, original_path)
        row_count = sum(
            len(batch.frame) for batch in TableStream([file], record.job.data, record.data.feature_types)
        )
    except InputError:
        return None
    return f"{original_path} has grown since the run" if row_count > source.rows else None
