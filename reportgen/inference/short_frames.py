"""Types a DataFrame of a few rows cell by cell, since the reader's overhead per column would dominate.

It accepts only cells whose conversion depends on no other cell, and leaves any other frame to the reader.
"""

from functools import lru_cache

import numpy as np
import pandas as pd

from reportgen.dataset.io.limits import MAX_CELL_LENGTH
from reportgen.dataset.io.sample_file import is_sample_file
from reportgen.dataset.parsing.column_names import make_unique_names, match_names
from reportgen.dataset.parsing.column_types import normalize_feature_text
from reportgen.dataset.parsing.conversion import convert_columns
from reportgen.dataset.parsing.strings import cast_to_text, convert_values_to_arrow, trim_text
from reportgen.dataset.schema import DatasetSchema, TransformedTable
from reportgen.schema.job import DataConfig

MAX_SHORT_FRAME_ROWS = 50
MAX_CACHED_LENGTH = 200  # Characters of a category.
_NUMBER_TYPES = frozenset({int, float, bool, type(None)})


class ShortFrameConverter:
    """Gives the values of `schema.transform`, for a detector whose input is its features. Thread-safe."""

    def __init__(self, schema: DatasetSchema, id_column: str | None) -> None:
        self._names, self._id_column = tuple(schema.feature_types), id_column
        self._columns = pd.Index(self._names, dtype=object)
        types = np.array(list(schema.feature_types.values()))
        self._number_indices, self._category_indices, self._text_indices = (
            np.flatnonzero(types == name) for name in ("number", "category", "text")
        )

    def try_convert_frame(self, frame: pd.DataFrame) -> TransformedTable | None:
        """Return the features and ids of `frame`, or None if it needs the reader."""
        if not self._names or len(frame) > MAX_SHORT_FRAME_ROWS or any(frame.index.names):
            return None
        indices = _find_column_indices(tuple(frame.columns.tolist()), self._names, self._id_column)
        if indices is None:
            return None
        cells = frame.to_numpy(object)[:, indices]
        numbers = cells[:, self._number_indices]
        number_types = set(map(type, numbers.flat))
        # The reader takes a boolean as text in a column that also has numbers.
        if not number_types <= _NUMBER_TYPES or (bool in number_types and len(frame) > 1):
            return None
        strings = np.delete(cells, self._number_indices, axis=1)
        if not all(map(_is_plain_string, strings.flat)):
            return None
        try:
            numbers = numbers.astype(np.float64)
        except OverflowError:
            return None
        if np.isinf(numbers).any():
            return None
        cells[:, self._number_indices] = numbers
        for index in self._category_indices:
            cells[:, index] = [_convert_category(cell) for cell in cells[:, index]]
        for index in self._text_indices:
            text = cast_to_text(convert_values_to_arrow(_list_strings(cells[:, index])))
            cells[:, index] = normalize_feature_text(text).to_pylist()
        ids = None
        if len(indices) > len(self._names):
            text = trim_text(cast_to_text(convert_values_to_arrow(_list_strings(cells[:, -1]))))
            ids = pd.Series(pd.array(text, "str"), copy=False)
        features = pd.DataFrame(cells[:, : len(self._names)], columns=self._columns, dtype=object, copy=False)
        return TransformedTable(features, None, ids, [])


@lru_cache(maxsize=64)
def _find_column_indices(
    columns: tuple[object, ...], names: tuple[str, ...], id_column: str | None
) -> np.ndarray | None:
    """Return the indices of `names` in `columns`, then that of `id_column` if it is there."""
    labels = [column for column in columns if isinstance(column, str)]
    if make_unique_names(labels) != list(columns) or is_sample_file(labels):
        return None
    matches = match_names(names, labels)
    if len(matches) < len(names):
        return None
    id_labels = match_names([id_column] if id_column else [], labels).values()
    index_by_label = {label: index for index, label in enumerate(labels)}
    return np.array([index_by_label[label] for label in (*(matches[name] for name in names), *id_labels)])


def _is_plain_string(cell: object) -> bool:
    """Return whether `cell` is a string, an integer or missing. A float's text depends on its column."""
    if type(cell) is str:
        return len(cell) <= MAX_CELL_LENGTH
    return cell is None or type(cell) is int or (type(cell) is float and cell != cell)


def _list_strings(cells: np.ndarray) -> list[str | None]:
    return [None if cell is None or cell != cell else str(cell) for cell in cells]


def _convert_category(cell: str | float | None) -> str | None:
    if cell is None or cell != cell:
        return None
    text = str(cell)
    return (_parse_category if len(text) <= MAX_CACHED_LENGTH else _parse_category.__wrapped__)(text)


@lru_cache(maxsize=50_000)
def _parse_category(text: str) -> str | None:
    frame = pd.DataFrame({"cell": pd.Series([text], dtype=object)})
    value = convert_columns(frame, {"cell": "category"}, DataConfig())["cell"].iloc[0]
    return None if pd.isna(value) else str(value)
