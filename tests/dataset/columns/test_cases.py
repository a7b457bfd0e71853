import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.columns.cases import compute_table_case_keys, merge_groups_by_case
from reportgen.dataset.io.reader import read_tables
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig
from tests.dataset.helpers import has_one_fold_per_key, load_frame, make_table, make_timestamps


def make_alert_table(row_count=3000, seed=0):
    rng = np.random.default_rng(seed)
    return make_table(row_count, seed, attack_fraction=0.1).assign(
        host=rng.choice(list("pqrstuvw"), row_count),
        incident=rng.integers(600, size=row_count),
        team=rng.integers(3, size=row_count),
        timestamp=make_timestamps(row_count, seed),
    )


@pytest.mark.parametrize("time", [None, False])
@pytest.mark.parametrize("case", [["incident"], ["incident", "team"]])
def test_load_dataset_case_columns_give_whole_cases(case, time):
    frame = make_alert_table()
    dataset = load_frame(frame, case=case, time=time, slices="team")
    samples, test = dataset.samples, dataset.summary.test
    assert samples.case.tolist() == frame.groupby(case, sort=False).ngroup().tolist()
    assert has_one_fold_per_key(dataset, samples.case)
    assert (pd.Series(samples.cluster).groupby(samples.case).nunique() == 1).all()
    labels = frame[dataset.is_test].groupby(case).label.max()
    assert (test.cases, test.attack_cases) == (len(labels), labels.sum())
    assert not set(case) & set(dataset.summary.features)
    assert sorted(dataset.summary.slices[0].values) == ["0", "1", "2"]


def test_add_cases_window_gives_fixed_host_days():
    frame = make_alert_table()
    dataset = load_frame(frame, case="host", case_window="1d")
    expected = frame.groupby(["host", frame.timestamp.str[:10]], sort=False).ngroup()
    assert dataset.samples.case.tolist() == expected.tolist()
    assert (dataset.summary.split, dataset.summary.case_window) == ("time", 86_400)
    assert frame.timestamp[~dataset.is_test].max() < frame.timestamp[dataset.is_test].min()
    batches = [read_tables([part], DataConfig(), "data") for part in (frame[:1000], frame[1000:])]
    keys = np.concatenate([compute_table_case_keys(batch, dataset.summary) for batch in batches])
    assert pd.factorize(keys)[0].tolist() == expected.tolist()


def test_add_cases_window_without_time_column_raises():
    with pytest.raises(InputError, match=r"data\.case_window requires a time column.*data\.time"):
        load_frame(make_alert_table().drop(columns="timestamp"), case="host", case_window="1h")


def test_encode_cases_empty_keys_are_cases_of_their_own():
    frame = make_alert_table()
    dataset = load_frame(frame.assign(incident=frame.incident.where(frame.index >= 100)), case="incident")
    assert (np.bincount(dataset.samples.case)[dataset.samples.case[:100]] == 1).all()


def test_validate_table_counts_cases_not_rows():
    frame = make_alert_table()
    frame["label"] = (frame.incident < 7).astype(int)
    with pytest.raises(InputError, match="7 usable attack cases"):
        load_frame(frame, case="incident")


def test_append_test_table_case_key_in_both_tables_names_two_cases():
    dataset = load_frame(make_alert_table(), make_alert_table(500, seed=1), case="incident")
    assert has_one_fold_per_key(dataset, dataset.samples.case)


def test_merge_groups_by_case_chained_groups_take_the_smallest_hash():
    groups, cases = np.array([[30, 20, 20, 10, 0, 40, 0, 0], [101, 101, 102, 102, 102, 0, 0, 103]], np.uint64)
    assert merge_groups_by_case(groups, cases).tolist() == [10, 10, 10, 10, 10, 40, 0, 0]
