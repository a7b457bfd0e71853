import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from reportgen.dataset.container import FOLD_COUNT, TEST_FOLD
from reportgen.dataset.splitting.splitters import GroupSplitter, HashSplitter, TextbookSplitter, TimeSplitter
from reportgen.exceptions import InputError
from reportgen.schema.dataset import RowExclusion
from tests.dataset.helpers import (
    TEXTBOOK,
    get_check,
    get_test_rows,
    load_frame,
    make_coarse_table,
    make_dates,
    make_table,
)


def make_grouped_table(row_count=3000, group_count=150, seed=0):
    return make_table(row_count, seed).assign(
        host=[f"h{index}" for index in np.random.default_rng(seed).integers(group_count, size=row_count)]
    )


def make_dated_table(row_count=2000, day_count=400):
    return make_table(row_count).assign(
        seen=make_dates(np.random.default_rng(0).integers(day_count, size=row_count))
    )


def test_hash_splitter_each_seed_holds_out_an_independent_fifth():
    first, second = (get_test_rows(load_frame(make_table(5000), job={"seed": seed})) for seed in (1, 2))
    assert 900 < len(first) < 1100
    assert 140 < len(first & second) < 260


@pytest.mark.parametrize(
    ("frame", "data_settings"),
    [(make_table(3000), {}), (make_coarse_table(3000), {}), (make_grouped_table(), {"group": "host"})],
)
def test_hash_splitter_appended_rows_move_no_test_row(frame, data_settings):
    before, after = load_frame(frame[:2000], **data_settings), load_frame(frame, **data_settings)
    assert get_test_rows(before) == {row for row in get_test_rows(after) if row < 2000}
    assert before.fingerprint.tolist() == after.fingerprint[:2000].tolist()


def test_hash_splitter_other_order_and_format_gives_same_folds(tmp_path):
    frame = make_table()
    reference = load_frame(frame)
    order = np.random.default_rng(0).permutation(1000)
    reordered = frame.iloc[order, ::-1].rename(columns=str.upper)
    reordered.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    reordered.astype({"A": "float32"}).to_parquet(tmp_path / "t.parquet", index=False)
    reordered.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    for path in tmp_path.iterdir():
        other = load_frame(None, files=str(path))
        assert other.fingerprint.tolist() == reference.fingerprint[order].tolist()
        assert other.fold.tolist() == reference.fold[order].tolist()


def test_load_dataset_other_seed_and_labels_gives_same_fingerprints():
    other = load_frame(make_table().assign(label=make_table(seed=5).label), job={"seed": 9})
    assert other.fingerprint.tolist() == load_frame(make_table()).fingerprint.tolist()


def test_assign_stratified_folds_rare_class_is_balanced():
    dataset = load_frame(make_table(1000, attack_fraction=0.03))
    for mask in (dataset.samples.is_attack, ~dataset.samples.is_attack):
        counts = np.bincount(dataset.fold[mask & (~dataset.is_test)], minlength=FOLD_COUNT)
        assert counts.min() >= 1
        assert np.ptp(counts) <= 1


@pytest.mark.parametrize("seed", range(5))
def test_group_splitter_folds_hold_whole_groups_and_both_classes(seed):
    frame = make_grouped_table(seed=seed, group_count=60)
    frame["label"] *= frame.host.str[1:].astype(int) < 25
    frame.loc[::2, "host"] = frame.host[::2].str.upper()
    dataset = load_frame(frame, group="host")
    assert (pd.Series(dataset.fold).groupby(frame.host.str.lower()).nunique() == 1).all()
    assert (pd.Series(dataset.samples.is_attack).groupby(dataset.fold).nunique() == 2).sum() == FOLD_COUNT + 1


def test_group_splitter_few_groups_gives_holdout_or_raises():
    dataset = load_frame(make_grouped_table(group_count=3), make_grouped_table(300, seed=1), group="host")
    assert dataset.summary.holdout_only
    assert set(dataset.fold) == {TEST_FOLD, 0, 1, 2}
    with pytest.raises(InputError, match="At least 2 groups"):
        load_frame(make_grouped_table(group_count=1), make_grouped_table(300, seed=1), group="host")


def test_group_splitter_missing_groups_are_singletons():
    dataset = load_frame(
        make_grouped_table().assign(host=lambda frame: frame.host.where(frame.index >= 500)), group="host"
    )
    assert len(set(dataset.samples.cluster[:500])) == 500


def test_time_splitter_dated_rows_are_split_chronologically():
    frame = make_dated_table()
    dataset = load_frame(frame, time="seen")
    training, validation, test = (
        frame.seen[mask] for mask in (dataset.fold > 0, dataset.fold == 0, dataset.is_test)
    )
    assert training.max() < validation.min() <= validation.max() < test.min()
    assert abs(len(test) - 400) < 10
    assert abs(len(validation) - 400) < 10
    assert (dataset.summary.holdout_only, dataset.summary.split) == (True, "time")
    assert dataset.summary.newest_date == pd.Timestamp(frame.seen.max(), tz="UTC")


def test_time_splitter_requires_three_distinct_dates():
    frame = make_dated_table(day_count=3)
    dataset = load_frame(frame, time="seen")
    assert frame.seen[dataset.is_test].unique().tolist() == ["2025-01-03"]
    for day_count in (1, 2):
        with pytest.raises(InputError, match=f"has {day_count} distinct date"):
            load_frame(make_dated_table(day_count=day_count), time="seen")


def test_time_splitter_with_groups_keeps_order_and_whole_groups():
    frame = make_dated_table(4000).assign(host=np.arange(4000) % 200)
    dataset = load_frame(frame, time="seen", group="host")
    retained, splits = frame.iloc[dataset.samples.row_index], np.minimum(dataset.fold, 1)
    assert (pd.Series(splits).groupby(retained.host.to_numpy()).nunique() == 1).all()
    assert retained.seen[splits != TEST_FOLD].max() < retained.seen[splits == TEST_FOLD].min()
    assert sum(dataset.summary.rows_set_aside.values()) == 4000 - len(retained)


def test_time_splitter_undated_rows_are_excluded():
    frame = make_dated_table()
    frame.loc[:4, "seen"] = None
    assert load_frame(frame, time="seen").summary.rows_set_aside == {RowExclusion.MISSING_DATE: 5}


def test_check_time_order_unused_date_column_warns():
    dataset = load_frame(make_dated_table(), time=False)
    assert dataset.summary.date_column == "seen"
    assert get_check(dataset, "time-order").result == "warned"
    assert get_check(load_frame(make_dated_table(), time="seen"), "time-order").result == "passed"


def test_load_dataset_external_test_table_does_not_affect_training_rows():
    frame, test = make_grouped_table(), make_grouped_table(500, group_count=400, seed=1)
    altered = test.assign(label=1 - test.label, a="word", proto="aaa", b=test.label, extra=1)
    first, second = (
        load_frame(frame, test_frame, group="host")
        for test_frame in (test, pd.concat([altered, frame[:100]]))
    )
    assert (first.summary.feature_types, first.summary.excluded) == (
        second.summary.feature_types,
        second.summary.excluded,
    )
    for name in ("row_index", "fold", "cluster", "is_attack"):
        assert getattr(first.samples, name)[:3000].tolist() == getattr(second.samples, name)[:3000].tolist()
    assert first.fingerprint[:3000].tolist() == second.fingerprint[:3000].tolist()
    assert first.features.proto.cat.codes[:3000].tolist() == second.features.proto.cat.codes[:3000].tolist()
    assert second.summary.unseen_category_rows == second.summary.test.rows - 100
    assert get_check(second, "shared-groups").serious


def test_load_dataset_external_test_table_requires_features_but_not_leaks():
    frame = make_table().assign(answer=make_table().label)
    assert load_frame(frame, make_table(200, seed=1)).summary.test.rows == 200
    with pytest.raises(InputError, match='lacks "b"'):
        load_frame(frame, make_table(200, seed=1).drop(columns="b"))


def test_textbook_splitter_matches_scikit_learn_and_retains_everything():
    frame = pd.concat([make_table(), make_table()[:100]], ignore_index=True).assign(
        n=range(1100), source="lab"
    )
    dataset = load_frame(frame, job=TEXTBOOK | {"seed": 7})
    development, test = train_test_split(frame, test_size=0.2, stratify=frame.label, random_state=7)
    _, validation = train_test_split(development, test_size=0.25, stratify=development.label, random_state=7)
    assert get_test_rows(dataset) == set(test.index)
    assert set(dataset.samples.row_index[dataset.fold == 0]) == set(validation.index)
    assert dataset.samples.row_index.tolist() == list(range(1100))
    assert dataset.summary.feature_types == dict.fromkeys(["a", "b", "c", "proto", "n"], "number")
    assert dataset.features.proto.isna().all()
    assert get_check(dataset, "repeats").serious


@pytest.mark.parametrize("has_external_test", [False, True])
@pytest.mark.parametrize("splitter_class", [HashSplitter, GroupSplitter, TimeSplitter, TextbookSplitter])
def test_split_rows_random_table_partitions_indices(splitter_class, has_external_test):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        row_count = int(rng.integers(100, 400))
        is_attack = rng.random(row_count) < 0.4
        rows = pd.DataFrame(
            {
                "fingerprint": rng.integers(2**64, size=row_count, dtype=np.uint64),
                "time": pd.to_datetime(make_dates(rng.integers(50, size=row_count))),
                "attack": is_attack,
                "target": is_attack.astype(np.int8),
            }
        )
        if splitter_class is GroupSplitter:
            rows["group"] = rows["fingerprint"] % np.uint64(60)
        splitter = splitter_class(
            seed, has_external_test, *(["time"] if splitter_class is TimeSplitter else [])
        )
        indices = splitter.split_rows(rows)
        assert sorted(np.concatenate(indices)) == list(range(row_count))
        assert (len(indices.test) == 0, len(indices.validation) > 0) == (
            has_external_test,
            splitter.has_holdout,
        )
        folds = list(splitter.iter_folds(rows.iloc[indices.training], FOLD_COUNT))
        assert sorted(np.concatenate(folds)) == list(range(len(indices.training)))
