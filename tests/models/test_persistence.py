import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from zipfile import ZipFile

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from reportgen.exceptions import InputError
from reportgen.models.detector import ScoreColumnDetector
from reportgen.models.persistence import MODEL_FORMAT, deserialize_model, serialize_model
from reportgen.models.registry import resolve_model_spec
from reportgen.models.storage import archive
from reportgen.schema.job import ALL_MODELS
from tests.models.factories import (
    SCHEMA,
    fit_detector,
    get_detector,
    get_model_spec,
    make_features,
    replace_member,
)

BUILTIN_MODELS = (*ALL_MODELS, "textbook")
all_models = pytest.mark.parametrize("name", BUILTIN_MODELS)
all_class_counts = pytest.mark.parametrize("class_count", [2, 3])


@cache
def get_content(name, class_count=2):
    return serialize_model(get_detector(name, class_count), SCHEMA)


def serialize_classifier(classifier):
    detector = fit_detector(resolve_model_spec("custom", {}, {"custom": classifier}))
    return detector, serialize_model(detector, SCHEMA)


def assert_rejected(content, message):
    with pytest.raises(InputError, match=message):
        deserialize_model(content)


@all_models
@all_class_counts
def test_deserialize_model_builtin_model_gives_identical_scores_from_threads(name, class_count):
    features, _ = make_features(60, class_count, seed=1)
    expected = get_detector(name, class_count).predict(features)
    detector, schema = deserialize_model(get_content(name, class_count))
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(detector.predict, (features[start : start + 5] for start in range(0, 60, 5))))
    assert np.concatenate([batch.score for batch in batches]).tolist() == expected.score.tolist()
    assert schema == SCHEMA
    assert len(detector.predict(features[:0]).score) == 0


@all_models
@all_class_counts
def test_serialize_model_builtin_model_is_deterministic_and_has_no_library_object(name, class_count):
    content = get_content(name, class_count)
    assert serialize_model(fit_detector(get_model_spec(name), class_count), SCHEMA) == content
    assert serialize_model(*deserialize_model(content)) == content
    members = archive.read_archive(content)
    assert {member.rpartition(".")[2] for member in members} <= {"json", "npy", "txt"}
    assert b"sklearn" not in members["manifest.json"]
    assert json.loads(members["manifest.json"])["probe"] is not None


def test_serialize_model_members_have_constant_timestamps(tmp_path):
    (path := tmp_path / "model.zip").write_bytes(get_content("tree"))
    with ZipFile(path) as file:
        assert {entry.date_time for entry in file.infolist()} == {(1980, 1, 1, 0, 0, 0)}


def test_serialize_model_probe_contains_no_training_value():
    numbers = archive.parse_array(archive.read_archive(get_content("logistic"))["probe/numbers.npy"])
    assert not np.isin(numbers, make_features()[0][["a", "b"]].to_numpy(np.float32)).any()


def test_deserialize_model_score_column_returns_existing_scores():
    detector, _ = deserialize_model(serialize_model(ScoreColumnDetector(), SCHEMA))
    prediction = detector.predict(None, np.array([3, 1, 2]), row_indices=np.array([2, 0]))
    assert prediction.score.tolist() == [2, 3]


def test_deserialize_model_custom_classifier_round_trips_through_skops():
    detector, content = serialize_classifier(AdaBoostClassifier(n_estimators=3))
    features, _ = make_features(seed=1)
    assert any(name.endswith("model.skops") for name in archive.read_archive(content))
    assert serialize_classifier(AdaBoostClassifier(n_estimators=3))[1] == content
    actual = deserialize_model(content).detector.predict(features)
    assert actual.score.tolist() == detector.predict(features).score.tolist()


def double_values(matrix):
    return 2 * matrix


def test_deserialize_model_untrusted_type_raises_input_error():
    _, content = serialize_classifier(make_pipeline(FunctionTransformer(double_values), LogisticRegression()))
    assert_rejected(content, "untrusted types: .*double_values")


def test_deserialize_model_array_models_import_no_learning_library(tmp_path):
    for name in set(BUILTIN_MODELS) - {"knn", "lightgbm", "xgboost"}:
        (tmp_path / f"{name}.zip").write_bytes(get_content(name))
    script = (
        "import pathlib, sys; from reportgen.models import deserialize_model\n"
        "print(len([deserialize_model(path.read_bytes()) for path in pathlib.Path(sys.argv[1]).iterdir()]))\n"
        "print(sorted({'sklearn', 'skops', 'lightgbm', 'xgboost'} & sys.modules.keys()))"
    )
    process = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (process.stdout.split(), process.stderr) == (["8", "[]"], "")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": MODEL_FORMAT + 1}, "Upgrade reportgen"),
        ({"format": 0}, "unknown format 0"),
        ({"format": "1"}, "format must be int"),
        ({"detector": {"type": "other"}}, "unknown detector type"),
        ({"detector": {"type": "ensemble"}}, "'features' is missing"),
    ],
)
def test_deserialize_model_invalid_manifest_raises_input_error(changes, message):
    assert_rejected(
        replace_member(get_content("tree"), "manifest.json", lambda data: data | changes), message
    )


@pytest.mark.parametrize("length", [0, 10, -10])
def test_deserialize_model_truncated_archive_raises_input_error(length):
    assert_rejected(get_content("tree")[:length], "cannot be loaded")


def test_deserialize_model_oversized_archive_raises_input_error(monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNCOMPRESSED_BYTES", 100)
    assert_rejected(get_content("tree"), "over the limit of 100")


@pytest.mark.parametrize(
    ("name", "member", "transform", "message"),
    [
        ("tree", "children.npy", lambda array: array.put(0, 10**6), "out of range"),
        ("tree", "children.npy", lambda array: array.put(1, -5), "out of range"),
        ("tree", "children.npy", lambda array: array.put(1, 0), "cycle"),
        ("tree", "features.npy", lambda array: array.put(0, 10**6), "out of range"),
        ("tree", "class_indices.npy", lambda array: array + 1, "out of range"),
        ("tree", "thresholds.npy", lambda array: array.astype(object), "allow_pickle"),
        ("random_forest", "roots.npy", lambda array: array.put(1, 10**6), "out of range"),
        ("knn", "labels.npy", lambda array: array.put(0, 2), "out of range"),
        ("kernel_svm", "support_counts.npy", lambda array: array - 1, "does not match"),
        ("logistic", "missing_columns.npy", lambda array: array + 1000, "out of range"),
        ("logistic", "coefficients.npy", lambda array: -array, "probe rows differ"),
        ("logistic", "hashes.npy", lambda array: array[::-1], "strictly ascending"),
        ("logistic", "text_scorers/0/coefficients.npy", lambda array: array * np.nan, "must be finite"),
        ("logistic", "text_scorers/0/coefficients.npy", lambda array: -array, "probe rows differ"),
        ("lightgbm", "class_scores.npy", lambda array: array + 0.01, "probe rows differ"),
    ],
)
def test_deserialize_model_invalid_array_raises_input_error(name, member, transform, message):
    assert_rejected(replace_member(get_content(name), member, transform), message)


@all_models
def test_deserialize_model_any_array_with_extra_entry_raises_input_error(name):
    content = get_content(name, 3)
    arrays = [member for member in archive.read_archive(content) if member.endswith(".npy")]
    assert arrays
    for member in arrays:
        modified = replace_member(content, member, lambda array: np.concatenate([np.atleast_1d(array)] * 2))
        assert_rejected(modified, "cannot be loaded")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("left_child", "9999", "out of range"),
        ("left_child", "-9999", "out of range"),
        ("right_child", "0", "cycle"),
        ("split_feature", "9999", "out of range"),
        ("num_leaves", "9999", "wrong length"),
        ("decision_type", "x", "must hold numbers"),
        ("max_feature_idx", "0", "max_feature_idx"),
        ("num_tree_per_iteration", "0", "num_tree_per_iteration"),
    ],
)
def test_deserialize_model_invalid_lightgbm_field_raises_input_error(key, value, message):
    def replace_first_value(text):
        return re.sub(rf"\n{key}=\S+".encode(), f"\n{key}={value}".encode(), text, count=1)

    assert_rejected(replace_member(get_content("lightgbm"), "model.txt", replace_first_value), message)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("left_children", 9999, "out of range"),
        ("right_children", 0, "cycle"),
        ("split_indices", 9999, "out of range"),
        ("split_type", 1, "categorical"),
        ("parents", 1, "parents"),
    ],
)
def test_deserialize_model_invalid_xgboost_node_raises_input_error(key, value, message):
    def replace_root_value(model):
        model["learner"]["gradient_booster"]["model"]["trees"][0][key][0] = value

    assert_rejected(replace_member(get_content("xgboost"), "model.json", replace_root_value), message)


@pytest.mark.parametrize(
    ("name", "member_suffix"),
    [("lightgbm", "model.txt"), ("xgboost", "model.json"), ("kernel_svm", "manifest.json")],
)
def test_deserialize_model_random_integer_changed_loads_or_raises_input_error(name, member_suffix):
    members, rng = archive.read_archive(get_content(name, 3)), np.random.default_rng(0)
    member = next(member for member in members if member.endswith(member_suffix))
    text, rejected_count = members[member], 0
    spans = [match.span() for match in re.finditer(rb"(?<![\w.-])-?\d+(?![\w.])", text)]
    features, _ = make_features(20, 3)
    for start, stop in rng.choice(spans, 40):
        value = str(rng.choice([-(2**31), -2, -1, 0, 1, 7, 2**31 - 1])).encode()
        try:
            model = deserialize_model(
                archive.write_archive(members | {member: text[:start] + value + text[stop:]})
            )
        except InputError:
            rejected_count += 1
        else:
            assert np.isfinite(model.detector.predict(features).score).all()
    assert rejected_count
