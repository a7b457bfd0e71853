"""`reportgen sample`: scores production rows in one pass, and writes the drawn ones after another."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.dataset.columns.cases import compute_table_case_keys
from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.io.sample_file import ROW_COLUMN, WEIGHT_COLUMN
from reportgen.dataset.io.stream import TableStream
from reportgen.dataset.parsing.column_names import list_required_columns, make_unique_names, match_names
from reportgen.dataset.parsing.strings import TEXT_TYPE, cast_to_text
from reportgen.dataset.splitting.hashing import EMPTY_HASH, mix_bits
from reportgen.exceptions import InputError
from reportgen.formatting import format_names, quote_name
from reportgen.inference.allocation import BudgetAllocator, ScoreBins
from reportgen.inference.csv_output import list_table_files, reject_input_file
from reportgen.inference.reservoir import StratifiedReservoir
from reportgen.inference.sample_rows import (
    MAX_SAMPLE_BYTES,
    make_sample_size_error,
    read_drawn_rows,
    write_rows,
)
from reportgen.inference.sample_summary import MIN_SAMPLE_SIZE, SampleSummary, find_useful_size
from reportgen.inference.scorer import Scorer
from reportgen.metrics.cases import aggregate_cases
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.samples import ScoredSamples
from reportgen.production.case_reducer import ITEM_DTYPE, CaseReducer
from reportgen.production.table import reject_unequal_weights
from reportgen.store.layout import SCORES_FILE, open_atomically
from reportgen.store.reader import open_run
from reportgen.store.score_table import deserialize_score_table

MAX_SAMPLE_SIZE = 500_000
MIN_ROW_BYTES = 32  # In memory, of a drawn row with its added columns.
DEFAULT_LABEL_COLUMN = "label"  # For a run whose labels were assigned per file.


def write_sample(
    scorer: Scorer, tables: Sequence[Path], size: int, output_path: Path, seed: int | None = None
) -> SampleSummary:
    """Write `size` rows or cases of `tables` to `output_path`. `seed` defaults to the run's."""
    record, files = scorer.record, list_table_files(tables)
    if not MIN_SAMPLE_SIZE <= size <= MAX_SAMPLE_SIZE:
        raise InputError(f"--size must be from {MIN_SAMPLE_SIZE} to {MAX_SAMPLE_SIZE:,}; got {size:,}.")
    if scorer.policy is None:
        raise InputError(
            "This run has no benign class, so it has no misses to measure. Label a uniform random sample, "
            "or train again with data.benign."
        )
    data, seed = record.data, record.job.seed if seed is None else seed
    case_columns = [*data.case_columns, *([data.time.column] if data.case_window and data.time else [])]
    weight_columns = [WEIGHT_COLUMN, *([data.weight.column] if data.weight else [])]
    stream = scorer.open_stream(files, [*case_columns, *weight_columns])
    reject_input_file(output_path, stream)
    with open_atomically(output_path) as file:  # Opened first, so that a bad path fails before the scoring.
        bins = ScoreBins.from_samples(_load_labelled_items(scorer), scorer.policy)
        reservoir = StratifiedReservoir(bins, size, seed)
        for keys, scores in _iter_item_scores(scorer, stream, weight_columns):
            reservoir.add_items(keys, scores)
        context = EvaluationContext.from_job(record.job, record.assumed, data)
        allocator = BudgetAllocator(bins, reservoir.item_counts, context.scenario.prevalence)
        allocation = allocator.allocate_budget(size)
        keys, weights = reservoir.draw_sample(allocation)
        if case_columns:
            case_stream = TableStream(files, scorer.config, {}, extra_columns=case_columns)
            row_indices, item_indices = _find_case_rows(scorer, case_stream, keys)
        else:
            row_indices, item_indices = np.sort(keys).astype(np.int64), np.argsort(keys)
        rows = read_drawn_rows(files, scorer.config, scorer.schema.feature_types, row_indices)
        if rows.input_row_count != sum(source.rows for source in stream.sources):
            raise InputError("The tables changed while they were read. Sample a finished export.")
        label_column = data.label or DEFAULT_LABEL_COLUMN
        table, notes = _add_columns(scorer, rows.table, label_column, row_indices, weights[item_indices])
        write_rows(table.take(np.argsort(item_indices, kind="stable")), file, rows.delimiter)
    given_share = None if "operations.attack_share" in record.assumed else context.scenario.prevalence
    return SampleSummary(
        run_path=scorer.path,
        output_path=output_path,
        seed=seed,
        item_noun="case" if case_columns else "row",
        label_column=label_column,
        row_count=len(row_indices),
        allocation=allocation,
        missed_fraction=allocation.predict_missed_fraction(context.confidence, given_share),
        items_per_day=context.scenario.volume if context.has_workload else None,
        useful_size=find_useful_size(allocator, context.confidence, given_share),
        notes=notes,
    )


def _load_labelled_items(scorer: Scorer) -> ScoredSamples:
    """Return the run's validation and test items, with the scores of the scorer's detector."""
    table = deserialize_score_table(open_run(scorer.path).read_verified(SCORES_FILE))
    rows = ScoredSamples.from_columns(table)
    return aggregate_cases(rows.with_existing_scores() if scorer.is_existing else rows)


def _iter_item_scores(
    scorer: Scorer, stream: TableStream, weight_columns: list[str]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of (keys, scores) that hold each item once. Without cases, a key is the row's index."""
    with CaseReducer() as reducer:
        for table, row_indices in _iter_indexed_batches(stream):
            reject_unequal_weights(table, weight_columns)
            scores = scorer.score_table(table)["score"].to_numpy()
            if not scorer.record.data.case_columns:
                yield row_indices, scores
                continue
            rows = np.zeros(len(scores), ITEM_DTYPE)
            rows["key"], rows["detector"] = _compute_case_keys(scorer, table, row_indices), scores
            reducer.add_rows(rows)
        for cases in reducer.iter_cases():
            yield cases["key"], cases["detector"]


def _iter_indexed_batches(stream: TableStream) -> Iterator[tuple[RawTable, np.ndarray]]:
    first_row = 0
    for table in stream:
        yield table, np.arange(first_row, first_row + len(table.frame), dtype=np.uint64)
        first_row += len(table.frame)


def _compute_case_keys(scorer: Scorer, table: RawTable, row_indices: np.ndarray) -> np.ndarray:
    keys = compute_table_case_keys(table, scorer.record.data)
    return np.where(keys == EMPTY_HASH, mix_bits(row_indices + 1), keys)


def _find_case_rows(scorer: Scorer, stream: TableStream, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the increasing indices of the rows of the cases `keys`, and each row's index into `keys`."""
    key_index, matches, row_count = pd.Index(keys), [], 0
    for table, row_indices in _iter_indexed_batches(stream):
        indices = key_index.get_indexer(pd.Index(_compute_case_keys(scorer, table, row_indices)))
        matches.append((row_indices[indices >= 0].astype(np.int64), indices[indices >= 0]))
        if (row_count := row_count + len(matches[-1][0])) * MIN_ROW_BYTES > MAX_SAMPLE_BYTES:
            raise make_sample_size_error(row_count)
    row_indices, item_indices = map(np.concatenate, zip(*matches, strict=True))
    return row_indices, item_indices


def _add_columns(
    scorer: Scorer, table: pa.Table, label_column: str, row_indices: np.ndarray, weights: np.ndarray
) -> tuple[pa.Table, list[str]]:
    """Return `table` with the index, weight and empty label columns, and notes on what that displaced."""
    config, empty, notes = scorer.config, pa.nulls(len(table), TEXT_TYPE), []
    added = {ROW_COLUMN: cast_to_text(pa.array(row_indices)), WEIGHT_COLUMN: cast_to_text(pa.array(weights))}
    if label_column in added:
        raise InputError(f"data.label is {quote_name(label_column)}, which the sample needs. Rename it.")
    if config.damage and not match_names([config.damage], table.column_names):
        added[config.damage] = empty
        notes.append(f"Fill in the column {quote_name(config.damage)} (data.damage) for each attack.")
    added[label_column] = empty
    replaced = match_names([WEIGHT_COLUMN, label_column], table.column_names)
    if label_column in replaced and table[replaced[label_column]].null_count < len(table):
        notes.append(f"The input's values in the column {quote_name(label_column)} were left out.")
    table = table.drop_columns(list(replaced.values()))
    if original := match_names([ROW_COLUMN], table.column_names).get(ROW_COLUMN):
        if original in match_names(scorer.schema.feature_types, table.column_names).values():
            raise InputError(
                f"The detector reads a column {quote_name(original)}, and the sample needs that name. "
                "Rename the column, and train again."
            )
        new_name = make_unique_names([*table.column_names, "input_row"])[-1]
        table = table.rename_columns({original: new_name})
        notes.append(f"The input's column {quote_name(original)} is named {quote_name(new_name)}.")
    table = pa.table([*table.columns, *added.values()], names=[*table.column_names, *added])
    required = [name for key, name in list_required_columns(scorer.record.job.data) if key != "data.weight"]
    if missing := [name for name in dict.fromkeys(required) if not match_names([name], table.column_names)]:
        notes.append(f"The input lacks {format_names(missing)}, which the run's job names.")
    return table, notes
