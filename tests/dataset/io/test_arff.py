import pandas as pd
import pytest

from reportgen.exceptions import InputError
from tests.dataset.io.helpers import list_cells, read_inputs, read_typed_frame, write_file

ARFF = """% A comment
@RELATION files

@attribute 'file size' numeric
@ATTRIBUTE packer {none,'up, x'}
@attribute class {0,1}
@data
"""


@pytest.mark.parametrize(
    "rows",
    [
        "1.234,none,0\n% More\n?, 'up, x', 1\n\n0,none,1\n",
        "{0 1.234}\n{0 ?, 1 'up, x', 2 1}\n{2 1}\n",
        "1.234\tnone\t0\n?\t'up, x'\t1 % A note, 'quoted'\n0 none 1\n",
        '{0 1.234} % Note\n{0 ?,1 "up, x",2 1},{1}\n{2 1}\n',
    ],
)
def test_read_arff_dense_and_sparse_rows_are_equal(tmp_path, rows):
    frame = read_inputs(write_file(tmp_path, ARFF + rows), label="class").frame
    assert {name: list_cells(frame[name]) for name in frame} == {
        "file size": [1.234, None, 0],
        "packer": ["none", "up, x", "none"],
        "class": ["0", "1", "1"],
    }


@pytest.mark.parametrize("rows", ["1,none,0\n2,none\n", "1,none,0\n?,none\n", "{0 1}\n{7 1}\n"])
def test_read_arff_wrong_value_count_names_line(tmp_path, rows):
    with pytest.raises(InputError, match="line 9 "):
        read_inputs(write_file(tmp_path, ARFF + rows))


def test_read_arff_instance_weights_multiply_file_weight(tmp_path):
    path = write_file(tmp_path, ARFF + "{0 1,2 1},{2}\n3,none,0, {0.5}\n{}\n{}, {4}\n")
    table = read_inputs({"path": str(path), "weight": 10.0}, label="class")
    assert list(table.frame["class"]) == ["1", "0", "0", "0"]
    assert list(table.row_weights) == [20, 5, 10, 40]


@pytest.mark.parametrize("weight", ["-1", "x", "inf"])
def test_read_arff_invalid_weight_names_line(tmp_path, weight):
    with pytest.raises(InputError, match="line 8 has the instance weight"):
        read_inputs(write_file(tmp_path, ARFF + f"1,none,0,{{{weight}}}\n"))


def test_read_arff_declared_types_override_inference(tmp_path):
    header = (
        "@relation r\n@attribute seen date \"dd/MM/yyyy 'at' HH:mm\"\n@attribute service {22,80,443}\n"
        "@attribute flag {-1,1}\n@attribute signed {yes,no}\n@data\n"
    )
    table = read_typed_frame(write_file(tmp_path, header + "'03/04/2026 at 08:30',80,-1,yes\n?,22,1,no\n"))
    assert list_cells(table.iloc[0]) == [pd.Timestamp("2026-04-03 08:30", tz="UTC"), "80", -1, 1]
    with pytest.raises(InputError, match=r'data row 1: "2026" does not have the date format'):
        read_inputs(write_file(tmp_path, header + "2026,80,1,no\n"))


def test_read_arff_relational_attribute_raises(tmp_path):
    with pytest.raises(InputError, match='"bag" is relational'):
        read_inputs(write_file(tmp_path, "@relation r\n@attribute bag relational\n@end bag\n@data\n'1'\n"))
