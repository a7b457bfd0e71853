import random
from datetime import datetime

import pytest

from reportgen.formatting import (
    escape_non_printing,
    flatten_mapping,
    format_amount,
    format_compact_money,
    format_count,
    format_date,
    format_estimate,
    format_exact,
    format_exact_percent,
    format_integer,
    format_list,
    format_money,
    format_percent,
    format_score,
    pluralize_noun,
    suggest_name,
    truncate_text,
)
from reportgen.schema.metrics import ConfidenceInterval


def parse_number(text):
    return float(text.replace(",", "").replace("−", "-").rstrip("%"))


@pytest.mark.parametrize(
    ("fraction", "expected"),
    [
        (0, "0%"),
        (1, "100%"),
        (0.325, "32.5%"),
        (0.96, "96%"),
        (0.9996, "99.96%"),
        (0.9999987, "99.9999%"),
        (0.00042, "0.042%"),
        (None, "undefined"),
    ],
)
def test_format_percent_known_fraction_gives_expected_text(fraction, expected):
    assert format_percent(fraction) == expected


def test_format_percent_fraction_near_limit_is_not_rounded_to_it():
    rng = random.Random(0)
    for _ in range(2000):
        fraction = 10 ** rng.uniform(-9, -1)
        assert 0 < parse_number(format_percent(fraction)) == pytest.approx(100 * fraction, rel=0.05)
        assert (
            100 > parse_number(format_percent(1 - fraction)) == pytest.approx(100 - 100 * fraction, abs=0.051)
        )


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0, "0"),
        (0.004, "0.004"),
        (0.096, "0.1"),
        (2, "2.0"),
        (9.96, "10"),
        (147.5, "148"),
        (1234567, "1,230,000"),
    ],
)
def test_format_amount_known_value_gives_expected_text(value, expected):
    assert format_amount(value) == expected


def test_format_exact_random_value_round_trips():
    rng = random.Random(1)
    for _ in range(2000):
        value = round(rng.uniform(-1, 1) * 10 ** rng.randint(-5, 9), rng.randint(0, 9))
        assert "e" not in format_exact(value)
        assert parse_number(format_exact(value)) == value


def test_format_exact_extreme_value_uses_power_of_ten():
    assert format_exact(-1.25e-120).replace("\u00a0", " ") == "−1.25 × 10⁻¹²⁰"


def test_format_exact_negative_zero_has_no_sign():
    assert format_exact(-0.0) == "0"


def test_format_score_near_one_is_not_rounded_to_one():
    assert list(map(format_score, (0.99987654, 0.012345, 1234.0))) == ["0.999877", "0.0123", "1,234"]


@pytest.mark.parametrize(
    ("value", "currency", "expected"),
    [
        (12212.5, "USD", "$12,200"),
        (4.5, "EUR", "€4.50"),
        (-1920, "USD", "−$1,920"),
        (0, "USD", "$0"),
        (0.01234, "CHF", "CHF\u00a00.0123"),
        (46.3, "USD", "$46"),
    ],
)
def test_format_money_known_value_gives_expected_text(value, currency, expected):
    assert format_money(value, currency) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [(510_400, "$510,000"), (999_600, "$1.00M"), (16_440_000, "$16.4M"), (-182e9, "−$182bn"), (0, "$0")],
)
def test_format_compact_money_known_value_has_three_significant_digits(value, expected):
    assert format_compact_money(value) == expected


def test_formatters_settings_and_counts_are_not_rounded():
    assert format_money(12345, rounded=False) == "$12,345"
    assert format_exact_percent(0.9995) == "99.95%"
    assert format_integer(1250001) == "1,250,001"


def test_format_estimate_zero_estimate_gives_upper_bound():
    assert format_estimate(ConfidenceInterval(value=0, low=0, high=73.4)) == "up\u00a0to\u00a073"
    assert format_estimate(ConfidenceInterval(value=0, low=0, high=0)) == "0"


def test_format_count_noun_agrees_with_number():
    expected = ["1 analyst", "2.5 analysts", "1,000 analysts"]
    assert [format_count(number, "analyst") for number in (1, 2.5, 1000)] == expected


def test_pluralize_noun_regular_and_explicit_forms_give_plural():
    nouns = ("breach", "anomaly", "key", "person/people")
    assert list(map(pluralize_noun, nouns)) == ["breaches", "anomalies", "keys", "people"]


def test_format_list_beyond_max_items_counts_remainder():
    expected = ["", "a", "a, b and c", "a, b and 3 more"]
    assert [format_list("abcde"[:length], 2) for length in (0, 1, 3, 5)] == expected


def test_truncate_text_long_text_keeps_suffix():
    assert truncate_text("a" * 200 + "end", 10) == "aaaaaa…end"


def test_format_date_single_digit_day_is_not_padded():
    assert format_date(datetime(2027, 1, 2)) == "2 January 2027"


def test_escape_non_printing_control_characters_become_code_points():
    assert escape_non_printing("a\u202eb\x00\n攻\u00a0") == "a[U+202E]b[U+0000] 攻\u00a0"


def test_suggest_name_only_similar_name_is_suggested():
    assert suggest_name("lable", ["Label", "port"]) == ' Did you mean "Label"?'
    assert suggest_name("time", ["Label", "port"]) == ""


def test_flatten_mapping_empty_and_listed_mappings_are_leaves():
    mapping = {"a": {"b": 1, "c": {}}, "d": {"e": 2}}
    expected = {("a", "b"): 1, ("a", "c"): {}, ("d",): {"e": 2}}
    assert dict(flatten_mapping(mapping, leaf_paths={("d",)})) == expected
