import numpy as np

from tests.dataset.helpers import get_check, load_frame, make_class_table, make_table


def test_fit_class_encoding_rare_classes_are_pooled():
    frame = make_class_table({"worm": 200, "clean": 300, "bot": 100, "odd": 3, "rare": 2})
    dataset = load_frame(frame, benign="Clean")
    summary = dataset.summary
    assert summary.classes == ["bot", "clean", "worm", "(rare classes)"]
    assert (summary.benign_class, summary.pooled_classes) == (1, ["odd", "rare"])
    assert np.bincount(dataset.samples.class_index).tolist() == [100, 300, 200, 5]
    assert dataset.samples.is_attack.tolist() == (frame.label != "clean").tolist()
    assert load_frame(frame).samples.is_attack.all()


def test_fit_class_encoding_test_only_class_is_pooled_and_shifts_no_code():
    frame = make_class_table({"a": 100, "c": 100, "d": 100})
    dataset = load_frame(frame, make_class_table({"a": 20, "b": 20}))
    assert dataset.summary.classes == ["a", "c", "d", "(rare classes)"]
    assert dataset.samples.class_index[300:].tolist() == [0] * 20 + [3] * 20
    assert get_check(dataset, "unseen-attacks").serious


def test_fit_class_encoding_numeric_labels_sort_numerically():
    assert load_frame(make_table(2000).assign(label=np.arange(2000) % 50)).summary.classes == [
        str(index) for index in range(50)
    ]
