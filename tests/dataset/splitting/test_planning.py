import numpy as np
import pandas as pd
import pytest

from reportgen.schema.dataset import ColumnExclusion, RoleColumn, SplitObstacle
from tests.dataset.helpers import (
    TEXTBOOK,
    get_check,
    has_one_fold_per_key,
    load_frame,
    make_host_table,
    make_table,
    make_timestamps,
)


def make_timed_table(row_count=2000):
    return make_table(row_count).assign(timestamp=np.sort(make_timestamps(row_count)))


def test_plan_split_detected_group_splits_as_a_given_one():
    frame = make_host_table()
    dataset = load_frame(frame)
    assert dataset.summary.group == RoleColumn(column="src_ip", is_detected=True)
    assert dataset.summary.excluded == {"src_ip": ColumnExclusion.ROLE_GROUP}
    assert dataset.fold.tolist() == load_frame(frame, group="src_ip").fold.tolist()
    assert has_one_fold_per_key(dataset, frame.src_ip)
    assert dataset.samples.cluster.tolist() == pd.factorize(frame.src_ip)[0].tolist()


def test_plan_split_detected_time_with_detected_group_cuts_no_rows():
    frame = make_host_table().assign(timestamp=np.sort(make_timestamps(2000)))
    dataset = load_frame(frame)
    assert dataset.summary.time == RoleColumn(column="timestamp", is_detected=True)
    assert dataset.is_test.tolist() == [False] * 1600 + [True] * 400
    assert len(set(dataset.samples.cluster)) == 200
    assert dataset.group_fingerprint is None
    assert dataset.samples.time[0] == pd.Timestamp(frame.timestamp[0], tz="UTC").timestamp()
    assert get_check(dataset, "shared-groups").result == "passed"


@pytest.mark.parametrize("settings", [{"time": False, "group": False}, {"job": TEXTBOOK}])
def test_plan_split_detection_off_leaves_rows_independent(settings):
    dataset = load_frame(make_host_table().assign(timestamp=make_timestamps(2000)), **settings)
    assert dataset.summary.split in ("hash", "textbook")
    assert (dataset.summary.group, dataset.samples.cluster, dataset.samples.time) == (None, None, None)
    assert dataset.summary.time.obstacle == SplitObstacle.DETECTION_IS_OFF


def test_plan_split_given_group_takes_precedence_over_detected_time():
    summary = load_frame(make_host_table().assign(timestamp=make_timestamps(2000)), group="src_ip").summary
    assert (summary.split, summary.time.obstacle) == ("group", SplitObstacle.GROUP_IS_GIVEN)


def test_plan_split_classes_from_different_periods_are_reported():
    frame = make_timed_table()
    dataset = load_frame(frame.sort_values("label").assign(timestamp=frame.timestamp.to_numpy()))
    assert dataset.summary.split == "hash"
    assert dataset.summary.time.obstacle == SplitObstacle.CLASSES_IN_DIFFERENT_PERIODS
    assert get_check(dataset, "classes-by-period").serious
    assert get_check(load_frame(frame), "classes-by-period").result == "passed"


def test_plan_split_few_late_attacks_is_not_detected_and_has_a_better_split():
    frame = make_timed_table()
    frame.loc[1580:, "label"] = 0
    frame.loc[1999, "label"] = 1
    detected, given = load_frame(frame).summary, load_frame(frame, time="timestamp")
    assert (detected.split, detected.time.obstacle) == ("hash", SplitObstacle.TOO_FEW_ROWS)
    better_split = given.summary.better_split
    assert given.summary.test.attacks == 1
    assert (better_split.method, better_split.test_attacks) == ("hash", detected.test.attacks)
    assert "data.time = false" in get_check(given, "test-size").detail


@pytest.mark.parametrize("step", [0.25, 43, 431, 500_000])
def test_plan_split_elapsed_numbers_order_the_rows(step):
    order = np.random.default_rng(0).permutation(1000)
    dataset = load_frame(make_table().assign(elapsed=order * step), time="elapsed")
    assert dataset.is_test.tolist() == (order >= 800).tolist()
    assert dataset.samples.time.tolist() == (order * step).tolist()
    assert (dataset.summary.is_time_numeric, dataset.summary.newest_date) == (True, None)
    assert 3 <= len(set(dataset.samples.period[dataset.is_test])) <= 8
    assert (np.diff(dataset.samples.period[np.argsort(order)]) >= 0).all()


def test_load_dataset_external_test_table_may_lack_detected_columns():
    frame = make_host_table().assign(timestamp=make_timestamps(2000), sample_weight=3)
    dataset = load_frame(frame, make_table(300, seed=5))
    test = dataset.samples.select(dataset.is_test)
    assert (dataset.summary.split, dataset.summary.is_split_by_time) == ("given", True)
    assert (len(set(test.cluster)), set(test.weight)) == (300, {1})
    assert np.isnan(test.time).all()
