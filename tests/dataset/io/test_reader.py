import gzip
import hashlib

import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.io.reader import read_tables
from reportgen.exceptions import InputError
from reportgen.schema.dataset import UnsharedColumn
from reportgen.schema.job import DataConfig
from tests.dataset.io.helpers import list_cells, read_inputs, read_typed_frame, write_file


def test_read_tables_multiple_files_keeps_shared_columns(tmp_path):
    first = write_file(tmp_path, "Size,dll,DLL,old,y\n1,2,3,4,0\n", "a.csv")
    second = write_file(tmp_path, "Y,DLL,new,dll, size\n1,5,6,7,8\n", "b.csv")
    table = read_inputs(first, second, label="y")
    assert table.frame.to_dict("list") == {"Size": [1, 8], "dll": [2, 7], "DLL": [3, 5], "y": ["0", "1"]}
    assert table.unshared_columns == {
        "old": UnsharedColumn(first_file="b.csv"),
        "new": UnsharedColumn(first_file="a.csv"),
    }


@pytest.mark.parametrize("key", ["label", "score", "id", "time", "group", "damage", "slices"])
def test_read_tables_required_column_missing_in_one_file_raises(tmp_path, key):
    files = write_file(tmp_path, "a,b\n1,2\n", "a.csv"), write_file(tmp_path, "a,z\n1,2\n", "b.csv")
    with pytest.raises(InputError, match=f'data.{key}: b.csv has no column "b"'):
        read_inputs(*files, **{key: "b"})


def test_read_tables_no_shared_columns_raises(tmp_path):
    with pytest.raises(InputError, match="no column in common"):
        read_inputs(write_file(tmp_path, "a,b\n1,2\n", "a.csv"), write_file(tmp_path, "c,d\n1,2\n", "b.csv"))


def test_read_tables_mixed_decimal_separators_resolves_per_file(tmp_path):
    point_path = write_file(tmp_path, 'x,rate\n1.234,0.5\n"1,234",0.25\n', "a.csv")
    comma_path = write_file(tmp_path, "x;rate\n1.234;0,5\n1,234;0,25\n", "b.csv")
    assert list(read_typed_frame(point_path, comma_path)["x"]) == [1.234, 1234, 1234, 1.234]


def test_read_tables_typed_and_text_column_concatenates(tmp_path):
    first = pd.DataFrame({"x": [1.5, 2], "day": pd.to_datetime(["2026-01-30", "2026-01-31"])})
    table = read_typed_frame(write_file(tmp_path, "x,day\n3,2026-02-01\nlost,2026-02-02\n"), first)
    assert list_cells(table["x"]) == [3, None, 1.5, 2]
    assert list(table["day"].dt.day) == [1, 2, 30, 31]


def test_read_tables_file_label_and_label_column_keeps_both(tmp_path):
    labelled_file = {"path": str(write_file(tmp_path, "x,z\n1,2\n3,4\n", "clean.csv")), "label": "benign"}
    table = read_inputs(labelled_file, write_file(tmp_path, "x,z,y\n5,6,malware\n"), label="y")
    assert list_cells(table.file_labels) == ["benign", "benign", None]
    assert list_cells(table.frame["y"]) == [None, None, "malware"]


def test_read_tables_multiple_files_records_hashes_and_row_offsets(tmp_path):
    contents = [gzip.compress(b"x,y\n1,0\n2,1\n"), b"x,y\n", b"x,y\n3,1\n"]
    paths = [write_file(tmp_path, content, f"{index}.csv") for index, content in enumerate(contents)]
    config = DataConfig(files=[str(path) for path in paths])
    sources = read_tables(config.files, config, "test", first_row=10).sources
    assert [(source.first_row, source.rows) for source in sources] == [(10, 2), (12, 0), (12, 1)]
    assert [source.sha256 for source in sources] == [
        hashlib.sha256(content).hexdigest() for content in contents
    ]
    assert [source.bytes for source in sources] == [len(content) for content in contents]


def test_read_tables_with_column_types_renames_columns_and_needs_no_label(tmp_path):
    path = write_file(tmp_path, "Title\nFILE SIZE;Build;other\n12;NA;1.234\n14;7;2.345\n")
    frame = read_inputs(path, column_types={"file_size": "number", "build": "category"}, label="y").frame
    assert (list(frame["file_size"]), list(frame["build"])) == ([12, 14], ["NA", "7"])


def test_read_tables_long_float_frame_shares_memory():
    frame = pd.DataFrame({name: np.random.default_rng(0).random(60_000) for name in "ab"} | {"c": "x"})
    assert np.shares_memory(read_typed_frame(frame)["a"].to_numpy(), frame["a"].to_numpy())


def test_read_tables_file_weights_give_row_weights(tmp_path):
    paths = [str(write_file(tmp_path, "x,y\n1,0\n2,1\n", name)) for name in "ab"]
    table = read_inputs({"path": paths[0], "weight": 100.0}, paths[1])
    assert (list(table.row_weights), table.sources[0].weight) == ([100, 100, 1, 1], 100)
    assert read_inputs(*paths).row_weights is None


def test_read_tables_disabled_roles_and_case_columns_are_accepted(tmp_path):
    path = write_file(tmp_path, "incident,x\n007,1\n7,2\n")
    table = read_inputs(path, time=False, group=False, weight=False, case="incident")
    assert list(table.frame["incident"]) == ["007", "7"]
