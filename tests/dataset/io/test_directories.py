import hashlib
from pathlib import Path

import pandas as pd
import pytest

from reportgen.dataset.io.files import restore_table_file
from reportgen.dataset.io.reader import read_tables
from reportgen.exceptions import InputError
from tests.dataset.io.helpers import list_cells, read_inputs, write_file


@pytest.fixture
def directory(tmp_path):
    root = tmp_path / "env=test" / "flows"
    table = pd.DataFrame({"x": [1, 2, 3], "site": ["a/b", "west", None], "year": 2026})
    table.to_parquet(root, partition_cols=["site", "year"])
    (root / "_temporary").mkdir()
    table.to_parquet(root / "_temporary" / "part.parquet")
    for name in ("_SUCCESS", ".part.crc", "README.md"):
        (root / name).write_text("x")
    return root


@pytest.mark.parametrize("pattern", ["", "**/*.parquet", "site=*"])
def test_read_tables_hive_directory_gives_partition_columns(directory, pattern):
    frame = read_inputs(directory / pattern, label="site").frame.sort_values("x")
    assert {name: list_cells(frame[name]) for name in frame} == {
        "x": [1, 2, 3],
        "site": ["a/b", "west", None],
        "year": [2026] * 3,
    }


def test_restore_table_file_moved_parts_give_same_table(directory, tmp_path):
    table = read_inputs({"path": str(directory), "weight": 3.0})
    files = []
    for index, source in enumerate(table.sources):
        moved_path = Path(source.path).rename(tmp_path / str(index))
        assert source.sha256 == hashlib.sha256(moved_path.read_bytes()).hexdigest()
        files.append(restore_table_file(source, moved_path))
    restored = read_tables(files, table.config, "data")
    pd.testing.assert_frame_equal(restored.frame, table.frame)
    assert list(restored.row_weights) == [3] * 3


def test_read_tables_csv_directory_skips_empty_parts(tmp_path):
    for name, content in {"part-0.csv": "x,y\n1,0\n", "part-1.csv": "", "part-2.csv": "x,y\n2,1\n"}.items():
        write_file(tmp_path, content, name)
    assert list(read_inputs(tmp_path).frame["x"]) == [1, 2]


def test_read_tables_delta_directory_raises(directory):
    (directory / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake table"):
        read_inputs(directory)
