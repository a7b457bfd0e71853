import pytest

from tests.dataset.io.helpers import list_cells, read_typed_frame, write_column_file


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["'-4.7", "3.1", "'+2", "'-1e-05"], [-4.7, 3.1, 2, -1e-5]),
        (['="123"', '="007"', '=""', '="-1.5"'], [123, 7, None, -1.5]),
        (["USD 3,000.00", "-USD 2.50", "12.5 USD", "US$7", "(USD 30)"], [3000, -2.5, 12.5, 7, -30]),
        (["30-", "1,234.50-", "$2.5-", "7"], [-30, -1234.5, -2.5, 7]),
        (["1.234,50 EUR", "EUR 0,5"], [1234.5, 0.5]),
        (
            ["0:03:20", "100:00:00.5", "-0:00:30", "2 days, 0:00:01", "1.00:00:02", "-1 days +23:00:00"],
            [200, 360_000.5, -30, 172_801, 86_402, -3600],
        ),
    ],
)
def test_read_tables_formatted_cells_are_numbers(tmp_path, cells, expected):
    assert list_cells(read_typed_frame(write_column_file(tmp_path, cells))["x"]) == expected


@pytest.mark.parametrize(
    ("name", "cells"), [("x", ["RFC 822", "RFC 791"]), ("Time", ["08:15:00", "23:59:59"])]
)
def test_read_tables_numeric_lookalikes_stay_text(tmp_path, name, cells):
    assert list(read_typed_frame(write_column_file(tmp_path, cells, name=name))[name]) == cells
