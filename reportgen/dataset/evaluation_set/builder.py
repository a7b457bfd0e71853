"""Assembles the unseen rows of an evaluation into a `Dataset`, with its summary and checks."""

from dataclasses import replace
from typing import override

import numpy as np
import pandas as pd

from reportgen.dataset.builder import DatasetFieldBuilder
from reportgen.dataset.checks import columns, labels, rows, split
from reportgen.dataset.checks.base import CheckContext, CheckOutcome, CheckPassed, CheckWarning, define_check
from reportgen.dataset.columns.classes import POOLED_CLASS_NAME, ClassEncoding
from reportgen.dataset.columns.existing_detector import add_existing_detector
from reportgen.dataset.columns.label_vocabulary import normalize_label
from reportgen.dataset.columns.slices import POOLED_NAME
from reportgen.dataset.container import Dataset
from reportgen.dataset.evaluation_set.seen_rows import SeenHashes, find_known_input_rows
from reportgen.dataset.parsing.matrix import count_missing_cells
from reportgen.dataset.schema import DatasetSchema
from reportgen.dataset.split_fields import Fields, estimate_attack_share, merge_fields
from reportgen.dataset.splitting.duplicates import get_recurring_mask
from reportgen.dataset.splitting.hashing import find_members
from reportgen.dataset.splitting.leakage import LeakageResult
from reportgen.dataset.splitting.partition import Partition
from reportgen.dataset.splitting.planning import SplitPlan
from reportgen.dataset.splitting.splitters import HashSplitter, Splitter, TimeSplitter
from reportgen.dataset.tables import LabeledTable, TableLayout
from reportgen.formatting import format_count, format_whole_percent, quote_name
from reportgen.schema.dataset import CheckResult, ColumnExclusion, DataSummary, SliceNames
from reportgen.schema.job import Job

# Those that need no training row, in the order of the registry.
_CHECKS = (
    *(labels.check_label_meanings, split.check_unseen_attacks, labels.check_sampling, split.check_test_size),
    *(split.check_time_order, columns.check_existing_scores, rows.check_label_conflicts),
    *(rows.check_excluded_rows, rows.check_duplicates, labels.check_label_source),
    *(columns.check_unshared_columns, columns.check_missing_values),
)


class EvaluationSetBuilder(DatasetFieldBuilder):
    """Derives the fields of the compacted `table`, and takes those that were fitted from `source`."""

    def __init__(self, job: Job, table: LabeledTable, layout: TableLayout, source: DataSummary) -> None:
        # No row is split. The splitter's method only decides whether the rows get times and periods.
        splitter: Splitter = HashSplitter(job.seed, has_external_test=True)
        if "time" in layout.roles.columns and layout.roles.is_time_evident:
            splitter = TimeSplitter(job.seed, has_external_test=True, column=layout.roles.columns["time"])
        is_trained, leakage = bool(job.models.candidates), LeakageResult()
        partition = Partition(
            SplitPlan(splitter), is_trained, source.coarse, None, leakage, source.holdout_only, pins=None
        )
        super().__init__(job, table, layout, partition)
        self._source = source

    def build_dataset(self, seen: SeenHashes, seen_count: int, *, detects_sampling: bool) -> Dataset:
        """Return the dataset. `seen_count` rows were skipped, because their hashes are in `seen`."""
        job, source = self.job, self._source
        samples, fields = merge_fields(self.list_fields())
        if self.layout.has_weights:
            fields["weighted_attack_share"] = estimate_attack_share(samples, job.selection.confidence)
        samples, summary = add_existing_detector(
            job,
            self.rows,
            self.layout.roles.scores,
            samples,
            DataSummary(**fields | {"development": source.development}, coerce_numeric=source.coerce_numeric),
            detects_sampling=detects_sampling,
            frozen=source.existing_detector,
        )
        dataset = Dataset(
            features=self.table.features,
            samples=samples,
            fingerprint=self.rows["fingerprint"].to_numpy(),
            schema=DatasetSchema.from_summary(summary),
            summary=summary,
            checks=[],
            ids=self.rows.get("id"),
        )
        return replace(
            dataset, checks=[self._check_seen_rows(dataset, seen, seen_count), *self._run_checks(dataset)]
        )

    @override
    def _describe_columns(self) -> Fields:
        source, features = self._source, self.table.features
        unused = dict.fromkeys(source.feature_types.keys() - set(features), ColumnExclusion.NOT_TRAINED)
        return Fields(
            summary={
                "features": list(features),
                "feature_types": {name: source.feature_types[name] for name in features},
                "excluded": source.excluded | dict(sorted(unused.items())),
                "unshared_columns": self.layout.unshared_columns,
                "missing_cells": count_missing_cells(features),
            }
        )

    @override
    def _find_shared_rows(self) -> Fields:
        is_shared = self.rows["is_shared"].to_numpy()
        if not is_shared.any():
            return Fields()
        return Fields({"is_shared": is_shared}, {"shared_test_rows": int(is_shared.sum())})

    @override
    def _encode_classes(self) -> Fields:
        source = self._source
        if source.classes is None or not self.layout.encoding.is_multiclass:
            return Fields()
        names = source.classes[:-1] if source.pooled_classes else source.classes
        encoding = ClassEncoding(list(map(normalize_label, names)), source.benign_class)
        pooled_names = [*source.pooled_classes, *self._count_new_classes()]
        return Fields(
            {"class_index": encoding.encode_labels(self.rows["label"])},
            {
                "classes": [*names, *[POOLED_CLASS_NAME] * bool(pooled_names)],
                "benign_class": source.benign_class,
                "pooled_classes": pooled_names,
            },
        )

    @override
    def _encode_slices(self, is_test: np.ndarray) -> Fields:
        fields = super()._encode_slices(np.zeros(len(is_test), bool))
        return replace(fields, summary={"slices": list(map(self._mark_new_values, fields.summary["slices"]))})

    def _mark_new_values(self, names: SliceNames) -> SliceNames:
        """Mark the values that the source's development rows lacked, if it lists all of their values."""
        stored = next((entry for entry in self._source.slices if entry.column == names.column), None)
        if stored is None or POOLED_NAME in stored.values:
            return names
        known = {value for code, value in enumerate(stored.values) if code not in stored.unseen_codes}
        codes = [code for code, value in enumerate(names.values) if value not in {*known, POOLED_NAME}]
        # The bins of a numeric column depend on its rows, so that none may match.
        return names if len(codes) == len(names.values) else names.model_copy(update={"unseen_codes": codes})

    def _count_new_classes(self) -> dict[str, int]:
        if not self.layout.encoding.is_multiclass:
            return {}
        known = set(map(normalize_label, [*self._source.attack_values, *self._source.benign_values]))
        counts = self.rows["label"].value_counts().sort_index()
        return {self.table.labels.names[str(key)]: n for key, n in counts.items() if n and key not in known}

    def _build_context(self, dataset: Dataset) -> CheckContext:
        return CheckContext(
            job=self.job,
            dataset=dataset,
            selection=self.layout.selection,
            leakage=self.partition.leakage,
            drift=None,
            non_numeric_counts={
                name: count
                for name, count in self.table.non_numeric_counts.items()
                if name in dataset.features
            },
            ignored_row_count=self.table.ignored_row_count,
            undecided_counts=self.table.labels.undecided_counts,
            retained_duplicate_count=0,
            unseen_class_counts=self._count_new_classes(),
            is_recurring=get_recurring_mask(self.rows),
            has_disjoint_periods=None,
        )

    def _run_checks(self, dataset: Dataset) -> list[CheckResult]:
        # The base rate averages both splits, and the development rows are not in this table.
        own_rows = replace(
            dataset, summary=dataset.summary.model_copy(update={"development": dataset.summary.test})
        )
        context = self._build_context(dataset)
        results = [check.compute_result(context) for check in _CHECKS]
        return [*results, labels.check_base_rate.compute_result(replace(context, dataset=own_rows))]

    def _check_seen_rows(self, dataset: Dataset, seen: SeenHashes, seen_count: int) -> CheckResult:
        @define_check(
            "seen-rows", title="Rows seen in training", advice="Evaluate on rows from a later period."
        )
        def check_seen_rows(context: CheckContext) -> CheckOutcome:
            detail = "The detector was not trained or selected on any of these rows."
            if seen_count:
                skipped = format_count(seen_count, "row was skipped", "rows were skipped")
                detail = f"{skipped}, because the detector was trained or selected on the same data."
            if context.summary.group and (group_count := self._count_seen_groups(seen)):
                subject = (
                    f"{format_count(group_count, 'value')} of {quote_name(context.summary.group.column)}"
                )
                detail += f" Training included other rows of {subject}, which the original test did not."
            fraction = self._measure_retested_fraction()
            if not fraction:
                return CheckPassed(detail)
            detail += (
                f" Of the evaluated rows, {format_whole_percent(fraction)} are from the run's own tables."
            )
            title = "These rows repeat the original test, so they cannot show a change"
            return CheckWarning(title, detail, is_serious=fraction >= 0.5)

        return check_seen_rows.compute_result(self._build_context(dataset))

    def _count_seen_groups(self, seen: SeenHashes) -> int:
        return int(find_members(pd.unique(self.rows["group"].to_numpy()), seen.groups).sum())

    def _measure_retested_fraction(self) -> float:
        return float(find_known_input_rows(self.rows, self.table.sources, self._source.sources).mean())
