import numpy as np
import pytest

from reportgen.schema.dataset import SplitObstacle, SplitPins
from tests.dataset.helpers import get_check, get_test_rows, load_frame, make_table, make_timestamps

ROWS = np.arange(3000)
# Each changes its type or status after the first 1,000 rows.
CHANGING_COLUMNS = {
    "number to category": np.where(
        ROWS < 1000, (ROWS % 7).astype(str), np.char.add("v", (ROWS % 5).astype(str))
    ),
    "category to id": np.char.add("n", np.where(ROWS < 1000, ROWS % 3, ROWS).astype(str)),
    "id to category": np.char.add("n", np.where(ROWS < 1000, ROWS, ROWS % 3).astype(str)),
}


def list_early_test_rows(dataset):
    return {row for row in get_test_rows(dataset) if row < 1000}


@pytest.mark.parametrize("change", CHANGING_COLUMNS)
def test_load_dataset_pinned_column_changes_move_no_test_row(change):
    frame = make_table(3000).assign(extra=CHANGING_COLUMNS[change])
    first = load_frame(frame[:1000])
    pins = SplitPins.model_validate_json(first.summary.pins.model_dump_json())
    pinned = load_frame(frame, pins=pins)
    assert pinned.summary.feature_types != first.summary.feature_types
    assert list_early_test_rows(load_frame(frame)) != get_test_rows(first)
    assert list_early_test_rows(pinned) == get_test_rows(first)
    assert pinned.summary.pins == pins
    assert load_frame(frame, pins=pinned.summary.pins).summary == pinned.summary


def test_resolve_pins_changed_job_or_missing_column_discards_them():
    frame = make_table()
    pins = load_frame(frame).summary.pins
    expected = get_test_rows(load_frame(frame, drop="a"))
    assert get_test_rows(load_frame(frame, pins=pins, drop="a")) == expected
    assert get_test_rows(load_frame(frame.drop(columns="a"), pins=pins)) == expected


def test_plan_split_time_detected_after_pinning_warns_and_moves_no_row():
    first = load_frame(make_table())
    frame = make_table().assign(timestamp=make_timestamps(1000))
    dataset = load_frame(frame, pins=first.summary.pins)
    assert get_test_rows(dataset) == get_test_rows(first)
    assert dataset.summary.time.obstacle == SplitObstacle.PINNED
    assert get_check(dataset, "time-order").serious
    assert load_frame(frame, pins=first.summary.pins, time="timestamp").summary.split == "time"
