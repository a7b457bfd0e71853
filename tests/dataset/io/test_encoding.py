import pytest

from reportgen.exceptions import InputError
from tests.dataset.io.helpers import list_cells, read_inputs, read_typed_frame, write_file


def test_read_tables_configured_encoding_decodes_or_raises_if_unknown(tmp_path):
    path = write_file(tmp_path, "y,n\nатака,1\nнорма,2\n".encode("cp1251"))
    assert list(read_inputs(path, label="y", encoding="cp1251").frame["y"]) == ["атака", "норма"]
    with pytest.raises(InputError, match=r"data\.encoding"):
        read_inputs(path, label="y", encoding="klingon")


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "атака"), ("gbk", "攻击")])
def test_read_tables_configured_encoding_decodes_categories(tmp_path, encoding, word):
    path = write_file(tmp_path, f"size,kind\n1,{word}\n2,x\n".encode(encoding))
    assert list_cells(read_typed_frame(path, encoding=encoding)["kind"]) == [word, "x"]


@pytest.mark.parametrize(
    ("encoding", "words", "expected"),
    [
        ("gbk", ["恶意软件", "正常流量", "端口扫描"], "gb18030"),
        ("shift_jis", ["マルウェア", "正常な通信です"], "cp932"),
        ("euc_kr", ["악성코드", "정상 트래픽"], "cp949"),
        ("big5", ["惡意軟體", "正常流量"], "big5"),
        ("cp1252", ["München", "Thémida", "São Paulo"], "cp1252"),
        ("utf-16", ["攻击", "normal"], "utf_16"),
        ("utf-8-sig", ["攻击", "normal"], "utf_8"),
    ],
)
def test_read_tables_detected_encoding_decodes_and_is_recorded(tmp_path, encoding, words, expected):
    content = "size,kind\n" + "".join(f"{index},{word}\n" for index, word in enumerate(words * 20))
    table = read_inputs(write_file(tmp_path, content.encode(encoding)))
    assert (list(table.frame["kind"]), table.sources[0].encoding) == (words * 20, expected)
