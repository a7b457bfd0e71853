import numpy as np
import pandas as pd
import pytest

from reportgen.exceptions import InputError
from reportgen.metrics.cases import aggregate_cases, summarize_cases
from tests.metrics.factories import DEFAULT_POLICY, make_samples


@pytest.mark.parametrize("seed", range(10))
def test_aggregate_cases_matches_pandas_groupby(seed):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random(80) < 0.2, np.nan, rng.random(80))
    fields = {"case": rng.integers(40, size=80), "damage": rng.random(80), "time": rng.uniform(1, 5, 80)}
    rows = make_samples(scores[:15], scores[15:], existing_score=rng.random(80), **fields)
    table = pd.DataFrame(rows.to_columns()).eval("damage = damage * label")
    rules = {"score": "max", "label": "max", "existing": "max", "damage": "sum", "time": "min"}
    expected, columns = table.groupby("case").agg(rules), aggregate_cases(rows).to_columns()
    for name in rules:
        np.testing.assert_allclose(columns[name], expected[name])


def test_summarize_cases_measures_delay_from_first_attack_row_to_first_alert():
    case, time = np.array([0, 0, 1, 2, 3, 1, 2, 4]), np.array([10, 70, 5, 50, 0, 305, 20, 9.0])
    rows = make_samples([0.1, 0.9, 0.1, 0.1, 0.1], [0.9, 0.9, 0.9], case=case, time=time)
    summary = summarize_cases(rows, DEFAULT_POLICY)
    assert (summary.rows, summary.attack_rows, summary.flagged_rows) == (8, 5, 4)
    delay = summary.detection_delay  # 60, 300, and 0 for the alert that precedes its attack.
    assert (delay.cases, delay.median, delay.percentile_90) == (3, 60, 300)
    assert delay.immediate_fraction == pytest.approx(1 / 3)


def test_aggregate_cases_with_unequal_weights_in_a_case_raises_input_error():
    rows = make_samples([0.9, 0.9], [0.1], case=np.array([0, 1, 1]), weight=np.array([5, 1, 200.0]))
    with pytest.raises(InputError, match=r"Rows 1 and 2 .* data\.case, but data\.weight .* 1 and 200"):
        aggregate_cases(rows)
