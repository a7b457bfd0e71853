import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from reportgen.dataset.io import json_records, limits
from reportgen.exceptions import InputError
from tests.dataset.io.helpers import read_inputs, write_file


def test_check_shape_long_or_wide_table_passes():
    for row_count, column_count in ((10_000_000, 40), (1524, 30_970)):
        assert limits.check_shape("table", row_count, column_count) is None


@pytest.mark.parametrize("serialize", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet, None])
@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_ROWS", "rows; the limit is 4"),
        ("MAX_COLUMNS", "columns; the limit is 4"),
        ("MAX_CELLS", "is 4 cells"),
    ],
)
def test_read_tables_shape_over_limit_raises(tmp_path, monkeypatch, serialize, limit, message):
    frame = pd.DataFrame(np.ones((6, 6)), columns=list("abcdef"))
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(InputError, match=message):
        read_inputs(write_file(tmp_path, serialize(frame, index=False)) if serialize else frame)


@pytest.mark.parametrize("length", [1_000_001, 20_000_000])
def test_read_tables_cell_over_length_limit_raises(tmp_path, length):
    with pytest.raises(InputError, match="more than 1,000,000 characters"):
        read_inputs(write_file(tmp_path, f"x,note\n1,{'a' * length}\n2,b\n"))


def test_read_tables_cell_at_length_limit_succeeds(tmp_path):
    assert (
        len(read_inputs(write_file(tmp_path, f"x,note\n1,{'a' * 1_000_000}\n2,b\n")).frame["note"][0])
        == 1_000_000
    )


def test_read_compressed_ratio_over_limit_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GIB", 1000)
    with pytest.raises(InputError, match="250 times its compressed size"):
        read_inputs(write_file(tmp_path, gzip.compress(b"0,0\n" * 500_000)))


def test_read_workbook_range_over_limit_raises(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD20000"] = "x", "stray"
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="stray cells far outside"):
        read_inputs(tmp_path / "t.xlsx")


def test_read_json_rows_over_limit_raises_before_parsing(tmp_path, monkeypatch):
    monkeypatch.setattr(json_records, "_SAMPLE_BYTES", 20)
    monkeypatch.setattr(limits, "MAX_ROWS", 50)
    with pytest.raises(InputError, match="100 rows; the limit is 50"):
        read_inputs(write_file(tmp_path, '{"a": 1}\n' * 99 + "{never parsed"))


def test_read_stream_archive_depth_over_limit_raises(tmp_path):
    content = b"x,y\n1,0\n"
    for _ in range(limits.MAX_ARCHIVE_DEPTH):
        content = gzip.compress(content)
    assert read_inputs(write_file(tmp_path, content)).frame.shape == (1, 2)
    with pytest.raises(InputError, match="more than 3 nested archives"):
        read_inputs(write_file(tmp_path, gzip.compress(content)))
