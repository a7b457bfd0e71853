import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reportgen.dataset.checks.drift import find_drifted_columns
from reportgen.dataset.container import TEST_FOLD
from tests.dataset.helpers import get_check, load_frame, make_table


def make_sample(rng, row_count, group_count):
    """Return (features, metadata). Rows of a group are correlated, which a naive test reports as drift."""
    group = rng.integers(group_count, size=row_count) if group_count else np.arange(row_count)
    features = pd.DataFrame(
        rng.normal(size=(row_count, 20))[group] + rng.normal(size=(row_count, 20)) / 5
    ).add_prefix("x")
    features["kind"] = pd.Categorical(rng.zipf(1.5, row_count)[group].astype(str))
    columns = {
        "fingerprint": rng.integers(2**63, size=row_count).astype(np.uint64),
        "attack": rng.random(row_count) < 0.4,
        "fold": np.where(group % 5 == 0, TEST_FOLD, 0),
    }
    return features, pd.DataFrame(columns | ({"group": group.astype(np.uint64)} if group_count else {}))


@pytest.mark.parametrize(("row_count", "group_count"), [(200, 0), (1500, 0), (1500, 80)])
def test_find_drifted_columns_one_population_is_empty_in_95_percent(row_count, group_count):
    rng = np.random.default_rng(0)
    results = [find_drifted_columns(*make_sample(rng, row_count, group_count)) for _ in range(100)]
    assert sum(result == {} for result in results) >= 95


def test_find_drifted_columns_shifted_column_returns_kolmogorov_smirnov_distance():
    features, metadata = make_sample(np.random.default_rng(0), 2000, 0)
    metadata["attack"], is_test = True, metadata.fold == TEST_FOLD
    features["x3"] = np.round(features.x3 + is_test)
    expected = stats.ks_2samp(features.x3[is_test], features.x3[~is_test]).statistic
    assert find_drifted_columns(features, metadata) == {"x3": pytest.approx(expected)}


def test_check_drift_shifted_columns_lists_largest_first():
    test = make_table(600, seed=1)
    dataset = load_frame(
        make_table(2000), test.assign(b=test.b + 0.7, c=np.nan, proto=test.proto.replace("udp", "quic"))
    )
    assert dataset.summary.drifted_columns[0] == "c"
    assert set(dataset.summary.drifted_columns) == {"b", "c", "proto"}
    assert get_check(dataset, "drift").serious


def test_find_drifted_columns_different_class_proportions_finds_none():
    frame, test_frame = make_table(3000, attack_fraction=0.8), make_table(3000, seed=1, attack_fraction=0.05)
    assert load_frame(frame, test_frame).summary.drifted_columns == []
