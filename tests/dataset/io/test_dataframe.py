import numpy as np
import pandas as pd

from tests.dataset.io.helpers import list_cells, make_clean_table, read_inputs

TABLE = make_clean_table()


def test_read_dataframe_mixed_dtypes_converts_without_mutation():
    frame = pd.DataFrame(
        {
            0: [1.0, np.inf, 3.0],
            " mixed ": [1, "2", None],
            "count": pd.array([1, None, 3], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "kind": pd.Categorical(["a", None, "b"]),
            "month": pd.period_range("2026-01", periods=3, freq="M"),
            "y": [1.0, 0.0, np.nan],
        },
        index=pd.Index(["p", "q", "r"], name="key"),
    )
    original = frame.copy(deep=True)
    table = read_inputs(frame, label="y")
    assert {name: list_cells(column) for name, column in table.frame.items()} == {
        "key": ["p", "q", "r"],
        "0": [1, None, 3],
        "mixed": [1, 2, None],
        "count": [1, None, 3],
        "flag": [1, None, 0],
        "kind": ["a", None, "b"],
        "month": ["2026-01", "2026-02", "2026-03"],
        "y": ["1", "0", None],
    }
    pd.testing.assert_frame_equal(frame, original)


def test_read_source_dataframe_hash_depends_on_content():
    frames = [TABLE, TABLE.copy(), TABLE.assign(loss=TABLE["loss"] + 1), TABLE.replace("UPX", "UPY")]
    hashes = [read_inputs(frame).sources[0].sha256 for frame in frames]
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 3
