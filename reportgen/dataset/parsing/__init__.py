"""Parsing of column names and cell values, independent of the file format.

Row hashes are computed from the parsed values. A change to any parsed value therefore changes the split,
and makes rows that a stored run was trained on look unseen.
"""

lazy from reportgen.dataset.parsing.column_names import find_column, match_names, split_words
lazy from reportgen.dataset.parsing.column_types import ColumnType, infer_column_types
lazy from reportgen.dataset.parsing.conversion import (
    convert_columns,
    convert_to_dates,
    convert_to_text,
)
lazy from reportgen.dataset.parsing.numbers import convert_to_numbers

__all__ = [
    "ColumnType",
    "convert_columns",
    "convert_to_dates",
    "convert_to_numbers",
    "convert_to_text",
    "find_column",
    "infer_column_types",
    "match_names",
    "split_words",
]
