"""Helpers that run one job repeatedly on synthetic tables."""

import numpy as np
import pandas as pd

from tests.factories import write_csv
from tests.helpers import SCORE_ONLY_OPTIONS, run_fast_job


def make_night_table(seed, *, separation=3.0, vendor_separation=0.5, row_count=2000):
    """Return new rows, half of them attacks. Each separation is in standard deviations of one score."""
    rng = np.random.default_rng(seed)
    is_attack = np.arange(row_count) % 2 == 1
    features = {name: rng.normal(size=row_count) + is_attack * separation / 2 for name in "abcd"}
    return pd.DataFrame(
        {
            "name": [f"item-{seed}-{index}" for index in range(row_count)],
            **features,
            "vendor": rng.normal(size=row_count) + is_attack * vendor_separation,
            "verdict": np.where(is_attack, "attack", "benign"),
        }
    ).round(5)


def run_night(directory, frame, *settings, baseline="champion", is_score_only=False):
    settings = [*settings, *([f"gate.no_worse_than={baseline}"] if baseline else [])]
    if not any(setting.startswith("data.") for setting in settings) and not is_score_only:
        settings.append("data.drop=vendor")
    options = [part for setting in settings for part in ("--set", setting)]
    path = write_csv(frame, directory / "t.csv")
    return run_fast_job(path, *options, *(SCORE_ONLY_OPTIONS if is_score_only else ()))


def read_links(job_directory):
    return {path.name: path.readlink().name for path in job_directory.iterdir() if path.is_symlink()}


def get_reference_name(result):
    return (result.record["baseline"]["reference_run"] or {}).get("run")
