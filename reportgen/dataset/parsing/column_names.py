"""Normalization, deduplication and case-insensitive matching of column names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

lazy import pandas as pd

from reportgen.exceptions import InputError
from reportgen.formatting import format_list, quote_name, suggest_name
from reportgen.schema.job import DataConfig

# The keys of [data] that name columns which every input file must have.
REQUIRED_COLUMN_KEYS = ("label", "id", "group", "time", "weight", "case", "score", "damage", "slices", "keep")

_WORD_SEPARATORS = re.compile(r"[\s_\-\ufeff]+")
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+|[^\W\d_]+")


def normalize_name(name: str) -> str:
    """Return `name` in NFC, without byte order marks and with its whitespace collapsed."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def make_name_key(name: str) -> str:
    """Return a comparison key that is equal for "First Seen", "first_seen" and " FIRST-SEEN"."""
    return _WORD_SEPARATORS.sub("", unicodedata.normalize("NFKC", name)).casefold().lstrip("#") or name


def split_words(name: str, *, keep_digits: bool = True) -> list[str]:
    """Split `name` into lower-case words: "FlowID" and "flow_id" both give ["flow", "id"].

    `keep_digits=False` is for matching English keywords: only ASCII letters are kept, so "sha256" gives
    ["sha"]. The exception is "md5".
    """
    if keep_digits:
        return [word.lower() for word in _WORD.findall(name)]
    words = split_words(name.encode("ascii", "replace").decode())
    return [word if word == "md5" else re.sub(r"\d", "", word) for word in words if not word.isdecimal()]


def make_unique_names(names: Sequence[str]) -> list[str]:
    """Normalize `names`. Duplicates get the suffixes .1, .2 as in pandas; an empty name is "column N"."""
    unique_names = [normalize_name(name) or f"column {position}" for position, name in enumerate(names, 1)]
    used_names = set(unique_names)
    last_suffixes: dict[str, int] = {}
    for index, name in enumerate(unique_names):
        if name in last_suffixes:
            while unique_names[index] in used_names:
                last_suffixes[name] += 1
                unique_names[index] = f"{name}.{last_suffixes[name]}"
            used_names.add(unique_names[index])
        last_suffixes.setdefault(name, 0)
    return unique_names


def match_names(requested: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Map each `requested` name to its column in `available`, omitting missing and ambiguous names.

    Exact matches take precedence, because a table may have both "dll" and "DLL".
    """
    requested, columns = list(requested), set(available)
    matches = {name: normalize_name(name) for name in requested if normalize_name(name) in columns}
    if len(matches) < len(requested):
        unmatched_columns = _group_by_key(columns - set(matches.values()))
        for key, names in _group_by_key({name for name in requested if name not in matches}).items():
            if len(names) == len(unmatched_columns[key]) == 1:
                matches[names[0]] = unmatched_columns[key][0]
    return matches


def _group_by_key(names: Iterable[str]) -> defaultdict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[make_name_key(name)].append(name)
    return groups


def find_column(column_name: str, frame: pd.DataFrame, job_key: str) -> str:
    """Return the column of `frame` that matches `column_name`, or raise an InputError naming `job_key`."""
    if column_name in frame.columns:
        return column_name
    if matches := match_names([column_name], frame.columns):
        return matches[column_name]
    raise make_missing_column_error("the table", column_name, job_key, list(frame.columns))


def list_required_columns(config: DataConfig) -> list[tuple[str, str]]:
    """Return (job key, column name) for each column that every input file must have."""
    values = {f"data.{key}": getattr(config, key) for key in REQUIRED_COLUMN_KEYS}
    return [
        (job_key, name)
        for job_key, value in values.items()
        for name in (value if isinstance(value, list) else [value])
        if isinstance(name, str)
    ]


def make_missing_column_error(
    source_name: str, column_name: str, job_key: str, columns: Collection[str]
) -> InputError:
    """Return the error for a `column_name` that matches none, or several, of `columns`."""
    candidates = _group_by_key(columns)[make_name_key(column_name)]
    if len(candidates) > 1:
        return InputError(
            f'{job_key}: "{column_name}" is ambiguous in {source_name}: it matches '
            f"{format_choices(candidates)}. Use the exact name."
        )
    hint = suggest_name(column_name, columns) or f" Its columns are {format_choices(columns)}."
    if column_name.isdecimal() and "1" not in columns:
        hint += " If it has no header row, set data.header = false: columns are then named 1, 2, 3..."
    return InputError(f'{job_key}: {source_name} has no column "{column_name}".{hint}')


def format_choices(names: Iterable[str]) -> str:
    """Format the column, member or sheet `names` that an error message offers, long enough to be copied."""
    return format_list((quote_name(name, max_length=100) for name in names), max_items=12)
