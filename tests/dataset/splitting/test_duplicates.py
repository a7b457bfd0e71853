import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from reportgen.dataset.container import TEST_FOLD
from tests.dataset.helpers import (
    get_check,
    get_test_rows,
    load_frame,
    make_coarse_table,
    make_dates,
    make_table,
    make_timestamps,
)


def make_recurring_table(row_count=3000):
    """Return a table in which every fifth row is one attack pattern."""
    frame = make_table(row_count)
    frame.loc[::5] = [0.1, 0.2, 0.3, "tcp", 1]
    return frame


def test_identify_events_repeated_table_clusters_the_copies():
    original = load_frame(make_table())
    repeated = load_frame(pd.concat([make_table()] * 5, ignore_index=True))
    assert repeated.fold.tolist() == original.fold.tolist() * 5
    assert repeated.samples.cluster.tolist() == list(range(1000)) * 5
    assert (repeated.summary.clustered_duplicate_rows, repeated.summary.rows_set_aside) == (4000, {})
    assert not repeated.summary.coarse
    assert (original.samples.cluster, repeated.samples.is_shared) == (None, None)


def test_identify_events_recurring_pattern_splits_row_by_row():
    dataset = load_frame(make_recurring_table())
    is_pattern = np.arange(3000) % 5 == 0
    assert dataset.summary.recurring_rows == 600
    assert 0.15 < dataset.is_test[is_pattern].mean() < 0.25
    assert dataset.samples.cluster is None
    assert dataset.samples.is_shared.tolist() == (is_pattern & dataset.is_test).tolist()
    assert get_check(dataset, "shared-rows").result == "passed"


@pytest.mark.parametrize("seed", range(3))
def test_identify_events_patterns_that_become_recurring_move_no_test_row(seed):
    patterns = make_table(60, seed=9).sample(1000, replace=True, random_state=seed)
    frame = pd.concat([make_table(2000), patterns]).sample(frac=1, random_state=seed, ignore_index=True)
    before, after = load_frame(frame[:1200]), load_frame(frame)
    assert before.summary.recurring_rows < after.summary.recurring_rows / 3
    assert get_test_rows(before) == {row for row in get_test_rows(after) if row < 1200}


def test_load_dataset_baseline_with_other_columns_hashes_each_occurrence_as_it_did():
    frame = make_recurring_table()
    baseline = load_frame(frame[:2000], drop="proto")
    dataset = load_frame(frame, baseline_schema=baseline.schema)
    assert dataset.baseline_fingerprint[:2000].tolist() == baseline.fingerprint.tolist()
    assert not np.isin(dataset.baseline_fingerprint[2000:], baseline.fingerprint).any()


@pytest.mark.parametrize("copying", ["repeated", "oversampled"])
@pytest.mark.parametrize(
    ("column", "settings"),
    [(None, {}), ("line", {}), ("seen", {}), ("seen", {"time": "seen"}), ("site", {"group": "site"})],
)
def test_load_dataset_copied_noise_cannot_be_memorized(copying, column, settings):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(1500, 4)), columns=list("abcd"))
    noise["label"] = (rng.random(1500) < 0.2).astype(int)
    copies = (
        [noise] * 4
        if copying == "repeated"
        else [noise.query("label == 1").sample(900, replace=True, random_state=0)]
    )
    frame = pd.concat([noise, *copies]).sample(frac=1, random_state=0, ignore_index=True)
    extra = {
        "line": frame.index,
        "seen": make_timestamps(len(frame)),
        "site": rng.integers(300, size=len(frame)),
    }
    dataset = load_frame(frame.assign(**{column: extra[column]} if column else {}), **settings)
    features, labels, is_test = dataset.features, dataset.target, dataset.is_test
    model = KNeighborsClassifier(1).fit(features[~is_test], labels[~is_test])
    assert abs(roc_auc_score(labels[is_test], model.predict(features[is_test])) - 0.5) < 0.1
    assert settings or len(dataset) == len(frame)


def test_find_divided_copies_heavy_tailed_events_keep_the_time_split():
    counts = np.minimum(np.random.default_rng(0).zipf(2, 1500), 300)
    frame = make_table(1500).loc[np.repeat(np.arange(1500), counts)]
    dataset = load_frame(frame.assign(seen=make_timestamps(len(frame))))
    assert (dataset.summary.split, len(dataset)) == ("time", len(frame))
    assert dataset.summary.shared_test_rows > 0


def test_is_coarse_table_binary_features_retains_frequencies():
    dataset = load_frame(make_coarse_table())
    assert dataset.summary.coarse
    assert len(dataset) == len(set(dataset.fingerprint)) == 2000
    assert 0.17 < len(get_test_rows(dataset)) / 2000 < 0.23


def test_compute_fingerprints_coarse_table_repeated_id_is_duplicate():
    frame = make_coarse_table().assign(event=[f"e{index}" for index in range(2000)])
    assert (
        len(load_frame(pd.concat([frame, frame[:300]], ignore_index=True), id="event").samples.row_index)
        == 2000
    )


def test_identify_events_conflicting_labels_share_a_fold():
    frame = pd.concat(
        [make_table(), make_table()[:200].assign(label=lambda frame: 1 - frame.label)], ignore_index=True
    )
    dataset = load_frame(frame)
    assert len(dataset) == 1200
    assert ((dataset.fold[:200] == TEST_FOLD) == (dataset.fold[1000:] == TEST_FOLD)).all()
    assert dataset.fold[:200].tolist() == dataset.fold[1000:].tolist()
    assert get_check(dataset, "label-conflicts").detail.startswith("400 rows")


def test_find_divided_copies_time_or_group_split_shares_no_fingerprint():
    rng = np.random.default_rng(0)
    frame = pd.concat(
        [make_table(), make_table().assign(label=lambda frame: 1 - frame.label), make_table()],
        ignore_index=True,
    )
    frame = frame.assign(seen=make_dates(rng.integers(200, size=3000)), host=rng.integers(300, size=3000))
    for settings in ({"time": "seen", "drop": "host"}, {"group": "host"}):
        dataset = load_frame(frame, **settings)
        is_test = dataset.is_test
        assert not set(dataset.fingerprint[is_test]) & set(dataset.fingerprint[~is_test])


def test_append_test_table_marks_shared_rows_and_clusters_copies():
    new_rows = make_table(200, seed=1)
    dataset = load_frame(make_table(), pd.concat([make_table()[:50], new_rows, new_rows], ignore_index=True))
    assert dataset.samples.row_index[dataset.samples.is_shared].tolist() == list(range(1000, 1050))
    assert (dataset.summary.test.rows, dataset.summary.development.rows) == (450, 1000)
    assert len(set(dataset.samples.cluster[dataset.is_test])) == 250
    assert get_check(dataset, "shared-rows").serious


def test_append_test_table_coarse_table_shares_patterns_without_warning():
    dataset = load_frame(make_coarse_table(), make_coarse_table(500, seed=1))
    assert (dataset.summary.test.rows, dataset.summary.shared_test_rows) == (500, 500)
    assert get_check(dataset, "shared-rows").result == "passed"
