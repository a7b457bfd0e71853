"""Tables with the columns `text` and `label`. All but the DGA sample are synthetic."""

import string
from pathlib import Path

import numpy as np
import pandas as pd


def load_dga(data_directory: Path) -> pd.DataFrame:
    table = pd.read_csv(data_directory / "dga/dga_domains_sample.csv", header=None)
    return pd.DataFrame({"text": table[2], "label": (table[0] == "dga").astype(int)})


def draw_words(rng: np.random.Generator, word_count: int) -> np.ndarray:
    letters = list(string.ascii_lowercase)
    return np.array(["".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(word_count)])


def generate_messages(rng: np.random.Generator, row_count: int, fidelity: float = 1) -> pd.DataFrame:
    """Ten common words, then three rare words, each from the row's own class with probability `fidelity`."""
    labels = rng.random(row_count) < 0.2
    common, attack, benign = (draw_words(rng, word_count) for word_count in (600, 500, 1500))
    is_attack_word = labels[:, None] == (rng.random((row_count, 3)) < fidelity)
    rare = np.where(is_attack_word, rng.choice(attack, (row_count, 3)), rng.choice(benign, (row_count, 3)))
    words = np.hstack([rng.choice(common, (row_count, 10)), rare])
    return pd.DataFrame({"text": list(map(" ".join, words)), "label": labels.astype(int)})


def generate_unspaced_messages(rng: np.random.Generator, row_count: int) -> pd.DataFrame:
    """Twenty common Chinese characters, then four from a set of ten that depends on the class."""
    labels = (rng.random(row_count) < 0.2).astype(int)
    endings = rng.integers(50, 60, (row_count, 4)) - 10 * labels[:, None]
    codes = 0x4E00 + np.hstack([rng.integers(40, size=(row_count, 20)), endings])
    return pd.DataFrame({"text": ["".join(map(chr, row)) for row in codes], "label": labels})


def generate_urls(rng: np.random.Generator, row_count: int, attack_fraction: float = 0.1) -> pd.DataFrame:
    """URLs of about 60 characters. Attacks prefer 200 of the 20,000 words, and two top-level domains."""
    labels = rng.random(row_count) < attack_fraction
    vocabulary = draw_words(rng, 20_000)

    def draw_part(values: np.ndarray, preferred_count: int) -> pd.Series:
        is_preferred = rng.random(row_count) < np.where(labels, 0.4, 0.03)
        return pd.Series(values[rng.integers(np.where(is_preferred, preferred_count, len(values)))])

    suffixes = np.array([".top/", ".xyz/", ".com/", ".org/", ".net/", ".de/", ".io/", ".uk/"])
    urls = "https://" + draw_part(vocabulary, 200) + "." + draw_part(vocabulary, 200) + draw_part(suffixes, 2)
    for separator in ("/", "/", "-", "?id="):
        urls += draw_part(vocabulary, 200) + separator
    urls += pd.Series(rng.integers(10**5, size=row_count)).astype("str")
    return pd.DataFrame({"text": urls, "label": labels.astype(int)})


def add_numbers(rng: np.random.Generator, table: pd.DataFrame, separation: float = 0.9) -> pd.DataFrame:
    """Add four normal columns, whose class means differ by `separation`, independently of the text."""
    return table.assign(**{name: rng.normal(separation * table["label"]).round(4) for name in "abcd"})
