import numpy as np
import pandas as pd
import pytest

from reportgen.production import case_reducer
from reportgen.production.case_reducer import ITEM_DTYPE, CaseReducer


@pytest.mark.parametrize("max_buffered_cases", [100, 1_000_000], ids=["files", "memory"])
def test_iter_cases_rows_across_batches_match_groupby(max_buffered_cases, monkeypatch):
    monkeypatch.setattr(case_reducer, "MAX_BUFFERED_CASES", max_buffered_cases)
    rng, rows = np.random.default_rng(0), np.zeros(5000, ITEM_DTYPE)
    rows["key"] = rng.choice(rng.integers(2**64, size=900, dtype=np.uint64), len(rows))
    rows["group"], rows["detector"] = rng.integers(1, 50, len(rows)), rng.random(len(rows))
    rows["existing"] = np.where(rng.random(len(rows)) < 0.7, np.nan, rng.random(len(rows)))
    with CaseReducer() as reducer:
        for batch in np.array_split(rows, 17):
            reducer.add_rows(batch)
        actual = pd.DataFrame(np.concatenate(list(reducer.iter_cases())))
    functions = {"group": "min", "detector": "max", "existing": "max"}
    pd.testing.assert_frame_equal(actual, pd.DataFrame(rows).groupby("key", as_index=False).agg(functions))
