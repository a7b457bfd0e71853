"""The detector of `gate.no_worse_than`, and the rows on which it can be compared."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.dataset.container import Dataset
from reportgen.dataset.schema import DatasetSchema
from reportgen.dataset.splitting.duplicates import compute_fingerprints
from reportgen.dataset.splitting.hashing import hash_rows
from reportgen.evaluation.predict import BaselineInputs
from reportgen.exceptions import InputError
from reportgen.history.baseline_lookup import resolve_baseline
from reportgen.metrics.detector_sets import rescore_samples
from reportgen.metrics.policy import DecisionPolicy
from reportgen.models.detector import Detector, ScoreColumnDetector
from reportgen.schema.comparison import BaselineErrorCode, BaselineRunSummary
from reportgen.schema.job import Job
from reportgen.schema.metrics import ConfusionCounts
from reportgen.schema.model import SCORE_COLUMN_MODEL
from reportgen.schema.record import Record
from reportgen.store.fingerprints import find_unseen_rows
from reportgen.store.layout import SEEN_FILE
from reportgen.store.model_loader import load_run_detector

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BaselineRun:
    record: Record
    seen_npz: bytes
    detector: Detector | None  # None if the model file cannot be loaded.
    is_existing: bool = False  # The detector is the run's `data.score` column, not its candidate.

    @property
    def schema(self) -> DatasetSchema | None:
        """The columns that the detector needs; None if there is no detector."""
        return DatasetSchema.from_summary(self.record.data) if self.detector else None

    def prepare_comparison(self, job: Job, dataset: Dataset) -> BaselineInputs:
        """Return the detector and the rows of `dataset` that it never saw, or why it cannot be used."""
        stored, current = self.record.data.existing_detector, dataset.summary.existing_detector
        scores = rescore_samples(stored, current, dataset.samples)
        if error := self._find_incompatibility(job, dataset, has_scores=scores is not None):
            return BaselineInputs(self._build_summary(error), None, np.zeros(len(dataset), bool))
        summary = self._build_summary(None)
        if not self._has_seen_rows:
            return BaselineInputs(summary, self.detector, np.ones(len(dataset), bool), existing_scores=scores)
        is_unseen = find_unseen_rows(
            self.seen_npz, self._compute_row_hashes(dataset), dataset.group_fingerprint
        )
        return BaselineInputs(summary, self.detector, is_unseen, self.record.data.classes, scores)

    @property
    def _has_seen_rows(self) -> bool:
        """False for an existing detector at its deployed threshold, which no row of the run influenced."""
        existing = self.record.data.existing_detector
        return not (self.is_existing and existing and existing.has_given_thresholds)

    @property
    def _has_features(self) -> bool:
        """Whether the run trained a model, so that its features identify the rows that it saw."""
        return bool(self.record.data.feature_types)

    @property
    def _hashes_features_only(self) -> bool:
        """Whether the run identified rows by features alone, without ids or occurrence numbers."""
        return self._has_features and not self.record.data.coarse

    def _compute_row_hashes(self, dataset: Dataset) -> np.ndarray:
        """Return the fingerprints that the baseline run would have given to the rows of `dataset`."""
        if self._hashes_features_only and dataset.summary.coarse:
            assert dataset.baseline_features is not None
            return hash_rows(dataset.baseline_features)
        is_no_longer_coarse = self.record.data.coarse and not dataset.summary.coarse
        if self._has_features and is_no_longer_coarse and dataset.ids is not None:
            assert dataset.baseline_features is not None
            return compute_fingerprints(
                hash_rows(dataset.baseline_features),
                pd.DataFrame({"id": dataset.ids}),
                is_trained=True,
                is_event=np.ones(len(dataset), bool),
                is_external_test=False,
            )
        return dataset.fingerprint if dataset.baseline_fingerprint is None else dataset.baseline_fingerprint

    def _find_incompatibility(
        self, job: Job, dataset: Dataset, *, has_scores: bool
    ) -> BaselineErrorCode | None:
        stored, current = self.record.data, dataset.summary
        if self.detector is None:
            return "model_unloadable"
        if self._has_seen_rows and self._has_features and dataset.baseline_features is None:
            return "missing_columns"
        if not self.detector.feature_types and not has_scores:
            return "score_column_mismatch"
        if stored.has_attacks != current.has_attacks:
            return "benign_class_mismatch"
        if self._has_seen_rows and not self._hashes_features_only and self.record.job.data.id != job.data.id:
            return "id_column_mismatch"
        return None

    def _build_summary(self, error: BaselineErrorCode | None) -> BaselineRunSummary:
        record, choice = self.record, self.record.choice
        model, policy = choice.model, DecisionPolicy.from_choice(choice)
        metrics, class_report = record.test.chosen, record.test.class_report
        if self.is_existing:
            option = next(option for option in record.options if option.key == "existing")
            model, policy = SCORE_COLUMN_MODEL, DecisionPolicy(option.threshold)
            metrics, class_report = option.test, None
        input_columns = record.data.features
        if model == SCORE_COLUMN_MODEL and record.data.existing_detector:
            input_columns = [member.column for member in record.data.existing_detector.column_detectors]
        count_fields = set(ConfusionCounts.model_fields)
        return BaselineRunSummary(
            run=record.run,
            created=record.created.isoformat(),
            model=model,
            threshold=policy.threshold,
            block_threshold=policy.block_threshold,
            test=ConfusionCounts(**metrics.model_dump(include=count_fields)) if metrics else None,
            recall=metrics.recall if metrics else None,
            fpr=metrics.fpr if metrics else None,
            accuracy=class_report.accuracy if class_report else None,
            input_columns=input_columns,
            error=error,
        )


def find_baseline(job: Job, job_directory: Path) -> BaselineRun | None:
    """Load the detector that `gate.no_worse_than` stands for; None if it is unset or there is none yet."""
    if job.gate.no_worse_than is None:
        return None
    try:
        stored = resolve_baseline(job.gate.no_worse_than, job_directory)
    except InputError as error:
        raise InputError(f"gate.no_worse_than: {error}") from None
    if stored is None:
        return None
    run, is_existing = stored
    try:
        detector = ScoreColumnDetector() if is_existing else load_run_detector(run)
    except InputError as error:
        logger.info("Cannot load the baseline's model: %s", error)
        detector = None
    return BaselineRun(run.record, run.read_file(SEEN_FILE), detector, is_existing)
