import pytest

from reportgen.dataset.detection.weights import detect_weight_column


@pytest.mark.parametrize(
    "name",
    ["sample_weight", "SampleWeight", "sampling weights", "SAMPLE_WT", "row_weight", "instance.weight"],
)
def test_detect_weight_column_sampling_name_is_detected(name):
    assert detect_weight_column(["weight", name, "bytes"]) == name


def test_detect_weight_column_ordinary_features_return_none():
    names = ["weight", "edge_weight", "rule_weight", "class_weight", "sample_size", "sample_weight_kg"]
    assert detect_weight_column(names) is None


def test_detect_weight_column_two_matches_prefer_sample_weight():
    assert detect_weight_column(["row_weight", "sample_weight"]) == "sample_weight"
