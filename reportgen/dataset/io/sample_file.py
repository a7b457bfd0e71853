"""The file that `reportgen sample` writes: its added columns, and a reversible guard against formulas."""

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.io.base import ParsedTable
from reportgen.dataset.parsing.strings import ArrowColumn, decode_dictionary, is_text

ROW_COLUMN, WEIGHT_COLUMN = "row", "sample_weight"
FORMULA_PREFIX_PATTERN = r"\s*[=+\-@]"  # Spreadsheets evaluate a cell that starts with one of these.
_LITERAL_PATTERN = r"^(-|[+-][\d.,]+([eE][+-]?\d+)?)$"  # A missing-value marker or a signed number.


def is_sample_file(column_names: Collection[str]) -> bool:
    return ROW_COLUMN in column_names and WEIGHT_COLUMN in column_names


def add_formula_guards(text: pa.Array) -> pa.Array:
    """Prefix "'" to each cell that a spreadsheet would evaluate, and to each that already looks guarded."""
    guarded = pc.replace_substring_regex(text, f"^('*{FORMULA_PREFIX_PATTERN})", r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(text, _LITERAL_PATTERN), text, guarded)


def remove_formula_guards(table: ParsedTable) -> ParsedTable:
    """Invert `add_formula_guards` in the names and cells of a sample file. Any other `table` is unchanged."""
    if not is_sample_file(table.column_names):
        return table
    names = _remove_guards(pa.array(table.column_names)).to_pylist()
    return replace(table, column_names=names, columns=map(_remove_guards, table.columns))


def _remove_guards(cells: ArrowColumn) -> ArrowColumn:
    if not is_text(cells := decode_dictionary(cells)):
        return cells
    pattern = f"^'('*{FORMULA_PREFIX_PATTERN})"
    return pc.replace_substring_regex(cells.cast(pa.large_string()), pattern, r"\1", max_replacements=1)
