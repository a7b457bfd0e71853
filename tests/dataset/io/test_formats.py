import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from reportgen.dataset.io import formats
from reportgen.dataset.io.base import ParsedTable
from reportgen.exceptions import InputError
from tests.dataset.io.helpers import (
    SERIALIZERS,
    make_clean_table,
    make_zip,
    read_inputs,
    read_typed_frame,
    write_file,
)

TABLE = make_clean_table()


@pytest.mark.parametrize("name", SERIALIZERS)
def test_read_stream_any_format_returns_same_table(tmp_path, name):
    table = read_typed_frame(write_file(tmp_path, SERIALIZERS[name](TABLE), "export.dat"), label="verdict")
    pd.testing.assert_frame_equal(table, read_typed_frame(TABLE, label="verdict"), check_exact=True)


@pytest.mark.usefixtures("json_parser")
@pytest.mark.parametrize("name", ["csv", "parquet", "json lines"])
def test_read_stream_floats_and_large_integers_are_exact(tmp_path, name):
    rng = np.random.default_rng(1)
    values = rng.normal(size=500) * 10.0 ** rng.integers(-30, 15, 500)
    ids = np.arange(500, dtype=np.uint64) + np.uint64(2**63)
    table = read_typed_frame(
        write_file(tmp_path, SERIALIZERS[name](pd.DataFrame({"x": values, "host": ids})))
    )
    assert list(table["x"]) == list(values)
    assert list(table["host"]) == [str(2**63 + index) for index in range(500)]


@pytest.mark.parametrize("name", ["csv", "parquet", "json lines", "xlsx"])
def test_read_stream_role_columns_keep_raw_text(tmp_path, name):
    raw_values = ["None", "NA", "-", "007", "1.10", "nan"]
    table = pd.DataFrame(
        {"y": raw_values, "key": raw_values, "host": raw_values, "site": raw_values, "size": range(6)}
    )
    path = write_file(tmp_path, SERIALIZERS[name](table))
    frame = read_inputs(path, label="Y", id="key", group="host", slices=["site"]).frame
    assert [list(frame[column]) for column in ("y", "key", "host", "site")] == [raw_values] * 4


@pytest.mark.parametrize("name", ["parquet", "xlsx", "gzip", "bzip2", "xz", "zip", "json array"])
def test_read_stream_truncated_file_raises(tmp_path, name):
    content = SERIALIZERS[name](TABLE)
    with pytest.raises(InputError, match="truncated"):
        read_inputs(write_file(tmp_path, content[: len(content) * 2 // 3]))


@pytest.mark.parametrize(
    ("content", "message"),
    [(pickle.dumps(1), "a pickle"), (b"<!DOCTYPE html><p>404", "a web page"), (b"%PDF-1.7", "a PDF")],
)
def test_read_stream_unsupported_format_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_inputs(write_file(tmp_path, content))


def test_read_stream_registered_format_inherits_decompression_and_label_check(tmp_path, monkeypatch):
    def read_key_values(source, request):
        fields = dict(field.split("=") for field in source.utf8_content.decode().split()[1:])
        return ParsedTable(source.name, list(fields), [pa.array([value]) for value in fields.values()], 1)

    key_value_format = formats.TableFormat("key=value", rb"KV ", read_key_values, is_text=True)
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, key_value_format))
    path = write_file(tmp_path, make_zip({"events": "KV size=1,234.5 verdict=benign"}))
    assert read_inputs(path, label="verdict").frame.to_dict("list") == {
        "size": [1234.5],
        "verdict": ["benign"],
    }
    with pytest.raises(InputError, match='no column "class"'):
        read_inputs(path, label="class")
