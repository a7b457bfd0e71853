"""A small synthetic table, serializers for each format, and wrappers around `read_tables`."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from compression import zstd

import numpy as np
import openpyxl
import pandas as pd

from reportgen.dataset.io.reader import read_tables
from reportgen.dataset.parsing.column_types import infer_column_types
from reportgen.dataset.parsing.conversion import convert_columns
from reportgen.schema.job import DataConfig


def make_clean_table(row_count=60, seed=0):
    rng = np.random.default_rng(seed)
    words = ["a", "file", "was", "seen", "on", "host,", "with", "link", "mail", "from", "outside"]
    table = pd.DataFrame(
        {
            "seen": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 400, row_count), "D"),
            "size": rng.integers(10, 3_000_000, row_count),
            "entropy": rng.normal(5, 1, row_count).round(3),
            "loss": (rng.random(row_count) * 9000).round(2),
            "packer": rng.choice(["UPX", "None", "Thémida", "as pack"], row_count),
            "signed": rng.random(row_count) < 0.5,
            "note": [" ".join(rng.choice(words, 9)) for _ in range(row_count)],
            "verdict": rng.choice(["malware", "benign"], row_count),
        }
    )
    table.loc[3::17, "entropy"] = np.nan
    return table


def read_inputs(*files, column_types=None, **settings):
    """Read `files`: paths, entries of data.files or DataFrames. `settings` are keys of [data]."""
    frames = [file for file in files if isinstance(file, pd.DataFrame)]
    paths = [
        file if isinstance(file, dict) else str(file) for file in files if not isinstance(file, pd.DataFrame)
    ]
    config = DataConfig(files=paths, **settings)
    return read_tables([*config.files, *frames], config, "data", column_types=column_types)


def read_typed_frame(*files, **settings):
    frame, config = read_inputs(*files, **settings).frame, DataConfig(**settings)
    return convert_columns(frame, infer_column_types(frame), config)


def write_file(directory, content, name="table.csv"):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def list_cells(series):
    """Return `series` as a list, with None for a missing value."""
    return [None if pd.isna(value) else value for value in series]


def make_zip(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_workbook(sheets):
    workbook, buffer = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


def list_rows(table):
    return [list(table), *(list_cells(row) for row in table.itertuples(index=False))]


def list_records(table):
    names, *rows = list_rows(table)
    return [dict(zip(names, row, strict=True)) for row in rows]


def make_json_lines(items):
    return "".join(json.dumps(item, default=str) + "\n" for item in items).encode()


SERIALIZERS = {
    "csv": lambda table: table.to_csv(index=False).encode(),
    "parquet": lambda table: table.to_parquet(),
    "parquet with an index": lambda table: table.set_axis(np.arange(len(table)) ** 2).to_parquet(),
    "json lines": lambda table: make_json_lines(list_records(table)),
    "json array": lambda table: json.dumps(list_records(table), default=str, indent=2).encode(),
    "xlsx": lambda table: make_workbook({"data": list_rows(table)}),
    "xlsx with notes": lambda table: make_workbook(
        {
            "notes": [["About the verdict"]],
            "data": [["Title"], [], *([None, *row] for row in list_rows(table))],
        }
    ),
    "gzip": lambda table: gzip.compress(SERIALIZERS["csv"](table)),
    "bzip2": lambda table: bz2.compress(SERIALIZERS["json lines"](table)),
    "xz": lambda table: lzma.compress(SERIALIZERS["csv"](table)),
    "zstd": lambda table: zstd.compress(SERIALIZERS["csv"](table)),
    "zip": lambda table: make_zip({"d/t.parquet": table.to_parquet(), "__MACOSX/d/._t.parquet": b"\0"}),
}


def join_lines(*parts):
    return "\n".join(line for part in parts for line in ([part] if isinstance(part, str) else part)) + "\n"


def write_column_file(directory, values, separator=",", name="x"):
    table = pd.DataFrame({"n": range(len(values)), name: values, "y": "a"})
    return write_file(directory, table.to_csv(index=False, sep=separator))
