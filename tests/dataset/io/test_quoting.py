import pandas as pd
import pytest

from tests.dataset.io.helpers import read_inputs, write_file


@pytest.mark.parametrize("delimiter", "\t|,")
def test_read_delimited_lone_quotes_keep_every_line(tmp_path, delimiter):
    messages = [f"message {index}" for index in range(300)]
    messages[5], messages[290] = '"opens', 'closes"'
    content = f"y{delimiter}text\n" + "".join(f"0{delimiter}{message}\n" for message in messages)
    assert list(read_inputs(write_file(tmp_path, content), label="y").frame["text"]) == messages


@pytest.mark.parametrize("message", ['"never closed', '"Quoted" and more', '"', '""twice""'])
def test_read_delimited_unquoted_tsv_keeps_quotes(tmp_path, message):
    messages = ["a", message, "b", 'a 5" disk', "c"]
    content = "text\ty\n" + "".join(f"{text}\t0\n" for text in messages)
    assert list(read_inputs(write_file(tmp_path, content), label="y").frame["text"]) == messages


@pytest.mark.parametrize("delimiter", "\t,")
def test_read_delimited_quoted_multiline_cells_stay_one_row(tmp_path, delimiter):
    table = pd.DataFrame({"y": 0, "text": ["a", 'two\nlines "here"', f"a{delimiter}b", "b", "c"]})
    path = write_file(tmp_path, table.to_csv(index=False, sep=delimiter))
    assert list(read_inputs(path, label="y").frame["text"]) == list(table["text"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([r'"say \"hi\", ok"', r'"C:\\a, b\\"', r"C:\temp"], ['say "hi", ok', "C:\\a, b\\", r"C:\temp"]),
        ([r'"C:\a\"', r'"C:\\b, ""c"""', "x"], ["C:\\a\\", r'C:\\b, "c"', "x"]),
    ],
    ids=["spark", "rfc 4180"],
)
def test_read_delimited_backslash_before_quote_follows_dialect(tmp_path, cells, expected):
    content = "text,y\n" + "".join(f"{cell},0\n" for cell in cells)
    assert list(read_inputs(write_file(tmp_path, content), label="y").frame["text"]) == expected
