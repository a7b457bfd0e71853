"""Builds a commented TOML document with tomlkit."""

from collections.abc import Iterable, Mapping
from typing import Any

import tomlkit
from tomlkit.items import Array, Comment, Whitespace

from reportgen.exceptions import InputError
from reportgen.formatting import truncate_text

type TomlEntry = tuple[str, Any] | Comment | Whitespace  # A (key, value) pair, a comment or a blank line.


def serialize_document(header: str, sections: Mapping[str, Iterable[TomlEntry]]) -> str:
    """Return TOML text: the comment `header`, then one table per item of `sections`."""
    document = tomlkit.document().add(tomlkit.comment(header)).add(tomlkit.nl())
    for name, entries in sections.items():
        table = tomlkit.table()
        for entry in entries:
            if isinstance(entry, tuple):
                table.add(*entry)
            else:
                table.add(entry)
        document.add(name, table)
    return "\n".join(map(_escape_line, tomlkit.dumps(document).split("\n")))


def format_value(value: Any) -> str:
    """Return `value` as single-line TOML. User text must pass through this before it enters a comment."""
    return tomlkit.item(value).as_string()


def format_name(name: str) -> str:
    """Return a column name or label as a truncated TOML string, for display in a comment."""
    return format_value(truncate_text(name))


def make_disabled_setting(key: str, value: Any, note: str | None = None) -> Comment:
    """Return a comment that becomes a valid setting when its leading "# " is removed."""
    return tomlkit.comment(f"{key} = {format_value(value)}" + (f"  # {note}" if note else ""))


def make_table_array(rows: Iterable[Mapping[str, Any]]) -> Array:
    """Return an array with one inline table per line."""
    array = tomlkit.array()
    for row in rows:
        inline_table = tomlkit.inline_table()
        inline_table.update(row)
        array.append(inline_table)
    return array.multiline(True)


def _escape_line(line: str) -> str:
    """Escape the non-printing characters that tomlkit leaves in strings, such as bidirectional controls."""
    if any("\ud800" <= character <= "\udfff" for character in line):
        raise InputError(f"{line!a} is not valid Unicode, which TOML requires. Rename the file.")
    return "".join(character if character.isprintable() else f"\\U{ord(character):08X}" for character in line)
