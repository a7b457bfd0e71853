"""Selection of one table among the members of an archive or the sheets of a workbook."""

import logging
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Literal

from reportgen.dataset.io.base import (
    MultipleTablesError,
    ParsedTable,
    ReadRequest,
    TableMismatchError,
    make_empty_input_error,
)
from reportgen.dataset.parsing.column_names import format_choices, make_unique_names, match_names
from reportgen.exceptions import InputError

logger = logging.getLogger(__name__)

_DOCUMENTATION_PREFIXES = ("readme", "license", "licence")


def is_documentation(path: str) -> bool:
    return PurePosixPath(path).name.lower().startswith(_DOCUMENTATION_PREFIXES)


def select_table(
    source_name: str,
    key: Literal["member", "sheet"],
    names: list[str],
    read_table: Callable[[str], ParsedTable],
    request: ReadRequest,
) -> ParsedTable:
    """Return `read_table(name)` for the name that `request` gives under `key`, or else for the only match.

    Raises MultipleTablesError if several of `names`, or none, hold a table that matches `request`.
    """
    if not names:
        raise make_empty_input_error(source_name)
    if (requested_name := getattr(request, key)) is not None:
        return read_table(_resolve_name(source_name, key, requested_name, names))
    if len(names) == 1:
        return read_table(names[0])
    candidates = _read_candidates(names, read_table, request)
    if len(candidates) == 1:
        [candidate] = candidates.values()
        if isinstance(candidate, InputError):
            raise candidate
        return candidate
    count_text = f"{len(candidates)} tables" if candidates else "no table"
    label_text = f' with a column "{request.label_column}"' if request.label_column else ""
    cell_counts = {
        name: table.row_count * len(table.column_names)
        for name, table in candidates.items()
        if isinstance(table, ParsedTable)
    }
    raise MultipleTablesError(
        f"{source_name} contains {count_text}{label_text}. "
        f"Set data.{key} to one of {format_choices(candidates or names)}.",
        key,
        max(cell_counts, key=lambda name: cell_counts[name], default=None),
    )


def _resolve_name(source_name: str, key: str, requested_name: str, names: list[str]) -> str:
    """Match `requested_name` exactly, else ignoring case and spacing, else by base name."""
    matches = (
        [name for name in names if name == requested_name]
        or list(match_names([requested_name], names).values())
        or [name for name in names if PurePosixPath(name).name == requested_name]
    )
    if len(matches) != 1:
        raise InputError(
            f'data.{key}: {source_name} has no {key} "{requested_name}". It has {format_choices(names)}.'
        )
    return matches[0]


def _read_candidates(
    names: list[str], read_table: Callable[[str], ParsedTable], request: ReadRequest
) -> dict[str, ParsedTable | InputError]:
    """Return the matching tables. A malformed one counts too: skipping it could select the wrong table."""
    candidates: dict[str, ParsedTable | InputError] = {}
    for name in names:
        if is_documentation(name):
            continue
        try:
            table = read_table(name)
        except TableMismatchError as error:
            logger.debug("Skipped %r: %s", name, error)
            continue
        except InputError as error:
            candidates[name] = error
            continue
        shared_count = len(match_names(request.column_types, make_unique_names(table.column_names)))
        if table.row_count and len(table.column_names) > 1 and 2 * shared_count >= len(request.column_types):
            candidates[name] = table
    return candidates
