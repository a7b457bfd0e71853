"""Formats that surround or replace a plain number: spreadsheet guards, currencies and durations."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.parsing.strings import ArrowColumn, match_regex

# ="007" keeps a spreadsheet from converting a cell, and '-4.7 from evaluating it. One group is the content.
SPREADSHEET_GUARD_PATTERN = r"""^(?:="([^"]*)"|'([-+]?[\d.][^']*))$"""

# Common ISO 4217 codes. Any three letters would also match "RFC 822" and "PHP 7.4".
_CURRENCY = (
    "(?:USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|SGD|HKD|TWD|KRW|ZAR|AED"
    r"|SAR|ILS|IDR|MYR|THB|(?:US|CA|AU|NZ|HK|[ACRS])\$)"
)
_AMOUNT = r"[-−]?\d[\d.,'’ ]*"
_CURRENCY_PATTERN = rf"^([-−(]?)(?:{_CURRENCY} ?({_AMOUNT})|({_AMOUNT}?) ?{_CURRENCY})(\)?)$"
_SPACE_GROUPED_PATTERN = r"^[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d*)?$"
# The optional day count is written as by Python and pandas ("2 days, ") or by .NET ("2.").
_DURATION_PATTERN = (
    r"^(?P<sign>-?)(?:(?P<days>\d{1,5})(?: days?,? \+?|(?P<point>\.)))?"
    r"(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?)$"
)
_PORT_COLUMN_NAME = re.compile(r"(?i)(?<!im)(?<!ex)(?<!re)(?<!sup)ports?([ _]?list)?$")
_CLOCK_COLUMN_NAME = re.compile(
    r"(?i)date|stamp|seen|created|clock|of[ _]?day|(^|[ _.])(ts|at|when|hour|utc)$"
    r"|^_?(s|l|start|end|event|local|log|login|alert|receive)?[ _.]?time$"
)


def strip_wrappers(text: pa.Array) -> pa.Array:
    """Remove spreadsheet guards, and currency codes before or after an amount."""
    text = pc.replace_substring_regex(text, SPREADSHEET_GUARD_PATTERN, r"\1\2")
    return pc.replace_substring_regex(text, _CURRENCY_PATTERN, r"\1\2\3\4")


def strip_formatting(text: pa.Array) -> pa.Array:
    """Remove currency symbols, "%" and digit-grouping spaces, and rewrite "(30)" and "30-" as "-30"."""
    text = pc.replace_substring_regex(text, r" ?\p{Sc} ?| ?%$", "")
    text = pc.replace_substring_regex(text, r"^(?:[−–](.*)|\((.*)\)|(\d[\d.,'’ ]*)[-−])$", r"-\1\2\3")
    is_grouped = match_regex(text, _SPACE_GROUPED_PATTERN)
    if not is_grouped.any():
        return text
    return pc.if_else(is_grouped, pc.replace_substring_regex(text, "[ '’]", ""), text)


def parse_durations(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the cells such as 0:03:20, and their values in seconds."""
    mask = match_regex(text, _DURATION_PATTERN)
    if not mask.any():
        return mask, np.empty(0)
    sign, day_text, point, *time_fields = pc.extract_regex(text.filter(mask), _DURATION_PATTERN).flatten()
    days, hours, minutes, seconds = (
        pc.utf8_lpad(field, 1, "0").cast(pa.float64()).to_numpy() for field in (day_text, *time_fields)
    )
    signs = np.where(match_regex(sign, "-"), -1, 1)
    # In "-1 days +23:00:00", the sign belongs to the days only.
    time_signs = np.where(match_regex(day_text, ".") & ~match_regex(point, "."), 1, signs)
    return mask, signs * days * 86_400 + time_signs * (hours * 3600 + minutes * 60 + seconds)


def is_numeric_lookalike(column_name: str, text: ArrowColumn) -> bool:
    """Return whether the column holds port lists such as "80,443", or times of day such as "08:15:00".

    Only `column_name` distinguishes these from numbers and durations. A cell such as "8,080" proves a
    thousands separator.
    """
    if _PORT_COLUMN_NAME.search(column_name):
        return bool(match_regex(text, r"\d\d,[1-9]\d").any() and not match_regex(text, ",0").any())
    return bool(_CLOCK_COLUMN_NAME.search(column_name) and match_regex(text[:1000], _DURATION_PATTERN).any())
