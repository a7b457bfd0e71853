from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import parquet

from tests.dataset.io.helpers import list_cells, read_inputs, read_typed_frame


def test_read_parquet_arrow_types_are_converted(tmp_path):
    columns = {
        "price": [Decimal("0.10"), None],
        "pe": [{"size": 3, "name": "x"}, None],
        "day": [date(2026, 1, 31), None],
        "at": pa.array([0, 3600], pa.timestamp("s", "Asia/Tokyo")),
        "took": pa.array([1500, None], pa.duration("ms")),
        "hash": [b"\xff\x00", None],
        "proto": pa.array(["tcp", None]).dictionary_encode(),
        "user": [2**60 + 1, None],
        "rate": [float("inf"), 2.0],
        "half": np.array([0.5, 2], np.float16),
    }
    parquet.write_table(pa.table(columns), tmp_path / "t")
    frame = read_inputs(tmp_path / "t").frame
    assert list_cells(frame.iloc[0]) == [
        *(0.1, 3, "x", pd.Timestamp("2026-01-31", tz="UTC"), pd.Timestamp(0, tz="UTC")),
        *(1.5, "ff00", "tcp", str(2**60 + 1), None, 0.5),
    ]


def test_read_parquet_nested_structs_are_flattened_in_order(tmp_path):
    columns = {"net": [{"tls": {"version": 3}, "port": 443}, None], "net.size": [10, 20], "label": [1, 0]}
    parquet.write_table(pa.table(columns), tmp_path / "t")
    assert [(name, list_cells(column)) for name, column in read_inputs(tmp_path / "t").frame.items()] == [
        ("net.tls.version", [3, None]),
        ("net.port", [443, None]),
        ("net.size", [10, 20]),
        ("label", [1, 0]),
    ]


def test_read_parquet_int96_sentinel_is_missing(tmp_path):
    timestamps = pa.array([datetime(9999, 12, 31), datetime(2026, 1, 31)], pa.timestamp("us"))
    pq.write_table(pa.table({"seen": timestamps}), tmp_path / "t", use_deprecated_int96_timestamps=True)
    assert list_cells(read_typed_frame(tmp_path / "t")["seen"]) == [
        None,
        pd.Timestamp("2026-01-31", tz="UTC"),
    ]


def test_read_parquet_utf8_binary_values_stay_distinct(tmp_path):
    pq.write_table(pa.table({"magic": [b"MZ", b"MZ\0", b" MZ", b"\0\0", b"\0"]}), tmp_path / "t")
    assert list(read_typed_frame(tmp_path / "t")["magic"]) == ["MZ", "0x4d5a00", "0x204d5a", "0x0000", "0x00"]
