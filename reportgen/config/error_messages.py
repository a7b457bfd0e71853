"""Formats a job's pydantic ValidationError as messages that name the key, the cause and the fix."""

import json
from collections.abc import Callable
from difflib import SequenceMatcher

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from reportgen.formatting import KeyPath, truncate_text
from reportgen.schema.base import FrozenModel
from reportgen.schema.job import Job, TableFile
from reportgen.schema.job_types import MAX_SCORE_COLUMNS

MAX_ERRORS = 10
MIN_SIMILARITY = 0.6  # SequenceMatcher ratio from which a known key is suggested.
# Keys whose type is a union, for which pydantic reports one error per member.
REQUIREMENTS_BY_KEY: dict[KeyPath, str] = {
    ("data", "header"): "must be true, false or a list of column names",
    ("data", "case_window"): 'must be a positive duration such as "90s", "15m", "1h" or "7d", or a positive '
    "number in the unit of data.time",
    ("data", "score"): f"must be a column name, or a list of at most {MAX_SCORE_COLUMNS}",
    ("data", "score_threshold"): "must be a number, or numbers by column such as { vendor_a = 70 }",
    (
        "data",
        "score_direction",
    ): 'must be "higher" or "lower", or those by column such as { trust = "lower" }',
    ("costs", "license"): "must be amounts of at least 0 by column, such as { vendor_a = 120000 }",
    **{
        ("data", name): "must be a column name, or false to turn detection off (omit it to detect the column)"
        for name in ("time", "group", "weight")
    },
}
REQUIREMENTS_BY_ERROR_TYPE = {
    "float_type": "must be a number, without quotes, units or commas",
    "int_type": "must be an integer, without quotes",
    "string_type": "must be a quoted string",
    "model_type": "must be a TOML table",
    "dict_type": "must be a TOML table",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "too_short": "must not be empty",
    "string_too_short": "must not be empty",
}


def format_validation_error(error: ValidationError, get_prefix: Callable[[KeyPath], str]) -> str:
    """Return one line per invalid key, up to MAX_ERRORS. `get_prefix(key)` names the file that set it."""
    lines: dict[KeyPath, str] = {}
    for details in error.errors():
        key = _get_error_key(details)
        if key not in lines and len(lines) < MAX_ERRORS:
            lines[key] = get_prefix(key) + _describe_error(key, details)
    return "\n".join(lines.values())


def _get_error_key(details: ErrorDetails) -> KeyPath:
    key = tuple(part for part in details["loc"] if isinstance(part, str))
    return key[:2] if key[:2] in REQUIREMENTS_BY_KEY else key  # Pydantic appends the union member's name.


def _describe_error(key: KeyPath, details: ErrorDetails) -> str:
    dotted_key = ".".join(key)
    match details["type"]:
        case "extra_forbidden":
            return _describe_unknown_key(key, is_table=isinstance(details["input"], dict))
        case "missing":
            return f"{dotted_key} is required. Add it."
        case "value_error":
            return f"{details['ctx']['error']}."
    value = truncate_text(json.dumps(details["input"], ensure_ascii=False, default=str, skipkeys=True), 60)
    return f"{dotted_key} {_describe_requirement(key, details)}; got {value}.{_get_fraction_hint(details)}"


def _describe_requirement(key: KeyPath, details: ErrorDetails) -> str:
    if key in REQUIREMENTS_BY_KEY:
        return REQUIREMENTS_BY_KEY[key]
    # Pydantic's messages have the form "Input should be ...".
    return REQUIREMENTS_BY_ERROR_TYPE.get(details["type"]) or "must" + details["msg"].partition("should")[2]


def _get_fraction_hint(details: ErrorDetails) -> str:
    bounds, value = details.get("ctx", {}), details["input"]
    upper_bound = bounds.get("le", bounds.get("lt"))
    is_percentage = (upper_bound is not None and upper_bound <= 1 <= value) or str(value).endswith("%")
    return " Use a fraction of 1: for 5%, write 0.05." if is_percentage else ""


def _describe_unknown_key(key: KeyPath, *, is_table: bool) -> str:
    similarities = {known: _compute_similarity(key, known, is_table) for known in _list_known_keys(key)}
    closest_key = max(similarities, key=similarities.__getitem__)
    message = f'"{".".join(key)}" is not a known key.'
    if similarities[closest_key] < MIN_SIMILARITY:
        sibling_names = [known[-1] for known in similarities if known[:-1] == key[:-1]]
        return f"{message} Valid keys at this level: {', '.join(sibling_names)}."
    message += f' Did you mean "{".".join(closest_key)}"?'
    if closest_key[:-1] == key[:-1]:
        return message
    location = f"under [{closest_key[0]}]" if len(closest_key) > 1 else "at the top, before any [section]"
    return f"{message} In a job file it belongs {location}."


def _list_known_keys(key: KeyPath) -> list[KeyPath]:
    if len(key) > 2:
        return [(*key[:-1], name) for name in TableFile.model_fields]
    section_keys = [
        (section, name)
        for section, field in Job.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, FrozenModel)
        for name in field.annotation.model_fields
    ]
    return [*((name,) for name in Job.model_fields), *section_keys]


def _compute_similarity(key: KeyPath, known_key: KeyPath, is_table: bool) -> float:
    """Return the similarity of the last components, plus 0.1 for a close match in the same section.

    An unknown top-level table (`is_table`) is compared with top-level keys only.
    """
    ratio = SequenceMatcher(None, key[-1].lower()[:100], known_key[-1]).ratio()
    is_sibling = key[:-1] == known_key[:-1]
    if is_table and len(key) == 1 and not is_sibling:
        return 0
    return ratio + 0.1 * (is_sibling and ratio >= MIN_SIMILARITY)
