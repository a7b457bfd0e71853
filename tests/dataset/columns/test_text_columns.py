import string

import numpy as np
import pytest

from tests.dataset.helpers import load_frame, make_table

ROW_COUNT = 1000
RNG = np.random.default_rng(0)
SYLLABLES = ["an", "ter", "in", "e", "son", "net", "re", "shop", "a", "line", "te", "quiz", "es", "ma", "to"]
BASE62 = string.ascii_letters + string.digits


def draw_string(alphabet, min_length, max_length):
    return "".join(RNG.choice(list(alphabet), RNG.integers(min_length, max_length + 1)))


def draw_word():
    return draw_string(SYLLABLES, 3, 7)


TEXT_GENERATORS = {
    "domain": lambda: f"{draw_string(string.ascii_lowercase, 12, 12)}.{RNG.choice(['com', 'ru'])}",
    "column 1": lambda: f"{draw_word()}.net",
    "query name": lambda: f"{draw_word()}.co.uk.",
    "second level": draw_word,
    "request": lambda: f"/{draw_word()}/{draw_word()}.php?q={RNG.integers(99)}",
    "command": lambda: f"{draw_word()}.exe -{draw_string('abc', 1, 2)}",
    "agent": lambda: f"Mozilla/5.0 (X11; Linux) Chrome/{RNG.integers(10**4)}.0",
    "message": lambda: draw_string(map(chr, range(0x4E00, 0x4E40)), 20, 20),
    "subject": lambda: f"{draw_string('приветм', 3, 8)} {draw_string('приветм', 3, 8)}",
}
IDENTIFIER_GENERATORS = {
    "connection": lambda: "C" + draw_string(BASE62, 14, 17),
    "cookie": lambda: "sess_" + draw_string(BASE62, 8, 30),
    "reference": lambda: draw_string(string.ascii_lowercase, 6, 20),
    "adapter": lambda: "00-1b-" + "-".join(draw_string("0123456789abcdef", 2, 2) for _ in range(4)),
    "contact": lambda: f"{draw_word()}@{draw_word()}.com",
    "object": lambda: f"{RNG.choice(['VirusShare', 'clean'])}_{draw_string('0123456789abcdef', 32, 32)}",
    "location": lambda: f"/data/{draw_word()}/{draw_word()}.exe",
    "threat name": lambda: f"Trojan.Win32.{draw_word()}",
    "package": lambda: f"com.{draw_word()}.{draw_word()}",
}


def load_column(name, generate_value, distinct_count=ROW_COUNT, **settings):
    values = np.resize([generate_value() for _ in range(distinct_count)], ROW_COUNT)
    return load_frame(make_table().assign(**{name: values}), **settings).summary


@pytest.mark.parametrize("distinct_count", [ROW_COUNT, 300])
@pytest.mark.parametrize("name", TEXT_GENERATORS)
def test_is_text_column_descriptive_strings_are_text(name, distinct_count):
    assert load_column(name, TEXT_GENERATORS[name], distinct_count).feature_types[name] == "text"


@pytest.mark.parametrize("name", IDENTIFIER_GENERATORS)
def test_is_text_column_tokens_and_names_are_excluded(name):
    assert list(load_column(name, IDENTIFIER_GENERATORS[name]).excluded) == [name]


def test_is_text_column_recurring_host_names_are_not_text():
    assert load_column("host", TEXT_GENERATORS["domain"], 300).feature_types.get("host") != "text"


def test_find_identifiers_kept_name_is_text():
    summary = load_column("package", IDENTIFIER_GENERATORS["package"], keep="package")
    assert summary.feature_types["package"] == "text"
