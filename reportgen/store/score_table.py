"""scores.csv.gz: validation and test predictions as one table. The encoding is deterministic and lossless."""

import csv
import gzip
import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from reportgen.metrics.samples import (
    BaselinePredictions,
    CandidatePredictions,
    Prediction,
    Samples,
    ScoredSamples,
    ValidationPredictions,
)
from reportgen.schema.selection import CandidateFit, CandidateSummary

# Digits barely compress: higher levels take several times as long and save about 10%.
COMPRESSION_LEVEL = 1


def build_score_table(
    predictions: ValidationPredictions,
    winner_index: int,
    test_samples: ScoredSamples,
    baseline_predictions: BaselinePredictions | None,
) -> pd.DataFrame:
    """Return one row per validation sample, then per test sample, with the columns of docs/record.md."""
    validation_count = len(predictions.samples)
    row_count = validation_count + len(test_samples)
    validation_indices = np.arange(validation_count)
    validation_columns = predictions.get_scored_samples(winner_index).to_columns()
    split_codes = (np.arange(row_count) >= validation_count).astype(np.int8)
    # VERIFY.txt addresses the first four columns by position.
    columns: dict[str, object] = {
        "row": None,
        "split": pd.Categorical.from_codes(split_codes, pd.Index(["validation", "test"])),
    }
    for name, test_values in test_samples.to_columns().items():
        columns[name] = np.concatenate([validation_columns[name], test_values])

    def add_prediction(name: str, prediction: Prediction | None, indices: np.ndarray) -> None:
        if prediction is not None:
            columns[name] = _scatter_values(prediction.score, indices, row_count)
            if prediction.predicted_class is not None:
                columns[f"{name}_class"] = _scatter_values(prediction.predicted_class, indices, row_count)

    columns["screened"] = _scatter_values(predictions.is_screened, validation_indices, row_count)
    for index, candidate in enumerate(predictions.candidates):
        add_prediction(f"screen_{index}", candidate.screening, np.flatnonzero(predictions.is_screened))
        add_prediction(
            f"final_{index}", None if index == winner_index else candidate.final, validation_indices
        )
    if baseline_predictions is not None:
        test_indices, is_unseen = np.arange(validation_count, row_count), baseline_predictions.is_unseen
        columns["baseline_unseen"] = _scatter_values(is_unseen, test_indices, row_count)
        add_prediction("baseline", baseline_predictions.prediction, test_indices[is_unseen])
    return pd.DataFrame(columns, copy=False)


def build_evaluation_score_table(
    validation: ScoredSamples, original: ScoredSamples, test: ScoredSamples
) -> pd.DataFrame:
    """Return the source run's `validation` and `original` test samples, then the `test` samples."""
    splits = {"validation": validation, "original": original, "test": test}
    table = pd.concat([pd.DataFrame(samples.to_columns()) for samples in splits.values()], ignore_index=True)
    codes = np.repeat(np.arange(len(splits)), list(map(len, splits.values())))
    table.insert(1, "split", pd.Categorical.from_codes(codes, pd.Index(list(splits))))
    return table


def add_design_fields(samples: Samples, other: Samples) -> Samples:
    """Return `samples` with unit weights and single-row clusters, where only `other` has those fields."""
    if other.weight is not None and samples.weight is None:
        samples = replace(samples, weight=np.ones(len(samples)))
    if other.cluster is not None and samples.cluster is None:
        samples = replace(samples, cluster=np.arange(len(samples)) if samples.case is None else samples.case)
    return samples


def select_split(table: pd.DataFrame, name: str) -> ScoredSamples:
    """Return the rows of the score `table` whose split is `name`."""
    return ScoredSamples.from_columns(table[table["split"] == name])


def parse_score_table(
    table: pd.DataFrame, candidates: Sequence[CandidateSummary]
) -> tuple[ValidationPredictions, ScoredSamples, BaselinePredictions | None]:
    """Invert `build_score_table`. `candidates` is the record's `validation.candidates`."""
    validation, test = table[table["split"] == "validation"], table[table["split"] == "test"]
    samples = ScoredSamples.from_columns(validation)
    is_screened = validation["screened"].to_numpy(np.int64) == 1
    screening = validation[is_screened]
    candidate_predictions = [
        CandidatePredictions(
            CandidateFit(**candidate.model_dump(include=set(CandidateFit.model_fields))),
            _parse_prediction(screening, f"screen_{index}"),
            samples.prediction if candidate.chosen else _parse_prediction(validation, f"final_{index}"),
        )
        for index, candidate in enumerate(candidates)
    ]
    baseline_predictions = None
    if "baseline" in table:
        is_unseen = test["baseline_unseen"].to_numpy(np.int64) == 1
        prediction = _parse_prediction(test[is_unseen], "baseline")
        baseline_predictions = prediction and BaselinePredictions(is_unseen, prediction)
    predictions = ValidationPredictions(samples, is_screened, candidate_predictions)
    return predictions, ScoredSamples.from_columns(test), baseline_predictions


def serialize_score_table(score_table: pd.DataFrame) -> bytes:
    table = _cast_to_stored_types(pa.Table.from_pandas(score_table, preserve_index=False))
    header, buffer = io.StringIO(), io.BytesIO()
    csv.writer(header, lineterminator="\n").writerow(table.column_names)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none", batch_size=65536)
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=COMPRESSION_LEVEL, mtime=0) as stream:
        stream.write(header.getvalue().encode())
        pyarrow.csv.write_csv(table, stream, options)
    return buffer.getvalue()


def deserialize_score_table(content: bytes) -> pd.DataFrame:
    types = {"row": pa.int64(), "split": pa.dictionary(pa.int32(), pa.string()), "score": pa.float64()}
    stream = pa.CompressedInputStream(pa.BufferReader(content), "gzip")
    table = pyarrow.csv.read_csv(stream, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
    return _cast_to_stored_types(table).to_pandas()


def _scatter_values(values: np.ndarray, indices: np.ndarray, row_count: int) -> object:
    """Return a column of `row_count` cells that has `values` at `indices` and is missing elsewhere."""
    if values.dtype.kind == "f":
        column = np.full(row_count, np.nan)
        column[indices] = values
        return column
    integers, is_missing = np.zeros(row_count, dtype=np.int32), np.ones(row_count, dtype=bool)
    integers[indices], is_missing[indices] = values, False
    return pd.arrays.IntegerArray(integers, is_missing)


def _parse_prediction(table: pd.DataFrame, name: str) -> Prediction | None:
    if name not in table:
        return None
    predicted_class = table[f"{name}_class"].to_numpy(np.int64) if f"{name}_class" in table else None
    return Prediction(table[name].to_numpy(np.float64, na_value=np.nan), predicted_class)


def _cast_to_stored_types(table: pa.Table) -> pa.Table:
    return table.cast(pa.schema([field.with_type(_get_stored_type(field.type)) for field in table.schema]))


def _get_stored_type(data_type: pa.DataType) -> pa.DataType:
    """Widen floats, because the shortest digits of a float32 would be parsed as a different float64."""
    if pa.types.is_floating(data_type) or pa.types.is_null(data_type):
        return pa.float64()
    return pa.int8() if pa.types.is_boolean(data_type) else data_type
