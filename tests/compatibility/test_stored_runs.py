"""Every command must accept the runs that released versions wrote. Expected values are the stored ones."""

import io
import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pypdf
import pytest

from reportgen.schema.job import ALL_MODELS
from reportgen.schema.migrations import CURRENT_FORMAT
from reportgen.store.reader import open_run
from tests.compatibility.archive import extract_archive, get_archive_path, get_run_directory
from tests.helpers import invoke_cli, patch_renderer, read_record

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.usefixtures("use_shared_renderer", "cache_pdf_readers"),
]

PDF_CHECKS = {"record", "hashes", "choice", "reports", "figures"}
DIRECTORY_CHECKS = PDF_CHECKS | {"sums", "entries"}
CUSTOM_CLASSIFIERS = ("discriminant", "adaboost")
# Page layout is slow. REPORTGEN_TEST_ALL_PDFS=1 lays out every stored run, at about 3 s each.
PDF_JOB_NAMES = ("time-py315", "textbook-py311", "multiclass-xgboost-py311")
SCORE_TOLERANCE = 1e-6  # Relative. Some models sum in float32, in an order that depends on the processor.


class StoredRun(NamedTuple):
    root: Path
    directory: Path

    @property
    def record(self):
        return read_record(self.directory)

    def get_input_paths(self, key):
        """Return the archived copies of the tables in `data.files` or `data.test`."""
        return [self.root / "inputs" / Path(file["path"]).name for file in self.record["job"]["data"][key]]


def list_stored_runs(*, include_demo):
    """Return a parameter for each run of each archive. The demo run has no input files and no ledger."""
    parameters = []
    for version in range(1, CURRENT_FORMAT + 1):
        if version == CURRENT_FORMAT and not get_archive_path(version).exists():
            continue  # The current format gets its archive when it is released.
        root = extract_archive(version)
        for job_directory in sorted((root / "output").iterdir()):
            for index, directory in enumerate(sorted(job_directory.glob("2*"))):
                parameter_id = f"format{version}-{job_directory.name}-{index}"
                parameters.append(pytest.param(StoredRun(root, directory), id=parameter_id))
        if include_demo:
            parameters.append(pytest.param(StoredRun(root, root / "demo"), id=f"format{version}-demo"))
    return parameters


def is_pdf_case(parameter):
    [run] = parameter.values
    is_selected = run.directory in [get_run_directory(name) for name in PDF_JOB_NAMES]
    return is_selected or bool(os.environ.get("REPORTGEN_TEST_ALL_PDFS"))


all_runs = pytest.mark.parametrize("run", list_stored_runs(include_demo=True))
runs_with_inputs = pytest.mark.parametrize("run", list_stored_runs(include_demo=False))
pdf_runs = pytest.mark.parametrize("run", list(filter(is_pdf_case, list_stored_runs(include_demo=True))))


def invoke_json(*arguments):
    result = invoke_cli(*arguments, "--json")
    assert result.exit_code == 0, result.stdout + result.stderr
    return result.json


def get_passed_checks(*arguments):
    checks = invoke_json("verify", *arguments)["checks"]
    return {check["check"] for check in checks if check["result"] == "passed"}


def read_test_scores(run_directory):
    table = pd.read_csv(run_directory / "scores.csv.gz")
    return table[table["split"] == "test"].set_index("row")


def assert_scores_equal(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=SCORE_TOLERANCE, atol=1e-12)


@pytest.mark.parametrize(("environment", "scikit_learn"), [("py311", "1.9."), ("py315", "1.10.")])
def test_extract_archive_format_1_has_every_model_in_both_environments(environment, scikit_learn):
    for model in ALL_MODELS:
        record = read_record(get_run_directory(f"{model}-{environment}"))
        assert (record["format"], record["choice"]["model"]) == (1, model)
        assert record["versions"]["scikit-learn"].startswith(scikit_learn)


@all_runs
def test_verify_stored_directory_passes(run):
    assert get_passed_checks(run.directory) >= DIRECTORY_CHECKS


@all_runs
def test_verify_stored_pdf_alone_passes(run, tmp_path):
    assert get_passed_checks(shutil.copy(run.directory / "report.pdf", tmp_path)) >= PDF_CHECKS


@runs_with_inputs
def test_verify_stored_run_with_moved_inputs_passes(run):
    passed_checks = get_passed_checks(run.directory, "--inputs", run.root / "inputs")
    assert passed_checks >= DIRECTORY_CHECKS | {"ledger", "inputs", "model"}


@pytest.mark.parametrize("relative_path", [".", "report.pdf"])
def test_verify_signed_run_with_public_key_passes(relative_path):
    path = get_run_directory("signed-py315") / relative_path
    assert "signature" in get_passed_checks(path, "--key", extract_archive() / "public.pem")


@all_runs
@pytest.mark.usefixtures("use_html_renderer")
def test_render_stored_run_writes_html_report(run, tmp_path):
    invoke_json("render", run.directory, "--output", tmp_path)
    assert run.record["run"] in (tmp_path / "report.html").read_text()


@pdf_runs
def test_render_stored_run_writes_both_reports(run, tmp_path):
    invoke_json("render", run.directory, "--output", tmp_path)
    pdf = pypdf.PdfReader(io.BytesIO((tmp_path / "report.pdf").read_bytes()))
    assert any(run.record["run"] in page.extract_text() for page in pdf.pages)
    assert pdf.attachments["record.json"] == [(run.directory / "record.json").read_bytes()]
    assert run.record["run"] in (tmp_path / "report.html").read_text()


@runs_with_inputs
def test_score_stored_run_reproduces_test_scores_without_warnings(run, capfd):
    result = invoke_cli("score", run.directory, *run.get_input_paths("files"), *run.get_input_paths("test"))
    assert (result.exit_code, capfd.readouterr().err) == (0, "")
    is_recommended = open_run(run.directory).record.recommendation.detector == "candidate"
    assert [line[:5] for line in result.stderr.splitlines()] == ([] if is_recommended else ["Note:"])
    expected, test = read_test_scores(run.directory), run.record["test"]
    actual = pd.read_csv(io.StringIO(result.stdout)).loc[expected.index]
    assert_scores_equal(actual["score"], expected["score"])
    if test["chosen"]:
        assert actual["alert"].sum() == test["chosen"]["tp"] + test["chosen"]["fp"]
    if test["classes"]:
        assert actual["predicted"].tolist() == [test["classes"][index] for index in expected["predicted"]]


def test_history_stored_runs_lists_each_with_its_recall(tmp_path):
    output_directory = extract_archive() / "output"
    entries = invoke_json("history", output_directory, "--output", tmp_path / "history.html")["runs"]
    assert {Path(entry["run"]) for entry in entries} == set(output_directory.glob("*/2*"))
    page = (tmp_path / "history.html").read_text()
    for entry in entries:
        record = read_record(Path(entry["run"]))
        assert entry["figures"].get("recall") == (record["test"]["chosen"] or {}).get("recall")
        assert record["run"] in page


@all_runs
def test_compare_stored_run_with_itself_reports_no_change(run):
    comparison = invoke_json("compare", run.directory, run.directory)
    assert not any(comparison["differences"].values())
    changes = {
        (change["after"] - change["before"], change["beyond_noise"]) for change in comparison["changes"]
    }
    assert changes == {(0, False)}


def rerun_job(run, output_directory):
    """Run the job of `run` again in a copy of its job directory, with `run` as the baseline."""
    job_name = run.directory.parent.name
    job_directory = shutil.copytree(run.directory.parent, output_directory / job_name, symlinks=True)
    settings = {
        "gate.no_worse_than": str(job_directory / run.directory.name),
        "data.files": list(map(str, run.get_input_paths("files"))),
        "operations.shift_hours": 6,  # An alert then has its format 1 price.
    }
    if run.record["choice"]["model"] in CUSTOM_CLASSIFIERS:
        settings["models.candidates"] = ["logistic"]
    options = [part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")]
    job_file = run.root / "jobs" / f"{job_name}.toml"
    return invoke_cli("run", job_file, *options, "--output", output_directory, "--json", "--quiet")


@runs_with_inputs
def test_run_stored_baseline_is_scored_and_its_ledger_extended(run, tmp_path):
    with patch_renderer():
        result = rerun_job(run, tmp_path)
        new_directory = result.run_directory
        assert "ledger" in get_passed_checks(new_directory)
    record = read_record(new_directory)
    assert record["format"] == CURRENT_FORMAT
    detector = open_run(run.directory).record.recommendation.detector
    holder_name = run.record["baseline"]["earlier"]["run"] if detector == "baseline" else run.record["run"]
    assert record["baseline"]["reference_run"]["run"] == holder_name
    assert record["baseline"]["reference_run"]["error"] is None
    assert record["previous"]["run"] == (run.directory.parent / "latest").readlink().name

    # The same inputs give the same split, so the baseline has seen none of the test rows.
    expected, actual = read_test_scores(run.directory), read_test_scores(new_directory)
    assert actual.index.tolist() == expected.index.tolist()
    assert actual["baseline_unseen"].all()
    holder_scores = read_test_scores(run.directory.with_name(holder_name))
    expected_scores = holder_scores["existing" if detector == "existing" else "score"]
    common_rows = actual.index.intersection(expected_scores.index)
    assert len(common_rows) == len(expected_scores)
    assert_scores_equal(actual["baseline"][common_rows], expected_scores[common_rows])

    # Text is encoded differently now, and these test sets are too small to compare two different detectors.
    if result.exit_code:
        assert not np.allclose(actual["score"], expected["score"])
        assert result.exit_code == (3 if record["baseline"]["comparison"]["verdict"] == "worse" else 4)
    else:
        assert (result.exit_code, result.stderr) == (0, "")

    stored_lines = (run.directory.parent / "ledger.jsonl").read_bytes().splitlines()
    assert (new_directory.parent / "ledger.jsonl").read_bytes().splitlines()[:-2] == stored_lines
    assert invoke_json("compare", run.directory, new_directory)["same_test_rows"]


@pytest.mark.parametrize(("miss_cost", "expected_count"), [(500, 0), (5000, 1)])
def test_run_stored_ledger_counts_only_different_choices_as_reuse(miss_cost, expected_count, tmp_path):
    root = extract_archive()
    shutil.copytree(root / "output/score-py315", tmp_path / "score-py315", symlinks=True)
    options = ("--set", f"costs.miss={miss_cost}", "--output", tmp_path, "--json")
    options += ("--set", "operations.shift_hours=6")  # An alert then has its format 1 price.
    with patch_renderer():
        reuse = invoke_cli("run", root / "jobs/score-py315.toml", *options).record["reuse"]
    assert (reuse["other_choices"], reuse["overlap"]) == (expected_count, float(expected_count))


@pytest.mark.parametrize(
    "job_name",
    ["tree-py311", "groups-py315", "time-py315", "test-set-py315", "textbook-py311", "score-lower-py315",
     "multiclass-xgboost-py311", "no-benign-knn-py315"],
)  # fmt: skip
def test_evaluate_stored_run_on_its_tables_repeats_its_test(job_name, tmp_path):
    run = StoredRun(extract_archive(), get_run_directory(job_name))
    tables, stored = [*run.get_input_paths("files"), *run.get_input_paths("test")], run.record
    with patch_renderer():
        path = Path(invoke_json("evaluate", run.directory, *tables, "--output", tmp_path)["run"])
        assert "model" in get_passed_checks(path, "--data")
    record = read_record(path)
    assert record["monitoring"]["seen_rows"] == stored["data"]["development"]["rows"]
    assert record["test"]["matrix"] == stored["test"]["matrix"]
    assert_scores_equal(
        read_test_scores(path)["score"], read_test_scores(run.directory)["score"].sort_index()
    )
