import numpy as np

from tests.dataset.helpers import get_check, load_frame, make_class_table, make_table


def test_pool_slice_values_binarized_labels_marks_unseen_attacks():
    test = make_class_table({"normal": 60, "smurf": 30, "mscan": 10})
    dataset = load_frame(
        make_class_table({"normal": 300, "smurf": 200, "neptune": 100}), test, negative="normal"
    )
    (names,), (codes,) = dataset.summary.slices, dataset.samples.slices
    assert [names.values[code] for code in codes[600:]] == test.label.tolist()
    assert [names.values[code] for code in names.unseen_codes] == ["mscan"]
    assert get_check(dataset, "unseen-attacks").serious
    assert "10 attack rows" in get_check(dataset, "unseen-attacks").detail


def test_encode_slice_many_values_are_pooled_and_numbers_binned():
    frame = make_table().assign(site=[f"s{index % 200}" for index in range(1000)], size=np.arange(1000) * 0.5)
    dataset = load_frame(frame, slices=["proto", "site", "size"])
    protos, sites, sizes = dataset.summary.slices
    assert [protos.values[code] for code in dataset.samples.slices[0]] == frame.proto.tolist()
    assert len(sites.values) <= 50
    assert sizes.values[dataset.samples.slices[2][199]] == "under 100"
    assert sizes.values[dataset.samples.slices[2][200]] == "100 to under 200"
    assert dataset.summary.features == ["a", "b", "c"]
