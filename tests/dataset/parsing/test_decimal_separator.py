import pytest

from reportgen.exceptions import InputError
from tests.dataset.io.helpers import list_cells, read_inputs, read_typed_frame, write_column_file, write_file


@pytest.mark.parametrize(
    ("raw_values", "separator", "expected_with_point", "expected_with_comma"),
    [
        (["1.234", "12.500"], ";", [1.234, 12.5], [1234, 12500]),
        (["1,234", "12,500"], ",", [1234, 12500], [1.234, 12.5]),
        (["999", "1.234"], "\t", [999, 1.234], [999, 1234]),
        (["1.234", "12.500", "lost"], ";", [1.234, 12.5, None], [1234, 12500, None]),
    ],
)
def test_read_tables_ambiguous_number_requires_decimal_setting(
    tmp_path, raw_values, separator, expected_with_point, expected_with_comma
):
    path = write_column_file(tmp_path, raw_values, separator)
    with pytest.raises(InputError, match=r'table.csv, column "x": 1[.,]234 .*data\.decimal'):
        read_inputs(path)
    assert list_cells(read_typed_frame(path, decimal=".")["x"]) == expected_with_point
    assert list_cells(read_typed_frame(path, decimal=",")["x"]) == expected_with_comma
    assert len(read_inputs(path, drop=["X"]).frame) == len(raw_values)


def test_read_tables_comma_delimiter_defaults_to_decimal_point(tmp_path):
    assert list(read_typed_frame(write_column_file(tmp_path, ["1.234", "5"]))["x"]) == [1.234, 5]


def test_read_tables_version_column_does_not_resolve_separator(tmp_path):
    path = write_file(
        tmp_path, "size;version\n999;1.2\n" + "".join(f"1.{index};1.2\n" for index in range(100, 140))
    )
    with pytest.raises(InputError, match=r"data\.decimal"):
        read_inputs(path)
    assert list(read_typed_frame(path, decimal=",")["size"]) == [999, *range(1100, 1140)]


@pytest.mark.parametrize("delimiter", ",\t")
def test_read_tables_thousands_points_beside_integers_require_decimal_setting(tmp_path, delimiter):
    rows = [f"0.5{delimiter}{size}\n" for size in ["812", *["12.345"] * 40]]
    path = write_file(tmp_path, f"x{delimiter}size\n" + "".join(rows))
    with pytest.raises(InputError, match=r"12\.345 is ambiguous"):
        read_inputs(path)
    assert list(read_inputs(path, decimal=",").frame.iloc[1]) == [0.5, 12_345]
    assert list(read_inputs(path, decimal=".").frame.iloc[1]) == [0.5, 12.345]
    path.write_text(path.read_text() + f"0.5{delimiter}0.345\n")
    assert read_inputs(path).frame["size"][1] == 12.345
