"""Reader for pandas DataFrames."""

from collections.abc import Iterator

import pandas as pd

from reportgen.dataset.io.base import ParsedTable, ReadRequest
from reportgen.dataset.io.limits import check_shape
from reportgen.dataset.parsing.strings import ArrowColumn, convert_series_to_arrow
from reportgen.exceptions import InputError


def read_dataframe(source_name: str, frame: pd.DataFrame, request: ReadRequest) -> ParsedTable:
    """Read `frame` without modifying it. Named index levels become columns, as they do in a saved frame."""
    check_shape(source_name, *frame.shape)
    if frame.empty:
        raise InputError(f"The {source_name} is empty.")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    column_names = [
        ".".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in [*levels, *frame]
    ]
    request.check_label_column(source_name, column_names)

    def iter_columns() -> Iterator[ArrowColumn]:
        for level in levels:
            yield convert_series_to_arrow(frame.index.get_level_values(level).to_series())
        for _, series in frame.items():
            yield convert_series_to_arrow(series)

    return ParsedTable(source_name, column_names, iter_columns(), len(frame))
