"""Factories for small synthetic tables, and shortcuts for loading them."""

import numpy as np
import pandas as pd

from reportgen.dataset.loader import load_dataset
from reportgen.dataset.preparation import DefaultPreparation, TextbookPreparation
from reportgen.schema.job import Job

SCORE_ONLY = {"models": {"candidates": []}}
TEXTBOOK = {"selection": {"protocol": "textbook"}}
STRATEGIES = {"cost": DefaultPreparation(), "textbook": TextbookPreparation()}


def make_table(row_count=1000, seed=0, attack_fraction=0.4):
    """Return three numeric features that overlap between the classes, a category and a 0/1 label."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(row_count) < attack_fraction).astype(int)
    numbers = {name: np.round(rng.normal(labels, 1), 4) for name in "abc"}
    return pd.DataFrame({**numbers, "proto": rng.choice(["tcp", "udp", "icmp"], row_count), "label": labels})


def make_coarse_table(row_count=2000, seed=0):
    """Return eight binary features, so that distinct events often have equal rows."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=row_count)
    flags = {f"flag{index}": (rng.random(row_count) < 0.35 + 0.3 * labels).astype(int) for index in range(8)}
    return pd.DataFrame({**flags, "label": labels})


def make_scored_table(row_count=1000):
    frame = make_table(row_count)
    return frame.assign(vendor=np.round(50 + 10 * frame.a, 3))


def make_relabeled_table(attack_value, benign_value, row_count=400):
    frame = make_table(row_count)
    return frame.assign(label=[attack_value if is_attack else benign_value for is_attack in frame.label])


def make_class_table(counts):
    """Return a table with `counts[name]` consecutive rows of each label."""
    frame = make_table(sum(counts.values()))
    return frame.assign(label=np.repeat(list(counts), list(counts.values())))


def make_dates(day_offsets, start="2025-01-01"):
    return (pd.Timestamp(start) + pd.to_timedelta(day_offsets, unit="D")).strftime("%Y-%m-%d")


def load_job(settings, frame=None, test_frame=None, baseline_schema=None, pins=None):
    job = Job.model_validate(settings)
    strategy = STRATEGIES[job.selection.protocol]
    return load_dataset(job, strategy, frame, test_frame, baseline_schema=baseline_schema, pins=pins)


def load_frame(frame, test_frame=None, job=None, baseline_schema=None, pins=None, **data_settings):
    """Load `frame` with the [data] keys `data_settings` and the other job sections in `job`."""
    settings = {"data": {"label": "label", **data_settings}, **(job or {})}
    return load_job(settings, frame, test_frame, baseline_schema, pins)


def get_test_rows(dataset):
    return set(dataset.samples.row_index[dataset.is_test].tolist())


def get_check(dataset, code):
    return next(check for check in dataset.checks if check.code == code)


def make_timestamps(row_count, seed=0):
    """Return distinct ISO timestamps within one year, in random order."""
    seconds = np.random.default_rng(seed).choice(365 * 86_400, row_count, replace=False)
    return (pd.Timestamp("2025-01-01") + pd.to_timedelta(seconds, unit="s")).astype(str)


def make_host_table(host_count=200, rows_per_host=10, seed=0):
    """Return hosts whose rows are near copies of one row, in random order, with the address `src_ip`."""
    hosts = make_table(host_count, seed).assign(
        src_ip=[f"10.0.{i // 250}.{i % 250}" for i in range(host_count)]
    )
    frame = hosts.loc[hosts.index.repeat(rows_per_host)].sample(frac=1, random_state=seed, ignore_index=True)
    noise = np.random.default_rng(seed).normal(0, 0.05, (len(frame), 3))
    frame[["a", "b", "c"]] = (frame[["a", "b", "c"]] + noise).round(4)
    return frame


def has_one_fold_per_key(dataset, keys):
    """Return whether the rows with equal `keys`, one per retained row, share a fold."""
    return bool((pd.Series(dataset.fold).groupby(np.asarray(keys)).nunique() == 1).all())
