"""The example jobs in data/, on the public tables."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportgen.exceptions import InputError
from reportgen.schema.job import Job
from tests.dataset.helpers import get_check, load_frame, load_job

EXAMPLES = Path(__file__).resolve().parents[2] / "data"


def load_example(name, data_directory):
    text = (EXAMPLES / f"{name}.toml").read_text().replace('"raw/', f'"{data_directory}/')
    return load_job(tomllib.loads(text))


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_example_job_file_parses_and_lists_files(path):
    assert Job.model_validate(tomllib.loads(path.read_text())).data.files


@pytest.mark.parametrize(
    ("name", "rows_read", "duplicate_count"),
    [
        ("clamp", 5210, 18),
        ("phishing", 11_055, 5206),
        ("drebin215", 15_036, 7775),
        ("clamp_textbook", 5210, 0),
    ],
)
def test_load_dataset_table_without_leaks_retains_every_column(shared_data, name, rows_read, duplicate_count):
    dataset = load_example(name, shared_data)
    assert (dataset.summary.rows_read, len(dataset)) == (rows_read, rows_read)
    if dataset.summary.split != "textbook":
        numbers = dict.fromkeys(dataset.features.select_dtypes("number"), "float32")  # As rows are hashed.
        rows = dataset.features.astype(numbers).copy().assign(label=dataset.target)
        assert rows.duplicated().sum() == duplicate_count
    assert dataset.summary.clustered_duplicate_rows <= duplicate_count
    assert dataset.summary.excluded == {}


@pytest.mark.parametrize(
    ("path", "data_settings", "leaks"),
    [
        ("iot23/conn.log.labeled", {}, {"detailed-label"}),
        ("kronodroid/*.gz", {"label": "Malware"}, {"MalFamily", "Categories", "Detection_Ratio"}),
        ("malmem2022/*.gz", {"label": "label_L1"}, {"label_L2", "label_L3"}),
        ("malmem2022/*.gz", {"label": "label_L2"}, {"label_L1", "label_L3"}),
        ("malmem2022/*.gz", {"label": "label_L3", "benign": "Benign"}, {"label_L1", "label_L2"}),
        ("ransomware/RansomwareData.zip", {"label": "2", "header": False}, {"3"}),
    ],
)
def test_load_dataset_public_table_excludes_known_leaks(shared_data, path, data_settings, leaks):
    excluded = load_frame(None, files=str(shared_data / path), **data_settings).summary.excluded
    assert {name for name, reason in excluded.items() if reason.startswith("leak_")} == leaks


def test_load_dataset_nsl_kdd_warns_of_unseen_attacks(shared_data):
    dataset = load_example("nsl_kdd", shared_data)
    assert get_check(dataset, "unseen-attacks").serious
    assert len(dataset.summary.slices[0].unseen_codes) == 18  # 17 against the whole training table.


def test_load_dataset_cicids_excludes_id_address_and_time_columns(shared_data):
    excluded = load_example("cicids2017_web", shared_data).summary.excluded
    assert set(excluded) == {"Flow ID", "Source IP", "Destination IP", "Timestamp"}


def test_load_dataset_single_class_example_raises(shared_data):
    with pytest.raises(InputError, match="one class only"):
        load_example("cicids2017_friday", shared_data)


def test_load_dataset_uci_541_layout_joins_three_files(tmp_path):
    """The files are synthetic; like the published ones, they share only some columns."""
    (tmp_path / "uci541").mkdir()
    rng = np.random.default_rng(0)
    files = {
        "staDynBenignLab": (0, []),
        "staDynVxHeaven2698Lab": (1, ["filename"]),
        "staDynVt2955Lab": (1, ["filename", "extra"]),
    }
    for name, (label, extra_columns) in files.items():
        frame = pd.DataFrame(rng.poisson(40 + 5 * label, (100, 5)), columns=["dll", "DLL", "loc", "db", "dd"])
        frame.assign(**dict.fromkeys(extra_columns, "x"), label=label).to_csv(
            tmp_path / "uci541" / f"{name}.csv", index=False
        )
    dataset = load_example("uci541", tmp_path)
    assert dataset.summary.features == ["dll", "DLL", "loc", "db", "dd"]
    assert set(dataset.summary.excluded) == {"filename", "extra"}
    assert dataset.samples.is_attack.tolist() == [False] * 100 + [True] * 200


def test_load_dataset_ait_alerts_make_543_host_hours(shared_data):
    settings = {"label": "time_label", "negative": "false_positive", "case": "host", "case_window": "1h"}
    summary = load_frame(None, files=str(shared_data / "ait_alerts/*.gz"), **settings).summary
    parts = (summary.development, summary.test)
    totals = [sum(getattr(part, name) for part in parts) for name in ("rows", "cases", "attack_cases")]
    assert totals == [45_544, 543, 26]


def test_load_dataset_kronodroid_groups_by_package(shared_data):
    summary = load_frame(None, files=str(shared_data / "kronodroid/*.gz"), label="Malware").summary
    assert (summary.group.column, summary.excluded["Package"]) == ("Package", "role_group")
