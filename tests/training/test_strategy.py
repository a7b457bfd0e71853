import numpy as np
import pandas as pd
import pytest

from reportgen.metrics.samples import Samples
from reportgen.training.strategy import MAX_SCREENING_ROWS, DefaultTrainingStrategy

ROWS = np.arange(200_000)


def select_rows(**fields):
    samples = Samples(row_index=ROWS, is_attack=ROWS % 2 == 0, **fields)
    return DefaultTrainingStrategy().select_screening_rows(np.ones(len(ROWS), bool), samples, seed=0)


@pytest.mark.parametrize(
    "fields", [{"case": ROWS // 4}, {"cluster": ROWS // 20}, {"case": ROWS // 4, "cluster": ROWS // 20}]
)
def test_select_screening_rows_keeps_cases_and_clusters_whole(fields):
    is_screened = select_rows(**fields)
    assert is_screened.sum() == pytest.approx(MAX_SCREENING_ROWS, rel=0.1)
    assert all(pd.Series(is_screened).groupby(units).nunique().max() == 1 for units in fields.values())


def test_select_screening_rows_few_clusters_keeps_all_rows():
    assert select_rows(cluster=ROWS // 20_000).all()
