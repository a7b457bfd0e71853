from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from reportgen.exceptions import InputError
from tests.dataset.io.helpers import (
    list_cells,
    list_rows,
    make_clean_table,
    make_workbook,
    read_inputs,
    read_typed_frame,
    write_file,
)

TABLE = make_clean_table()


def test_read_workbook_multiple_matching_sheets_lists_them(tmp_path):
    path = write_file(
        tmp_path, make_workbook({"2024": list_rows(TABLE), "2025": list_rows(TABLE[:7])}), "t.xlsx"
    )
    with pytest.raises(InputError, match=r'data\.sheet to one of "2024" and "2025"'):
        read_inputs(path, label="verdict")
    table = read_inputs(
        {"path": str(path), "sheet": 2025}, {"path": str(path), "sheet": 2024}, label="verdict"
    )
    assert [(source.name, source.rows) for source in table.sources] == [
        ("t.xlsx (2025)", 7),
        ("t.xlsx (2024)", 60),
    ]


def test_read_workbook_numeric_and_text_cells_parses_both(tmp_path):
    path = write_file(
        tmp_path, make_workbook({"s": [["x", "y"], [1.234, "0,5"], ["12,5", "1.500"], ["#DIV/0!", "2,25"]]})
    )
    table = read_typed_frame(path)
    assert (list_cells(table["x"]), list_cells(table["y"])) == ([1.234, 12.5, None], [0.5, 1500, 2.25])


def test_read_workbook_merged_cell_fills_each_row(tmp_path):
    workbook = openpyxl.Workbook()
    for row in ([], [None, "size", "y"], [None, 1, "malware"], [None, 2], [None, 3, "benign"]):
        workbook.active.append(row)
    workbook.active.merge_cells("C3:C4")
    workbook.save(tmp_path / "t.xlsx")
    assert list(read_inputs(tmp_path / "t.xlsx", label="y").frame["y"]) == ["malware", "malware", "benign"]


@pytest.mark.parametrize("name", ["three_rows.xls", "three_rows.ods"])
def test_read_workbook_xls_and_ods_returns_values(name):
    """Written with xlwt and odfpy, with a title and a blank row above the header."""
    table = read_typed_frame(Path(__file__).with_name(name), label="verdict")
    assert {column: list_cells(table[column]) for column in table} == {
        "seen": [pd.Timestamp(2026, 4, day, tz="UTC") for day in (1, 2, 3)],
        "size": [1.234, None, 70000],
        "verdict": ["malware", "benign", "bénin"],
    }


def test_read_workbook_half_swapped_dates_raises(tmp_path):
    dates = pd.date_range("2025-01-01", periods=90)
    cells = [datetime(2025, date.day, date.month) if date.day <= 12 else f"{date:%d/%m/%Y}" for date in dates]
    path = write_file(tmp_path, make_workbook({"data": [["seen", "x"], *([cell, 1] for cell in cells)]}))
    with pytest.raises(InputError, match="swapped day and month"):
        read_typed_frame(path, time="seen")
