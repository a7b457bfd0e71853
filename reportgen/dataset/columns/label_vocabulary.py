"""Label values whose meaning is known without configuration."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from itertools import pairwise

from reportgen.dataset.parsing.column_names import split_words
from reportgen.dataset.parsing.number_formats import SPREADSHEET_GUARD_PATTERN
from reportgen.dataset.parsing.numbers import MISSING_VALUE_PATTERN
from reportgen.dataset.parsing.strings import normalize_value

_ATTACK_WORDS = frozenset(
    """abnormal abuse adware anomalous anomaly attack attacks backdoor bad bot botnet compromised ddos dos
    evil exploit fraud fraudulent harmful infected intrusion malicious malware phish phishing ransomware
    spam spyware threat trojan truepositive virus worm""".split()  # noqa: SIM905
)
_BENIGN_WORDS = frozenset(
    """benign benignpositive benignware clean cleanware falsepositive genuine good goodware ham harmless
    legit legitimate normal safe""".split()  # noqa: SIM905
)
_TRUE_WORDS = frozenset({"1", "yes", "y", "positive"})
_FALSE_WORDS = frozenset({"0", "no", "n", "negative"})
_BENIGN_COLUMN_WORDS = frozenset(
    {"allowed", "allowlisted", "authorised", "authorized", "fp", "trusted", "valid", "whitelisted"}
)
_NEGATION_PREFIXES = ("not", "non", "no")

_NULL_WORDS = frozenset({"", "na", "n.a", "(null)", "<null>", "[null]", "(blank)", "(empty)", "missing"})
_UNDECIDED_WORDS = frozenset(
    """awaitingreview awaitingtriage inconclusive indeterminate inprogress inreview needsreview notclassified
    notlabeled notlabelled notreviewed nottriaged pending pendingreview tbd tobedetermined unclassified
    undecided undefined undetermined underinvestigation underreview unknown unlabeled unlabelled unreviewed
    unspecified unsure untriaged""".split()  # noqa: SIM905
)


def normalize_label(value: object) -> str:
    """Return the key that all spellings of a label share: "Malware" and " malware"; 1, 1.0 and True."""
    text = normalize_value(re.sub(SPREADSHEET_GUARD_PATTERN, r"\1\2", str(value).strip()))
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return {"true": "1", "false": "0", "+1": "1"}.get(key, key)


def is_null_label(key: str) -> bool:
    """Return whether `key` is empty, or a null marker of a database or a spreadsheet."""
    return key in _NULL_WORDS or re.match(MISSING_VALUE_PATTERN, key) is not None


def is_undecided_label(key: str) -> bool:
    """Return whether `key` says that the row has no verdict yet, as "unknown" and "pending" do."""
    return re.sub("[ _()-]", "", key) in _UNDECIDED_WORDS


def match_label_keys(values: Iterable[str], keys: Collection[str]) -> set[str]:
    """Return the `keys` that the configured `values` name.

    In a value that equals no key, "*" matches any text and "?" any character. Such a pattern never matches
    a key that marks an unlabelled row.
    """
    matches = set()
    for pattern in map(normalize_label, values):
        if pattern in keys:
            matches.add(pattern)
        elif is_wildcard(pattern):
            # Brackets are literal: labels such as "[ET] scan" are common.
            matching_keys = (key for key in keys if fnmatchcase(key, pattern.replace("[", "[[]")))
            matches.update(
                key for key in matching_keys if not (is_null_label(key) or is_undecided_label(key))
            )
    return matches


def is_wildcard(key: str) -> bool:
    return key != "?" and ("*" in key or "?" in key)


def parse_attack_word(key: str) -> bool | None:
    """Return True for "malware", False for "benign" or "not-malware", and None for an unknown `key`."""
    word = re.sub("[ _-]", "", key)
    if word in _ATTACK_WORDS or word in _BENIGN_WORDS:
        return word in _ATTACK_WORDS
    return False if any(word.removeprefix(prefix) in _ATTACK_WORDS for prefix in _NEGATION_PREFIXES) else None


def is_benign_indicator(column: str | None) -> bool:
    """Return whether the name implies that 1 is benign, as "is_benign" and "false_positive" do."""
    words = split_words(column or "", keep_digits=False)
    if any(parse_attack_word(first + second) is False for first, second in pairwise(words)):
        return True
    meanings = {False if word in _BENIGN_COLUMN_WORDS else parse_attack_word(word) for word in words}
    return False in meanings and True not in meanings


def parse_boolean_word(key: str) -> bool | None:
    """Return True for "yes" or "1", False for "no" or "0", and None for an unknown `key`."""
    return key in _TRUE_WORDS if key in _TRUE_WORDS or key in _FALSE_WORDS else None


def parse_label_meaning(key: str) -> bool | None:
    """Return whether `key` denotes an attack, as an attack word or else as a boolean; None if unknown."""
    is_attack = parse_attack_word(key)
    return parse_boolean_word(key) if is_attack is None else is_attack
