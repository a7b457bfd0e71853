import zipfile

import pytest

from reportgen.exceptions import InputError
from tests.dataset.io.helpers import make_clean_table, make_zip, read_inputs, write_file

TABLE = make_clean_table()
CSV = TABLE.to_csv(index=False).encode()


def test_read_zip_one_member_with_label_selects_it(tmp_path):
    members = {
        "README.md": "The verdict, or not",
        "kinds.csv": "name,kind\nsize,number\n",
        "all/data.csv": CSV,
    }
    [source] = read_inputs(write_file(tmp_path, make_zip(members), "set.zip"), label="verdict").sources
    assert (source.name, source.rows) == ("set.zip (all/data.csv)", 60)


@pytest.mark.parametrize("train_content", [CSV, CSV + b"2025-01-01,cut"], ids=["valid", "malformed"])
def test_read_zip_multiple_matching_members_lists_them(tmp_path, train_content):
    path = write_file(
        tmp_path, make_zip({"d/train.csv": train_content, "d/test.csv": TABLE[:7].to_csv(index=False)})
    )
    with pytest.raises(InputError, match=r'data\.member to one of "d/train.csv" and "d/test.csv"'):
        read_inputs(path, label="verdict")
    assert len(read_inputs(path, label="verdict", member="test.csv").frame) == 7
    with pytest.raises(InputError, match=r'no member "val.csv". It has "d/train.csv"'):
        read_inputs({"path": str(path), "member": "val.csv"})


def test_read_zip_zstd_member_reads_or_raises_if_damaged(tmp_path):
    content = make_zip({"t.csv": "x,y\n" + "".join(f"{x},0\n" for x in range(500))}, zipfile.ZIP_ZSTANDARD)
    assert list(read_inputs(write_file(tmp_path, content)).frame["x"]) == list(range(500))
    with pytest.raises(InputError, match="corrupt"):
        read_inputs(write_file(tmp_path, content[:36] + bytes(20) + content[56:]))
