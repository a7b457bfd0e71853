"""Conversion of one file's Arrow columns to floats, timestamps or text, in their smallest lossless form."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.dataset.io.limits import MAX_CELL_LENGTH, make_cell_length_error
from reportgen.dataset.parsing.decimal_separator import (
    AmbiguousNumberColumn,
    apply_decimal_comma,
    detect_decimal_separator,
    get_ambiguous_mask,
    is_mostly_numeric,
    resolve_decimal_separator,
)
from reportgen.dataset.parsing.number_formats import is_numeric_lookalike
from reportgen.dataset.parsing.numbers import (
    MAX_EXACT_INTEGER,
    Notation,
    ParsedNumbers,
    downcast_losslessly,
    parse_number_cells,
)
from reportgen.dataset.parsing.strings import (
    ArrowColumn,
    cast_to_text,
    compress_text,
    concatenate_text,
    decode_dictionary,
    is_text,
    sample_cells,
)

# Floats and timestamps are NumPy arrays. Text is an Arrow array, dictionary-encoded if its values repeat.
type StoredColumn = np.ndarray | pa.Array

_BATCH_CELLS = 1_000_000
_SAMPLING_ROW_THRESHOLD = 20_000  # Longer columns are sampled first, to skip parsing those that are text.
_SAMPLE_SIZE = 1000


class ColumnBuilder:
    """Builds `columns` for one file: call `add_columns`, then `resolve_ambiguous_numbers`.

    The columns named in `text_columns` are stored as text, even if their cells are numeric.
    """

    def __init__(self, source_name: str, row_count: int, text_columns: Collection[str]) -> None:
        self.columns: dict[str, StoredColumn] = {}
        self._source_name = source_name
        self._row_count = row_count
        self._text_columns = text_columns
        self._ambiguous_columns: dict[str, AmbiguousNumberColumn] = {}
        self.notation_counts: dict[str, np.ndarray] = {}  # Per parsed column, indexed by Notation.

    def add_columns(self, columns: Iterable[tuple[str, ArrowColumn]]) -> None:
        """Add (name, cells) pairs. Short columns are parsed in batches, to avoid per-column overhead."""
        batch: dict[str, ArrowColumn] = {}
        for name, cells in self._filter_unparsed_columns(columns):
            batch[name] = cells
            if len(batch) * self._row_count >= _BATCH_CELLS:
                self._parse_batch(batch)
                batch.clear()
        if batch:
            self._parse_batch(batch)

    def resolve_ambiguous_numbers(
        self,
        delimiter: str | None,
        configured_separator: str | None,
        count_file_notations: Callable[[], Mapping[str, np.ndarray]] | None = None,
    ) -> dict[str, str]:
        """Apply each column's decimal separator to cells such as 1.234 and 1,234.

        If the rows are a part of a file, `count_file_notations()` gives the `notation_counts` of the whole.
        Returns an example cell for each numeric column whose separator is undetermined.
        """
        counts: Mapping[str, np.ndarray] = self.notation_counts
        if count_file_notations and not all(
            detect_decimal_separator(counts[name]) for name in self._ambiguous_columns
        ):
            counts = count_file_notations()
        numeric_counts = filter(is_mostly_numeric, counts.values() if self._ambiguous_columns else [])
        detected_separators = set(filter(None, map(detect_decimal_separator, numeric_counts)))
        unresolved_examples = {}
        for name, column in self._ambiguous_columns.items():
            separator = resolve_decimal_separator(
                counts[name], detected_separators, delimiter, configured_separator
            )
            if separator == ",":
                self.columns[name] = apply_decimal_comma(self.columns[name], column.notations)
            elif separator is None and is_mostly_numeric(counts[name]):
                unresolved_examples[name] = column.example
        self._ambiguous_columns.clear()
        return unresolved_examples

    def _filter_unparsed_columns(
        self, columns: Iterable[tuple[str, ArrowColumn]]
    ) -> Iterator[tuple[str, ArrowColumn]]:
        """Store the columns that need no number parsing, and yield the others as text."""
        for name, cells in columns:
            cells = decode_dictionary(cells)
            if name not in self._text_columns and (values := _try_convert_typed_column(cells)) is not None:
                self.columns[name] = values
            elif name in self._text_columns or self._is_non_numeric(name, cells):
                self._store_text(name, cast_to_text(cells))
            else:
                yield name, cells if is_text(cells) else cast_to_text(cells)

    def _is_non_numeric(self, name: str, cells: ArrowColumn) -> bool:
        if self._row_count > _SAMPLING_ROW_THRESHOLD and _has_only_text_in_sample(cells):
            return True
        return is_text(cells) and is_numeric_lookalike(name, cells)

    def _store_text(self, name: str, text: pa.Array) -> None:
        if text.nbytes > MAX_CELL_LENGTH and (pc.max(pc.utf8_length(text)).as_py() or 0) > MAX_CELL_LENGTH:
            raise make_cell_length_error(f'{self._source_name}, column "{name}"')
        self.columns[name] = compress_text(text)

    def _parse_batch(self, batch: dict[str, ArrowColumn]) -> None:
        parsed = parse_number_cells(concatenate_text(list(batch.values())))
        for index, (name, cells) in enumerate(batch.items()):
            self._store_parsed(name, cells, parsed[index * self._row_count : (index + 1) * self._row_count])

    def _store_parsed(self, name: str, cells: ArrowColumn, parsed: ParsedNumbers) -> None:
        counts = self.notation_counts[name] = parsed.resolve_notations()
        non_numeric_count = counts[Notation.NON_NUMERIC]
        number_count = self._row_count - counts[Notation.MISSING] - non_numeric_count
        has_only_markers = not number_count and cells.null_count < self._row_count
        if non_numeric_count or counts[Notation.LARGE_INTEGER] or has_only_markers:
            self._store_text(name, cast_to_text(cells))
        else:
            values = downcast_losslessly(parsed.values)
            is_batch_view = values.base is not None and len(values) != len(values.base)
            self.columns[name] = values.copy() if is_batch_view else values  # A view keeps the batch alive.
        if counts[Notation.AMBIGUOUS_POINT] or counts[Notation.AMBIGUOUS_COMMA]:
            example = cells[int(get_ambiguous_mask(parsed.notations).argmax())].as_py().strip()
            self._ambiguous_columns[name] = AmbiguousNumberColumn(parsed.notations, example)


def _try_convert_typed_column(cells: ArrowColumn) -> np.ndarray | None:
    """Convert a numeric or temporal Arrow type. Return None for others, and for integers beyond float64."""
    arrow_type = cells.type
    if pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type):
        return cells.cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False)
    if pa.types.is_duration(arrow_type):
        return downcast_losslessly(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if pa.types.is_decimal(arrow_type) and arrow_type.scale > 0:
        cells = cells.cast(pa.string()).cast(pa.float64())  # The direct cast is not correctly rounded.
    elif pa.types.is_boolean(arrow_type) or pa.types.is_null(arrow_type):
        cells = cells.cast(pa.float32())
    elif pa.types.is_integer(arrow_type):
        if any(abs(bound.as_py() or 0) >= MAX_EXACT_INTEGER for bound in pc.min_max(cells).values()):
            return None
    elif not pa.types.is_floating(arrow_type):
        return None
    return downcast_losslessly(cells.to_numpy(zero_copy_only=False))


def _has_only_text_in_sample(cells: ArrowColumn) -> bool:
    """Return whether a sample of `cells` is mostly non-numeric, and otherwise missing."""
    counts = parse_number_cells(cast_to_text(sample_cells(cells, _SAMPLE_SIZE))).count_notations()
    non_numeric_count = counts[Notation.NON_NUMERIC]
    return bool(
        2 * non_numeric_count > _SAMPLE_SIZE and non_numeric_count + counts[Notation.MISSING] == _SAMPLE_SIZE
    )
