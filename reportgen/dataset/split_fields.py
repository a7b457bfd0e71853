"""The `Samples` and `DataSummary` fields that describe the split, and how the rows depend on each other."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from reportgen.dataset.columns.cases import encode_cases
from reportgen.dataset.columns.periods import compute_yearly_losses, encode_periods, extract_years
from reportgen.dataset.columns.times import convert_to_seconds
from reportgen.dataset.container import TEST_FOLD
from reportgen.dataset.splitting.duplicates import get_recurring_mask
from reportgen.dataset.splitting.partition import Partition
from reportgen.dataset.splitting.units import find_case_representatives, find_distinct_rows, get_unit_keys
from reportgen.dataset.tables import LabeledTable, TableLayout
from reportgen.metrics.cases import aggregate_cases
from reportgen.metrics.rates import estimate_rate
from reportgen.metrics.samples import Prediction, Samples
from reportgen.schema.dataset import RoleColumn, SplitSize
from reportgen.schema.job import Job
from reportgen.schema.metrics import ConfidenceInterval


@dataclass(frozen=True)
class Fields:
    """Keyword arguments of `Samples` and of `DataSummary`."""

    samples: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)


class SplitFieldBuilder:
    """Each method derives the fields of one aspect of `table`, which is compacted."""

    def __init__(self, job: Job, table: LabeledTable, layout: TableLayout, partition: Partition) -> None:
        self.job, self.table, self.layout, self.partition = job, table, layout, partition
        self.rows = table.metadata.frame
        self.is_test = self.rows["fold"].to_numpy() == TEST_FOLD
        self.is_attack = self.rows["attack"].to_numpy()

    def list_fields(self) -> list[Fields]:
        return [
            self._describe_split(),
            self._describe_roles(),
            self._encode_clusters(),
            self._find_shared_rows(),
            self._encode_times(),
        ]

    def _describe_split(self) -> Fields:
        rows, sources, splitter = self.rows, self.table.sources, self.partition.splitter
        counted_columns = rows[rows.columns.intersection(["attack", "time", "case"])]
        if "group" in rows:
            counted_columns = counted_columns.assign(group=get_unit_keys(rows, use_groups=True))
        return Fields(
            {"row_index": rows["row"].to_numpy(), "fold": rows["fold"].to_numpy()},
            {
                "sources": sources,
                "synthetic": sources[0].origin == "demo",
                "rows_read": sum(source.rows for source in sources),
                "rows_set_aside": dict(self.table.metadata.excluded_counts),
                "coarse": self.partition.is_coarse,
                "split": "given" if splitter.has_external_test else splitter.method,
                "is_split_by_time": splitter.method == "time",
                "holdout_only": self.partition.holdout_only,
                "development": _measure_split(counted_columns[~self.is_test]),
                "test": _measure_split(counted_columns[self.is_test]),
                "better_split": self.partition.plan.better_split,
                "pins": self.partition.pins,
            },
        )

    def _describe_roles(self) -> Fields:
        roles, obstacles = self.layout.roles, self.partition.plan.obstacles
        summary: dict[str, Any] = {
            role: RoleColumn(column=column, is_detected=role in roles.detected, obstacle=obstacles.get(role))
            for role, column in roles.columns.items()
            if role in ("group", "time", "weight")
        }
        summary |= {"case_columns": roles.cases, "case_window": self.job.data.case_window_size}
        samples = {role: self.rows[role].to_numpy() for role in ("weight", "damage") if role in self.rows}
        return Fields(samples, summary)

    def _encode_clusters(self) -> Fields:
        """Codes follow first occurrence, so an external test table shifts none."""
        rows, samples = self.rows, {}
        is_recurring = get_recurring_mask(rows)
        copy_count = int(np.sum(~find_distinct_rows(rows) & ~is_recurring))
        if "case" in rows:
            samples["case"] = encode_cases(rows["case"].to_numpy())
        if {"group", "case", "cluster_key"} & set(rows):
            codes, keys = pd.factorize(get_unit_keys(rows, use_groups=True, copy_column="cluster_key"))
            if "group" in rows or len(keys) < len(rows):
                samples["cluster"] = codes
        return Fields(
            samples, {"clustered_duplicate_rows": copy_count, "recurring_rows": int(is_recurring.sum())}
        )

    def _find_shared_rows(self) -> Fields:
        rows, is_external = self.rows, self.partition.splitter.has_external_test
        if not is_external and "copy_key" not in rows:
            return Fields()
        has_patterns = self.partition.is_trained and "copy_key" in rows
        keys = rows["content_hash" if has_patterns else "fingerprint"]
        is_shared = np.zeros(len(rows), bool)
        is_shared[self.is_test] = keys[self.is_test].isin(keys[~self.is_test])
        if not is_external and not is_shared.any():
            return Fields()
        return Fields({"is_shared": is_shared}, {"shared_test_rows": int(is_shared.sum())})

    def _encode_times(self) -> Fields:
        if "time" not in self.rows or (times := self.rows["time"]).isna().all():
            return Fields()
        is_split_by_time = self.partition.splitter.method == "time"
        samples: dict[str, Any] = {}
        summary: dict[str, Any] = {"is_time_numeric": self.layout.is_time_numeric}
        if is_split_by_time or ("case" in self.rows and self.layout.roles.is_time_evident):
            samples["time"] = convert_to_seconds(times.to_numpy())
        if is_split_by_time:
            samples["period"], summary["periods"] = encode_periods(times.to_numpy(), self.is_test)
        if self.layout.is_time_numeric:
            return Fields(samples, summary)
        summary["date_column"] = self.layout.roles.columns["time"]
        summary["newest_date"] = _convert_to_datetime(times.max())
        if "damage" in self.rows:
            samples["year"] = years = extract_years(times)
            damage = self.rows["damage"].to_numpy()
            summary["yearly_losses"] = compute_yearly_losses(years, damage, self.is_attack)
        return Fields(samples, summary)


def merge_fields(fields: list[Fields]) -> tuple[Samples, dict[str, Any]]:
    """Return the samples, and the keyword arguments of `DataSummary`."""
    samples = Samples(**{name: value for entry in fields for name, value in entry.samples.items()})
    return samples, {name: value for entry in fields for name, value in entry.summary.items()}


def estimate_attack_share(samples: Samples, confidence: float) -> ConfidenceInterval | None:
    """Return the weighted share of attacks among the rows or cases of `samples`; None if it is 0 or 1."""
    units = aggregate_cases(samples.with_prediction(Prediction(np.zeros(len(samples)))))
    share = estimate_rate(units, units.is_attack, confidence=confidence)
    return share if share is not None and 0 < share.value < 1 else None


def _measure_split(rows: pd.DataFrame) -> SplitSize:
    attack_count = int(rows["attack"].sum())
    has_dates = "time" in rows and rows["time"].dtype.kind == "M"
    cases = rows["attack"][find_case_representatives(rows)] if "case" in rows else None
    return SplitSize(
        rows=len(rows),
        attacks=attack_count,
        benign=len(rows) - attack_count,
        groups=rows["group"].nunique() if "group" in rows else None,
        cases=None if cases is None else len(cases),
        attack_cases=None if cases is None else int(cases.sum()),
        first_date=_convert_to_datetime(rows["time"].min()) if has_dates else None,
        last_date=_convert_to_datetime(rows["time"].max()) if has_dates else None,
    )


def _convert_to_datetime(timestamp: pd.Timestamp) -> datetime | None:
    return None if pd.isna(timestamp) else timestamp.to_pydatetime(warn=False).replace(tzinfo=UTC)
