import numpy as np
import pandas as pd
import pytest

from reportgen.schema.dataset import ColumnExclusion
from reportgen.schema.reasons import COLUMN_EXCLUSION_PHRASES
from tests.dataset.helpers import TEXTBOOK, get_check, get_test_rows, load_frame, make_table


def make_leaky_columns(label):
    rng, row_count = np.random.default_rng(2), len(label)
    return {
        "copy": label,
        "reversed words": np.where(label, "x", "y"),
        "families": np.where(label, [f"fam{index}" for index in rng.zipf(1.6, row_count)], "none"),
        "numbered families": np.where(label, rng.integers(1, 12, row_count), 0),
        "source files": [
            f"part{2 * index + is_attack}"
            for index, is_attack in zip(rng.integers(4, size=row_count), label, strict=True)
        ],
        "vendor": label + rng.random(row_count) / 5,
        "only for attacks": np.where(label & (rng.random(row_count) < 0.7), rng.random(row_count), np.nan),
        "placeholder": np.where(
            label & (rng.random(row_count) < 0.8), rng.choice(list("pqrs"), row_count), "none"
        ),
        "note": [
            f"case {index} was looked at and {'confirmed' if is_attack else 'dismissed'} today"
            for index, is_attack in enumerate(label)
        ],
    }


def flip_labels(label, fraction, seed=3):
    return label ^ (np.random.default_rng(seed).random(len(label)) < fraction)


@pytest.mark.parametrize(("row_count", "attack_fraction"), [(120, 0.4), (2000, 0.4), (6000, 0.02)])
def test_find_leaks_each_leak_type_is_excluded(row_count, attack_fraction):
    frame = make_table(row_count, attack_fraction=attack_fraction)
    leaks = make_leaky_columns(frame.label.to_numpy())
    dataset = load_frame(frame.assign(**leaks))
    assert set(dataset.summary.suspected_columns) == set(leaks)
    assert list(dataset.features) == dataset.summary.features == ["a", "b", "c", "proto"]


def test_find_leaks_interleaved_codes_and_adjacent_ranges_are_excluded():
    frame, rng = make_table(3000), np.random.default_rng(0)
    frame["code"] = 2 * rng.integers(20, size=3000) + frame.label
    frame["risk"] = (frame.label + rng.random(3000)) / 2
    assert set(load_frame(frame).summary.suspected_columns) == {"code", "risk"}


@pytest.mark.parametrize("attack_fraction", [0.4, 0.05])
@pytest.mark.parametrize("error_rate", [0.015, 0.04])
def test_find_leaks_near_leak_is_retained_and_reported(attack_fraction, error_rate):
    frame = make_table(8000, attack_fraction=attack_fraction)
    dataset = load_frame(frame.assign(hint=flip_labels(frame.label, error_rate)))
    assert "hint" in dataset.summary.features
    assert '"hint"' in get_check(dataset, "near-leaks").detail


def test_find_leaks_near_leak_with_label_name_is_excluded():
    frame = make_table(3000)
    assert load_frame(frame.assign(old_label=flip_labels(frame.label, 0.008))).summary.suspected_columns == [
        "old_label"
    ]


@pytest.mark.parametrize("row_count", [60, 200, 3000])
def test_find_leaks_strong_measurement_is_retained(row_count):
    for seed in range(10):
        frame = make_table(row_count, seed)
        frame["strong"] = np.random.default_rng(seed + 99).normal(4 * frame.label, 1)
        assert load_frame(frame).summary.excluded == {}


def test_find_leaks_short_wide_table_has_no_false_positive():
    rng = np.random.default_rng(0)
    cells = np.where(rng.random((60, 4000)) < 0.3, np.nan, rng.integers(2, size=(60, 4000)))
    frame = pd.DataFrame(cells).add_prefix("x").assign(label=np.arange(60) % 2)
    frame["answer"] = frame.label
    assert load_frame(frame).summary.suspected_columns == ["answer"]


def test_find_leaks_constant_within_group_is_retained():
    rng, host = np.random.default_rng(0), np.arange(4000) % 100
    frame = make_table(4000).assign(host=host, label=host % 2, uptime=rng.random(100)[host])
    assert load_frame(frame, group="host").summary.suspected_columns == []


@pytest.mark.parametrize(
    ("label", "expected_leaks"),
    [("two", {"four", "eight"}), ("four", {"two", "eight"}), ("eight", {"two", "four"})],
)
def test_find_leaks_coarser_and_finer_labels_are_excluded(label, expected_leaks):
    code = np.random.default_rng(0).integers(8, size=1500)
    frame = make_table(1500).drop(columns="label").assign(two=code // 4, four=code // 2, eight=code)
    assert set(load_frame(frame, label=label).summary.suspected_columns) == expected_leaks


def test_find_leaks_contradicting_test_rows_are_ignored():
    frame = make_table().assign(day=np.arange(1000) * 1000 + 1_700_000_000)
    test_rows = sorted(get_test_rows(load_frame(frame, time="day")))
    frame["hint"] = frame.label
    frame.loc[test_rows, "hint"] = 0
    assert load_frame(frame, time="day").summary.suspected_columns == ["hint"]


def test_partition_table_duplicates_masked_by_leak_form_clusters():
    frame = pd.concat([make_table(600)] * 4, ignore_index=True)
    frame["vendor"] = frame.label + np.random.default_rng(0).random(len(frame)) / 5
    dataset = load_frame(frame)
    assert len(dataset) == 2400
    assert len(set(dataset.samples.cluster)) == 600
    for values in (dataset.samples.cluster, dataset.is_test):
        assert (values.reshape(4, 600) == values[:600]).all()
    assert 0.14 < len(get_test_rows(dataset)) / 2400 < 0.26


@pytest.mark.parametrize("settings", [{"keep": "answer"}, {"job": TEXTBOOK}])
def test_check_leaks_retained_leak_is_serious(settings):
    dataset = load_frame(make_table().assign(answer=make_table().label), **settings)
    assert "answer" in dataset.summary.features
    assert get_check(dataset, "leaks").serious


@pytest.mark.parametrize("placeholder", [None, "None", "[]", "(empty)"])
def test_find_leaks_attack_only_field_with_any_placeholder_is_excluded(placeholder):
    frame = make_table()
    frame["technique"] = [
        "T1059" if is_attack and index % 3 == 0 else placeholder
        for index, is_attack in enumerate(frame.label)
    ]
    assert load_frame(frame).summary.suspected_columns == ["technique"]


def test_find_leaks_category_constant_in_few_benign_rows_is_retained():
    frame = make_table(100)
    frame["state"] = [
        f"RST{index % 4}" if is_attack and index % 5 else "SF" for index, is_attack in enumerate(frame.label)
    ]
    assert load_frame(frame).summary.suspected_columns == []


def test_find_leaks_one_class_per_value_with_singletons_is_excluded():
    app = np.random.default_rng(0).integers(700, size=2000)
    frame = make_table(2000).assign(app=[f"com.app{index}" for index in app], label=app % 2)
    assert load_frame(frame).summary.excluded["app"] == ColumnExclusion.ROLE_GROUP
    assert load_frame(frame, group=False).summary.excluded["app"] == ColumnExclusion.LEAK_ONE_CLASS_PER_VALUE
    assert "data.group" in COLUMN_EXCLUSION_PHRASES[ColumnExclusion.LEAK_ONE_CLASS_PER_VALUE]
    assert load_frame(frame.assign(label=flip_labels(frame.label, 0.1)), group=False).summary.excluded == {}
