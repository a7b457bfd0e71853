import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reportgen.dataset.io import base, parquet, stream
from reportgen.dataset.io.stream import TableStream
from reportgen.dataset.parsing.conversion import convert_columns
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig
from tests.dataset.io.helpers import (
    SERIALIZERS,
    join_lines,
    list_cells,
    make_clean_table,
    read_inputs,
    write_file,
)
from tests.dataset.io.writers import DELIMITED_WRITERS, WRITERS, make_random_table

COLUMN_TYPES = {
    "size": "number",
    "entropy": "number",
    "signed": "number",
    "packer": "category",
    "note": "text",
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(base, "_BLOCK_BYTES", 3000)
    for module in (parquet, stream):
        monkeypatch.setattr(module, "STREAM_BATCH_CELLS", 800)


def open_stream(paths, column_types, **settings):
    config = DataConfig(files=list(map(str, paths)), **settings)
    return TableStream(config.files, config, column_types)


def assert_stream_equals_whole(paths, column_types, **settings):
    """Return the row count of each batch."""
    table_stream, config = open_stream(paths, column_types, **settings), DataConfig(**settings)
    whole = read_inputs(*paths, column_types=column_types, **settings)
    batches = list(table_stream)
    frames = [convert_columns(table.frame, column_types, config) for table in (whole, *batches)]
    for name in column_types:
        assert [cell for frame in frames[1:] for cell in list_cells(frame[name])] == list_cells(
            frames[0][name]
        )
    assert table_stream.sources == whole.sources
    assert sum(batch.ignored_row_count for batch in batches) == whole.ignored_row_count
    return [len(batch.frame) for batch in batches]


@pytest.mark.parametrize("format_name", SERIALIZERS)
def test_table_stream_any_format_equals_whole_table(tmp_path, format_name):
    paths = [
        write_file(tmp_path, SERIALIZERS[format_name](make_clean_table(200, seed)), str(seed))
        for seed in (0, 1)
    ]
    row_counts = assert_stream_equals_whole(paths, COLUMN_TYPES)
    assert sum(row_counts) == 400
    assert max(row_counts) < (100 if format_name.startswith(("csv", "parquet")) else 201)


@pytest.mark.parametrize("dialect", DELIMITED_WRITERS)
@pytest.mark.parametrize("seed", range(3))
def test_table_stream_random_text_equals_whole_table(tmp_path, dialect, seed):
    path = write_file(tmp_path, WRITERS[dialect](make_random_table(seed, 600, dialect)))
    assert len(assert_stream_equals_whole([path], {"text": "text", "size": "number"})) > 3


def test_table_stream_late_evidence_in_unused_column_sets_decimal_separator(tmp_path):
    path = write_file(tmp_path, "x;other\n" + "1,234;1\n" * 3000 + "2,345;0,5\n")
    assert_stream_equals_whole([path], {"x": "number"})
    assert next(iter(open_stream([path], {"x": "number"}))).frame["x"][0] == 1.234


def test_table_stream_non_data_rows_are_skipped_once(tmp_path):
    rows = [f"{index},{index},a" for index in range(1000)]
    path = write_file(
        tmp_path, join_lines("Title", "x,z,k", "ms,kB,", rows, "x,z,k", rows, "1,2,Total", "(9 rows)")
    )
    assert sum(assert_stream_equals_whole([path], {"x": "number", "z": "number"})) == 2000


def test_table_stream_late_malformed_row_names_line_of_file(tmp_path):
    path = write_file(tmp_path, "x,y\n" + "1,2\n" * 5000 + "1,2,3\n")
    with pytest.raises(InputError, match="line 5,002 has 3 cells"):
        list(open_stream([path], {"x": "number"}))


def test_table_stream_parquet_reads_only_needed_columns(tmp_path):
    pq.write_table(pa.table({"a": [{"b": 1, "c": 2}], "id": ["r1"], "other": [3]}), tmp_path / "t")
    [batch] = open_stream([tmp_path / "t"], {"a.c": "number"}, id="id")
    assert batch.frame.to_dict("records") == [{"a.c": 2, "id": "r1"}]


def test_table_stream_id_missing_from_later_file_raises(tmp_path):
    paths = [
        write_file(tmp_path, "x,id\n" + "1,a\n" * 99, "a"),
        write_file(tmp_path, "x,z\n" + "1,a\n" * 99, "b"),
    ]
    table_stream = open_stream(paths, {"x": "number"}, id="id")
    assert [list(head.frame) for head in table_stream.iter_heads()] == [["x", "id"], ["x"]]
    with pytest.raises(InputError, match=r'data\.id: b has no column "id"'):
        list(table_stream)


def test_table_stream_no_rows_raises(tmp_path):
    with pytest.raises(InputError, match="no rows"):
        list(open_stream([write_file(tmp_path, "x,y\n")], {"x": "number"}))
