import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.parsing.matrix import convert_to_matrix, count_missing_cells, make_block_slices

FRAME = pd.DataFrame({"size": [1.5, np.nan, 1e300], "protocol": ["udp", "tcp", None]})


def test_convert_to_matrix_mixed_columns_clips_numbers_and_encodes_text():
    expected = np.array([[1.5, np.nan, 1e37], [1, 0, np.nan]], np.float32)
    np.testing.assert_array_equal(convert_to_matrix(FRAME), expected, strict=True)


def test_count_missing_cells_mixed_columns_counts_nan_and_none():
    assert count_missing_cells(FRAME) == 2


@pytest.mark.parametrize(("width", "expected_lengths"), [(3, [3, 3, 1]), (0, [7]), (50, [1] * 7)])
def test_make_block_slices_any_width_partitions_rows(width, expected_lengths):
    blocks = [range(7)[block] for block in make_block_slices(7, width, max_cells=10)]
    assert [len(block) for block in blocks] == expected_lengths
    assert [index for block in blocks for index in block] == list(range(7))
