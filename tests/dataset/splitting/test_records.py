import numpy as np
import pandas as pd
import pytest

from reportgen.schema.dataset import RowExclusion
from tests.dataset.helpers import (
    SCORE_ONLY,
    load_frame,
    make_coarse_table,
    make_dates,
    make_scored_table,
    make_table,
    make_timestamps,
)

KEY_COLUMNS = {"event_id": [f"e{index}" for index in range(1000)], "seen": make_timestamps(1000)}


@pytest.mark.parametrize("make_frame", [make_table, make_coarse_table])
@pytest.mark.parametrize("key", KEY_COLUMNS)
def test_merge_repeated_records_overlapping_exports_count_once(make_frame, key):
    frame = make_frame(1000).assign(**{key: KEY_COLUMNS[key]})
    dataset = load_frame(pd.concat([frame, frame[:300]], ignore_index=True))
    assert dataset.summary.rows_set_aside == {RowExclusion.DUPLICATE: 300}
    assert dataset.fold.tolist() == load_frame(frame).fold.tolist()


@pytest.mark.parametrize("key", KEY_COLUMNS)
def test_merge_repeated_records_different_keys_never_merge(key):
    frame = pd.concat([make_table(500)] * 2, ignore_index=True).assign(**{key: KEY_COLUMNS[key]})
    assert len(load_frame(frame)) == 1000


def test_merge_repeated_records_frequent_pattern_with_daily_dates_keeps_its_frequency():
    frame = make_table(2000).assign(seen=make_dates(np.random.default_rng(0).integers(100, size=2000)))
    frame.loc[::5, ["a", "b", "c", "proto", "label"]] = [0.1, 0.2, 0.3, "tcp", 1]
    assert load_frame(frame).summary.recurring_rows == 400


def test_merge_repeated_records_without_model_compares_id_and_time():
    frame = make_scored_table().assign(**KEY_COLUMNS)
    rescanned = frame[:50].assign(seen=make_timestamps(50, seed=1))
    table = pd.concat([frame, frame[:20].assign(vendor=1.0), rescanned], ignore_index=True)
    dataset = load_frame(table, job=SCORE_ONLY, score="vendor", id="event_id", time=False)
    assert dataset.summary.rows_set_aside == {RowExclusion.DUPLICATE: 20}
    assert dataset.samples.cluster[1000:].tolist() == list(range(50))
