"""The absolute paths of a run's inputs, which are kept out of the record and therefore out of the PDF."""

import json
from collections.abc import Sequence

from reportgen.schema.dataset import Source
from reportgen.schema.migrations import parse_document
from reportgen.store.layout import CHECKSUMS_FILE, INPUT_PATHS_FILE, RECORD_FILE, parse_checksums
from reportgen.store.reader import IntegrityError, StoredRun


def serialize_input_paths(sources: Sequence[Source]) -> bytes:
    """Return input-paths.json: the path of each of `sources`, or null for one that is not a file."""
    return json.dumps({"paths": [source.path for source in sources]}, indent=1).encode() + b"\n"


def read_input_paths(run: StoredRun) -> list[str | None]:
    """Return the path of each of the record's `all_sources` at the time of the run; None if unknown."""
    source_count = len(run.record.all_sources)
    if INPUT_PATHS_FILE not in run.layout.removable_files:  # Format 1 has them in the unmigrated record.
        return [source["path"] for source in parse_document(run.read_file(RECORD_FILE))["data"]["sources"]]
    if not run.has_file(INPUT_PATHS_FILE):
        return [None] * source_count
    expected_digest = parse_checksums(run.read_file(CHECKSUMS_FILE)).get(INPUT_PATHS_FILE)
    if run.compute_digest(INPUT_PATHS_FILE) != expected_digest:
        raise IntegrityError(run.path, f"{INPUT_PATHS_FILE} does not match its hash in {CHECKSUMS_FILE}")
    try:  # json, unlike pydantic, round-trips the surrogate escapes of a path that is not UTF-8.
        document = json.loads(run.read_file(INPUT_PATHS_FILE))
    except ValueError, RecursionError:
        document = None
    match document:
        case {"paths": list(paths)} if len(paths) == source_count:
            if all(isinstance(path, str | None) for path in paths):
                return paths
    raise IntegrityError(run.path, f"{INPUT_PATHS_FILE} does not list one path for each input")
