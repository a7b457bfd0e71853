"""`verify --data`: compares the stored rows and test scores with those that the inputs and the model give."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.dataset.columns.label_vocabulary import normalize_label
from reportgen.dataset.columns.labels import parse_labels
from reportgen.dataset.columns.roles import format_source_names, get_label_values, resolve_roles
from reportgen.dataset.container import Dataset
from reportgen.dataset.demo import EXISTING_SCORE_COLUMN, generate_demo_table
from reportgen.dataset.io.reader import RawTable, read_tables
from reportgen.dataset.loader import load_dataset
from reportgen.dataset.parsing.numbers import MAX_SCORE
from reportgen.dataset.schema import DatasetSchema
from reportgen.exceptions import InputError
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.samples import Prediction, Samples, ScoredSamples
from reportgen.models.detector import Detector
from reportgen.schema.dataset import DataSummary
from reportgen.schema.job import Job
from reportgen.schema.record import Record
from reportgen.store.fingerprints import parse_seen_hashes
from reportgen.store.layout import SCORES_FILE, SEEN_FILE
from reportgen.store.model_loader import load_run_detector
from reportgen.store.provenance import RENDERING_PACKAGES, find_changed_versions
from reportgen.store.reader import IntegrityError, StoredRun
from reportgen.store.score_table import add_design_fields, deserialize_score_table, select_split
from reportgen.verification.inputs import InputFile, restore_input_paths
from reportgen.verification.mismatches import find_mismatches, format_mismatches
from reportgen.verification.results import CheckUnavailableError
lazy from reportgen.dataset.evaluation_set.loader import load_evaluation_set
lazy from reportgen.protocols import get_protocol
lazy from reportgen.verification.production import compare_production_scores

SCORE_TOLERANCE = 1e-6  # Relative. Some models sum in float32, in an order that depends on the processor.
# These depend on the inputs' location, not on their content.
LOCATION_KEYS = {"sources": {"__all__": {"path", "name"}}, "unshared_columns": {"__all__": {"first_file"}}}


def check_model(run: StoredRun, inputs: Sequence[InputFile]) -> None:
    """Rebuild the dataset of a run in the current format, split included, and score its rows again."""
    with _open_inputs(run, inputs) as (job, detector):
        splits, difference = _read_samples(run), None
        if monitoring := run.record.monitoring:
            seen = parse_seen_hashes(run.read_file(SEEN_FILE))
            _, dataset, seen_count = load_evaluation_set(
                job, get_protocol(job).preparation, monitoring.source.data, seen
            )
            dataset = replace(dataset, samples=add_design_fields(dataset.samples, splits[1]))
            if seen_count != monitoring.seen_rows:
                difference = "the inputs give another number of seen rows than the stored one"
        else:
            dataset = load_dataset(job, get_protocol(job).preparation, pins=run.record.data.pins)
        own_splits = splits[1:] if monitoring else splits
        difference = difference or _compare_dataset(run.record, dataset, detector, own_splits)
        if difference is None and job.data.production:
            difference = compare_production_scores(run, job, detector, splits[0])
    _raise_on_difference(run, difference)


def check_legacy_model(run: StoredRun, inputs: Sequence[InputFile]) -> None:
    """Compare the labels and test scores of a run in a superseded format by row index, without splitting."""
    data, (validation, test) = run.record.data, _read_samples(run)
    schema = DatasetSchema.from_summary(data)
    for samples in (validation, test):
        if not ((samples.row_index >= 0) & (samples.row_index < sum(s.rows for s in data.sources))).all():
            raise IntegrityError(run.path, f"{SCORES_FILE} has a row index that is not in the inputs")
    with _open_inputs(run, inputs) as (job, detector):
        tables = [(table, schema.transform(table)) for table in _read_input_tables(job, data)]
    sources = [source for table, _ in tables for source in table.sources]
    if [(s.sha256, s.first_row, s.rows) for s in sources] != [
        (s.sha256, s.first_row, s.rows) for s in data.sources
    ]:
        raise CheckUnavailableError("the installed software reads different rows from the inputs")
    for table, _ in tables:
        for samples in (validation, test):
            if column := _find_mislabelled_column(data, table, *_select_table_rows(table, samples)):
                raise IntegrityError(run.path, _describe_column_difference(column))
    for table, transformed in tables:
        samples, indices = _select_table_rows(table, test)
        if len(samples):
            prediction = detector.predict(
                transformed.features, transformed.existing_scores, row_indices=indices
            )
            # Format 1 stored an infinite score as missing.
            was_infinite = np.isnan(samples.score) & (np.abs(prediction.score) >= MAX_SCORE)
            prediction = prediction._replace(score=np.where(was_infinite, np.nan, prediction.score))
            _raise_on_difference(run, _compare_scores(prediction, samples))


@contextmanager
def _open_inputs(run: StoredRun, inputs: Sequence[InputFile]) -> Iterator[tuple[Job, Detector]]:
    """Yield the job with readable inputs, and the detector. Errors in reading make the check unavailable."""
    try:
        detector = load_run_detector(run)
        with restore_input_paths(run.record.job, inputs) as job:
            yield job, detector
    except (InputError, OSError) as error:
        raise CheckUnavailableError(str(error)) from None


def _read_samples(run: StoredRun) -> tuple[ScoredSamples, ScoredSamples]:
    """Return the stored validation and test samples."""
    table = deserialize_score_table(run.read_file(SCORES_FILE))
    return select_split(table, "validation"), select_split(table, "test")


def _raise_on_difference(run: StoredRun, difference: str | None) -> None:
    if difference is None:
        return
    if changed_packages := ", ".join(find_changed_versions(run.record.versions, ignored=RENDERING_PACKAGES)):
        raise CheckUnavailableError(
            f"{difference}, but the software has changed since the run: {changed_packages}"
        )
    raise IntegrityError(run.path, difference)


def _describe_column_difference(column: str) -> str:
    return f'the inputs give other values of "{column}" than the stored ones'


def _compare_scores(prediction: Prediction, test: ScoredSamples) -> str | None:
    is_equal = np.isclose(prediction.score, test.score, SCORE_TOLERANCE, 1e-12, equal_nan=True)
    if prediction.predicted_class is not None:
        is_equal &= prediction.predicted_class == test.predicted_class
    if is_equal.all():
        return None
    return f"the model gives another score for {(~is_equal).sum():,} of {len(is_equal):,} test rows"


def _compare_dataset(
    record: Record, dataset: Dataset, detector: Detector, splits: Sequence[ScoredSamples]
) -> str | None:
    """Describe the first difference between `dataset` and the stored `splits`, of which the test is last."""
    row_indices, test = pd.Index(dataset.samples.row_index), splits[-1]
    if not np.array_equal(np.sort(row_indices[dataset.is_test]), np.sort(test.row_index)):
        return "the inputs give other test rows than the stored ones"
    default_damage = EvaluationContext.from_job(record.job, record.assumed, record.data).default_damage
    for stored in splits:
        indices = row_indices.get_indexer(pd.Index(stored.row_index))
        if column := _find_modified_column(stored, dataset.select_samples(indices, default_damage)):
            return _describe_column_difference(column)
    if not set(detector.feature_types) <= set(dataset.features):
        return "the inputs do not give the model's columns"
    test_indices = row_indices.get_indexer(pd.Index(test.row_index))
    prediction = detector.predict(dataset.features, dataset.samples.existing_score, row_indices=test_indices)
    recorded, rebuilt = (data.model_dump(exclude=LOCATION_KEYS) for data in (record.data, dataset.summary))
    mismatches = list(find_mismatches(recorded, rebuilt, "data"))
    return _compare_scores(prediction, test) or format_mismatches(mismatches[:1], "inputs") or None


def _find_modified_column(stored: ScoredSamples, rebuilt: Samples) -> str | None:
    """Return the first score-table column that differs. Training, not the inputs, determines `fold`."""
    stored_columns, rebuilt_columns = (
        stored.to_columns(),
        rebuilt.with_prediction(stored.prediction).to_columns(),
    )
    for name in stored_columns | rebuilt_columns:
        values = (np.asarray(columns.get(name, []), float) for columns in (stored_columns, rebuilt_columns))
        if name != "fold" and not np.array_equal(next(values), next(values), equal_nan=True):
            return name
    return None


def _read_input_tables(job: Job, data: DataSummary) -> list[RawTable]:
    """Return the table of `data.files` and, if there is one, that of `data.test`."""
    # The demo table of format 1 had no existing detector.
    files = [generate_demo_table().drop(columns=EXISTING_SCORE_COLUMN)] if data.synthetic else job.data.files
    tables = [read_tables(files, job.data, "data", column_types=data.feature_types)]
    if job.data.test:
        tables.append(read_tables(job.data.test, job.data, "test", len(tables[0].frame), data.feature_types))
    return tables


def _select_table_rows(table: RawTable, samples: ScoredSamples) -> tuple[ScoredSamples, np.ndarray]:
    """Return the `samples` that come from `table`, and their indices in it."""
    indices = samples.row_index - table.sources[0].first_row
    is_inside = (indices >= 0) & (indices < len(table.frame))
    return samples.select(is_inside), indices[is_inside]


def _find_mislabelled_column(
    data: DataSummary, table: RawTable, samples: ScoredSamples, indices: np.ndarray
) -> str | None:
    """Return "label" or "class" if that column of `samples` differs from the labels of `table` at `indices`.

    The recorded value lists encode the labels, so later changes to label inference have no effect.
    """
    roles = resolve_roles(table)
    labels = parse_labels(
        get_label_values(table, roles), roles.label, format_source_names(table), table.config
    )

    def encode_labels(code_by_name: dict[str, int]) -> np.ndarray:
        code_by_key = {normalize_label(name): code for name, code in code_by_name.items()}
        codes = [code_by_key.get(normalize_label(labels.names[key]), -1) for key in labels.keys.categories]
        return np.array([*codes, -1])[labels.keys.codes[indices]]

    binary_codes = dict.fromkeys(data.benign_values, 0) | dict.fromkeys(data.attack_values, 1)
    # Placeholders such as "unknown" were labels in format 1, and are now read as missing.
    is_labelled = labels.keys.codes[indices] >= 0
    if (is_labelled & (encode_labels(binary_codes) != samples.is_attack)).any():
        return "label"
    if data.classes is None:
        return None
    class_codes = {name: index for index, name in enumerate(data.classes)}
    class_codes |= dict.fromkeys(data.pooled_classes, len(data.classes) - 1)
    return "class" if (is_labelled & (encode_labels(class_codes) != samples.class_index)).any() else None
