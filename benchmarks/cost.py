"""Avoidable cost on the public tables. Every tool gets the same training and test rows."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.markdown import ResultRow
from benchmarks.peer_runner import load_or_compute_result, run_peer
from benchmarks.reportgen_runner import measure_job
from benchmarks.tables import HELD_OUT_TABLES, TABLE_LOADERS, write_split_files

SEED_COUNT = 5
PEER_ENVIRONMENTS = {"textbook": "skore", "glue": "skore", "flaml": "flaml"}


def _run_reportgen(train_path: Path, test_path: Path, seed: int) -> dict[str, Any]:
    """Return the test confusion counts and the wall time in seconds."""
    measurement, run_directory = measure_job(
        train_path, "--label", "label", "--test", test_path, "--set", f"seed={seed}"
    )
    record = json.loads((run_directory / "record.json").read_text())
    return record["test"]["chosen"] | {"seconds": measurement.seconds}


def _compute_avoidable_cost(results: pd.DataFrame) -> float:
    """Return the daily cost of false negatives and false positives in the default scenario.

    The counts in `results` are pooled over seeds. Zero errors count as 0.5 false positives, because the
    geometric mean is undefined at zero.
    """
    tp, fp, fn, tn = results[["tp", "fp", "fn", "tn"]].sum()
    return 50 * 5000 * fn / (tp + fn) + 9950 * 20 * (fp if fp + fn else 0.5) / (fp + tn)


def _compute_ratios(results: pd.DataFrame) -> dict[str, float]:
    """Return each peer's cost divided by reportgen's on the same seeds, and the time ratio to FLAML."""
    reportgen_results, ratios = results[results["tool"] == "reportgen"], {}
    for peer in PEER_ENVIRONMENTS:
        peer_results = results[results["tool"] == peer]
        paired_results = reportgen_results[reportgen_results["seed"].isin(peer_results["seed"])]
        ratios[peer] = _compute_avoidable_cost(peer_results) / _compute_avoidable_cost(paired_results)
    seconds = results.groupby("tool")["seconds"].median()
    return ratios | {"Time / FLAML's": seconds["reportgen"] / seconds["flaml"]}


def _run_tools(table: str, data_directory: Path, flaml_seed_count: int) -> Iterator[dict[str, Any]]:
    for seed in range(SEED_COUNT):
        train_path, test_path = write_split_files(table, seed, data_directory)
        yield _run_reportgen(train_path, test_path, seed) | {"tool": "reportgen", "seed": seed}
        for peer, environment in PEER_ENVIRONMENTS.items():
            if peer != "flaml" or seed < flaml_seed_count:
                compute = partial(run_peer, environment, f"{peer}_job.py", train_path, test_path, seed)
                yield load_or_compute_result(f"{peer}-{table}-{seed}", compute) | {"tool": peer, "seed": seed}


def run_suite(data_directory: Path, flaml_seed_count: int = SEED_COUNT) -> Iterator[ResultRow]:
    ratios = {}
    for table in TABLE_LOADERS:
        results = pd.DataFrame(_run_tools(table, data_directory, flaml_seed_count))
        ratios[table] = pd.Series(_compute_ratios(results))
        cost = _compute_avoidable_cost(results[results["tool"] == "reportgen"])
        yield {"Table": table, "reportgen's cost": f"{cost:,.0f}", **ratios[table].map("{:.2f}".format)}
    for name, tables in (("all", list(TABLE_LOADERS)), ("held out", list(HELD_OUT_TABLES))):
        means = np.exp(np.log(pd.DataFrame(ratios)[tables]).mean(axis=1))
        yield {"Table": f"Geometric mean, {name}", "reportgen's cost": "", **means.map("{:.2f}".format)}
