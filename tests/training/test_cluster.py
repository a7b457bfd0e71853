import os
import socket
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from reportgen.exceptions import MachineError
from reportgen.models import parallel
from tests.factories import get_shared_run, make_table, write_csv
from tests.helpers import invoke_cli
from tests.training.factories import compute_choice_and_scores, make_mixed_table, train_job

distributed = pytest.importorskip("distributed")


@pytest.fixture
def scheduler_address():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(
        **settings, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
    ) as cluster:
        yield cluster.scheduler_address


def make_crashing_classifier(marker_path):
    """Return a classifier that terminates the first worker process to fit it, and creates `marker_path`."""
    parent_pid = os.getpid()

    class CrashingClassifier(LogisticRegression):
        def fit(self, matrix, target, sample_weight=None):
            if os.getpid() != parent_pid and not Path(marker_path).exists():
                Path(marker_path).touch()
                os._exit(1)
            return super().fit(matrix, target, sample_weight)

    return CrashingClassifier()


def test_train_detector_cluster_with_worker_crash_matches_local_result(scheduler_address, tmp_path):
    options = {
        "classifiers": {"crashing": make_crashing_classifier(str(tmp_path / "crashed"))},
        "models": {"candidates": ["tree", "lightgbm", "crashing"], "weights": [1, 2]},
    }
    expected_choice, expected_scores = compute_choice_and_scores(make_mixed_table(), **options)
    choice, scores = compute_choice_and_scores(
        make_mixed_table(), **options, compute={"scheduler": scheduler_address}
    )
    assert (tmp_path / "crashed").exists()
    assert choice == expected_choice
    pd.testing.assert_frame_equal(scores, expected_scores, check_exact=True)


def test_train_detector_unreachable_scheduler_raises_machine_error(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.socket() as bound_socket:  # It never listens, so connections are refused.
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        with pytest.raises(MachineError, match=f"scheduler at {address}"):
            train_job(make_mixed_table(), compute={"scheduler": address})


def test_sample_on_cluster_writes_same_file_as_locally(scheduler_address, tmp_path):
    arguments = (
        "sample",
        get_shared_run("plain"),
        write_csv(make_table(2000), tmp_path / "t.csv"),
        "--size",
        50,
    )
    invoke_cli(*arguments, "--output", tmp_path / "local.csv")
    invoke_cli(
        *arguments, "--output", tmp_path / "dask.csv", "--set", f"compute.scheduler={scheduler_address}"
    )
    assert (tmp_path / "dask.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
