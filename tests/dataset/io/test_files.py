import os

import pytest

from reportgen.dataset.io import source as source_module
from reportgen.exceptions import InputError
from tests.dataset.io.helpers import read_inputs, write_file


def test_expand_patterns_overlapping_patterns_sorts_and_deduplicates(tmp_path):
    directory = tmp_path / "runs [old]"
    directory.mkdir()
    for name, value in (("b.csv", 2), ("a.csv", 1), ("[a].csv", 3), ("~$a.csv", 9)):
        write_file(directory, f"x,y\n{value},0\n", name)
    (directory / "link").symlink_to(directory / "b.csv")
    assert list(read_inputs(directory / "*.csv", directory / "a.csv", directory / "link").frame["x"]) == [
        3,
        1,
        2,
    ]
    assert list(read_inputs(directory / "[a].csv").frame["x"]) == [3]


def test_expand_patterns_conflicting_labels_raises(tmp_path):
    path = str(write_file(tmp_path, "x,y\n1,2\n"))
    with pytest.raises(InputError, match="listed twice"):
        read_inputs({"path": path, "label": "benign"}, {"path": path, "label": "malware"})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tabel.csv", 'Did you mean "table.csv"'),
        ("*.tsv", "No file matches"),
        ("empty", "a directory without data files"),
        ("pipe", "a pipe"),
    ],
)
def test_read_tables_invalid_path_names_cause(tmp_path, name, message):
    write_file(tmp_path, "x\n1\n")
    (tmp_path / "empty").mkdir()
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match=message):
        read_inputs(tmp_path / name)


@pytest.mark.parametrize("appended_text", ["5,1\n", "5"])
def test_open_hashed_file_concurrent_write_raises(tmp_path, monkeypatch, appended_text):
    path, read_stream = write_file(tmp_path, "x,y\n1,0\n2,1\n"), source_module.read_stream

    def append_and_read(*arguments):
        with path.open("a") as file:
            file.write(appended_text)
        return read_stream(*arguments)

    monkeypatch.setattr(source_module, "read_stream", append_and_read)
    with pytest.raises(InputError, match="changed while it was being read"):
        read_inputs(path)


def test_make_display_names_equal_file_names_adds_directory(tmp_path):
    for month in ("jan", "feb"):
        (tmp_path / month).mkdir()
        write_file(tmp_path / month, "x,y\n1,0\n")
    assert [source.name for source in read_inputs(tmp_path / "*/*.csv").sources] == [
        "feb/table.csv",
        "jan/table.csv",
    ]
