"""Factories for synthetic tables, key pairs and published runs."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from tests.helpers import SCORE_ONLY_OPTIONS, build_run_arguments, run_cli_subprocess, run_fast_job

RUN_KINDS = ("plain", "signed", "score_only", "multiclass", "multiclass_with_benign")

_shared_runs_directory = tempfile.TemporaryDirectory(prefix="reportgen-tests-")


def make_table(row_count=600, seed=0, separation=1.2, classes=("benign", "attack")):
    """Return a table whose class means are `separation` standard deviations apart in `a` and `b`."""
    rng = np.random.default_rng(seed)
    class_indices = rng.integers(len(classes), size=row_count)
    return pd.DataFrame(
        {
            "name": [f"item-{seed}-{index}" for index in range(row_count)],
            "a": (rng.normal(size=row_count) + separation * class_indices).round(5),
            "b": (rng.normal(size=row_count) + separation * class_indices).round(5),
            "port": rng.choice(["web", "mail", "dns"], row_count),
            "vendor": (rng.normal(size=row_count) * 10 + 50 + 12 * class_indices).round(),
            "verdict": np.array(classes)[class_indices],
        }
    )


def write_csv(frame, path):
    frame.to_csv(path, index=False)
    return path


def make_key_pair(directory):
    """Write an Ed25519 key pair with OpenSSL and return (private key path, public key path)."""
    private_path, public_path = directory / "private.pem", directory / "public.pem"
    subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", private_path], check=True)
    subprocess.run(["openssl", "pkey", "-in", private_path, "-pubout", "-out", public_path], check=True)
    return private_path, public_path


@cache
def get_shared_run(kind):
    """Return a cached, read-only run directory. Its input is `parents[2] / "table.csv"`.

    `kind` is one of RUN_KINDS. Only the "signed" run has real reports; the others use StubRenderer.
    """
    assert kind in RUN_KINDS, kind
    directory = Path(_shared_runs_directory.name) / kind
    directory.mkdir(exist_ok=True)
    is_multiclass = kind in ("multiclass", "multiclass_with_benign")
    frame = make_table(classes=("benign", "=worm", "spy")) if is_multiclass else make_table()
    table_path = write_csv(frame, directory / "table.csv")
    if kind == "signed":
        private_path, _ = make_key_pair(directory)
        arguments = build_run_arguments(table_path, "--set", f"signing.key={private_path}")
        return run_cli_subprocess(*arguments).run_directory
    options = {"score_only": SCORE_ONLY_OPTIONS, "multiclass_with_benign": ("--set", "data.benign=benign")}
    return run_fast_job(table_path, *options.get(kind, ())).run_directory


def copy_run(run_directory, parent_directory, with_ledger=False):
    parent_directory.mkdir(exist_ok=True)
    if with_ledger:
        shutil.copy(run_directory.parent / "ledger.jsonl", parent_directory)
    return Path(shutil.copytree(run_directory, parent_directory / run_directory.name))
