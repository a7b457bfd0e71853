"""Split membership and row fingerprints must equal those of release 0.1.0, which wrote golden_splits.json.

Stored runs identify their training rows by these fingerprints, and a redrawn split moves earlier test rows
into training. A failure here is a compatibility break: do not regenerate the expected values.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from reportgen.dataset.loader import load_dataset
from reportgen.protocols import get_protocol
from reportgen.schema.job import Job
from tests.compatibility.split_cases import build_cases, encode_split, write_case

GOLDEN_SPLITS = json.loads(Path(__file__).with_name("golden_splits.json").read_text())


@pytest.fixture(scope="module")
def cases():
    return build_cases()


def test_build_cases_every_case_has_golden_split(cases):
    assert cases.keys() == GOLDEN_SPLITS.keys()


@pytest.mark.parametrize("name", [name for name in GOLDEN_SPLITS if name != "hash-duplicates"])
def test_load_dataset_synthetic_table_matches_golden_split(name, cases, tmp_path):
    job = Job.model_validate(write_case(*cases[name], tmp_path))
    dataset = load_dataset(job, get_protocol(job).preparation)
    actual = encode_split(
        dataset.summary.rows_read,
        dataset.samples.row_index,
        dataset.samples.fold,
        dataset.fingerprint,
        dataset.group_fingerprint,
    )
    assert {"split": dataset.summary.split, **actual} == GOLDEN_SPLITS[name]


def test_load_dataset_duplicates_join_the_golden_side_of_their_first_row(cases, tmp_path):
    """Release 0.1.0 dropped the copies. They now count, which changes the folds but no test row."""
    job = Job.model_validate(write_case(*cases["hash-duplicates"], tmp_path))
    dataset, golden = load_dataset(job, get_protocol(job).preparation), GOLDEN_SPLITS["hash-duplicates"]
    golden_folds = np.array(list(golden["folds"]))
    is_first = golden_folds != "."
    assert dataset.is_test[is_first].tolist() == (golden_folds[is_first] == "T").tolist()
    assert dataset.fold[~is_first].tolist() == dataset.fold[20:50].tolist()
    rows = (dataset.samples.row_index, dataset.fold, dataset.fingerprint)
    actual = encode_split(len(dataset), *(values[is_first] for values in rows), None)
    assert actual["fingerprints"] == golden["fingerprints"]
