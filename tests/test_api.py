import gc
import logging
import os
import signal
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import reportgen
from tests.factories import get_shared_run, make_table, write_csv
from tests.helpers import StubRenderer, invoke_verify, is_numpy_imported_before_renderer, read_record

FAST_SETTINGS = {"models": {"candidates": ["logistic"]}, "models.weights": [1], "data.id": "name"}


@pytest.fixture(autouse=True)
def use_stub_renderer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("reportgen.api.ReportRenderer", StubRenderer)


def get_global_state():
    handlers = [signal.getsignal(signal_number) for signal_number in (signal.SIGINT, signal.SIGTERM)]
    handlers += logging.getLogger().handlers
    return handlers, gc.get_threshold(), gc.isenabled(), dict(os.environ), list(warnings.filters)


def test_run_dataframe_matches_file_result_without_side_effects(capfd):
    expected, frame = read_record(get_shared_run("plain")), make_table()
    initial_state = get_global_state()
    run = reportgen.run(frame, label="verdict", settings=FAST_SETTINGS)
    assert (run.exit_code, run.record.run) == (0, run.path.name)
    assert run.record.test.chosen.model_dump() == expected["test"]["chosen"]
    assert get_global_state() == initial_state
    assert capfd.readouterr() == ("", "")
    pd.testing.assert_frame_equal(frame, make_table())
    assert [invoke_verify(run.path, *options).exit_code for options in ([], ["--data"])] == [0, 4]


def test_run_accepts_paths_test_frame_and_numpy_values(tmp_path):
    frames = [make_table(seed=seed, classes=(7, 3)) for seed in range(3)]
    paths = [write_csv(frames[0], tmp_path / "a.csv"), str(write_csv(frames[1], tmp_path / "b.csv"))]
    settings = FAST_SETTINGS | {"costs.miss": np.int64(900)}
    run = reportgen.run(
        paths, label="verdict", positive=np.int64(3), test=frames[2], settings=settings, output="o"
    )
    assert run.path.parent == tmp_path / "o" / "a"
    assert (run.record.data.rows_read, run.record.job.costs.miss) == (1800, 900)
    assert run.record.data.test.attacks == (frames[2]["verdict"] == 3).sum()


def test_run_custom_classifier_becomes_candidate():
    run = reportgen.run(
        make_table(),
        label="verdict",
        settings=FAST_SETTINGS,
        classifiers={"lda": LinearDiscriminantAnalysis()},
    )
    assert [candidate.model for candidate in run.record.validation.candidates] == ["logistic", "lda"]
    assert invoke_verify(run.path).exit_code == 0


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        (make_table(), {"costs.mis": 1}, "costs.miss"),
        (make_table(), {"data.files": "t.csv"}, "one or the other"),
        (np.zeros((3, 3)), {}, "DataFrame"),
        ([], {}, "DataFrame"),
        (make_table(), ["seed=1"], "settings must be a mapping"),
    ],
)
def test_run_invalid_input_raises_input_error(source, settings, cause):
    with pytest.raises(reportgen.InputError, match=cause):
        reportgen.run(source, label="verdict", settings=settings)


def test_run_test_frame_only_raises_input_error():
    with pytest.raises(reportgen.InputError, match="No table was given"):
        reportgen.run(test=make_table())


def test_logger_without_logging_configuration_prints_nothing():
    script = "import logging, reportgen; logging.getLogger('reportgen.training').warning('message')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""


def test_run_with_paths_starts_renderer_before_importing_numpy():
    assert not is_numpy_imported_before_renderer("import reportgen; reportgen.run('t.csv', label='verdict')")
