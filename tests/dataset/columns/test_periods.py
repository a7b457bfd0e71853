import numpy as np
import pandas as pd
import pytest

from tests.dataset.helpers import load_frame, make_dates, make_table


def test_compute_yearly_losses_dated_damage_sums_by_year():
    frame = make_table().assign(loss=np.arange(1000.0) * 3, seen=make_dates(np.arange(1000)))
    dataset = load_frame(frame, damage="loss")
    expected = frame[frame.label == 1].groupby(frame.seen.str[:4].astype(int)).loss.sum()
    assert {entry.year: entry.loss for entry in dataset.summary.yearly_losses} == expected.to_dict()
    assert dataset.samples.damage.tolist() == frame.loss.tolist()


@pytest.mark.parametrize("hours", [1, 10, 72, 24 * 30, 24 * 200, 24 * 700, 24 * 3000, 24 * 9000])
def test_encode_periods_any_duration_gives_3_to_16_test_periods(hours):
    timestamps = pd.Timestamp("2001-01-01") + pd.to_timedelta(np.linspace(0, hours, 1000), unit="h").round(
        "s"
    )
    dataset = load_frame(make_table().assign(seen=timestamps), time="seen")
    assert 3 <= len(set(dataset.samples.period[dataset.is_test])) <= 16
    assert (np.diff(dataset.samples.period) >= 0).all()
    assert len(set(dataset.summary.periods)) == dataset.samples.period.max() + 1
