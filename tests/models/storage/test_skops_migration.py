import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io

from reportgen.exceptions import InputError
from reportgen.models.detector import ScoreColumnDetector
from reportgen.models.persistence import deserialize_model
from reportgen.models.storage.archive import read_archive
from reportgen.models.storage.skops_archive import iterate_nodes
from tests.compatibility.archive import extract_archive, get_run_directory
from tests.models.factories import replace_member

JOB_NAMES = sorted(path.name for path in (extract_archive() / "output").iterdir())


def read_model(job_name):
    return (get_run_directory(job_name) / "model.skops").read_bytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("job_name", [name for name in JOB_NAMES if not name.startswith("score")])
def test_deserialize_model_format_1_gives_stored_scores_without_warnings(job_name, capfd):
    directory = get_run_directory(job_name)
    data = json.loads((directory / "record.json").read_bytes())["job"]["data"]
    paths = [extract_archive() / "inputs" / Path(file["path"]).name for file in data["files"] + data["test"]]
    table = pd.concat([pd.read_csv(path) for path in paths], ignore_index=True)
    expected = pd.read_csv(directory / "scores.csv.gz").query("split == 'test'")

    detector, schema = deserialize_model(read_model(job_name))
    for name in detector.encoder.numeric_columns:  # The textbook protocol reads text as a missing number.
        table[name] = pd.to_numeric(table[name], errors="coerce")
    prediction = detector.predict(table, row_indices=expected["row"].to_numpy())

    # Not exact: float32 logarithms differ in the last bit between processors.
    np.testing.assert_allclose(prediction.score, expected["score"], rtol=1e-6, atol=1e-12)
    if "predicted" in expected:
        assert prediction.predicted_class.tolist() == expected["predicted"].tolist()
    assert (schema, capfd.readouterr()) == (None, ("", ""))


def test_deserialize_model_format_1_without_models_returns_score_column():
    assert deserialize_model(read_model("score-py315")).detector == ScoreColumnDetector()


def test_deserialize_model_format_1_untrusted_type_raises_input_error():
    with pytest.raises(InputError, match="untrusted types"):
        deserialize_model(skops.io.dumps({"members": [print]}))


@pytest.mark.parametrize(
    "job_name", ["tree-py311", "random_forest-py315", "textbook-py311", "adaboost-py315"]
)
@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("left_child", 10**6, "out of range"), ("right_child", 0, "cycle"), ("feature", 10**6, "out of range")],
)
def test_deserialize_model_format_1_invalid_tree_node_raises_input_error(job_name, field, value, message):
    content = read_model(job_name)
    root = json.loads(read_archive(content)["schema.json"])
    tree = next(node for node in iterate_nodes(root) if node["__loader__"] == "TreeNode")
    member_name = tree["content"]["content"]["nodes"]["file"]
    with pytest.raises(InputError, match=message):
        deserialize_model(replace_member(content, member_name, lambda nodes: nodes[field].put(0, value)))
