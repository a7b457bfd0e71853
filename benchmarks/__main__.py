"""Run the benchmark suites and print each as a Markdown table."""

import argparse
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import (
    backtest,
    commands,
    cost,
    coverage,
    detectors,
    gate,
    guarantees,
    monitoring,
    sampling,
    scale,
    speed,
    text,
)
from benchmarks.markdown import ResultRow, print_table
from benchmarks.paths import CACHE_DIRECTORY, RUNS_DIRECTORY

SUITES: dict[str, Callable[[argparse.Namespace], Iterator[ResultRow]]] = {
    "speed": lambda options: speed.run_suite(options.data.resolve()),
    "cost": lambda options: cost.run_suite(options.data.resolve(), options.flaml_seeds),
    "scale": lambda options: scale.run_suite(),
    "commands": lambda options: commands.run_suite(options.data.resolve()),
    "guarantees": lambda options: guarantees.run_suite(),
    "coverage": lambda options: coverage.run_suite(),
    "text": lambda options: text.run_suite(options.data.resolve()),
    "sampling": lambda options: sampling.run_suite(),
    "detectors": lambda options: detectors.run_suite(),
    "backtest": lambda options: backtest.run_suite(),
    "monitoring": lambda options: monitoring.run_suite(),
    "gate": lambda options: gate.run_suite(),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; all by default")
    parser.add_argument("--data", type=Path, default=Path("data/raw"), help="directory of the public tables")
    parser.add_argument("--fresh", action="store_true", help="discard the peers' cached results")
    parser.add_argument(
        "--flaml-seeds", type=int, default=cost.SEED_COUNT, help="number of FLAML seeds; nine minutes each"
    )
    options = parser.parse_args()
    if unknown_suites := set(options.suites) - set(SUITES):
        parser.error(f"unknown suite: {', '.join(sorted(unknown_suites))}. Choose from {', '.join(SUITES)}.")
    if options.fresh:
        shutil.rmtree(CACHE_DIRECTORY, ignore_errors=True)
    for name in options.suites or SUITES:
        print(f"\n## {name}\n")
        print_table(SUITES[name](options))
        shutil.rmtree(RUNS_DIRECTORY, ignore_errors=True)


if __name__ == "__main__":
    main()
