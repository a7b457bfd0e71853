"""Resolution of numbers such as 1.234 and 1,234, whose value depends on the file's decimal separator."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reportgen.dataset.parsing.numbers import Notation, downcast_losslessly
from reportgen.dataset.parsing.strings import cast_to_text, compress_text, map_masked_cells

_SWAP_SEPARATORS = str.maketrans(".,", ",.")
_DELIMITER_BY_DECIMAL_SEPARATOR = {".": ",", ",": ";"}
_MIN_EVIDENCE_RATIO = 20


@dataclass(frozen=True)
class AmbiguousNumberColumn:
    """A column with cells that are valid under both decimal separators."""

    notations: np.ndarray  # Per cell.
    example: str


def is_mostly_numeric(counts: np.ndarray) -> bool:
    """Return whether most non-missing cells are numbers, given a column's `counts` by `Notation`."""
    return bool(2 * counts[Notation.NON_NUMERIC] < counts.sum() - counts[Notation.MISSING])


def get_ambiguous_mask(notations: np.ndarray) -> np.ndarray:
    return (notations == Notation.AMBIGUOUS_POINT) | (notations == Notation.AMBIGUOUS_COMMA)


def detect_decimal_separator(counts: np.ndarray) -> str | None:
    """Return the separator that a column's unambiguous cells show, given its `counts` by `Notation`."""
    point_count, comma_count = counts[Notation.DECIMAL_POINT], counts[Notation.DECIMAL_COMMA]
    if point_count > _MIN_EVIDENCE_RATIO * comma_count:
        return "."
    return "," if comma_count > _MIN_EVIDENCE_RATIO * point_count else None


def resolve_decimal_separator(
    counts: np.ndarray, detected_separators: set[str], delimiter: str | None, configured_separator: str | None
) -> str | None:
    """Return the decimal separator of a column with ambiguous cells, or None if nothing determines it.

    In order of precedence, the evidence is the column's own `counts` by `Notation`, the
    `detected_separators` of the file's other columns, `configured_separator` (data.decimal), and the
    convention for the file's field `delimiter`.
    """
    if column_separator := detect_decimal_separator(counts):
        return column_separator
    file_separator = next(iter(detected_separators)) if len(detected_separators) == 1 else None
    # data.decimal may describe another file of the job. A matching delimiter shows that it applies here.
    if (
        configured_separator is not None
        and delimiter == _DELIMITER_BY_DECIMAL_SEPARATOR[configured_separator]
    ):
        file_separator = configured_separator
    if _has_thousands_points(counts):
        # Points in other columns are no evidence here: they may be versions, or come from another system.
        return "," if file_separator == "," else configured_separator
    default_separator = None if detected_separators else _get_default_separator(counts, delimiter)
    return file_separator or configured_separator or default_separator


def _has_thousands_points(counts: np.ndarray) -> bool:
    """Detect values such as 999, 1.200 and 1.350: some of 30 true fractions would have fewer digits."""
    return bool(
        counts[Notation.INTEGER]
        and counts[Notation.AMBIGUOUS_POINT] >= 30
        and not counts[Notation.DECIMAL_POINT]
    )


def _get_default_separator(counts: np.ndarray, delimiter: str | None) -> str | None:
    """Return ".", unless commas, a ";" delimiter or integers in a non-comma file make it doubtful."""
    if counts[Notation.AMBIGUOUS_COMMA] or counts[Notation.DECIMAL_COMMA]:
        return None
    return "." if delimiter == "," or (delimiter != ";" and not counts[Notation.INTEGER]) else None


def apply_decimal_comma(column: np.ndarray | pa.Array, notations: np.ndarray) -> np.ndarray | pa.Array:
    """Reinterpret the ambiguous cells of `column`, which was parsed with "." as the decimal separator."""
    if not isinstance(column, np.ndarray):
        mask = get_ambiguous_mask(notations)
        return compress_text(
            map_masked_cells(cast_to_text(column), mask, lambda cell: cell.translate(_SWAP_SEPARATORS))
        )
    values = column.astype(np.float64)
    has_point = notations == Notation.AMBIGUOUS_POINT
    values[has_point] = np.round(values[has_point] * 1000)
    values[notations == Notation.AMBIGUOUS_COMMA] /= 1000
    return downcast_losslessly(values)
