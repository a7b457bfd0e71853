"""Parses a stored document of any record format and migrates it, as plain dicts, to the current format.

To add format N: append an N-1 to N step to MIGRATIONS, set `Record.format`, add N to the layouts in
`store.layout`, and add the arithmetic of format N-1 to `verification.recompute.LEGACY_RECOMPUTERS`. A key
that is added to the current format needs only a default, or else a value in the last step.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pydantic_core import from_json

from reportgen.schema import migration_1_to_2
from reportgen.schema.documents import Document


class Migration(NamedTuple):
    """In-place conversions of record.json and choice.json from one format to the next."""

    migrate_record: Callable[[Document], None]
    migrate_choice: Callable[[Document], None]


# MIGRATIONS[i] converts format i + 1 to format i + 2.
MIGRATIONS = (Migration(migration_1_to_2.migrate_record, migration_1_to_2.migrate_choice),)
CURRENT_FORMAT = len(MIGRATIONS) + 1


class InvalidDocumentError(ValueError):
    """A stored document is malformed at the dotted key path `location`."""

    def __init__(self, location: str, cause: str) -> None:
        super().__init__(f"not valid at {location or 'the top level'}: {cause}")


class UnsupportedFormatError(ValueError):
    """A record was written by a later version."""

    def __init__(self, record_format: int) -> None:
        super().__init__(
            f"the record has format {record_format}, which is newer than the format {CURRENT_FORMAT} "
            "that this reportgen reads"
        )


def parse_document(content: bytes) -> Document:
    """Parse `content` as a strict JSON object, without migrating it."""
    try:
        document = from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidDocumentError("", f"invalid JSON: {error}") from None
    if not isinstance(document, dict):
        raise InvalidDocumentError("", "expected a JSON object")
    return document


def migrate_record(record: Document) -> int:
    """Migrate `record` in place to CURRENT_FORMAT, and return the format in which it was stored."""
    stored_format = record.get("format")
    if type(stored_format) is not int or stored_format < 1:
        raise InvalidDocumentError("format", f"expected a positive integer, got {stored_format!r}")
    if stored_format > CURRENT_FORMAT:
        raise UnsupportedFormatError(stored_format)
    with _translate_structure_errors(stored_format):
        for migration in MIGRATIONS[stored_format - 1 :]:
            migration.migrate_record(record)
    record["format"] = CURRENT_FORMAT
    return stored_format


def migrate_choice(choice: Document, stored_format: int) -> None:
    """Migrate `choice` in place. choice.json has no `format` key, so `stored_format` is its record's."""
    with _translate_structure_errors(stored_format):
        for migration in MIGRATIONS[stored_format - 1 :]:
            migration.migrate_choice(choice)


@contextmanager
def _translate_structure_errors(stored_format: int) -> Iterator[None]:
    """Migrations run before validation, so a missing key or a wrong type surfaces as a built-in error."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InvalidDocumentError("", f"not the structure of format {stored_format} ({error!r})") from error
