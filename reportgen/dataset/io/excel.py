"""Reader for Excel and OpenDocument workbooks."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
lazy import python_calamine as calamine

from reportgen.dataset.io.base import (
    InputStream,
    ParsedTable,
    ReadRequest,
    make_corrupt_file_error,
    make_empty_input_error,
)
from reportgen.dataset.io.header import MAX_PREVIEW_ROWS, find_header
from reportgen.dataset.io.limits import check_density
from reportgen.dataset.io.row_filter import build_filtered_table, extract_text_rows
from reportgen.dataset.io.table_selection import select_table
from reportgen.dataset.io.workbook_limits import STRAY_CELL_ADVICE
from reportgen.dataset.parsing.strings import ArrowColumn, convert_values_to_arrow
from reportgen.exceptions import InputError


def read_workbook(source: InputStream, request: ReadRequest) -> ParsedTable:
    """Read the sheet that matches `request`. A hidden sheet is considered only if `request.sheet` is set."""
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(source.read_bytes()))
    except calamine.CalamineError as error:
        raise make_corrupt_file_error(source.name, "workbook", error) from None
    sheet_names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        and (request.sheet or sheet.visible == calamine.SheetVisibleEnum.Visible)
    ]

    def read_sheet(sheet_name: str) -> ParsedTable:
        try:
            sheet = _load_sheet(workbook, sheet_name)
        except calamine.CalamineError as error:
            if "limit exceeded" in str(error):  # calamine has no exception class for its cell limit.
                raise InputError(
                    f'{source.name}, sheet "{sheet_name}": {error}. {STRAY_CELL_ADVICE}'
                ) from None
            raise make_corrupt_file_error(source.name, "workbook", error) from None
        if not source.prefix.startswith(b"PK"):  # Zip-based formats were measured before they were loaded.
            check_density(source.name, sheet.height, sheet.width, source.size, STRAY_CELL_ADVICE)
        rows = _convert_to_rows(sheet)
        return _build_table(
            source.name if len(sheet_names) == 1 else f"{source.name} ({sheet_name})", rows, request
        )

    return select_table(source.name, "sheet", sheet_names, read_sheet, request)


def _load_sheet(workbook: calamine.CalamineWorkbook, sheet_name: str) -> calamine.CalamineSheet:
    try:
        return workbook.get_sheet_by_name(sheet_name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)


def _convert_to_rows(sheet: calamine.CalamineSheet) -> list[list[Any]]:
    """Return the cell values of `sheet`, with a vertically merged cell repeated in each of its rows."""
    rows: list[list[Any]] = sheet.to_python()
    try:
        merged_ranges = sheet.merged_cell_ranges or ()
    except calamine.MergedCellsNotSupported:
        return rows
    top, left = sheet.start or (0, 0)  # `rows` omits leading empty rows and columns.
    for (first_row, column), (last_row, _) in merged_ranges:
        if rows and first_row >= top and 0 <= column - left < len(rows[0]):
            for row in rows[first_row - top + 1 : last_row - top + 1]:
                row[column - left] = rows[first_row - top][column - left]
    return rows


def _build_table(source_name: str, rows: list[list[Any]], request: ReadRequest) -> ParsedTable:
    if not rows:
        raise make_empty_input_error(source_name)
    preview_rows = rows[:MAX_PREVIEW_ROWS]
    preview_text = extract_text_rows(_convert_to_columns(preview_rows), np.arange(len(preview_rows)))
    column_names, first_data_index = find_header(source_name, preview_text, request)
    columns = _convert_to_columns(rows[first_data_index:]) or [pa.nulls(0) for _ in column_names]
    return build_filtered_table(source_name, column_names, columns)


def _convert_to_columns(rows: list[list[Any]]) -> list[ArrowColumn]:
    columns = zip(*rows, strict=True)
    return [convert_values_to_arrow([None if cell == "" else cell for cell in column]) for column in columns]
