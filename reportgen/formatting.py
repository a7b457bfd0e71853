"""Locale-independent formatting of numbers, intervals, lists and names, for reports and messages."""

import math
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any, Protocol
lazy from difflib import get_close_matches

UNDEFINED = "undefined"
NO_BREAK_SPACE = "\u00a0"
CURRENCY_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# strftime's month names depend on the locale.
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
# Control, format, private-use, unassigned and surrogate characters; line and paragraph separators.
NON_PRINTING_CATEGORIES = {"Cc", "Cf", "Co", "Cn", "Cs", "Zl", "Zp"}

type NumberFormatter = Callable[[float], str]
type KeyPath = tuple[str, ...]


class IntervalEstimate(Protocol):
    """A point estimate with its lower and upper bound."""

    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


def format_integer(number: float) -> str:
    """Round `number` to an integer, with thousands separators: 1,250,000."""
    return f"{round(number):,}"


def format_exact(number: float) -> str:
    """Format a threshold or a setting with all its digits: 0.9975, 10,000."""
    decimal = Decimal(repr(float(number) + 0.0)).normalize()
    exponent = decimal.adjusted()
    if -10 < exponent < 16:
        return f"{decimal:,f}".replace("-", "−")
    mantissa = f"{decimal.scaleb(-exponent):f}".replace("-", "−")
    return f"{mantissa}{NO_BREAK_SPACE}×{NO_BREAK_SPACE}10{str(exponent).translate(SUPERSCRIPTS)}"


def format_significant(number: float, digits: int = 3) -> str:
    """Round `number` to `digits` significant digits."""
    return format_exact(float(f"{number:.{digits}g}"))


def format_amount(number: float) -> str:
    """Format an estimated quantity with one to three significant digits: 0.04, 2.0, 68, 12,300."""
    if number < 0:
        return f"−{format_amount(-number)}"
    if number == 0:
        return "0"
    if number < 0.095:
        return format_significant(number, 1)
    return f"{number:.1f}" if number < 9.95 else format_significant(round(number))


def format_percent(fraction: float | None) -> str:
    """Format `fraction` so that only 0 and 1 print as 0% and 100%: 0.042%, 32.5%, 99.96%."""
    if fraction is None:
        return UNDEFINED
    if 0 < fraction < 0.01:
        return f"{format_significant(fraction * 100, 2)}%"
    decimals = 1
    if 0.9995 <= fraction < 1:
        decimals = max(2, math.ceil(-math.log10((1 - fraction) * 100)))
    return f"{format_exact(round(fraction * 100, decimals))}%"


def format_approximate_percent(fraction: float) -> str:
    """Format a forecast `fraction` with about two significant digits: 43%, 0.5%."""
    return format_percent(round(fraction, 2) if 0.1 <= fraction <= 0.99 else fraction)


def format_exact_percent(fraction: float) -> str:
    """Format a configured `fraction` without rounding: 99.95%."""
    return f"{format_exact(float(Decimal(repr(float(fraction))) * 100))}%"


def format_whole_percent(fraction: float) -> str:
    """Format `fraction` as an integer percentage: 43%, "under 1%", "over 99%"."""
    if 0 < fraction < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"


def format_money(value: float, currency: str = "USD", *, rounded: bool = True) -> str:
    """Format `value` in `currency`, with three significant digits if `rounded`: $12,200, CHF 0.012."""
    magnitude = abs(value)
    if rounded:
        magnitude = float(f"{round(magnitude) if magnitude >= 10 else magnitude:.3g}")
    has_cents = round(magnitude, 2) == magnitude and magnitude != round(magnitude)
    digits = f"{magnitude:,.2f}" if has_cents else format_exact(magnitude)
    return f"{'−' if value < 0 else ''}{_get_currency_prefix(currency)}{digits}"


def _get_currency_prefix(currency: str) -> str:
    default_symbol = currency if currency in CURRENCY_SYMBOLS.values() else currency + NO_BREAK_SPACE
    return CURRENCY_SYMBOLS.get(currency, default_symbol)


def format_compact_money(value: float, currency: str = "USD") -> str:
    """Format `value` like `format_money`, but abbreviate from a million up: $510,000, $7.12M, $16.0bn."""
    rounded = float(f"{value:.3g}")
    for unit, suffix in ((1e9, "bn"), (1e6, "M")):
        if abs(rounded) >= unit:
            scaled = abs(rounded) / unit
            digits = f"{scaled:,.{(scaled < 10) + (scaled < 100)}f}"
            return f"{'−' if value < 0 else ''}{_get_currency_prefix(currency)}{digits}{suffix}"
    return format_money(value, currency)


def _format_bounds(interval: IntervalEstimate, formatter: NumberFormatter) -> tuple[str, str]:
    if formatter is format_amount and format_amount(interval.low) == format_amount(interval.high):
        formatter = format_significant  # One more digit separates the bounds of a narrow interval.
    return formatter(interval.low), formatter(interval.high)


def format_range(interval: IntervalEstimate | None, formatter: NumberFormatter = format_amount) -> str:
    """Format the bounds of `interval`: 1.3 to 3.0."""
    if interval is None:
        return UNDEFINED
    low, high = _format_bounds(interval, formatter)
    return low if low == high else f"{low} to {high}"


def format_estimate(interval: IntervalEstimate, formatter: NumberFormatter = format_amount) -> str:
    """Format the point estimate, or "up to" the upper bound if the estimate is 0 and the bound is not."""
    if interval.value == 0 < interval.high:
        return f"up{NO_BREAK_SPACE}to{NO_BREAK_SPACE}{formatter(interval.high)}"
    return formatter(interval.value)


def format_interval(
    interval: IntervalEstimate | None, formatter: NumberFormatter = format_amount, undefined: str = UNDEFINED
) -> str:
    """Format the estimate with its bounds, as in 96% (93.9–97.5); return `undefined` for None."""
    if interval is None:
        return undefined
    low, high = (bound.removesuffix("%") for bound in _format_bounds(interval, formatter))
    return f"{formatter(interval.value)} ({low}–{high})"


def format_score(score: float) -> str:
    """Format `score` with three significant digits after any leading nines: 0.0123, 0.999877, 71.5."""
    nine_count = math.floor(-math.log10(1 - score)) if 0.9 < score < 1 else 0
    return (
        format_exact(score) if score == round(score) else format_significant(score, min(3 + nine_count, 17))
    )


def pluralize_noun(noun: str) -> str:
    """Return the plural of `noun`, which is regular ("attack") or gives both forms ("child/children")."""
    singular, _, plural = noun.partition("/")
    if plural:
        return plural
    if singular.endswith(("s", "x", "ch", "sh")):
        return f"{singular}es"
    if singular[-1:] == "y" and singular[-2:-1] not in "aeiou":
        return f"{singular[:-1]}ies"
    return f"{singular}s"


def format_count(number: float | str, noun: str, plural: str | None = None) -> str:
    """Return `number` and the matching form of `noun`: 1 analyst, 2.5 analysts, 2 rows are.

    A string `number` is used as it is. `plural` defaults to `pluralize_noun(noun)`.
    """
    text = number if isinstance(number, str) else format_exact(number)
    if plural is None:
        noun, plural = noun.partition("/")[0], pluralize_noun(noun)
    return f"{text} {noun if text == '1' else plural}"


def format_list(items: Iterable[str], max_items: int | None = None) -> str:
    """Join `items` as "a, b and c". Two or more items beyond `max_items` become "and 7 more"."""
    parts = list(items)
    if max_items is not None and len(parts) > max_items + 1:
        parts = [*parts[:max_items], f"{format_integer(len(parts) - max_items)} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def truncate_text(text: str, max_length: int = 40) -> str:
    """Shorten `text` to `max_length` by eliding its middle, since long names often differ in the suffix."""
    suffix_length = max_length // 3
    if len(text) <= max_length:
        return text
    return f"{text[: max_length - suffix_length - 1]}…{text[-suffix_length:]}"


def quote_name(name: str, max_length: int = 60, quotes: str = '""') -> str:
    """Truncate `name` to `max_length` and enclose it in the two characters of `quotes`."""
    return f"{quotes[0]}{truncate_text(name, max_length)}{quotes[1]}"


def format_names(names: Iterable[str], max_items: int | None = 5) -> str:
    """Quote `names` and join them with `format_list`."""
    return format_list(map(quote_name, names), max_items)


def suggest_name(name: str, known_names: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the closest of `known_names`, or "" if none is similar."""
    by_lower_case = {known_name.lower(): known_name for known_name in known_names}
    matches = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.6)
    return f' Did you mean "{by_lower_case[matches[0]]}"?' if matches else ""


def capitalize_first(text: str) -> str:
    """Upper-case the first character of `text` and leave the others unchanged."""
    return text[:1].upper() + text[1:]


def format_date(timestamp: datetime) -> str:
    """Format the date of `timestamp`: 6 January 2027."""
    return f"{timestamp.day} {MONTH_NAMES[timestamp.month - 1]} {timestamp.year}"


def format_code_point(character: str) -> str:
    """Format `character` as [U+202E]."""
    return f"[U+{ord(character):04X}]"


def escape_non_printing(text: str) -> str:
    """Replace tabs and line breaks in `text` by spaces, and other non-printing characters by code points."""
    return text if text.isprintable() else "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    if character in "\t\n\r":
        return " "
    is_non_printing = unicodedata.category(character) in NON_PRINTING_CATEGORIES
    return format_code_point(character) if is_non_printing else character


def flatten_mapping(
    mapping: Mapping[str, Any], prefix: KeyPath = (), *, leaf_paths: Container[KeyPath] = ()
) -> Iterator[tuple[KeyPath, Any]]:
    """Yield (`prefix` + key path, value) for each leaf of a nested `mapping`, depth first.

    An empty mapping is a leaf, and so is a mapping whose key path is in `leaf_paths`.
    """
    for key, value in mapping.items():
        path = (*prefix, key)
        if isinstance(value, Mapping) and value and path not in leaf_paths:
            yield from flatten_mapping(value, path, leaf_paths=leaf_paths)
        else:
            yield path, value
