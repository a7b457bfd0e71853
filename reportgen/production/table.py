"""Reads the production rows in batches, and assigns each to an item, a group and a half."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from reportgen.dataset.columns.cases import compute_table_case_keys
from reportgen.dataset.columns.roles import format_source_names, hash_key_column, resolve_column
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.io.source import TableInput
from reportgen.dataset.io.stream import TableStream
from reportgen.dataset.parsing.column_names import match_names
from reportgen.dataset.schema import DatasetSchema, TransformedTable
from reportgen.dataset.splitting.hashing import EMPTY_HASH, hash_to_uniform, mix_bits
from reportgen.exceptions import InputError
from reportgen.formatting import format_count, quote_name
from reportgen.production.case_reducer import ITEM_DTYPE, merge_cases
from reportgen.schema.dataset import DataSummary, RoleColumn, Source
from reportgen.schema.job import Job

MIN_ITEM_COUNT = 200
MIN_GROUP_COUNT = 10


class ProductionBatch(NamedTuple):
    table: TransformedTable
    rows: np.ndarray  # ITEM_DTYPE, with `key` and `group` set. A row without a group has EMPTY_HASH.


class ProductionTable:
    """The production rows of `job`, whose labelled table has `summary`.

    The constructor reads the start of every input, and raises InputError if the rows cannot be used.

    Attributes:
        has_groups, has_existing_scores: Whether every input has the group column, or `data.score`.
        sources: The inputs with their hashes; set when `iter_batches` is exhausted.
    """

    def __init__(self, inputs: Sequence[TableInput], job: Job, summary: DataSummary) -> None:
        self._inputs, self._seed, self.summary = inputs, job.seed, summary
        self._config = job.data.model_copy(update={"id": None})
        self._schema = DatasetSchema.from_summary(summary)
        self.sources: list[Source] = []
        self.has_groups = summary.group is not None
        self.has_existing_scores = bool(summary.existing_detector and summary.features)
        with _translate_errors():
            for head in self._open_stream().iter_heads():
                self.has_groups &= _find_column(head, summary.group) is not None
                self.has_existing_scores &= self._parse_batch(head, 0).table.existing_scores is not None
            self._validate_size()

    def iter_batches(self) -> Iterator[ProductionBatch]:
        stream = self._open_stream()
        with _translate_errors():
            yield from self._parse_stream(stream)
        self.sources = stream.sources

    def get_sampling_units(self, items: np.ndarray) -> np.ndarray:
        """Return the hash of each item's group or, if it has none, its own."""
        return np.where(items["group"] == EMPTY_HASH, items["key"], items["group"])

    def assign_halves(self, unit_keys: np.ndarray) -> np.ndarray:
        """Return whether each of `unit_keys` is in the test half."""
        return hash_to_uniform(unit_keys, self._seed, "production") >= 0.5

    def _open_stream(self) -> TableStream:
        summary = self.summary
        roles = (summary.group, summary.weight, summary.time if summary.case_window else None)
        extra_columns = [*summary.case_columns, *(role.column for role in roles if role)]
        return TableStream(
            self._inputs, self._config, self._schema.feature_types, "production", extra_columns
        )

    def _parse_stream(self, stream: TableStream) -> Iterator[ProductionBatch]:
        first_row = 0
        for table in stream:
            yield self._parse_batch(table, first_row)
            first_row += len(table.frame)

    def _parse_batch(self, table: RawTable, first_row: int) -> ProductionBatch:
        transformed, rows = self._schema.transform(table), np.zeros(len(table.frame), ITEM_DTYPE)
        reject_unequal_weights(table, [self.summary.weight.column] if self.summary.weight else [])
        # Equal rows are separate events, so a row's identity is its index and not its content.
        rows["key"] = mix_bits(np.arange(first_row + 1, first_row + 1 + len(rows)))
        if self.summary.case_columns:
            case_keys = compute_table_case_keys(table, self.summary)
            rows["key"] = np.where(case_keys == EMPTY_HASH, rows["key"], case_keys)
        if self.has_groups and self.summary.group:
            column = resolve_column(table, self.summary.group.column, "data.group")
            rows["group"] = hash_key_column(table, column, "group")
        return ProductionBatch(transformed, rows)

    def _validate_size(self) -> None:
        """Read batches until there are enough items and groups, in both halves."""
        items = np.empty(0, ITEM_DTYPE)
        unit_keys = np.empty(0, np.uint64)
        for batch in self._parse_stream(self._open_stream()):
            items = merge_cases(np.concatenate([items[:MIN_ITEM_COUNT], batch.rows]))
            unit_keys = np.union1d(unit_keys, self.get_sampling_units(items))
            has_both_halves = 2 <= np.count_nonzero(self.assign_halves(unit_keys)) <= len(unit_keys) - 2
            if len(items) >= MIN_ITEM_COUNT and len(unit_keys) >= MIN_GROUP_COUNT and has_both_halves:
                return
        if len(items) < MIN_ITEM_COUNT or self.summary.group is None:
            item_count = format_count(len(items), "case" if self.summary.case_columns else "row")
            raise InputError(
                f"the table has {item_count}, and measuring the workload requires at least {MIN_ITEM_COUNT}. "
                "Export a longer period, or remove the key."
            )
        raise InputError(
            f"the rows come from {format_count(len(unit_keys), 'group')} of the data.group column "
            f"{quote_name(self.summary.group.column)}, and measuring the workload requires at least "
            f"{MIN_GROUP_COUNT}, with two in each half. Export more groups, or remove the key."
        )


def reject_unequal_weights(table: RawTable, weight_columns: Sequence[str]) -> None:
    """Raise InputError if the weights of the files of `table`, or any of its `weight_columns`, vary."""
    columns = match_names(weight_columns, table.frame.columns).values()
    column = next((name for name in columns if table.frame[name].nunique() > 1), None)
    if column or (table.row_weights is not None and np.ptp(table.row_weights) > 0):
        location = f" in the data.weight column {quote_name(column)}" if column else ""
        raise InputError(
            f"{format_source_names(table)} has unequal weights{location}, so it is not a fair sample. "
            "Export all rows of a period, or a uniform random sample of them."
        )


def _find_column(table: RawTable, role: RoleColumn | None) -> str | None:
    return match_names([role.column], table.frame.columns).get(role.column) if role else None


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"data.production: {error}") from None
