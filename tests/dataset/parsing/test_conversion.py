import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.parsing.column_types import infer_column_types
from reportgen.dataset.parsing.conversion import convert_columns, convert_to_text, count_non_numeric_cells
from reportgen.schema.job import DataConfig
from tests.dataset.io.helpers import list_cells, read_inputs, write_column_file


@pytest.mark.parametrize(
    ("last_cell", "expected", "expected_counts"),
    [("1.5", 1.5, {}), ("timeout", None, {"x": 1}), ("0x20c", None, {"x": 1})],
)
def test_convert_columns_late_decimal_or_text_preserves_other_cells(
    tmp_path, last_cell, expected, expected_counts
):
    frame = read_inputs(write_column_file(tmp_path, [*map(str, range(50_000)), last_cell])).frame
    column_types = infer_column_types(frame)
    assert list_cells(convert_columns(frame, column_types, DataConfig())["x"]) == [*range(50_000), expected]
    assert count_non_numeric_cells(frame, column_types) == expected_counts


def test_convert_columns_numeric_category_is_independent_of_storage_type(tmp_path):
    mixed_frame = read_inputs(write_column_file(tmp_path, ["07", "1.50", " tcp"])).frame
    numeric_frame = read_inputs(write_column_file(tmp_path, ["07", "1.50"])).frame
    names = [
        list(convert_columns(frame, {"x": "category"}, DataConfig())["x"])
        for frame in (mixed_frame, numeric_frame)
    ]
    assert names == [["7", "1.5", "tcp"], ["7", "1.5"]]


def test_convert_to_text_padded_cells_only_trims():
    raw_values = pd.Series([" 007\xa0", "NA", "-", "e\u0301", "a – b", " "])
    assert list_cells(convert_to_text(raw_values)) == ["007", "NA", "-", "é", "a – b", None]
    assert list_cells(convert_to_text(pd.Series([1.0, 2.5, 1e12, np.nan]))) == [
        "1",
        "2.5",
        "1000000000000",
        None,
    ]


@pytest.mark.parametrize("dates", [["1970-01-02", None], pd.to_datetime(["1970-01-02", None])])
def test_convert_columns_date_as_number_returns_unix_seconds(dates):
    frame = read_inputs(pd.DataFrame({"day": dates})).frame
    assert list_cells(convert_columns(frame, {"day": "number"}, DataConfig())["day"]) == [86_400, None]
