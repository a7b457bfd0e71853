"""Tell text that describes a row, such as a domain or a command line, from a string that only names it."""

import re
from collections import Counter

import numpy as np
import pandas as pd

MIN_PHRASE_WORDS = 3
MIN_UNIFORM_ENTROPY = 0.97  # As a fraction of the maximum. Natural language is below 0.93.

# Patterns of column names, as lowercase words separated by spaces.
_ITEM_NAME = re.compile(  # Such names reflect how a sample was collected, and often its label.
    r"column 1|(.* )?((file|user)? ?name|file ?(path)?|sample|package|app|key|token|session|ticket|serial)"
)
_ENTITY_NAME = re.compile(r"(.* )?(host|computer|machine|device|user|account|sender|client|server)( ?name)?")
_DOMAIN_NAME = re.compile(r".*\b(domain|dns|query|url|uri|sni|host|server)\b.*")

# Patterns of cell values.
_URL = re.compile(r"(?i)(?:[a-z]{3,5}://|www\.)\S+|(?:[\w-]+\.)+[a-z]{2,}/\S*")
_DOMAIN = re.compile(r"(?i)(?:[\w*-]+\.)+(?:[a-z]{2}|com|net|org|info|biz|edu|gov|top|xyz|example|test)\.?")
_WORD = re.compile(r"[^\W\d_]{2,}")
_EMAIL_ADDRESS = re.compile(r"[^\s@/]+@[\w.-]+")
_HEXADECIMAL = re.compile(r"(?i)(?:0x)?[\da-f\W_]+")
_FILE_PATH = re.compile(r"(?i)\S*[/\\]\S*(?:\.(?:exe|dll|sys|apk|bin|elf|jar|msi|eml|pcap)|[\da-f]{32})")
_SERIAL_NUMBER = re.compile(r"(?i)[\da-f]{8,}|\d+")
_ALPHANUMERIC_RUN = re.compile(r"[^\W_]+")


def is_text_column(name: str, values: pd.Series, *, is_unique: bool) -> bool:
    """Classify a column by its `name`, as lowercase words, and a sample of its distinct `values`.

    `is_unique` says that most rows have a value of their own. Otherwise the values may be the groups.
    """
    cells: list[str] = values.str[:1000].tolist()

    def get_match_rate(pattern: re.Pattern[str]) -> float:
        return float(np.mean([pattern.fullmatch(cell) is not None for cell in cells]))

    if get_match_rate(_URL) > 0.5:
        return True
    if not is_unique and _ENTITY_NAME.fullmatch(name):
        return False
    word_counts = [len(_WORD.findall(cell)) if len(cell.split()) > 1 else 0 for cell in cells]
    if np.median(word_counts) >= MIN_PHRASE_WORDS:
        return True
    if len({_SERIAL_NUMBER.sub("0", cell) for cell in cells}) < len(cells) / 4:  # Such as "INC-1234".
        return False
    if get_match_rate(_DOMAIN) > 0.5:
        return True
    if _ITEM_NAME.fullmatch(name) and not _DOMAIN_NAME.fullmatch(name):
        return False
    if any(get_match_rate(pattern) > 0.9 for pattern in (_EMAIL_ADDRESS, _HEXADECIMAL, _FILE_PATH)):
        return False
    return not _is_random_token(cells)


def _is_random_token(cells: list[str]) -> bool:
    """Return whether `cells` are unspaced ASCII, of nearly constant length or uniform characters."""
    if np.mean([cell.isascii() and " " not in cell for cell in cells]) < 0.9:
        return False
    short_length, long_length = np.quantile([len(cell) for cell in cells], [0.1, 0.9])
    if long_length <= 1.15 * short_length:
        return True
    # The longest run leaves out a constant prefix such as "session_".
    runs = (max(_ALPHANUMERIC_RUN.findall(cell), key=len, default="") for cell in cells)
    counts = np.array(list(Counter("".join(runs)).values()))
    frequencies = counts / counts.sum()
    return bool(
        -np.sum(frequencies * np.log(frequencies)) >= MIN_UNIFORM_ENTROPY * np.log(max(len(counts), 1))
    )
