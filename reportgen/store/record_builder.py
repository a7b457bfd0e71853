"""Combines the results of the pipeline stages into a run's record and files."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
lazy from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from reportgen.dataset.container import Dataset
from reportgen.logo import load_logo
from reportgen.models.detector import Detector
from reportgen.models.persistence import serialize_model as serialize_detector
from reportgen.schema.backtest import Backtest
from reportgen.schema.base import FrozenModel
from reportgen.schema.dataset import CheckResult
from reportgen.schema.evaluation import ErrorAnalysis, EvaluationResult
from reportgen.schema.job import Job
from reportgen.schema.model import ModelSummary
from reportgen.schema.monitoring import MonitoringResult
from reportgen.schema.record import Record, RowReuse
from reportgen.schema.redaction import redact_record
from reportgen.schema.selection import SelectionResult
from reportgen.store import layout
from reportgen.store.fingerprints import serialize_seen_rows
from reportgen.store.input_paths import serialize_input_paths
from reportgen.store.production import ProductionResult, serialize_production_scores
from reportgen.store.provenance import get_versions
from reportgen.store.score_table import serialize_score_table
from reportgen.store.signing import compute_key_fingerprint, load_private_key
from reportgen.store.verify_instructions import build_verify_instructions
from reportgen.store.writer import RunWriter

MAX_ROW_ID_LENGTH = 300


@dataclass(frozen=True)
class RunAssets:
    """The contents of the files that a job names, other than its tables."""

    logo: str | None  # A data URI.
    signing_key: Ed25519PrivateKey | None


def load_run_assets(job: Job) -> RunAssets:
    """Load `report.logo` and `signing.key`. Call it before training, so that an invalid file fails early."""
    return RunAssets(
        logo=load_logo(Path(job.report.logo)) if job.report.logo else None,
        signing_key=load_private_key(Path(job.signing.key)) if job.signing.key else None,
    )


def serialize_model(model: FrozenModel) -> bytes:
    return model.model_dump_json(indent=1).encode() + b"\n"


def build_detector_files(detector: Detector, dataset: Dataset) -> dict[str, bytes]:
    """Return model.zip and seen.npz of a `detector` that was trained on `dataset`."""
    return {
        layout.MODEL_FILE: serialize_detector(detector, dataset.schema),
        layout.SEEN_FILE: serialize_seen_rows(dataset),
    }


def write_artifacts(
    writer: RunWriter,
    dataset: Dataset,
    build_files: Callable[[], Mapping[str, bytes]],
    score_table: pd.DataFrame,
    production: ProductionResult | None = None,
) -> None:
    """Write the scores, the input paths, and the model and seen rows that `build_files` returns."""
    sources = [*dataset.summary.sources, *(production.sources if production else [])]
    with ThreadPoolExecutor(1) as executor:  # Compression releases the GIL.
        scores_future = executor.submit(serialize_score_table, score_table)
        writer.write_file(layout.INPUT_PATHS_FILE, serialize_input_paths(sources))
        if production:
            content = serialize_production_scores(production.selection, production.test)
            writer.write_file(layout.PRODUCTION_FILE, content)
        for name, content in build_files().items():
            writer.write_file(name, content)
        writer.write_file(layout.SCORES_FILE, scores_future.result())


def _adapt_to_model(check: CheckResult, model: ModelSummary) -> CheckResult:
    if not (model.is_pretrained and check.code == "shared-rows" and check.result == "passed"):
        return check
    detail = "The model was fitted elsewhere, so its training rows are unknown."
    return check.model_copy(update={"result": "not run", "detail": detail})


def build_record(
    writer: RunWriter,
    job: Job,
    assets: RunAssets,
    dataset: Dataset,
    decision: SelectionResult,
    model_summary: ModelSummary,
    evaluation: EvaluationResult,
    reuse: RowReuse,
    production: ProductionResult | None = None,
    *,
    backtest: Backtest | None = None,
    monitoring: MonitoringResult | None = None,
) -> Record:
    """Return the record, with directory names removed. `write_artifacts` must have been called."""
    hashed_names = (*layout.CURRENT_LAYOUT.hashed_by_record, *layout.CURRENT_LAYOUT.optional_files)
    document = Record(
        **dict(decision),
        **dict(evaluation),
        run=writer.name,
        created=writer.created,
        job=job,
        assumed=job.get_assumed_keys(),
        logo=assets.logo,
        data=dataset.summary,
        production_sources=production.sources if production else [],
        checks=[_adapt_to_model(check, model_summary) for check in dataset.checks],
        model=model_summary,
        row_ids=_select_row_ids(dataset, evaluation.failures),
        backtest=backtest or Backtest(),
        monitoring=monitoring,
        reuse=reuse,
        hashes={name: writer.hashes[name] for name in hashed_names if name in writer.hashes},
        signed_by=compute_key_fingerprint(assets.signing_key.public_key()) if assets.signing_key else None,
        versions=get_versions(),
    ).model_dump()
    redact_record(document)
    return Record.model_validate(document)


def write_record(writer: RunWriter, record: Record, signing_key: Ed25519PrivateKey | None) -> None:
    """Write record.json, VERIFY.txt and, with `signing_key`, the record's signature."""
    content = serialize_model(record)
    writer.recommendation = record.recommendation
    writer.has_baseline = bool(record.baseline and record.baseline.reference_run)
    writer.write_file(layout.RECORD_FILE, content)
    writer.write_file(layout.INSTRUCTIONS_FILE, build_verify_instructions(record))
    if signing_key:
        writer.write_file(layout.RECORD_SIGNATURE_FILE, signing_key.sign(content))


def _select_row_ids(dataset: Dataset, errors: ErrorAnalysis) -> dict[int, str]:
    """Return `data.id` by row index, for the misclassified rows that the report lists."""
    if dataset.ids is None:
        return {}
    listed_rows = [error.row for error in (*errors.worst_misses, *errors.worst_false_alarms)]
    indices = np.flatnonzero(np.isin(dataset.samples.row_index, listed_rows))
    pairs = zip(dataset.samples.row_index[indices], dataset.ids.iloc[indices], strict=True)
    return {int(row): str(row_id)[:MAX_ROW_ID_LENGTH] for row, row_id in pairs if pd.notna(row_id)}
