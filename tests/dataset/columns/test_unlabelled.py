import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.columns.roles import resolve_roles
from reportgen.dataset.columns.unlabelled import reweight_labelled_rows
from reportgen.dataset.io.reader import read_tables
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig


def reweight_rows(weights, labels, cases=None, row_column="row"):
    """`labels` has a character per row, "." for no label. Return the weights of the labelled rows."""
    frame = pd.DataFrame({row_column: range(len(labels)), "sample_weight": weights, "label": list(labels)})
    config = DataConfig(label="label", weight="sample_weight", case=["case"] if cases else [])
    table = read_tables([frame.assign(case=list(cases or labels))], config, "data")
    is_labelled = np.array(list(labels)) != "."
    result = reweight_labelled_rows(table, resolve_roles(table), np.array(weights, float), is_labelled)
    return result[is_labelled].tolist()


def test_reweight_labelled_rows_early_stop_keeps_each_stratum_total():
    assert reweight_rows([10, 2, 10, 2, 10, 2, 2], "010....") == [15, 8, 15]
    assert reweight_rows([10, 10, 2, 2, 2], "0.10.") == [20, 3, 3]


def test_reweight_labelled_rows_with_cases_counts_cases():
    assert reweight_rows([5] * 6, "00....", "aabbbc") == [15, 15]


def test_reweight_labelled_rows_other_table_keeps_weights():
    assert reweight_rows([10, 10, 10], "0.1", row_column="serial") == [10, 10]


@pytest.mark.parametrize(
    ("weights", "labels", "cases", "cause"),
    [
        ([10, 10, 10], "0.1", None, r"1 unlabelled row between labelled ones \(the first is data row 2\)"),
        ([10, 2, 2], "0..", None, "2 unlabelled rows with a sample_weight that no labelled row has"),
        ([5, 5, 5], "00.", "abb", "partly labelled"),
    ],
)
def test_reweight_labelled_rows_possible_bias_raises(weights, labels, cases, cause):
    with pytest.raises(InputError, match=cause):
        reweight_rows(weights, labels, cases)
