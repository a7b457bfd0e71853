import pytest

from reportgen.exceptions import InputError
from tests.dataset.io.helpers import list_cells, make_json_lines, read_inputs, read_typed_frame, write_file


@pytest.mark.usefixtures("json_parser")
def test_read_json_nested_objects_are_flattened(tmp_path):
    items = [
        {"net": {"port": 80, "tls": {"on": True}}, "tags": ["a", "b"], "day": "2026-01-31"},
        {"day": "2026-02-01", "net": None, "tags": []},
        {"net": {"port": 8.5}, "day": None},
    ]
    frame = read_inputs(write_file(tmp_path, make_json_lines(items))).frame
    assert {name: list_cells(frame[name]) for name in frame} == {
        "net.port": [80, None, 8.5],
        "net.tls.on": [1, None, None],
        "tags": ['["a", "b"]', "", None],
        "day": ["2026-01-31", "2026-02-01", None],
    }


@pytest.mark.usefixtures("json_parser")
def test_read_json_changing_schema_keeps_every_value(tmp_path):
    table = read_typed_frame(write_file(tmp_path, make_json_lines([{"a": 1}, {"a": "2"}, {"a": 3, "b": 4}])))
    assert (list_cells(table["a"]), list_cells(table["b"])) == ([1, 2, 3], [None, None, 4])


@pytest.mark.usefixtures("json_parser")
@pytest.mark.parametrize("invalid_line", ['{"a": 3', "17", "{'a': 3}"])
def test_read_json_invalid_record_names_line(tmp_path, invalid_line):
    with pytest.raises(InputError, match="line 3 is not a valid JSON record"):
        read_inputs(write_file(tmp_path, '{"a": 1}\n{"a": 2}\n' + invalid_line))
