import numpy as np
import pandas as pd
import pytest

from reportgen.exceptions import InputError
from tests.dataset.helpers import (
    SCORE_ONLY,
    TEXTBOOK,
    get_check,
    load_frame,
    make_class_table,
    make_coarse_table,
    make_scored_table,
    make_table,
)


def test_load_dataset_missing_and_non_numeric_cells_are_counted():
    frame = make_table().astype({"a": object}).assign(unused=np.nan)
    frame.loc[:3, "a"] = ["?", "Infinity", "N/A", "broken"]
    dataset = load_frame(frame)
    assert (dataset.summary.feature_types["a"], dataset.summary.missing_cells) == ("number", 1004)
    assert get_check(dataset, "missing-values").detail.startswith("1 cell holds text")


def test_load_dataset_score_only_deduplicates_by_id_alone():
    frame = pd.concat(
        [make_scored_table().assign(sha=[f"s{index}" for index in range(1000)])] * 2, ignore_index=True
    )
    reference = load_frame(frame, job=SCORE_ONLY, score="vendor")
    assert reference.features.shape == (2000, 0)
    assert len(set(reference.fingerprint)) == 2000
    with_ids = load_frame(
        frame.assign(vendor=frame.vendor + frame.index // 1000), job=SCORE_ONLY, score="vendor", id="sha"
    )
    assert with_ids.ids.tolist() == frame.sha[:1000].tolist()


def test_load_dataset_binary_score_only_table_holds_out_a_fifth():
    frame = make_table().assign(av=lambda frame: (frame.a > 0.5).astype(int))[["av", "label"]]
    dataset = load_frame(frame, job=SCORE_ONLY, score="av")
    assert len(dataset) == 1000
    assert 160 < np.sum(dataset.is_test) < 240


@pytest.mark.parametrize(("frame", "dropped_column"), [(make_table(), "a"), (make_coarse_table(), "flag0")])
def test_load_dataset_baseline_schema_reproduces_features_and_fingerprints(frame, dropped_column):
    baseline = load_frame(frame[:800])
    current = load_frame(frame, drop=dropped_column, baseline_schema=baseline.schema)
    assert list(current.baseline_features) == baseline.summary.features
    assert current.baseline_fingerprint[:800].tolist() == baseline.fingerprint.tolist()
    assert not set(current.baseline_fingerprint[800:]) & set(baseline.fingerprint)
    assert (
        load_frame(frame.drop(columns=dropped_column), baseline_schema=baseline.schema).baseline_features
        is None
    )


def test_load_dataset_absolute_input_paths_appear_only_in_source_path(tmp_path):
    for name, frame in (("first", make_table().assign(extra=1)), ("second", make_table(seed=1))):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    dataset = load_frame(None, files=str(tmp_path / "*.csv"))
    assert dataset.summary.unshared_columns["extra"].first_file == "second.csv"
    summary = dataset.summary.model_dump_json(exclude={"sources": {"__all__": {"path"}}})
    assert tmp_path.name not in summary + repr(dataset.checks)


def test_select_samples_empty_damage_gets_default_and_dataset_is_unchanged():
    dataset = load_frame(make_table().assign(loss=[np.nan, 7.0] * 500), damage="loss")
    assert dataset.select_samples(np.array([1, 2]), default_damage=50).damage.tolist() == [7, 50]
    assert np.isnan(dataset.samples.damage).sum() == 500


@pytest.mark.parametrize(
    ("job", "subject"), [(TEXTBOOK, 'protocol = "textbook"'), (SCORE_ONLY, "data.score")]
)
def test_load_dataset_binary_only_job_with_three_classes_requires_benign_label(job, subject):
    frame = make_class_table({"clean": 100, "worm": 100, "bot": 100})
    with pytest.raises(InputError, match=f"{subject}.*only two classes"):
        load_frame(frame, job=job, score="a")
    summary = load_frame(frame, job=job, score="a", benign="clean").summary
    assert (summary.classes, sorted(summary.attack_values)) == (None, ["bot", "worm"])
