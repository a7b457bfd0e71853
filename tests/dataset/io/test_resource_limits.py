import io
import json
import re
import struct
import subprocess
import sys
import zipfile

import pytest

from tests.dataset.io.helpers import make_json_lines, make_workbook, make_zip, read_inputs, write_file

# The limits are on the heap and on processor time, so the load of the machine does not affect the result.
READ_SCRIPT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from reportgen.dataset.io.reader import read_tables
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig
config = DataConfig(files=sys.argv[1:])
try:
    print(read_tables(config.files, config, "data").frame.shape)
except InputError as error:
    print(error)
"""


def make_xlsx(cells, shared_string="x"):
    with zipfile.ZipFile(io.BytesIO(make_workbook({"data": [["x"]]}))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
    members["xl/sharedStrings.xml"] = f"<sst><si><t>{shared_string}</t></si></sst>"
    return make_zip(members)


def make_ods(rows):
    table = f'<table:table table:name="data">{rows}</table:table>'
    content = f"<office:document-content>{table}</office:document-content>"
    mime_type = "application/vnd.oasis.opendocument.spreadsheet"
    return make_zip({"mimetype": mime_type, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def make_ods_row(row_count, column_count, value='office:value-type="float" office:value="1"'):
    cell = f'<table:table-cell table:number-columns-repeated="{column_count}" {value}/>'
    return f'<table:table-row table:number-rows-repeated="{row_count}">{cell}</table:table-row>'


def make_xlsb(cells):
    records = (
        b"\0\4" + struct.pack("<I", row) + b"\2\14" + struct.pack("<3I", column, 0, 2)
        for row, column in cells
    )
    return make_zip({"xl/workbook.bin": b"", "xl/worksheets/sheet1.bin": b"".join(records)})


CASES = {
    "xlsx stray cell": (
        lambda: make_xlsx('<row><c r="A1"><v>1</v></c></row><row><c r="CQ1048576"><v>1</v></c></row>'),
        "1,048,576 rows of 95 columns.*stray cells",
    ),
    "xlsx stray cell without references": (
        lambda: make_xlsx(f'<row>{"<c><v>1</v></c>" * 95}</row><row r="1048576"><c><v>1</v></c></row>'),
        "1,048,576 rows of 95 columns.*stray cells",
    ),
    "xlsx shared string": (
        lambda: make_xlsx('<row><c t="s"><v>0</v></c></row>' * 20_000, "a" * 500_000),
        "more than 1 GiB",
    ),
    "xlsb stray cell": (lambda: make_xlsb([(0, 0), (1_048_575, 94)]), "1,048,576 rows of 95 columns"),
    "ods repeated cells": (lambda: make_ods(make_ods_row(1_000_000, 95)), "1,000,000 rows of 95 columns"),
    "json keys": (
        lambda: make_json_lines({"y": 1, f"key{index}": 1} for index in range(30_000)),
        "Each distinct key is a column",
    ),
    "json array keys": (
        lambda: json.dumps([{f"key{index}": 1} for index in range(30_000)]),
        "Each distinct key is a column",
    ),
    "json objects": (lambda: '{"a":' * 1200 + "1" + "}" * 1200, "line 1: the nesting is too deep"),
    "json late arrays": (
        lambda: '{"a":[1]}\n' * 120_000 + '{"a":' + "[" * 10**6 + "]" * 10**6 + "}",
        "line 120,001: the nesting is too deep",
    ),
    "json names": (
        lambda: json.dumps({"k" * 10**6: dict.fromkeys(range(50_000), 1)}),
        "field name of more than 1,000 characters",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_read_tables_small_file_of_huge_table_raises_within_resource_limits(tmp_path, case):
    make_content, message = CASES[case]
    command = [sys.executable, "-c", READ_SCRIPT, write_file(tmp_path, make_content())]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(message, result.stdout), result.stdout


def test_read_workbook_empty_cells_far_outside_table_are_ignored(tmp_path):
    xlsx = make_xlsx('<row><c r="A1"><v>1</v></c></row><row><c r="CQ1048576" s="0"/></row>')
    ods = make_ods(make_ods_row(1, 1) + make_ods_row(1_000_000, 1000, ""))
    for content in (xlsx, ods):
        assert read_inputs(write_file(tmp_path, content), header=False).frame.shape == (1, 1)
