import pandas as pd
import pytest

from reportgen.exceptions import InputError
from tests.dataset.io.helpers import join_lines, list_cells, read_inputs, read_typed_frame, write_file

ZEEK = (
    "#separator \\x09\n#unset_field\t-\n#fields\tts\tagent\tbytes\ttunnel   label   detail\n#types\ttime\n"
    '1700000000.5\t"curl   x\t-\t(empty)   Benign   -\n'
    "1700000001.25\twget\t12\t-   Malicious   C&C\n#close\t2023\n"
)


def test_read_zeek_concatenated_logs_splits_appended_labels(tmp_path):
    table = read_typed_frame(write_file(tmp_path, ZEEK * 2), label="label")
    assert list_cells(table.iloc[0]) == [
        pd.Timestamp("2023-11-14 22:13:20.5", tz="UTC"),
        '"curl   x',
        None,
        table["tunnel"][0],
        "Benign",
        None,
    ]
    assert list_cells(table["bytes"]) == [None, 12] * 2


def test_read_zeek_different_fields_lines_raises(tmp_path):
    with pytest.raises(InputError, match="2 different #fields"):
        read_inputs(write_file(tmp_path, ZEEK + ZEEK.replace("agent", "uri")))


@pytest.mark.parametrize("fields", ["#fields", "#fieldsts\tlabel"])
def test_read_zeek_corrupt_fields_line_raises(tmp_path, fields):
    with pytest.raises(InputError, match="names no fields"):
        read_inputs(write_file(tmp_path, f"#separator \\x09\n{fields}\n1700000000\tBenign\n"))


def test_read_zeek_declared_types_override_inference(tmp_path):
    header = join_lines(
        "#fields\tcurves\tversion\tsize\texpiry", "#types\tvector[count]\tstring\tdouble\ttime"
    )
    rows = "29,23\t1.1\t1.234\t86400.5\n29\t2\t812\t0.000000\n" * 40
    table = read_typed_frame(write_file(tmp_path, header + rows))
    assert list_cells(table.iloc[0]) == ["29,23", "1.1", 1.234, pd.Timestamp(86400.5, unit="s", tz="UTC")]
    assert list_cells(table.iloc[1]) == ["29", "2", 812, None]


def test_read_zeek_custom_separators_markers_and_escapes_are_obeyed(tmp_path):
    content = (
        "#separator \\x7c\\x7c\n#set_separator||;\n#empty_field||EMPTY\n#unset_field||UNSET\n"
        "#fields||uri||ports||size\n#types||string||set[port]||count\n"
        "/caf\\xc3\\xa9\\x7c\\x7c\\\\x41\\xff||80;443||UNSET\nUNSET||EMPTY||3\n"
    )
    assert {
        name: list_cells(cells) for name, cells in read_typed_frame(write_file(tmp_path, content)).items()
    } == {
        "uri": ["/café||\\x41\\xff", None],
        "ports": ["80,443", "(empty)"],
        "size": [None, 3],
    }
