"""Conversion of a typed table to one float32 array, which avoids per-column overhead in wide tables."""

import numpy as np
import pandas as pd
import pyarrow as pa

_MAX_MAGNITUDE = np.float32(1e37)  # The difference of two values cannot overflow float32.
_DOWNCAST_ROW_THRESHOLD = 100_000


def get_numeric_mask(frame: pd.DataFrame) -> np.ndarray:
    """Return a mask of the numeric and boolean columns, of shape (column_count,)."""
    return np.array([dtype.kind in "fiub" for dtype in frame.dtypes.tolist()], dtype=bool)


def convert_to_float32(frame: pd.DataFrame) -> np.ndarray:
    """Return the numeric `frame` as clipped float32, transposed to shape (column_count, row_count)."""
    with np.errstate(over="ignore"):
        return frame.to_numpy(np.float32, na_value=np.nan).T.clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)


def downcast_frame(frame: pd.DataFrame) -> None:
    """Convert the float64 columns of a long `frame` to float32 in place, one at a time to limit memory."""
    if len(frame) > _DOWNCAST_ROW_THRESHOLD:
        for name in frame.columns[frame.dtypes == np.float64]:
            frame[name] = pd.Series(convert_to_float32(frame[[name]])[0], frame.index, copy=False)
            pa.default_memory_pool().release_unused()  # Arrow may have allocated the replaced column.


def convert_to_matrix(frame: pd.DataFrame) -> np.ndarray:
    """Return `frame` as float32 of shape (column_count, row_count).

    Non-numeric columns become the codes of their sorted values. Missing values become NaN.
    """
    is_numeric = get_numeric_mask(frame)
    if is_numeric.all():
        return convert_to_float32(frame)
    matrix = np.empty(frame.shape[::-1], np.float32)
    matrix[is_numeric] = convert_to_float32(frame.loc[:, is_numeric])
    for index in np.flatnonzero(~is_numeric):
        codes = pd.factorize(frame.iloc[:, index], sort=True)[0]
        matrix[index] = np.where(codes < 0, np.nan, codes)
    return matrix


def make_block_slices(length: int, width: int, *, max_cells: int = 1 << 18) -> list[slice]:
    """Partition `length` rows of `width` cells into slices of at most `max_cells` cells, or of one row.

    The default block size fits a CPU cache.
    """
    step = max(1, max_cells // max(1, width))
    return [slice(start, start + step) for start in range(0, length, step)]


def count_missing_cells(frame: pd.DataFrame) -> int:
    blocks = make_block_slices(len(frame), frame.shape[1], max_cells=1 << 26)
    return sum(int(frame.iloc[block].isna().to_numpy().sum()) for block in blocks)
