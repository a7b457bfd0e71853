import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.detection.times import TimeDetection, are_class_periods_disjoint, detect_time_column
from reportgen.dataset.parsing.column_types import infer_column_types
from reportgen.schema.job import DataConfig


def draw_seconds(seed=0):
    return 1_700_000_000 + np.random.default_rng(seed).integers(200 * 86_400, size=300)


def draw_dates(seed=0):
    return pd.Series(pd.to_datetime(draw_seconds(seed), unit="s")).astype("str")


def detect_time(columns):
    frame = pd.DataFrame(columns)
    return detect_time_column(frame, infer_column_types(frame), DataConfig())


@pytest.mark.parametrize("name", ["timestamp", "@timestamp", "TimeGenerated", "first_seen", "last_seen", "7"])
def test_detect_time_column_dates_or_unix_times_are_detected(name):
    for values in (draw_dates(), draw_seconds(), 1000 * draw_seconds()):
        assert detect_time({name: values}) == TimeDetection(name)


@pytest.mark.parametrize(
    "name",
    [
        *("compile_time", "TimeDateStamp", "date_of_birth", "cert_not_after", "expires_at", "closed_at"),
        *("verdict_date", "account_created", "domain_registration_date", "last_modified"),
    ],
)
def test_detect_time_column_date_of_another_event_is_ignored(name):
    assert detect_time({name: draw_dates()}) == TimeDetection()
    assert detect_time({name: draw_dates(), "x": draw_dates(1)}) == TimeDetection("x")


def test_detect_time_column_increasing_elapsed_time_is_detected():
    assert detect_time({"Time": 7 * np.arange(300)}) == TimeDetection("Time", is_elapsed=True)


def test_detect_time_column_durations_sizes_ids_and_sparse_dates_are_ignored():
    rng = np.random.default_rng(0)
    columns = {
        "time": rng.exponential(size=300),
        "response_time": np.sort(rng.exponential(size=300)),
        "timestamp": np.roll(np.arange(300) // 3, 100),
        "file_size": draw_seconds(),
        "1": rng.integers(2**31, size=300),
        "2": 1_500_000_000 + rng.permutation(np.r_[:200, 900:1000]),
        "3": draw_dates().mask(rng.random(300) < 0.7),
        "4": pd.to_datetime(rng.integers(10**9, size=300), unit="s"),
    }
    assert detect_time(columns) == TimeDetection()


def test_detect_time_column_two_unrelated_dates_are_ambiguous():
    assert detect_time({"b": draw_dates(), "a": draw_dates(1)}) == TimeDetection(ambiguous_columns=["a", "b"])


def test_detect_time_column_several_dates_select_most_evident():
    assert (
        detect_time({"last_seen": draw_dates(), "x": draw_dates(1), "first_seen": draw_dates(2)}).column
        == "first_seen"
    )
    assert detect_time({"date": draw_dates().str[:10], "timestamp": draw_dates()}).column == "timestamp"


def test_are_class_periods_disjoint_separate_periods_return_true():
    times = pd.to_datetime(np.sort(draw_seconds()), unit="s").to_numpy()
    assert are_class_periods_disjoint(times, np.arange(300) > 200)
    assert are_class_periods_disjoint(times, abs(np.arange(300) - 150) < 20)


def test_are_class_periods_disjoint_shared_period_returns_false():
    rng = np.random.default_rng(0)
    for attack_count in [0, 1, 2, 5, 10, 100] * 20:
        times = np.where(rng.random(400) < 0.05, np.nan, rng.exponential(size=400))
        assert not are_class_periods_disjoint(times, np.arange(400) < attack_count)
