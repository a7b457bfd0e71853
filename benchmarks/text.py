"""Learning from text: ROC area, avoidable cost and scale. Every tool gets the same training and test rows."""

import json
import resource
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.markdown import ResultRow
from benchmarks.paths import TABLES_DIRECTORY
from benchmarks.peer_runner import load_or_compute_result, run_peer
from benchmarks.peers.common import ALERT_COST, ATTACKS_PER_DAY, BENIGN_PER_DAY, MISS_COST
from benchmarks.reportgen_runner import measure_job
from benchmarks.text_tables import (
    add_numbers,
    generate_messages,
    generate_unspaced_messages,
    generate_urls,
    load_dga,
)

TRAINING_FRACTION = 0.6  # A large test set makes small differences measurable.
URL_COUNT = 1_000_000


def _write_split(name: str, table: pd.DataFrame) -> tuple[Path, Path]:
    TABLES_DIRECTORY.mkdir(parents=True, exist_ok=True)
    paths = TABLES_DIRECTORY / f"{name}-train.csv", TABLES_DIRECTORY / f"{name}-test.csv"
    splits = train_test_split(table, train_size=TRAINING_FRACTION, stratify=table["label"], random_state=0)
    for split, path in zip(splits, paths, strict=True):
        split.to_csv(path, index=False)
    return paths


def _run_reportgen(name: str, table: pd.DataFrame) -> dict[str, Any]:
    """Return the `test` section of the record."""
    train_path, test_path = _write_split(name, table)
    _, run_directory = measure_job(train_path, "--label", "label", "--test", test_path)
    return json.loads((run_directory / "record.json").read_text())["test"]


def _run_peer(script: str, name: str, table: pd.DataFrame) -> dict[str, Any]:
    compute = partial(run_peer, "skrub", f"{script}_job.py", *_write_split(name, table), 0)
    return load_or_compute_result(f"{script}-{name}", compute)


def _format_avoidable_cost(counts: dict[str, Any]) -> str:
    """Return the daily cost of false negatives and false positives in the default scenario."""
    miss_rate, fpr = (
        counts["fn"] / (counts["tp"] + counts["fn"]),
        counts["fp"] / (counts["fp"] + counts["tn"]),
    )
    return f"{ATTACKS_PER_DAY * MISS_COST * miss_rate + BENIGN_PER_DAY * ALERT_COST * fpr:,.0f}"


def _make_row(table: str, measure: str, result: str, comparison: str) -> ResultRow:
    return {"Table": table, "Measure": measure, "reportgen": result, "Compared with": comparison}


def measure_roc_areas(data_directory: Path) -> Iterator[ResultRow]:
    rng = np.random.default_rng(0)
    tables = {
        "DGA": load_dga(data_directory),
        "Rare words": generate_messages(rng, 5000),
        "Unspaced Chinese": generate_unspaced_messages(rng, 5000),
    }
    for name, table in tables.items():
        roc_area, peer = _run_reportgen(name, table)["roc_auc"], _run_peer("tfidf", name, table)
        comparison = f"TF-IDF on characters {peer['characters']:.4f}, on words {peer['words']:.4f}"
        yield _make_row(name, "ROC area", f"{roc_area:.4f}", comparison)


def measure_costs(data_directory: Path) -> Iterator[ResultRow]:
    rng = np.random.default_rng(1)
    tables = {
        "DGA and numbers": add_numbers(rng, load_dga(data_directory)),
        "URLs and numbers": add_numbers(rng, generate_urls(rng, 8000, attack_fraction=0.2)),
    }
    for name, table in tables.items():
        variants = {"both": table, "text": table[["text", "label"]], "numbers": table.drop(columns="text")}
        both, text, numbers = (
            _format_avoidable_cost(_run_reportgen(f"{name}-{key}", variant)["chosen"])
            for key, variant in variants.items()
        )
        peer = _format_avoidable_cost(_run_peer("skrub", name, table))
        yield _make_row(
            name, "Avoidable cost", both, f"Text alone {text}, numbers alone {numbers}, skrub {peer}"
        )


def measure_scale() -> Iterator[ResultRow]:
    path = TABLES_DIRECTORY / f"synthetic-urls-{URL_COUNT}.csv"
    if not path.exists():
        TABLES_DIRECTORY.mkdir(parents=True, exist_ok=True)
        generate_urls(np.random.default_rng(2), URL_COUNT).to_csv(path, index=False)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measurement, _ = measure_job(path, "--label", "label", track_memory=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    processor_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    result = f"{measurement.seconds:.0f} s ({processor_seconds:.0f} s of processor time)"
    yield _make_row(f"{URL_COUNT:,} URLs", "Time", result, "Target: 120 s")
    yield _make_row(
        f"{URL_COUNT:,} URLs", "Peak memory", f"{measurement.peak_memory_gib:.2f} GiB", "Target: 4 GiB"
    )


def run_suite(data_directory: Path) -> Iterator[ResultRow]:
    yield from measure_roc_areas(data_directory)
    yield from measure_costs(data_directory)
    yield from measure_scale()
