import re
import tomllib

import numpy as np
import pytest

from reportgen.config.loader import load_job
from reportgen.dataset.loader import load_dataset
from reportgen.dataset.preparation import DefaultPreparation
from reportgen.exceptions import InputError
from reportgen.scaffold.job_file import generate_job_file
from tests.dataset.io.helpers import make_clean_table, write_file
from tests.pipeline.populations import draw_hosts

TABLE = make_clean_table(400)


def generate_for_table(directory, table, name="table.csv", header=True, **options):
    return generate_job_file(
        [write_file(directory, table.to_csv(index=False, header=header), name)], directory, **options
    )


def load_job_dataset(directory, text):
    return load_dataset(load_job([write_file(directory, text, "job.toml")]), DefaultPreparation())


def test_generate_job_file_loads_and_leaves_scenario_assumed(tmp_path):
    text = generate_for_table(tmp_path, TABLE)
    assert tomllib.loads(text)["data"] == {
        "files": ["table.csv"],
        "label": "verdict",
        "positive": ["malware"],
    }
    assert '# time = "seen"' in text
    assert load_job_dataset(tmp_path, text).samples.is_attack.sum() == (TABLE["verdict"] == "malware").sum()
    assert "costs.miss" in load_job([tmp_path / "job.toml"]).get_assumed_keys()


def test_generate_job_file_disabled_settings_are_valid(tmp_path):
    lines = generate_for_table(tmp_path, TABLE.assign(family=TABLE["packer"], id=range(400))).splitlines()
    text = "\n".join(line.removeprefix("# ") if " = " in line else line for line in lines)
    data = load_job([write_file(tmp_path, text, "job.toml")]).data
    assert (data.time, data.slices, data.id, data.damage) == ("seen", ["family"], "id", "loss")


def test_generate_job_file_opaque_labels_leave_positive_unset(tmp_path):
    table = TABLE.replace({"malware": "S", "benign": "B"})
    text = generate_for_table(tmp_path, table)
    assert "positive" not in tomllib.loads(text)["data"]
    with pytest.raises(InputError, match="attack class cannot be inferred"):
        load_job_dataset(tmp_path, text)
    dataset = load_job_dataset(tmp_path, text.replace('# positive = ["S"]', 'positive = ["S"]'))
    assert dataset.samples.is_attack.sum() == (table["verdict"] == "S").sum()


def test_generate_job_file_user_options_are_kept_and_validated(tmp_path):
    data = tomllib.loads(generate_for_table(tmp_path, TABLE, label="PACKER", positive=["UPX"]))["data"]
    assert (data["label"], data["positive"]) == ("packer", ["UPX"])
    with pytest.raises(InputError, match="no value"):
        generate_for_table(tmp_path, TABLE, label="packer", positive=["zip"])


def test_generate_job_file_headerless_multiclass_table_sets_header_and_negative(tmp_path):
    table = TABLE.assign(verdict=["normal", "smurf", "normal", "neptune"] * 100)
    data = tomllib.loads(generate_for_table(tmp_path, table, header=False))["data"]
    assert (data["header"], data["label"], data["negative"]) == (False, "8", ["normal"])


def test_generate_job_file_infers_labels_from_file_names(tmp_path):
    features = TABLE.drop(columns="verdict")
    write_file(tmp_path, features[:300].to_csv(index=False), "Clean_2025.csv")
    write_file(tmp_path, features[300:].to_csv(index=False), "malware.csv")
    assert (
        load_job_dataset(tmp_path, generate_job_file([tmp_path / "*.csv"], tmp_path)).samples.is_attack.sum()
        == 100
    )


def test_generate_job_file_ambiguous_numbers_leave_decimal_unset(tmp_path):
    text = generate_job_file([write_file(tmp_path, "x;label\n1.234;yes\n2.345;no\n")], tmp_path)
    assert '# decimal = ","' in text
    assert tomllib.loads(text)["data"] == {"files": ["table.csv"], "label": "label", "positive": ["yes"]}


def test_generate_job_file_special_characters_are_escaped(tmp_path):
    name, value = 'is "bad" \\ \x1b[2J\x7f 😀', 'x"]\nseed = 1 # \u2028'
    table = TABLE.rename(columns={"verdict": name}).replace("malware", value + "!")
    text = generate_for_table(tmp_path, table, name='~a "b" [1].csv', label=name)
    assert set(tomllib.loads(text)) == {"data", "operations", "costs", "selection", "gate"}
    assert "\x1b" not in text and "\u2028" not in text
    assert load_job_dataset(tmp_path, text).summary.label == name


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("clamp/*.csv", "class"),
        ("nsl_kdd/KDDTest+.txt.gz", "42"),
        ("cicids2017/*.zip", "Label"),
        ("drebin215/*.zip", "class"),
        ("phishing/*.arff", "Result"),
        ("iot23/*", "label"),
        ("malmem2022/*", "label_L1"),
        ("kronodroid/*", "Malware"),
    ],
)
def test_generate_job_file_public_table_finds_label(shared_data, tmp_path, path, label):
    assert tomllib.loads(generate_job_file([shared_data / path], tmp_path))["data"]["label"] == label


def test_generate_job_file_incident_export_uses_classification_column(tmp_path):
    verdicts = ["TruePositive", "FalsePositive", "FalsePositive", "BenignPositive"] * 100
    table = TABLE.drop(columns="verdict").assign(Status="Closed", Classification=verdicts)
    assert (
        load_job_dataset(tmp_path, generate_for_table(tmp_path, table)).samples.is_attack.tolist()
        == [True, False, False, False] * 100
    )


@pytest.mark.parametrize("labels", [{0: "benign", 1: "attack"}, {0: "B", 1: "S"}])
def test_generate_job_file_marks_the_columns_that_a_run_detects(tmp_path, labels):
    table = draw_hosts(np.random.default_rng(0), 300, 6).assign(sample_weight=3)
    table = table.assign(label=table["label"].map(labels), user=[f"u{index % 20}" for index in table.index])
    text = generate_for_table(tmp_path, table)
    summary = load_job_dataset(tmp_path, text.replace('# positive = ["S"]', 'positive = ["S"]')).summary
    detected = dict(re.findall(r'# Detected, and in use.*\n# (\w+) = "(\w+)"', text))
    assert detected == {"group": summary.group.column, "weight": summary.weight.column}
    assert detected == {"group": "src_ip", "weight": "sample_weight"}
