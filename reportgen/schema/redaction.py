"""Removes directory names, and therefore user names, from a record. The PDF attaches the record."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from reportgen.schema.documents import Document, select_values, update_values
from reportgen.schema.job import BASELINE_LINK_NAMES

REDACTED = "(redacted)"
FILE_PATH_KEYS = (
    *("job.data.files.*.path", "job.data.test.*.path", "job.data.production.*.path"),
    *("job.report.logo", "job.report.font"),
)
# Text from third-party libraries, or passed to them, which may contain any path.
LIBRARY_TEXT_KEYS = ("validation.candidates.*.error", "job.models.params", "job.compute.scheduler")
# Text that may quote `Source.name`.
SOURCE_NAME_KEYS = (
    *("data.unshared_columns.*.first_file", "checks.*.title", "checks.*.detail", "checks.*.advice"),
)
# A file name that is not UTF-8 has lone surrogates, which JSON cannot hold.
FILE_NAME_SECTIONS = ("job", "data.sources", "data.unshared_columns", "production_sources", "checks")
SURROGATE = re.compile(r"[\ud800-\udfff]")
# A directory name may contain spaces, so a match extends to the last slash before a quote or newline.
ABSOLUTE_PATH = re.compile(r"""(?:(?<![\w/:.<)])~?|(?<=://))/[^\s/'"](?:[^\n'"]*/)?[^\s'"]*""")


def redact_record(record: Document) -> None:
    """Reduce the paths in `record` to file names, and remove those that name a key or a directory."""
    redact_sources(record)
    for key_path in FILE_PATH_KEYS:
        update_values(record, key_path, _get_file_name)
    for key_path in LIBRARY_TEXT_KEYS:
        update_values(record, key_path, redact_absolute_paths)
    update_values(record, "job.signing.key", lambda _: REDACTED)
    run_names = (
        select_values(record, key) for key in ("baseline.reference_run.run", "monitoring.source.run")
    )
    baseline_name = next(chain(*run_names), REDACTED)
    update_values(
        record, "job.gate.no_worse_than", lambda name: name if name in BASELINE_LINK_NAMES else baseline_name
    )
    for key_path in FILE_NAME_SECTIONS:
        update_values(record, key_path, partial(_map_strings, transform=partial(SURROGATE.sub, "\ufffd")))


def redact_sources(record: Document) -> None:
    """Reduce the `path` of each source to a file name, and remove the directory from its `name`.

    The reader names inputs that share a file name `directory/name`. They become `name #1`, `name #2`.
    """
    new_names: dict[tuple[str, str], str] = {}
    file_counts: Counter[tuple[str, str]] = Counter()
    replacements: dict[str, str] = {}
    sources = [(source["role"], source) for source in select_values(record, "data.sources.*")]
    sources += [("production", source) for source in select_values(record, "production_sources.*")]
    for role, source in sources:
        if source["path"] is None:
            continue
        path = PurePosixPath(source["path"])
        qualified_name = f"{path.parent.name}/{path.name}"
        is_partition = source.get("partition") and "=" in path.parent.name  # It is a column's value.
        if qualified_name in source["name"] and not is_partition:
            if (role, source["path"]) not in new_names:
                file_counts[role, path.name] += 1
                new_names[role, source["path"]] = f"{path.name} #{file_counts[role, path.name]}"
            new_name = new_names[role, source["path"]]
            replacements.setdefault(qualified_name, new_name)
            source["name"] = source["name"].replace(qualified_name, new_name, 1)
        source["path"] = path.name
    if replacements:
        pattern = re.compile("|".join(map(re.escape, sorted(replacements, key=len, reverse=True))))
        for key_path in SOURCE_NAME_KEYS:
            update_values(record, key_path, lambda text: pattern.sub(lambda m: replacements[m[0]], text))


def redact_absolute_paths(value: Any) -> Any:
    """Return the JSON `value` with each absolute path in its strings replaced by REDACTED."""
    return _map_strings(value, partial(ABSOLUTE_PATH.sub, REDACTED))


def _map_strings(value: Any, transform: Callable[[str], str]) -> Any:
    match value:
        case str():
            return transform(value)
        case list():
            return [_map_strings(item, transform) for item in value]
        case dict():
            return {key: _map_strings(item, transform) for key, item in value.items()}
    return value


def _get_file_name(path: str) -> str:
    return PurePosixPath(path).name
