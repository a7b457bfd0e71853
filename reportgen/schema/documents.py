"""Edits of a parsed JSON document by key path. In a path, `*` matches every list item or object value."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

type Document = dict[str, Any]


def select_values(value: Any, path: str) -> Iterator[Any]:
    """Yield the non-null values at the dotted `path`, skipping absent and null parents."""
    if value is None:
        return
    if not path:
        yield value
        return
    key, _, remainder = path.partition(".")
    if key != "*":
        yield from select_values(value.get(key), remainder)
        return
    for child in value.values() if isinstance(value, dict) else value:
        yield from select_values(child, remainder)


def update_values(document: Document, path: str, transform: Callable[[Any], Any]) -> None:
    """Replace each non-null value at `path` with `transform(value)`. The last key of `path` is literal."""
    parent_path, _, key = path.rpartition(".")
    for parent in select_values(document, parent_path):
        if parent.get(key) is not None:
            parent[key] = transform(parent[key])


def rename_keys(document: Document, new_name_by_path: Mapping[str, str]) -> None:
    """Rename the last key of each path, in order, so a path must use the names that earlier items gave."""
    for path, new_name in new_name_by_path.items():
        parent_path, _, old_name = path.rpartition(".")
        for parent in select_values(document, parent_path):
            if old_name in parent:
                parent[new_name] = parent.pop(old_name)
