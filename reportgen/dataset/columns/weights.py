"""Sampling weights: the number of production rows that each row stands for."""

import numpy as np
import pandas as pd

from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.parsing.conversion import convert_to_text
from reportgen.dataset.parsing.numbers import convert_to_numbers
from reportgen.exceptions import InputError
from reportgen.formatting import format_count, quote_name

_MAX_WEIGHT = 1e15  # As for a file's weight. The intervals sum cubes of weights.


def parse_weights(table: RawTable, column: str | None) -> np.ndarray | None:
    """Return each row's value in `column` times its file's or ARFF instance weight; None without any."""
    row_weights = None if table.config.weight is False else table.row_weights
    if column is None:
        return row_weights
    weights = _parse_weight_column(table, column)
    return weights if row_weights is None else weights * row_weights


def _parse_weight_column(table: RawTable, column: str) -> np.ndarray:
    weights = convert_to_numbers(table.frame[column]).astype(np.float64)
    is_invalid = ~((weights >= 0) & (weights <= _MAX_WEIGHT))
    if not is_invalid.any():
        return weights
    index = int(is_invalid.argmax())
    input_row = table.sources[0].first_row + index
    source = next(source for source in table.sources if input_row < source.first_row + source.rows)
    cell = convert_to_text(table.frame[column].iloc[[index]]).iloc[0]
    content = "is empty or not a finite number" if pd.isna(cell) else f"holds {quote_name(cell)}"
    other_count = int(is_invalid.sum()) - 1
    raise InputError(
        f"{source.name}: the data.weight column {quote_name(column)} {content} in data row "
        f"{input_row - source.first_row + 1:,}"
        + (f", and is invalid in {format_count(other_count, 'more row')}" if other_count else "")
        + f". Every weight must be a number from 0 to {_MAX_WEIGHT:g}: correct the column"
        + ("." if table.config.weight else ", or set data.weight = false if it holds no sampling weights.")
    )
