import numpy as np
import pytest

from reportgen.exceptions import InputError
from reportgen.schema.dataset import ColumnExclusion, RoleColumn, RowExclusion
from tests.dataset.helpers import TEXTBOOK, get_check, load_frame, make_table


def make_weighted_table():
    frame = make_table()
    return frame.assign(sample_weight=np.where(frame.label, 1.0, 50.0))


def test_parse_weights_detected_column_gives_the_share_and_is_no_feature():
    frame = make_weighted_table()
    dataset = load_frame(frame)
    development, summary = frame[~dataset.is_test], dataset.summary
    assert dataset.samples.weight.tolist() == frame.sample_weight.tolist()
    assert summary.weight == RoleColumn(column="sample_weight", is_detected=True)
    assert summary.excluded == {"sample_weight": ColumnExclusion.ROLE_WEIGHT}
    expected = np.average(development.label, weights=development.sample_weight)
    assert summary.weighted_attack_share.value == pytest.approx(expected)
    assert get_check(dataset, "base-rate").result == "passed"


@pytest.mark.parametrize("settings", [{"weight": False}, {"job": TEXTBOOK}])
def test_parse_weights_detection_off_gives_no_weights(settings):
    dataset = load_frame(make_weighted_table(), **settings)
    assert (dataset.samples.weight, dataset.summary.weighted_attack_share) == (None, None)


@pytest.mark.parametrize("cell", ["-1", "", "inf", "heavy"])
def test_parse_weights_invalid_cell_names_its_file_and_row(cell, tmp_path):
    frame = make_weighted_table().astype({"sample_weight": str})
    frame.loc[616, "sample_weight"] = cell
    frame[:600].to_csv(tmp_path / "first.csv", index=False)
    frame[600:].to_csv(tmp_path / "second.csv", index=False)
    with pytest.raises(InputError, match=r'second\.csv: the data.weight column "sample_weight" .* row 17\.'):
        load_frame(None, files=str(tmp_path / "*.csv"))


def test_parse_row_metadata_zero_weight_excludes_the_row():
    frame = make_weighted_table()
    frame.loc[:9, "sample_weight"] = 0
    dataset = load_frame(frame)
    assert dataset.summary.rows_set_aside == {RowExclusion.ZERO_WEIGHT: 10}
    assert dataset.samples.row_index[0] == 10


def test_parse_weights_file_weight_applies_to_its_rows(tmp_path):
    make_table(300).to_csv(tmp_path / "alerts.csv", index=False)
    make_table(200, seed=1).to_csv(tmp_path / "rest.csv", index=False)
    files = [str(tmp_path / "alerts.csv"), {"path": str(tmp_path / "rest.csv"), "weight": 100}]
    assert load_frame(None, files=files).samples.weight.tolist() == [1] * 300 + [100] * 200


def test_add_weight_role_column_in_some_files_raises(tmp_path):
    make_weighted_table().to_csv(tmp_path / "a.csv", index=False)
    make_table(seed=1).to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"b\.csv lacks the weight column"):
        load_frame(None, files=str(tmp_path / "*.csv"))


def test_build_dataset_sampled_export_without_weights_has_a_sampling_jump():
    frame = make_table(20_000).rename(columns={"a": "vendor"})
    frame["sample_weight"] = np.where(frame.vendor >= 1, 1, 10)
    frame = frame[np.random.default_rng(1).random(len(frame)) < 1 / frame.sample_weight]
    settings = {"score": "vendor", "score_threshold": 1}
    unweighted = load_frame(frame.drop(columns="sample_weight"), **settings)
    assert 6 < unweighted.summary.sampling_jump.density_ratio < 16
    assert get_check(unweighted, "sampling").serious
    assert load_frame(frame, **settings).summary.sampling_jump is None
