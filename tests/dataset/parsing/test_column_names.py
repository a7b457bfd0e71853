import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.parsing.column_names import find_column, make_unique_names, split_words
from reportgen.exceptions import InputError


def test_find_column_inexact_name_matches_only_if_unambiguous():
    frame = pd.DataFrame(columns=["First Seen", "dll", "DLL"])
    assert [find_column(name, frame, "k") for name in (" first_seen", "DLL")] == ["First Seen", "DLL"]
    with pytest.raises(InputError, match="is ambiguous"):
        find_column("Dll", frame, "k")
    with pytest.raises(InputError, match=r'data\.time: .* Did you mean "First Seen"'):
        find_column("frist seen", frame, "data.time")


@pytest.mark.parametrize(
    ("name", "with_digits", "without_digits"),
    [
        ("FlowID", ["flow", "id"], ["flow", "id"]),
        ("HTTPStatus_2", ["http", "status", "2"], ["http", "status"]),
        ("file.sha256", ["file", "sha256"], ["file", "sha"]),
        ("FileMD5", ["file", "md5"], ["file", "md5"]),
        ("恶意label", ["恶意label"], ["label"]),
    ],
)
def test_split_words_camel_or_snake_case_returns_lower_case_words(name, with_digits, without_digits):
    assert split_words(name) == with_digits
    assert split_words(name, keep_digits=False) == without_digits


def test_make_unique_names_random_names_keeps_first_occurrences():
    rng = np.random.default_rng(0)
    for _ in range(200):
        names = rng.choice(["a", "a.1", "a.2", "a.1.1", "A", "column 2"], 8).tolist()
        unique_names = make_unique_names(names)
        assert len(set(unique_names)) == len(names)
        assert all(unique_names[names.index(name)] == name for name in names)
