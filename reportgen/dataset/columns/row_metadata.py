"""The per-row values that are not features."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import Self

import numpy as np
import pandas as pd

from reportgen.dataset.columns.labels import ATTACK, MISSING, UNLISTED, LabelColumn, LabelEncoding
from reportgen.dataset.columns.roles import ROLE_PARSERS, ColumnRoles, parse_role_column
from reportgen.dataset.columns.times import parse_times
from reportgen.dataset.columns.unlabelled import reweight_labelled_rows
from reportgen.dataset.columns.weights import parse_weights
from reportgen.dataset.io.reader import RawTable
from reportgen.formatting import format_count, format_list
from reportgen.schema.dataset import RowExclusion
from reportgen.schema.reasons import ROW_EXCLUSION_PHRASES

EVENT_COLUMNS = ["copy_key", "cluster_key", "is_recurring"]  # See `duplicates.identify_events`.


@dataclass(frozen=True)
class RowMetadata:
    """One frame row per retained table row, and the counts of the excluded rows.

    Parsing creates the columns `row` (the index into the table and its features), `label` (the key),
    `attack`, `target` (the code that stratifies), one per role in use, slice and score and, with cases,
    `case` and `window`. `pinned_hash` is the content hash over the pinned columns, if those are not the
    features. Partitioning adds `content_hash`, `fingerprint`, `split` and `fold`; with equal rows
    EVENT_COLUMNS, and with a baseline `baseline_fingerprint`.
    """

    frame: pd.DataFrame
    excluded_counts: Counter[RowExclusion] = field(default_factory=Counter)

    def drop_rows(self, mask: np.ndarray, reason: RowExclusion) -> Self:
        """Return a copy without the rows where `mask` is true, counted under `reason`."""
        if not mask.any():
            return self
        counts = self.excluded_counts + Counter({reason: int(mask.sum())})
        return replace(self, frame=self.frame[~mask], excluded_counts=counts)

    def assign_columns(self, **columns: object) -> Self:
        """Return a copy with `columns` added or replaced. The other columns share their memory."""
        return replace(self, frame=self.frame.assign(**columns))

    def drop_columns(self, names: list[str]) -> Self:
        """Return a copy without those of the columns `names` that exist."""
        return replace(self, frame=self.frame.drop(columns=names, errors="ignore"))

    def add_missing_columns(self, names: Collection[str]) -> Self:
        """Return a copy in which the optional columns among `names` exist, with their default values."""
        fingerprints = self.frame["fingerprint"]
        defaults = {
            "weight": 1.0,
            "copy_key": fingerprints,
            "cluster_key": fingerprints,
            "is_recurring": False,
        }
        missing_names = [name for name in defaults if name in names and name not in self.frame]
        return self.assign_columns(**{name: defaults[name] for name in missing_names})

    def sort_rows(self, column: str) -> Self:
        """Return a copy in stable ascending order of `column`."""
        if self.frame[column].is_monotonic_increasing:
            return self
        return replace(self, frame=self.frame.sort_values(column, kind="stable"))


def format_row_exclusions(counts: Mapping[RowExclusion, int]) -> str:
    """Return each reason with its row count, as in "3 rows (no label)"; "" if `counts` is empty."""
    return format_list(
        f"{format_count(row_count, 'row')} ({ROW_EXCLUSION_PHRASES[reason]})"
        for reason, row_count in counts.items()
    )


def get_slice_column(slice_index: int) -> str:
    """Return the `RowMetadata` column that holds the raw values of a slice."""
    return f"slice_{slice_index}"


def get_score_column(score_index: int) -> str:
    """Return the `RowMetadata` column that holds one column of `data.score`. The name is a hash salt."""
    return f"score_{score_index}" if score_index else "score"


def list_score_columns(rows: pd.DataFrame) -> list[str]:
    """Return the columns of the `RowMetadata` frame `rows` that hold `data.score`, in its order."""
    return list(takewhile(rows.__contains__, map(get_score_column, count())))


def parse_row_metadata(
    table: RawTable,
    roles: ColumnRoles,
    labels: LabelColumn,
    encoding: LabelEncoding,
    *,
    is_time_numeric: bool | None = None,
) -> RowMetadata:
    """Parse the role and slice columns, and exclude the rows with no usable label or a weight of 0."""
    label_codes = encoding.encode_labels(labels)
    is_attack = label_codes == ATTACK
    columns = {
        "row": np.arange(len(label_codes)),
        "label": labels.keys,
        "attack": is_attack,
        "target": labels.keys.codes if encoding.is_multiclass else is_attack.astype(np.int8),
        **{get_slice_column(index): table.frame[name] for index, name in enumerate(roles.slices)},
        **{
            get_score_column(index): parse_role_column(table, "score", name)
            for index, name in enumerate(roles.scores)
        },
        **{
            role: parse_role_column(table, role, name)
            for role, name in roles.columns.items()
            if role in ROLE_PARSERS
        },
    }
    if "time" in roles.columns:
        column = table.frame[roles.columns["time"]]
        columns["time"] = parse_times(column, table.config, is_numeric=is_time_numeric)
    if (weights := parse_weights(table, roles.columns.get("weight"))) is not None:
        columns["weight"] = reweight_labelled_rows(
            table, roles, weights, label_codes != MISSING, columns.get("time")
        )
    metadata = (
        RowMetadata(pd.DataFrame(columns, copy=False))
        .drop_rows(label_codes == MISSING, RowExclusion.MISSING_LABEL)
        .drop_rows(label_codes[label_codes != MISSING] == UNLISTED, RowExclusion.UNLISTED_LABEL)
    )
    if weights is None:
        return metadata
    return metadata.drop_rows(metadata.frame["weight"].to_numpy() == 0, RowExclusion.ZERO_WEIGHT)
