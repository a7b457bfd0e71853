"""Compares two runs' test results, with a significance test for each change."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.console import align_columns
from reportgen.exceptions import InputError
from reportgen.history.differences import describe_differences, has_same_inputs
from reportgen.history.key_metrics import KEY_METRICS, extract_key_metrics
from reportgen.history.significance import PairedSamples, compute_changes
from reportgen.metrics.cases import aggregate_cases, get_case_indices
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.record import MetricChange, PreviousRunComparison, Record
from reportgen.store.layout import LATEST_EVALUATION_LINK, LATEST_LINK, SCORES_FILE
from reportgen.store.reader import StoredRun, open_run
from reportgen.store.score_table import deserialize_score_table

logger = logging.getLogger(__name__)

TOPIC_TITLES = {"data": "Data", "job": "Job settings", "versions": "Software", "choice": "Detector"}


@dataclass(frozen=True)
class RunComparison:
    before: Record
    after: Record
    changes: list[MetricChange]
    is_paired: bool

    def to_dict(self) -> dict[str, Any]:
        return {
            "before": self.before.run,
            "after": self.after.run,
            "same_test_rows": self.is_paired,
            "differences": describe_differences(self.before, self.after),
            "changes": [
                change.model_dump(exclude={"significant"}) | {"beyond_noise": change.significant}
                for change in self.changes
            ],
        }

    def format_lines(self) -> list[str]:
        lines = [f"Changes from run {self.before.run} to run {self.after.run}"]
        for topic, sentences in describe_differences(self.before, self.after).items():
            lines += ["", f"{TOPIC_TITLES[topic]}:", *(f"  {text}" for text in sentences or ["No change."])]
        basis = "the same test rows" if self.is_paired else "its own test rows"
        table = align_columns([["", "Before", "After", ""], *map(self._format_change, self.changes)])
        table = table if self.changes else ["The runs have no metric in common."]
        return [
            *lines,
            "",
            f"The detector that each run chose, on {basis}:",
            *(f"  {line}" for line in table),
        ]

    def _format_change(self, change: MetricChange) -> list[str]:
        metric = KEY_METRICS[change.key]
        cells = [
            metric.format_value(extract_key_metrics(record)[change.key], record.job.costs.currency)
            for record in (self.before, self.after)
        ]
        direction = "higher" if change.after > change.before else "lower"
        verdict = f"{direction}, by more than chance" if change.significant else "the change could be chance"
        if not change.same_assumptions:
            verdict = f"{direction}, but under different assumptions"
        return [metric.title, *cells, "no change" if change.before == change.after else verdict]


def compare_runs(before: Path, after: Path) -> RunComparison:
    old_run, new_run = open_run(before), open_run(after)
    can_pair = has_same_inputs(old_run.record.data, new_run.record.data) and new_run.has_file(SCORES_FILE)
    score_table = deserialize_score_table(new_run.read_verified(SCORES_FILE)) if can_pair else None
    return _build_comparison(old_run, new_run.record, score_table)


def compare_with_previous_run(
    job_directory: Path, record: Record, score_table: pd.DataFrame
) -> PreviousRunComparison | None:
    """Compare `record` with the job's last run of its kind. Return None if that run is absent or unreadable.

    An evaluation is compared only with one of the same detector.
    """
    link_name = LATEST_EVALUATION_LINK if record.monitoring else LATEST_LINK
    try:
        previous_run = open_run(job_directory / link_name)
        if _get_evaluated_run(previous_run.record) != _get_evaluated_run(record):
            return None
        comparison = _build_comparison(previous_run, record, score_table)
    except (InputError, OSError) as error:
        logger.info("No comparison with a previous run: %s", error)
        return None
    previous = comparison.before
    return PreviousRunComparison(
        run=previous.run,
        created=previous.created,
        differences=[text for texts in describe_differences(previous, record).values() for text in texts],
        changes=comparison.changes,
    )


def _get_evaluated_run(record: Record) -> tuple[str, bool] | None:
    if record.monitoring is None:
        return None
    return record.monitoring.source.run, record.monitoring.source.is_existing


def _build_comparison(old_run: StoredRun, after: Record, score_table: pd.DataFrame | None) -> RunComparison:
    pair = None if score_table is None else _pair_test_rows(old_run, after, score_table)
    return RunComparison(
        old_run.record, after, compute_changes(old_run.record, after, pair), pair is not None
    )


def _pair_test_rows(old_run: StoredRun, after: Record, score_table: pd.DataFrame) -> PairedSamples | None:
    """Return both runs' test samples if they are the same rows with the same labels, weights and cases."""
    old_data, new_data = old_run.record.data, after.data
    has_same_split = (old_data.classes, old_data.test.rows) == (new_data.classes, new_data.test.rows)
    if not (has_same_split and has_same_inputs(old_data, new_data) and old_run.has_file(SCORES_FILE)):
        return None
    old, new = (
        ScoredSamples.from_columns(table[table["split"] == "test"].sort_values("row"))
        for table in (deserialize_score_table(old_run.read_verified(SCORES_FILE)), score_table)
    )
    columns = ((one.row_index, one.is_attack, one.get_weights(), get_case_indices(one)) for one in (old, new))
    is_same = all(map(np.array_equal, *columns, strict=True))
    return PairedSamples(aggregate_cases(old), aggregate_cases(new)) if is_same else None
