import pytest

from tests.dataset.helpers import get_check, load_frame, make_class_table, make_scored_table


@pytest.mark.parametrize(
    ("settings", "detail"),
    [
        ({"negative": ["benign"]}, '"clean" counts as an attack'),
        ({"positive": ["malware"]}, '"malicious" counts as benign'),
        ({"negative": ["benign", "clean"]}, "No label"),
    ],
)
def test_check_label_meanings_contradicting_label_is_serious(settings, detail):
    frame = make_class_table(dict.fromkeys(["benign", "clean", "malware", "malicious"], 100))
    result = get_check(load_frame(frame, **settings), "label-sides")
    assert result.detail.startswith(detail)
    assert result.serious == (detail != "No label")


def test_check_rare_classes_misspelled_third_label_is_serious():
    assert get_check(
        load_frame(make_class_table({"benign": 200, "malware": 200, "malwre": 1})), "rare-classes"
    ).serious


def test_check_detector_labels_labels_from_alerts_is_serious():
    frame = make_scored_table()
    assert (
        get_check(load_frame(frame, score="vendor", score_threshold=55), "existing-labels").result == "passed"
    )
    frame["label"] *= frame.vendor >= 55
    assert get_check(load_frame(frame, score="vendor", score_threshold=55), "existing-labels").serious


def test_check_excluded_rows_undecided_labels_are_named():
    frame = make_class_table({"benign": 200, "malware": 200, "Unknown": 4})
    check = get_check(load_frame(frame), "rows-set-aside")
    assert check.title == "4 rows were left out"
    assert '"Unknown"' in check.detail
