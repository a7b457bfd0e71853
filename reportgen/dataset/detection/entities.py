"""Classify a column as an address, name or id, or as a category or measurement. Labels are not used.

Rows of one protocol can be as alike as rows of one host, so only names and values distinguish them.
"""

import re
from collections import Counter
from enum import Enum, auto

import numpy as np
import pandas as pd

from reportgen.dataset.parsing.column_names import split_words
from reportgen.dataset.parsing.numbers import convert_to_numbers
from reportgen.dataset.parsing.strings import cast_to_text, convert_series_to_arrow, match_regex

MIN_ENTITY_COUNT = 10

_MIN_UNNAMED_COUNT = 40  # Distinct serial names or integers, if nothing else marks them as entities.
_MIN_UNNAMED_WORD_COUNT = 100
_MAX_UNNAMED_MODE_FRACTION = 0.4
_MAX_COUNT_VALUES = 200  # Fewer integers, with most rows at the low end, are a count.
_MAX_PATTERN_VALUES = 500
_COMMON_PORTS = (21, 22, 23, 25, 53, 80, 123, 443, 445, 3389, 8080)

# Patterns of one lowercase word of a column's name or of its values.
_ENTITY_WORD = re.compile(
    r"(src|dst|source|dest|client|remote)?(ip|ipv|addr|address|mac|host|hostname|user|username)"
    r"|ipaddr(ess)?|fqdn|computer|machine|workstation|ws|wks|pc|laptop|desktop|srv|server|endpoint|device|asset"
    r"|node|sensor|client|src|dst|account|acct|usr|login|principal|employee|customer|subscriber|member|person"
    r"|tenant|org|organization|company|merchant|card|wallet|email|mail|sender|recipient|mailbox|author|owner"
    r"|actor|attacker|victim|entity|session|campaign|incident|case|group|cluster|subnet|app|package|apk|signer"
    r"|publisher|imei|domain|vm|pod|container|bot"
)
_ID_WORD = re.compile(r"id|uid|uuid|guid|hash|md5|sha|imphash|digest|identifier|key|serial")
_ADDRESS_WORD = re.compile(r"ip|ipv|mac")
_NEUTRAL_WORD = re.compile(r"name|no|nr|number|ref|h|v|str|int|anon|hashed")
_CATEGORY_WORD = re.compile(
    r"[sd]?port|proto(col)?|service|country|cc|geo|region|city|continent|locale|lang(uage)?|currency|asn|tld"
    r"|rule(name|id)?|sig|signature|sid|gid|policy|technique|tactic|mitre|cve|cwe|plugin|check|template|ja"
    r"|type|kind|cat|category|class|family|label|status|state|code|flags?|method|action|operation|reason"
    r"|result|error|severity|priority|level|tier|role|dept|department|os|platform|browser|agent|version|model"
    r"|vendor|product|ext|extension|mime|process|image|syscall|opcode|api|vlan|zone|mcc|zip|channel"
)
_MEASUREMENT_WORD = re.compile(
    r"count|cnt|num|n|total|sum|mean|avg|min|max|std|rate|ratio|pct|percent|score|risk|entropy|size|len|length"
    r"|bytes|pkts|packets|ttl|win|window|duration|time|age|seconds|secs|ms|minutes|hours?|days?|week|month|year"
    r"|amount|price|value|weight|depth|offset|attempts|failures|latency|timestamp|ts|date|epoch"
)
_PREPOSITIONS = frozenset({"in", "inside", "per", "on", "of", "by", "with", "same", "is", "has", "distinct"})
_CONTENT_WORD = re.compile(r"domain|url|uri|query|qname|path|command|cmd|cmdline|message|text|subject|body")
_EVENT_CODE_NAME = re.compile(r"(.* )?event ?id")  # In Windows logs, the type of the event.

# RE2 patterns of lowercase values.
_ADDRESS_VALUE = (
    r"^((::ffff:)?(\d{1,3}\.){3}\d{1,3}([:/]\d+)?|\[?([0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4}(%\w+)?(\]:\d+|/\d+)?"
    r"|([0-9a-f]{2}-){5}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4}|[^@\s]+@[^@\s]+|s-1-\d+(-\d+)+)$"
)
_TIME_OF_DAY_VALUE = r"^\d\d?:\d\d:\d\d$"
_HASH_VALUE = r"^((0x)?[0-9a-f]{12,}|\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?)$"
_DOMAIN_VALUE = r"^([\w-]+\.)+(com|net|org|info|biz|xyz|top|example|[a-z]{2})\.?$"
_NAME_VALUE = r"^[\pL\pN][\pL\pN_.$'\\-]{1,62}$|^\pL+,? \pL+$"
_CATEGORY_VALUE = r"^([a-z]{2,3}|[a-z]{2}[-_][a-z]{2}|t\d{4}(\.\d+)?|v?\d+(\.\d+)+|as\d+|.*\.(exe|dll|sys))$"
_CATEGORY_MEMBERS = frozenset(
    """tcp udp icmp http https dns ssh smtp ftp telnet smb ldap germany france china brazil india japan russia
    canada london paris berlin tokyo chrome firefox windows linux scan exploit trojan""".split()  # noqa: SIM905
)


class EntityKind(Enum):
    """In descending order of evidence."""

    NAMED = auto()  # An address, or a column whose name or values say that it is a host, a user or the like.
    ID = auto()  # A hash or a column named like an id: it may identify a record rather than an entity.
    UNNAMED_STRING = auto()  # Only the shape of the values suggests an entity.
    UNNAMED_INTEGER = auto()

    @property
    def is_unnamed(self) -> bool:
        return self in (EntityKind.UNNAMED_STRING, EntityKind.UNNAMED_INTEGER)


def classify_entity_column(column: pd.Series, *, is_numeric: bool, is_text: bool) -> EntityKind | None:
    """Return the kind of entity that `column`, a sample of raw cells, may name; None for any other column.

    `is_text` says that the column is a text feature, whose content the model should learn from.
    """
    words = split_words(str(column.name), keep_digits=False)
    while len(words) > 1 and _NEUTRAL_WORD.fullmatch(words[-1]):
        words.pop()
    if is_numeric:
        return _classify_integers(column, words)
    if is_text and any(map(_CONTENT_WORD.fullmatch, words)):
        return None
    return _classify_strings(column, words, is_text=is_text)


def _classify_name(words: list[str]) -> EntityKind | bool:
    """Return the kind that the name's `words` give, or else whether the column may still be an entity."""
    words = [part for word in words for part in _split_id_suffix(word)]
    is_id = bool(words and _ID_WORD.fullmatch(words[-1]))
    nouns = words[:-1] if is_id else words
    if any(map(_MEASUREMENT_WORD.fullmatch, nouns)) or _EVENT_CODE_NAME.fullmatch(" ".join(words)):
        return False
    if nouns and _ENTITY_WORD.fullmatch(nouns[-1]):  # The last noun decides: "host type", "service account".
        return EntityKind.NAMED
    if any(map(_CATEGORY_WORD.fullmatch, nouns)):
        return False
    return EntityKind.ID if is_id else True


def _split_id_suffix(word: str) -> list[str]:
    stem = word.removesuffix("id")
    return [stem, "id"] if stem != word and _ENTITY_WORD.fullmatch(stem) else [word]


def _classify_integers(column: pd.Series, words: list[str]) -> EntityKind | None:
    if not (kind := _classify_name(words)):
        return None
    numbers = convert_to_numbers(column)
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if len(values) < MIN_ENTITY_COUNT or (values % 1).any():
        return None
    # "files inside apk" is a count, although it ends in an entity.
    is_noun_phrase = len(words) <= 2 or _ID_WORD.fullmatch(words[-1]) or _ADDRESS_WORD.fullmatch(words[-1])
    if isinstance(kind, EntityKind) and is_noun_phrase and not _PREPOSITIONS.intersection(words):
        return kind
    if len(values) < _MIN_UNNAMED_COUNT or counts.max() > _MAX_UNNAMED_MODE_FRACTION * counts.sum():
        return None
    # Serial and random ids are spread evenly over their range; sizes and counts thin out towards a tail.
    positions = (values - values[0]) / (values[-1] - values[0])
    deviation = np.abs(positions - np.linspace(0, 1, len(values))).max()
    is_sparse = values[-1] - values[0] > 5 * len(values)
    has_ports = is_sparse and np.isin(_COMMON_PORTS, values).sum() >= 3
    is_even = deviation < 0.1 + 1 / np.sqrt(len(values))
    is_count = len(values) < _MAX_COUNT_VALUES and counts[positions < 0.1].sum() > counts.sum() / 2
    return EntityKind.UNNAMED_INTEGER if is_even and not has_ports and not is_count else None


def _classify_strings(column: pd.Series, words: list[str], *, is_text: bool) -> EntityKind | None:
    counts = cast_to_text(convert_series_to_arrow(column)).to_pandas().value_counts()
    if len(counts) < MIN_ENTITY_COUNT:
        return None
    frequent = counts.reset_index().set_axis(["value", "count"], axis=1)
    frequent = frequent.sort_values(["count", "value"], ascending=False).iloc[:_MAX_PATTERN_VALUES]
    values = frequent["value"].str.strip().str.lower()
    cells = convert_series_to_arrow(values)

    def match_most(pattern: str) -> bool:
        return bool(match_regex(cells, pattern).mean() > 0.8)

    if match_most(_ADDRESS_VALUE) and not match_most(_TIME_OF_DAY_VALUE) and "version" not in words:
        return EntityKind.NAMED
    if is_text and match_most(_DOMAIN_VALUE) and _has_many_domains(values):
        return None
    if (kind := _classify_name(words)) is not True:
        return kind or None
    if match_most(_HASH_VALUE):
        return EntityKind.ID
    if not match_most(_NAME_VALUE) or match_most(_CATEGORY_VALUE):
        return None
    token_counts = Counter(token for value in values.tolist() for token in set(re.findall(r"[a-z]+", value)))
    shared_tokens = [token for token, count in token_counts.items() if count > len(values) / 4]
    if any(map(_ENTITY_WORD.fullmatch, shared_tokens)):  # As in "host-17", unlike "rule_17".
        return EntityKind.NAMED
    is_serial = match_most(r"\d")
    is_category = any(map(_CATEGORY_WORD.fullmatch, shared_tokens)) or (
        not is_serial and len(_CATEGORY_MEMBERS.intersection(token_counts)) >= 2
    )
    min_count = _MIN_UNNAMED_COUNT if is_serial or match_most(r"[.\\]") else _MIN_UNNAMED_WORD_COUNT
    if is_category or len(counts) < min_count or counts.max() > _MAX_UNNAMED_MODE_FRACTION * counts.sum():
        return None
    return EntityKind.UNNAMED_STRING


def _has_many_domains(names: pd.Series) -> bool:
    """Return whether `names` are internet domains, and not the hosts of a few organizations."""
    return len({tuple(name.rstrip(".").split(".")[-2:]) for name in names.tolist()}) > len(names) / 2
