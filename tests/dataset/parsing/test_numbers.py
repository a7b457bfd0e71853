import pandas as pd
import pytest

from reportgen.dataset.parsing.column_types import infer_column_types
from tests.dataset.io.helpers import list_cells, read_inputs, read_typed_frame, write_column_file, write_file


@pytest.mark.parametrize(
    "marker", ["Infinity", "-inf", "NaN", "?", "-", "N/A", "NA", "None", "null", "#N/A", " "]
)
def test_read_tables_missing_marker_in_number_column_is_nan(tmp_path, marker):
    frame = read_inputs(write_column_file(tmp_path, [marker, marker, "1.5", marker])).frame
    assert list_cells(frame["x"]) == [None, None, 1.5, None]
    assert infer_column_types(frame)["x"] == "number"


@pytest.mark.parametrize(
    ("raw_values", "expected"),
    [
        (["1e3", "+5", ".5", " 7 ", "１２"], [1000, 5, 0.5, 7, 12]),
        (["$1,200.50", "($30)", "−4", "-$5"], [1200.5, -30, -4, -5]),
        (["1.200,50 €", "3,5", "1.000", "1,5E+02"], [1200.5, 3.5, 1000, 150]),
        (["12.3%", "7%", "0.07 %"], [0.123, 0.07, 0.0007]),
        (["1,23,456", "1,234", "12"], [123456, 1234, 12]),
        (["1.100.200.150", "4.300.000", "2.000"], [1100200150, 4300000, 2000]),
        (["True", "FALSE", "yes", "No", "T", "0"], [1, 0, 1, 0, 1, 0]),
        (["5", "7", "no", "9"], [5, 7, None, 9]),
        (["5", "7", "10²", "9"], [5, 7, None, 9]),
        (["16777217", "1"], [16777217, 1]),
    ],
)
def test_read_tables_formatted_numbers_are_parsed(tmp_path, raw_values, expected):
    assert list_cells(read_typed_frame(write_column_file(tmp_path, raw_values))["x"]) == expected


@pytest.mark.parametrize("ports", [["22", "80,443"], ["22", "443,8080", "80,443"], ["53,135,445", "22"]])
def test_read_tables_port_list_stays_text_and_sets_no_decimal_separator(tmp_path, ports):
    table = read_typed_frame(
        write_file(tmp_path, pd.DataFrame({"dest_port": ports, "entropy": "5.125"}).to_csv(index=False))
    )
    assert (list_cells(table["dest_port"]), set(table["entropy"])) == (ports, {5.125})


@pytest.mark.parametrize(("name", "second_value"), [("port", "8,080"), ("imports", "8080")])
def test_read_tables_port_with_thousands_separator_is_numeric(tmp_path, name, second_value):
    path = write_column_file(tmp_path, ["49,152", second_value], name=name)
    assert list_cells(read_typed_frame(path, decimal=".")[name]) == [49152, 8080]
