"""Run time and peak memory by table size, on synthetic tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.markdown import ResultRow
from benchmarks.paths import TABLES_DIRECTORY
from benchmarks.reportgen_runner import measure_job

BATCH_CELL_COUNT = 20_000_000
TABLE_SIZES = (
    *((row_count, 40, "parquet") for row_count in (10_000, 100_000, 1_000_000, 10_000_000)),
    (10_000, 400, "parquet"),
    (10_000, 4000, "parquet"),
    (3_000_000, 12, "csv"),
)


def generate_flow_table(row_count: int, column_count: int, seed: int = 0) -> pd.DataFrame:
    """Return two categorical columns, alternating int64 and float64 columns, and a label with 5% attacks."""
    rng = np.random.default_rng(seed)
    is_attack, attack_type = rng.random(row_count) < 0.05, rng.integers(3, size=row_count)
    columns = {
        "protocol": np.array(["tcp", "udp", "icmp"])[rng.binomial(2, 0.2 + 0.2 * is_attack)],
        "service": np.strings.add("service-", (rng.geometric(0.1 + 0.1 * is_attack) % 60).astype(str)),
    }
    for index in range(column_count - 3):
        values = rng.normal(size=row_count) + 2.2 * (is_attack & (attack_type == index % 3) & (index < 9))
        columns[f"x{index}"] = values if index % 2 else np.exp(values + 3).astype(np.int64)
    return pd.DataFrame(columns | {"label": is_attack.astype(np.int8)})


def write_flow_table(row_count: int, column_count: int, extension: str) -> Path:
    """Write a table in batches, unless the file exists, and return its path."""
    path = TABLES_DIRECTORY / f"synthetic-{row_count}x{column_count}.{extension}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        batch_size, temporary_path = BATCH_CELL_COUNT // column_count, path.with_suffix(".part")
        schema = pa.Schema.from_pandas(generate_flow_table(10, column_count), preserve_index=False)
        writer_class = csv.CSVWriter if extension == "csv" else parquet.ParquetWriter
        with writer_class(temporary_path, schema) as writer:
            for start in range(0, row_count, batch_size):
                batch = generate_flow_table(min(batch_size, row_count - start), column_count, seed=start)
                writer.write_table(pa.Table.from_pandas(batch, schema))
        temporary_path.rename(path)
    return path


def run_suite() -> Iterator[ResultRow]:
    for row_count, column_count, extension in TABLE_SIZES:
        path = write_flow_table(row_count, column_count, extension)
        measurement, _ = measure_job(path, "--label", "label", track_memory=True)
        yield {
            "Rows": f"{row_count:,}",
            "Columns": f"{column_count:,}",
            "Format": extension,
            "Time": f"{measurement.seconds:.1f} s",
            "Peak memory": f"{measurement.peak_memory_gib:.2f} GiB",
        }
