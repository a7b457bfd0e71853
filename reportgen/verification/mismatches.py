"""Compares recorded JSON values with recomputed ones."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

# Allows for rounding on another processor or library version, and is far below any printed digit.
RELATIVE_TOLERANCE = 1e-9
ABSOLUTE_TOLERANCE = 1e-12
MAX_LISTED_MISMATCHES = 3


class Mismatch(NamedTuple):
    key_path: str  # For example, "options[0].test.tp".
    recorded: Any
    recomputed: Any


def find_mismatches(
    recorded: Any, recomputed: Any, key_path: str = "", *, is_partial: bool = False
) -> Iterator[Mismatch]:
    """Yield the leaves that differ. With `is_partial`, keys that `recomputed` lacks are ignored."""
    if isinstance(recorded, dict) and isinstance(recomputed, dict):
        for key in recomputed if is_partial else recorded | recomputed:
            child_path = f"{key_path}.{key}".lstrip(".")
            yield from find_mismatches(
                recorded.get(key), recomputed.get(key), child_path, is_partial=is_partial
            )
    elif isinstance(recorded, list) and isinstance(recomputed, list) and len(recorded) == len(recomputed):
        for index, item in enumerate(recorded):
            yield from find_mismatches(item, recomputed[index], f"{key_path}[{index}]", is_partial=is_partial)
    elif not _are_equal(recorded, recomputed):
        yield Mismatch(key_path, recorded, recomputed)


def format_mismatches(mismatches: Sequence[Mismatch], source_name: str = "scores") -> str:
    """Describe the first few `mismatches`. `source_name` is the plural noun for what was recomputed from."""
    parts = [
        f"{key_path} is {_format_value(recorded)}, but the {source_name} give {_format_value(recomputed)}"
        for key_path, recorded, recomputed in mismatches[:MAX_LISTED_MISMATCHES]
    ]
    omitted_count = len(mismatches) - len(parts)
    return "; ".join([*parts, f"and {omitted_count} more"] if omitted_count else parts)


def _are_equal(recorded: Any, recomputed: Any) -> bool:
    if isinstance(recorded, float) and isinstance(recomputed, float):
        return math.isclose(recorded, recomputed, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(recorded == recomputed)


def _format_value(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"{len(value)} entries"
    return "null" if value is None else str(value)
