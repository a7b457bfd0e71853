import numpy as np
import pandas as pd
import pytest

from reportgen.schema.dataset import ColumnExclusion
from tests.dataset.detection.populations import count_detections, detect_leaks
from tests.dataset.helpers import load_frame, make_table

ROW_COUNT = 1500
LABEL = np.arange(ROW_COUNT) % 4 == 0


def draw_mask(attack_rate, benign_rate, seed=0):
    return np.random.default_rng(seed).random(ROW_COUNT) < np.where(LABEL, attack_rate, benign_rate)


@pytest.mark.parametrize("rates", [(0.85, 0.01), (0.01, 0.85), (0.15, 0.99), (0.4, 0.02)])
@pytest.mark.parametrize("stand_in", [np.nan, 0, -1, 9999])
def test_find_leaks_number_filled_after_triage_is_excluded(rates, stand_in):
    values = np.where(draw_mask(*rates), 1 + np.arange(ROW_COUNT) % 59, stand_in)
    assert detect_leaks(pd.DataFrame({"x": values}), LABEL) == {"x": ColumnExclusion.LEAK_POST_TRIAGE}


@pytest.mark.parametrize("stand_in", [None, "", "None", "not reviewed"])
def test_find_leaks_several_strings_filled_after_triage_are_excluded(stand_in):
    values = np.where(draw_mask(0.85, 0.01), [f"checked by tier {i % 7}" for i in range(ROW_COUNT)], stand_in)
    leaks = detect_leaks(pd.DataFrame({"queue": values, "note": values}), LABEL, text_columns=["note"])
    assert leaks == dict.fromkeys(["queue", "note"], ColumnExclusion.LEAK_POST_TRIAGE)


def test_find_leaks_sparse_flags_and_counts_are_retained():
    mask, rng = draw_mask(0.85, 0.01), np.random.default_rng(0)
    columns = {
        "flag": 1.0 * mask,
        "signed_flag": 2.0 * mask - 1,
        "ptrace": mask * (1 + rng.poisson(3, ROW_COUNT)),
        "bytes_out": mask * rng.integers(40, 9000, ROW_COUNT),
        "ttl": np.where(draw_mask(0.6, 0.2), np.nan, rng.random(ROW_COUNT)),
    }
    assert detect_leaks(pd.DataFrame(columns), LABEL) == {}


def test_find_leaks_sparse_table_excludes_only_missing_cells_and_triage_names():
    rng, mask = np.random.default_rng(0), draw_mask(0.85, 0.01)
    frame = pd.DataFrame(rng.poisson(0.5, (ROW_COUNT, 6))).add_prefix("call")
    values = mask * rng.integers(40, 900, ROW_COUNT)
    frame = frame.assign(mmap=values, escalated=1.0 * mask, x=np.where(mask, values, np.nan))
    assert set(detect_leaks(frame, LABEL)) == {"escalated", "x"}


def test_find_leaks_flags_with_empty_cells_for_zero_are_retained():
    flags = {f"api{seed}": draw_mask(0.2, 0.2, seed) for seed in range(6)} | {"sms": draw_mask(0.85, 0.01)}
    assert detect_leaks(pd.DataFrame({name: np.where(flags[name], 1, np.nan) for name in flags}), LABEL) == {}


def test_load_dataset_post_triage_column_is_restored_by_keep():
    frame = make_table(ROW_COUNT).assign(label=LABEL, x=np.where(draw_mask(0.85, 0.01), 5.5, np.nan))
    assert load_frame(frame).summary.excluded == {"x": ColumnExclusion.LEAK_POST_TRIAGE}
    assert "x" in load_frame(frame, keep="x").summary.features


def test_find_leaks_random_populations_meet_error_rates():
    assert count_detections("false leak", 10) == 0
    assert count_detections("post-triage column", 10) == 10
