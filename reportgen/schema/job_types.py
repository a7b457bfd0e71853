"""The value types of job keys, with their coercions and bounds."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

_SECONDS_BY_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
_DURATION_TERM = r"(\d{1,12}(?:\.\d{1,9})?) ?([a-z]+) ?"


def parse_duration(text: str) -> float | None:
    """Return the seconds in `text`, such as "90s", "1h30m" or "2 days"; None if it is invalid or zero."""
    text = re.sub(r"[HDWS]", lambda match: match[0].lower(), text.strip())  # "M" could mean months.
    terms = re.findall(_DURATION_TERM, text)
    if re.sub(_DURATION_TERM, "", text) or any(unit not in _SECONDS_BY_UNIT for _, unit in terms):
        return None
    return sum(float(number) * _SECONDS_BY_UNIT[unit] for number, unit in terms) or None


def _coerce_to_string(value: Any) -> Any:
    """Convert a scalar to `str`: label values and positional column names are often unquoted."""
    return str(value) if isinstance(value, bool | int | float) else value


def _coerce_to_column(value: Any) -> Any:
    return value if isinstance(value, bool) else _coerce_to_string(value)


def coerce_to_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _coerce_to_score_columns(value: Any) -> Any:
    """Give one column as a string and none as None, so that each job has one stored form."""
    if not isinstance(value, list | tuple):
        return _coerce_to_string(value)
    names = [_coerce_to_string(name) for name in value]
    return names if len(names) > 1 else next(iter(names), None)


# Plain assignments: a `type` alias would add a named definition to the published JSON Schema.
CoercedString = Annotated[str, BeforeValidator(_coerce_to_string)]
StringList = Annotated[list[CoercedString], BeforeValidator(coerce_to_list)]
ShortString = Annotated[
    str, StringConstraints(min_length=1, max_length=300), BeforeValidator(_coerce_to_string)
]
NounString = Annotated[str, StringConstraints(min_length=1, max_length=40)]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True)]
OpenFraction = Annotated[float, Field(gt=0, lt=1, strict=True)]
NonNegativeFloat = Annotated[float, Field(ge=0, le=1e15, strict=True)]
PositiveFloat = Annotated[float, Field(gt=0, le=1e15, strict=True)]
# A column name; false turns the detection of that column off.
DetectedColumn = Annotated[Literal[False] | str | None, BeforeValidator(_coerce_to_column)]
HoursPerDay = Annotated[float, Field(gt=0, le=24, strict=True)]
MAX_SCORE_COLUMNS = 32
ScoreColumns = Annotated[
    str | Annotated[list[str], Field(max_length=MAX_SCORE_COLUMNS)] | None,
    BeforeValidator(_coerce_to_score_columns),
]
ScoreThreshold = Annotated[float, Field(strict=True)]
ScoreDirection = Literal["higher", "lower"]  # The scores that indicate an attack.
