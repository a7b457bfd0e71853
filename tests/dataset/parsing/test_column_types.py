import pandas as pd
import pytest

from reportgen.dataset.parsing.column_types import infer_column_types
from reportgen.dataset.parsing.conversion import convert_columns
from reportgen.schema.job import DataConfig
from tests.dataset.io.helpers import read_inputs, write_column_file


@pytest.mark.parametrize(
    ("values", "expected_type"),
    [
        (["", "", ""], "empty"),
        (["-", "?", ""], "empty"),
        (["0x20c", "0x10", "0x20c"], "category"),
        (["192.168.100.147", "192.168.100.148"], "category"),
        (["10.2.14", "9.13.20", "1.2.30"], "category"),
        (["6", "17", "icmp", "arp"] * 10, "category"),
        (["M", "F", "F"], "category"),
        (["None", "None", "UPX"], "category"),
        ([*map(str, range(40)), *["timeout"] * 30], "number"),
        ([str(2**60 + index) for index in range(9)], "category"),
        ([*map(str, range(9)), str(2**64 - 1)], "number"),
        (["Web Attack - Brute Force", "Denial of service by a flood"] * 40, "category"),
        ([f"Acme Health {index}" for index in range(80)], "category"),
        ([f"A laptop with {index} records was stolen" for index in range(80)], "text"),
        (["03/04/2026", "05/06/2026"], "date"),
        (["1700000000", "1700000500"], "number"),
    ],
)
def test_infer_column_types_values_determine_type(tmp_path, values, expected_type):
    assert (
        infer_column_types(read_inputs(write_column_file(tmp_path, values), label="y").frame)["x"]
        == expected_type
    )


@pytest.mark.parametrize(
    ("name", "values", "expected_type"),
    [
        ("ts", [1700000000.5, 1700000500.5], "date"),
        ("first_seen", [45000, 45100], "date"),
        ("times_seen", [1, 45000], "number"),
        ("updates", [45000, 45100], "number"),
        ("created", [2019, 2020], "number"),
    ],
)
def test_infer_column_types_numeric_date_requires_name_and_range(name, values, expected_type):
    assert infer_column_types(read_inputs(pd.DataFrame({name: values})).frame) == {name: expected_type}


def test_infer_column_types_row_subset_ignores_other_rows(tmp_path):
    frame = read_inputs(write_column_file(tmp_path, ["1", "2"] * 10 + ["z", "b"] * 10)).frame
    assert infer_column_types(frame[:20])["x"] == "number"
    assert list(convert_columns(frame[20:], {"x": "category"}, DataConfig())["x"].cat.categories) == [
        "b",
        "z",
    ]
