import pandas as pd
import pytest

from reportgen.dataset.loader import load_unlabeled_table
from reportgen.dataset.schema import DatasetSchema
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig
from tests.dataset.helpers import SCORE_ONLY, TEXTBOOK, load_frame, make_scored_table, make_table


def test_transform_reordered_unlabeled_table_matches_training_types():
    frame = make_scored_table().assign(
        vendor=lambda frame: -frame.vendor, name=[f"n{index}" for index in range(1000)]
    )
    dataset = load_frame(frame, score="vendor", id="name")
    data_settings = DataConfig(label="label", score="vendor", id="name")
    transformed = load_unlabeled_table(
        [frame.drop(columns="label").iloc[:, ::-1].rename(columns=str.upper)], data_settings, dataset.schema
    )
    pd.testing.assert_frame_equal(transformed.features, dataset.features)
    assert (transformed.existing_scores.tolist(), transformed.ids.tolist()) == (
        dataset.samples.existing_score.tolist(),
        frame.name.tolist(),
    )
    with pytest.raises(InputError, match='lacks "a" and "b"'):
        load_unlabeled_table([frame.drop(columns=["a", "b"])], data_settings, dataset.schema)


def test_transform_text_in_number_column_raises():
    later_table = make_table(200, seed=1).assign(a=lambda frame: frame.a.astype(str) + " ms")
    message = r'column "a" holds no numbers, only text such as "\S+ ms"'
    with pytest.raises(InputError, match=message):
        load_frame(make_table(), later_table)
    schema = load_frame(make_table()).schema
    with pytest.raises(InputError, match=message):
        load_unlabeled_table([later_table], DataConfig(), schema)
    assert (
        load_unlabeled_table([later_table.assign(a="timeout")], DataConfig(), schema)
        .features["a"]
        .isna()
        .all()
    )


def test_transform_textbook_schema_coerces_text():
    dataset = load_frame(make_table(), make_table(200, seed=1), job=TEXTBOOK)
    assert (
        load_unlabeled_table([make_table(50)], DataConfig(), dataset.schema).features["proto"].isna().sum()
        == 50
    )


def test_to_dict_fitted_schema_has_pinned_keys_and_round_trips():
    frame = make_scored_table().assign(vendor=lambda frame: -frame.vendor)
    schema = load_frame(frame, score="vendor", score_threshold=-55.0, drop=["b", "c"]).schema
    assert schema.to_dict() == {
        "features": [{"column": "a", "type": "number"}, {"column": "proto", "type": "category"}],
        "existing_detector": {
            "column": "vendor",
            "direction": "lower",
            "is_binary": False,
            "threshold": 55,
            "missing_count": 0,
        },
        "coerce_numeric": False,
    }
    assert DatasetSchema.from_dict(schema.to_dict()) == schema


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"features": [{"column": "a", "type": "date"}]}, "type='date'"),
        ({"features": [{"column": 1, "type": "number"}]}, "column=1"),
        ({"coerce_numeric": "no"}, "coerce_numeric"),
        ({"existing_detector": {"column": "vendor"}}, "direction"),
    ],
)
def test_from_dict_malformed_value_raises(override, message):
    with pytest.raises(ValueError, match=message):
        DatasetSchema.from_dict(DatasetSchema({"a": "number"}).to_dict() | override)


def test_transform_missing_score_column_raises_only_without_features():
    trained, score_only = (
        load_frame(make_scored_table(), job=job, score="vendor") for job in (None, SCORE_ONLY)
    )
    assert load_unlabeled_table([make_table(50)], DataConfig(), trained.schema).existing_scores is None
    with pytest.raises(InputError, match=r'data\.score: .* has no column "vendor"'):
        load_unlabeled_table([make_table(50)], DataConfig(), score_only.schema)
