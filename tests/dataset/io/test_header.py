import pytest

from reportgen.exceptions import InputError
from tests.dataset.io.helpers import join_lines, read_inputs, write_file


@pytest.mark.parametrize("label", ["2", "attack"])
def test_find_header_value_equal_to_label_name_raises(tmp_path, label):
    path = write_file(tmp_path, "7,1,2,attack\n9,0,5,normal\n4,1,2,attack\n8,0,3,normal\n")
    with pytest.raises(InputError, match=r"data\.header = false"):
        read_inputs(path, label=label)


@pytest.mark.parametrize("header", ["0,1,2,y", "4625,17,4688,y", "0,1,2,3"])
def test_find_header_numeric_names_succeeds(tmp_path, header):
    path = write_file(tmp_path, join_lines(header, "5,6,7,1", "8,9,3,0", "2,2,2,1"))
    frame = read_inputs(path, label=header[-1]).frame
    assert (list(frame), len(frame)) == (header.split(","), 3)


def test_read_tables_duplicate_and_empty_names_become_unique(tmp_path):
    frame = read_inputs(write_file(tmp_path, ",a,a,a.1,A,y\n1,2,3,4,5,0\n6,7,8,9,1,1\n"), label="y").frame
    assert list(frame) == ["column 1", "a", "a.2", "a.1", "A", "y"]


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("url,malware\na,malware\nb,benign\nc,malware\nd,benign\n", {"label": "malware"}),
        ("malware\nmalware\nbenign\nmalware\nbenign\n", {"label": "malware"}),
        ("name,size\nfoo,lost\nbar,2\nbaz,3\nqux,4\n", {}),
        ("size,n,y\nlost,lost,attack\n2,1,normal\n3,1,attack\n4,1,normal\n", {"label": "y"}),
        ("name,2019,2020,y\na,1,2,0\nb,3,4,1\nc,3,4,1\nd,5,6,0\n", {}),
        ("4625,17\n1,2\n3,4\n5,6\n7,8\n", {"column_types": {"4625": "number", "17": "number"}}),
        ("4625,17\n1,2\n3,4\n5,6\n7,8\n", {"header": True}),
        ("0,1,2\n0,1,2\n5,2,1\n0,1,2\n7,7,7\n", {"label": "2"}),
        ("1,2,3\n5,2,1\n1,2,3\n7,7,7\n", {"header": False}),
        (",,,x\n1,2,3,a\n1,2,4,b\n1,2,5,a\n", {"header": False}),
        ("My data\n1,2,3\n5,2,1\n1,2,4\n7,7,7\n", {"header": False}),
        ("a,b\r\r\nc,d\r\r\ne,f\r\r\ng,h\r\r\ni,h\r\r\n", {}),
        ("Rows,4\nRuns,1\nsize,n,y\n1,2,0\n3,4,1\n5,6,0\n7,8,1\n", {"label": "y"}),
        ("Source,gateway\n\nsize,n\n1,2\n3,4\n5,6\n7,8\n", {}),
        ("#y,size\n1,2\n0,3\n1,4\n0,5\n", {"label": "y"}),
    ],
)
def test_find_header_header_like_data_keeps_every_row(tmp_path, content, settings):
    assert len(read_inputs(write_file(tmp_path, content), **settings).frame) == 4
