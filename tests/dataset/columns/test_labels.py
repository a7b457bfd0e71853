import numpy as np
import pytest

from reportgen.exceptions import InputError
from tests.dataset.helpers import get_check, load_frame, make_relabeled_table, make_table


@pytest.mark.parametrize(
    ("attack_value", "benign_value"),
    [
        ("attack", "normal"),
        (True, False),
        ("TRUE", "false"),
        (1.0, 0.0),
        ("1.0", "0"),
        ("yes", "no"),
        ("Malicious", "Benign"),
        ("DDoS-SYN", "BENIGN"),
        ("smurf.", "normal."),
        ("spam", "not spam"),
        ("True Positive", "False Positive"),
    ],
)
def test_fit_label_encoding_known_pair_matches_one_and_zero(attack_value, benign_value):
    reference, encoded = (
        load_frame(make_table(400)),
        load_frame(make_relabeled_table(attack_value, benign_value)),
    )
    assert encoded.samples.is_attack.tolist() == (make_table(400).label == 1).tolist()
    assert encoded.fold.tolist() == reference.fold.tolist()


def test_parse_labels_variant_spellings_are_one_class():
    frame = make_relabeled_table("Malware", "benign")
    frame.loc[frame.index[frame.label == "Malware"][:30], "label"] = " malware"
    frame.loc[frame.index[frame.label == "benign"][0], "label"] = "ｂｅｎｉｇｎ"
    summary = load_frame(frame).summary
    assert (summary.attack_values, summary.benign_values, summary.classes) == (["Malware"], ["benign"], None)


@pytest.mark.parametrize(
    ("attack_value", "benign_value"),
    [("S", "B"), (-1, 1), (2, 1), (-1, 0), ("malware", "phishing")],
)
def test_fit_label_encoding_ambiguous_pair_raises_with_counts(attack_value, benign_value):
    attack_count = make_table(400).label.sum()
    with pytest.raises(InputError, match=rf'"{attack_value}" \({attack_count} rows\).*--positive'):
        load_frame(make_relabeled_table(attack_value, benign_value))
    assert (
        load_frame(
            make_relabeled_table(attack_value, benign_value), positive=[attack_value]
        ).samples.is_attack.sum()
        == attack_count
    )


@pytest.mark.parametrize("name", ["is_legitimate", "not_malicious", "IsFalsePositive", "is_fp", "trusted"])
def test_fit_label_encoding_benign_indicator_column_raises(name):
    with pytest.raises(InputError, match="cannot be inferred"):
        load_frame(make_table().rename(columns={"label": name}), label=name)


@pytest.mark.parametrize("key", ["positive", "negative", "benign"])
def test_validate_configured_labels_absent_value_raises(key):
    with pytest.raises(InputError, match=rf'no value "malwre", which data.{key}.*"benign".*"malware"'):
        load_frame(make_relabeled_table("malware", "benign"), **{key: "malwre"})


def test_validate_configured_labels_value_only_in_test_table_is_accepted():
    dataset = load_frame(
        make_relabeled_table("a", "ok"), make_relabeled_table("b", "ok", row_count=200), positive=["a", "b"]
    )
    assert dataset.summary.test.attacks == make_table(200).label.sum()


def test_parse_row_metadata_unlisted_and_missing_labels_are_excluded():
    frame = make_relabeled_table("bad", "good")
    frame.loc[:6, "label"], frame.loc[7:9, "label"], frame.loc[10, "label"] = "grey", None, "N/A"
    dataset = load_frame(frame, positive="bad", negative="good")
    assert sorted(dataset.summary.rows_set_aside.values()) == [4, 7]
    assert dataset.samples.row_index.tolist() == list(range(11, 400))
    assert get_check(dataset, "rows-set-aside").result == "warned"


@pytest.mark.parametrize("marker", ["-", ""])
def test_parse_labels_configured_missing_marker_is_benign(marker):
    assert (
        load_frame(make_relabeled_table("worm", marker), negative=[marker]).samples.is_attack.sum()
        == make_table(400).label.sum()
    )


def test_fit_label_encoding_single_class_raises():
    with pytest.raises(InputError, match=r'one class only, "0" \(100 rows\).*10 attack rows'):
        load_frame(make_table(100).assign(label=0))


def test_extend_label_encoding_accepts_known_words_and_rejects_others():
    assert (
        load_frame(make_table(), make_relabeled_table("malware", "benign")).summary.test.attacks
        == make_table(400).label.sum()
    )
    with pytest.raises(InputError, match='"xyz", which the training table does not'):
        load_frame(make_table(), make_relabeled_table("xyz", 0))


@pytest.mark.parametrize(
    ("values", "description"),
    [
        (np.linspace(0, 1, 1000), "a measurement"),
        (np.arange(1000) % 40 * 37, "a measurement"),
        ([f"case-{index}" for index in range(1000)], "an id"),
    ],
)
def test_fit_label_encoding_measurement_or_id_raises(values, description):
    with pytest.raises(InputError, match=f"looks like {description}"):
        load_frame(make_table().assign(label=values))


def test_load_dataset_per_file_labels_assigns_classes_and_warns(tmp_path):
    frame, files = make_table(), []
    for name, value in (("benign", 0), ("malware", 1)):
        frame[frame.label == value].drop(columns="label").assign(**{f"only {name}": 1}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
        files.append({"path": str(tmp_path / f"{name}.csv"), "label": name})
    dataset = load_frame(None, files=files, label=None)
    assert dataset.samples.is_attack.tolist() == sorted(frame.label == 1)
    assert dataset.summary.features == ["a", "b", "c", "proto"]
    assert set(dataset.summary.excluded) == {"only benign", "only malware"}
    assert get_check(dataset, "classes-by-file").serious
    assert get_check(dataset, "columns-by-file").result == "warned"


@pytest.mark.parametrize(
    "settings", [{}, {"positive": "malware"}, {"negative": "benign"}, {"positive": "*", "negative": "benign"}]
)
@pytest.mark.parametrize("marker", ["\\N", "<NA>", "#REF!", "Unknown", "pending", "Under review"])
def test_parse_labels_null_and_undecided_values_are_unlabelled(marker, settings):
    frame = make_relabeled_table("malware", "benign")
    frame.loc[:3, "label"] = marker
    summary = load_frame(frame, **settings).summary
    assert (summary.attack_values, summary.benign_values, summary.classes) == (["malware"], ["benign"], None)
    assert summary.rows_set_aside == {"missing_label": 4}


def test_parse_labels_undecided_value_is_a_class_only_if_listed():
    frame = make_relabeled_table("unknown", "benign")
    attack_count = make_table(400).label.sum()
    with pytest.raises(InputError, match=rf'"unknown" \({attack_count} rows\).*--positive'):
        load_frame(frame)
    assert load_frame(frame, positive="unknown").samples.is_attack.sum() == attack_count


@pytest.mark.parametrize("settings", [{"positive": "[flow]=Malware*"}, {"negative": "*benign-?"}])
def test_fit_label_encoding_wildcard_matches_values_of_both_tables(settings):
    frame = make_relabeled_table("[flow]=malware-", "[flow]=benign-")
    frame["label"] += (frame.index % 7).astype(str)
    dataset = load_frame(
        frame, make_relabeled_table("[flow]=malware-8", "[flow]=benign-8", row_count=200), **settings
    )
    assert list(dataset.samples.is_attack) == [*make_table(400).label, *make_table(200).label]
    with pytest.raises(InputError, match=r'write "\[flow\]=malware\*"'):
        load_frame(frame, positive="[flow]=malware")


def test_fit_label_encoding_literal_value_takes_precedence_over_wildcard():
    dataset = load_frame(make_relabeled_table("a*", "ab"), positive="a*")
    assert (dataset.summary.attack_values, dataset.summary.benign_values) == (["a*"], ["ab"])
