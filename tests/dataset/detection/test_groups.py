import numpy as np
import pandas as pd
import pytest

from tests.dataset.detection.populations import (
    CATEGORIES,
    ENTITIES,
    count_detections,
    detect_group,
    make_column,
    make_word,
    remove_header,
)


def make_clusters(cluster_count=150, cluster_size=6, noise=0.3):
    """Return features, labels and the cluster of each row."""
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat(np.arange(cluster_count), cluster_size))
    values = rng.normal(size=(cluster_count, 3))[codes] + noise * rng.normal(size=(len(codes), 3))
    return pd.DataFrame(values, columns=list("abc")), (rng.random(cluster_count) < 0.4)[codes], codes


@pytest.mark.parametrize("name", ENTITIES)
def test_detect_group_column_each_entity_is_detected_with_or_without_header(name):
    frame, label, codes = make_clusters()
    frame[name] = make_column(ENTITIES[name], codes)
    assert detect_group(frame, label) == name
    assert detect_group(remove_header(frame), label) == "4"


@pytest.mark.parametrize("name", CATEGORIES)
def test_detect_group_column_ordinary_category_returns_none(name):
    frame, label, codes = make_clusters()
    frame[name] = make_column(CATEGORIES[name], codes)
    assert detect_group(frame, label) is None
    if name != "signature_id":  # Without a name, consecutive signature numbers are like any other ids.
        assert detect_group(remove_header(frame), label) is None


@pytest.mark.parametrize("name", ["host_type", "dst_host_count", "EventID", "user_agent", "FilesInsideAPK"])
def test_detect_group_column_attribute_of_entity_returns_none(name):
    frame, label, codes = make_clusters()
    assert detect_group(frame.assign(**{name: codes**2}), label) is None


def test_detect_group_column_rounded_measurement_returns_none():
    rng = np.random.default_rng(0)
    measurement = rng.uniform(0, 100, 3000)
    frame = pd.DataFrame({"x": measurement.round(), "y": measurement + rng.normal(size=3000)})
    assert detect_group(frame, measurement + rng.normal(0, 5, 3000) > 60) is None


def test_detect_group_column_duplicated_records_return_none():
    frame, label, codes = make_clusters(noise=0)
    assert detect_group(frame.assign(record_id=codes, x=codes), label) is None


def test_detect_group_column_equal_rows_of_a_host_are_detected():
    frame, label, codes = make_clusters(noise=0)
    assert detect_group(frame.assign(host=codes), label) == "host"


def test_detect_group_column_too_few_attack_groups_return_none():
    frame, _, codes = make_clusters()
    assert detect_group(frame.assign(host=codes), codes < 9) is None
    assert detect_group(frame.assign(host=codes), codes < 10) == "host"


def test_detect_group_column_kept_column_or_text_content_returns_none():
    frame, label, codes = make_clusters()
    assert detect_group(frame.assign(host=codes), label, kept_columns=["host"]) is None
    domains = make_column(lambda index: f"{make_word(index)}.example", codes)
    assert detect_group(frame.assign(domain=domains), label, text_columns=["domain"]) is None
    assert detect_group(frame.assign(x=domains), label, text_columns=["x"]) is None


def test_detect_group_column_nested_columns_select_coarsest_similar_level():
    frame, label, codes = make_clusters(cluster_size=12, noise=1)
    sessions = 3 * codes + np.arange(len(codes)) % 3
    frame += 2 * np.random.default_rng(1).normal(size=(450, 3))[sessions]
    assert detect_group(frame.assign(session=sessions, host=codes, subnet=codes // 5), label) == "host"


def test_detect_group_column_missing_cells_form_no_group():
    frame, label, codes = make_clusters(cluster_count=900, cluster_size=1)
    hosts = pd.Series(make_column(ENTITIES["hostname"], codes % 100)).mask(frame["a"] > 0, "-")
    assert detect_group(frame.assign(host=hosts), label) is None


@pytest.mark.parametrize(("cluster_count", "cluster_size"), [(60_000, 2), (40, 3000)])
def test_detect_group_column_table_larger_than_sample_is_detected(cluster_count, cluster_size):
    frame, label, codes = make_clusters(cluster_count, cluster_size)
    assert detect_group(frame.assign(host=codes), np.random.default_rng(1).permutation(label)) == "host"


def test_detect_group_column_unnamed_integers_in_long_table_select_the_id():
    frame, label, codes = make_clusters(50_000, 5)
    assert detect_group(frame.assign(x=codes, w=np.arange(len(codes)) % 500), label) == "x"


def test_detect_group_column_random_populations_meet_error_rates():
    assert count_detections("false group", 10) == 0
    assert count_detections("tight clusters", 3) == 3
    assert count_detections("labels only", 3) == 3
