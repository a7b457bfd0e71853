"""Assemble a partitioned table into a `Dataset`, with its summary and checks."""

from dataclasses import replace
from typing import override

import numpy as np
import pandas as pd

from reportgen.dataset.checks.base import CheckContext
from reportgen.dataset.checks.drift import find_drifted_columns
from reportgen.dataset.checks.registry import run_checks
from reportgen.dataset.columns.classes import POOLED_CLASS_NAME
from reportgen.dataset.columns.existing_detector import add_existing_detector
from reportgen.dataset.columns.features import count_unseen_category_rows
from reportgen.dataset.columns.row_metadata import get_slice_column
from reportgen.dataset.columns.slices import encode_slice, pool_slice_values
from reportgen.dataset.container import TEST_FOLD, Dataset
from reportgen.dataset.parsing.matrix import count_missing_cells
from reportgen.dataset.preparation import PreparationStrategy
from reportgen.dataset.schema import DatasetSchema
from reportgen.dataset.split_fields import Fields, SplitFieldBuilder, estimate_attack_share, merge_fields
from reportgen.dataset.splitting.duplicates import get_recurring_mask
from reportgen.dataset.splitting.partition import Partition
from reportgen.dataset.splitting.planning import has_disjoint_class_periods
from reportgen.dataset.splitting.units import get_unit_keys
from reportgen.dataset.tables import LabeledTable, TableLayout
from reportgen.schema.dataset import ColumnExclusion, DataSummary
from reportgen.schema.job import Job

_MAX_DRIFTED_COLUMNS = 10


def build_dataset(
    job: Job, strategy: PreparationStrategy, table: LabeledTable, layout: TableLayout, partition: Partition
) -> Dataset:
    """Build the dataset from `table`, which is the result of `LabeledTable.compact_rows`."""
    rows, features, selection = table.metadata.frame, table.features, layout.selection
    drift = find_drifted_columns(features, _get_drift_rows(rows))
    samples, summary = merge_fields(DatasetFieldBuilder(job, table, layout, partition).list_fields())
    if layout.has_weights:
        development = samples.select(np.asarray(samples.fold != TEST_FOLD))
        summary["weighted_attack_share"] = estimate_attack_share(development, job.selection.confidence)
    data_summary = DataSummary(
        **summary,
        coerce_numeric=strategy.coerce_numeric,
        drifted_columns=list(drift or {})[:_MAX_DRIFTED_COLUMNS],
    )
    samples, data_summary = add_existing_detector(
        job, rows, layout.roles.scores, samples, data_summary, detects_sampling=strategy.detects_sampling
    )
    has_baseline = table.baseline_features is not None
    dataset = Dataset(
        features=features,
        samples=samples,
        fingerprint=rows["fingerprint"].to_numpy(),
        schema=DatasetSchema.from_summary(data_summary),
        summary=data_summary,
        checks=[],
        group_fingerprint=get_unit_keys(rows, use_groups=True) if partition.splitter.uses_groups else None,
        ids=rows.get("id"),
        post_triage_features=table.post_triage_features,
        baseline_features=table.baseline_features,
        baseline_fingerprint=rows["baseline_fingerprint"].to_numpy() if has_baseline else None,
    )
    context = CheckContext(
        job=job,
        dataset=dataset,
        selection=selection,
        leakage=partition.leakage,
        drift=drift,
        non_numeric_counts={
            name: count for name, count in table.non_numeric_counts.items() if name in features
        },
        ignored_row_count=table.ignored_row_count,
        undecided_counts=table.labels.undecided_counts,
        retained_duplicate_count=(
            0 if partition.is_coarse else strategy.count_retained_duplicates(features, selection)
        ),
        unseen_class_counts=_count_unseen_classes(table) if partition.classes else {},
        is_recurring=get_recurring_mask(rows),
        has_disjoint_periods=has_disjoint_class_periods(rows) if "time" in rows else None,
    )
    return replace(dataset, checks=run_checks(context))


class DatasetFieldBuilder(SplitFieldBuilder):
    """Adds the fields of the columns, labels and slices."""

    @override
    def list_fields(self) -> list[Fields]:
        return [
            *super().list_fields(),
            self._describe_columns(),
            self._describe_labels(),
            self._encode_classes(),
            self._encode_slices(self.is_test),
        ]

    def _describe_columns(self) -> Fields:
        selection, features = self.layout.selection, self.table.features
        empty_column_count = list(selection.excluded.values()).count(ColumnExclusion.EMPTY)
        detected_columns = [*self.partition.leakage.leaks, *selection.identifiers]
        return Fields(
            summary={
                "features": list(selection.feature_types),
                "feature_types": selection.feature_types,
                "excluded": selection.excluded,
                "unshared_columns": self.layout.unshared_columns,
                "suspected_columns": [name for name in detected_columns if name in selection.excluded],
                "missing_cells": count_missing_cells(features) + empty_column_count * len(features),
                "unseen_category_rows": count_unseen_category_rows(features, self.is_test),
            }
        )

    def _describe_labels(self) -> Fields:
        def list_names(mask: np.ndarray) -> list[str]:
            counts = self.rows["label"][mask].value_counts()
            return [self.table.labels.names[key] for key in counts.index[counts > 0]]

        return Fields(
            {"is_attack": self.is_attack},
            {
                "label": self.layout.roles.label,
                "attack_values": list_names(self.is_attack),
                "benign_values": list_names(~self.is_attack),
            },
        )

    def _encode_classes(self) -> Fields:
        classes, keys, names = self.partition.classes, self.rows["label"], self.table.labels.names
        if classes is None:
            return Fields()
        pooled_names = [names[key] for key in sorted(set(keys.unique()) - set(classes.keys))]
        return Fields(
            {"class_index": classes.encode_labels(keys)},
            {
                "classes": [names[key] for key in classes.keys]
                + ([POOLED_CLASS_NAME] if pooled_names else []),
                "benign_class": classes.benign_code,
                "pooled_classes": pooled_names,
            },
        )

    def _encode_slices(self, is_test: np.ndarray) -> Fields:
        """If several label values were mapped to two classes, those values are the first slice."""
        roles, keys = self.layout.roles, self.rows["label"]
        has_label_slice = not self.layout.encoding.is_multiclass and keys.nunique() > 2
        slices = [
            encode_slice(name, self.rows[get_slice_column(index)], is_test)
            for index, name in enumerate(roles.slices)
            if not (has_label_slice and name == roles.label)
        ]
        if has_label_slice:
            codes, texts = (
                keys.cat.codes.to_numpy(),
                [self.table.labels.names[k] for k in keys.cat.categories],
            )
            slices.insert(0, pool_slice_values(roles.label or "label", codes, texts, is_test))
        return Fields({"slices": [codes for codes, _ in slices]}, {"slices": [names for _, names in slices]})


def _get_drift_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that `find_drifted_columns` reads, with the sampling unit as `group`."""
    drift_rows = rows[["fingerprint", "attack", "fold"]]
    if not {"group", "case", "cluster_key"} & set(rows):
        return drift_rows
    return drift_rows.assign(group=get_unit_keys(rows, use_groups=True, copy_column="cluster_key"))


def _count_unseen_classes(table: LabeledTable) -> dict[str, int]:
    """Return the row count of each label that occurs in test rows only."""
    keys, is_test = table.metadata.frame["label"], table.metadata.frame["fold"].to_numpy() == TEST_FOLD
    counts = keys[is_test & ~keys.isin(keys[~is_test].unique())].value_counts()
    return {table.labels.names[key]: row_count for key, row_count in counts.items() if row_count}
