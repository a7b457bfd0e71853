"""The stored run that `reportgen evaluate` applies: its detector, its frozen choice and its scored rows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from reportgen.dataset.evaluation_set.seen_rows import SeenHashes
from reportgen.dataset.schema import DatasetSchema
from reportgen.exceptions import InputError
from reportgen.metrics.cases import aggregate_cases
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.samples import CandidatePredictions, Samples, ScoredSamples, ValidationPredictions
from reportgen.models.detector import Detector, ScoreColumnDetector
from reportgen.models.persistence import serialize_model
from reportgen.schema.migrations import CURRENT_FORMAT
from reportgen.schema.model import SCORE_COLUMN_MODEL, ModelSummary
from reportgen.schema.monitoring import SourceRun
from reportgen.schema.record import Record
from reportgen.schema.selection import CandidateFit, DetectorChoice, SelectionResult, TeamPlan
from reportgen.store import layout
from reportgen.store.approvals import stands_for_existing_detector
from reportgen.store.fingerprints import parse_seen_hashes, serialize_seen_hashes
from reportgen.store.integrity import require_intact
from reportgen.store.links import find_run_directory
from reportgen.store.model_loader import load_run_detector
from reportgen.store.reader import StoredRun, open_run
from reportgen.store.score_table import add_design_fields, deserialize_score_table, select_split
lazy from reportgen.selection.selector import select_detector
lazy from reportgen.selection.strategy import CostSelection

# Their codes and periods are those of another table, so the source's rows get these values for "none".
_UNSHARED_COLUMNS = {"slice": -1, "period": -1, "year": 0, "time": np.nan, "shared": 0}


@dataclass(frozen=True)
class FrozenRun:
    """The candidate of `run` or, if `is_existing`, its `data.score` detector."""

    run: StoredRun
    is_existing: bool

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Open the run at `path`, and check its hashes. An evaluation stands for the run that it applied."""
        run = open_run(path)
        require_intact(run)
        if run.record.monitoring is None:
            return cls(run, stands_for_existing_detector(path, run))
        source = run.record.monitoring.source
        directory = find_run_directory(run.path.parent, source.run)
        if (
            directory is None
            or StoredRun(directory).compute_digest(layout.RECORD_FILE) != source.record_sha256
        ):
            raise InputError(
                f"{run.path} is an evaluation of run {source.run}. Specify that run's directory."
            )
        return replace(cls.from_path(directory), is_existing=source.is_existing)

    @property
    def record(self) -> Record:
        return self.run.record

    @property
    def model_summary(self) -> ModelSummary:
        return ModelSummary(ensemble_size=0, training_rows=0) if self.is_existing else self.record.model

    def summarize_run(self) -> SourceRun:
        return SourceRun(
            run=self.record.run,
            created=self.record.created,
            record_sha256=self.run.compute_digest(layout.RECORD_FILE),
            is_existing=self.is_existing,
            data=self.record.data,
        )

    def load_detector(self) -> Detector:
        return ScoreColumnDetector() if self.is_existing else load_run_detector(self.run)

    def read_seen_hashes(self) -> SeenHashes:
        """No row influenced an existing detector at its deployed thresholds."""
        existing = self.record.data.existing_detector
        if self.is_existing and existing and existing.has_given_thresholds:
            return SeenHashes(np.empty(0, np.uint64), np.empty(0, np.uint64))
        return parse_seen_hashes(self.run.read_file(layout.SEEN_FILE))

    def build_detector_files(self, detector: Detector, schema: DatasetSchema) -> dict[str, bytes]:
        """Return model.zip and seen.npz. The model file is a copy, unless it needs a conversion."""
        is_copy = self.run.format == CURRENT_FORMAT and not self.is_existing
        return {
            layout.MODEL_FILE: self.run.read_model() if is_copy else serialize_model(detector, schema),
            layout.SEEN_FILE: serialize_seen_hashes(self.read_seen_hashes()),
        }

    def align_samples(self, test: Samples) -> tuple[ScoredSamples, ScoredSamples, Samples]:
        """Return the run's validation rows, its test rows and the new `test` rows, with the same fields."""
        table = deserialize_score_table(self.run.read_file(layout.SCORES_FILE))
        stored = [select_split(table, name) for name in ("validation", "test")]
        if self.is_existing:
            stored = [samples.with_existing_scores() for samples in stored]
        test = add_design_fields(test, stored[0])
        validation, original = (_copy_fields(samples, test) for samples in stored)
        return validation, original, test

    def freeze_selection(self, context: EvaluationContext, validation: ScoredSamples) -> SelectionResult:
        """Return the run's selection, with the options and teams that `context` can evaluate."""
        selection = self._describe_existing_detector(context, validation) if self.is_existing else self.record
        choice = selection.choice
        if context.data.existing_detector is None:
            options = {
                key: value for key, value in choice.options.items() if key not in ("existing", "workload")
            }
            choice = choice.model_copy(update={"options": options, "detectors": None})
        if context.has_workload:
            choice = choice.model_copy(update={"teams": _include_current_team(choice, context)})
        return SelectionResult(validation=selection.validation, choice=choice, sensitivity=None)

    def _describe_existing_detector(self, context: EvaluationContext, rows: ScoredSamples) -> SelectionResult:
        """The run has no choice for that detector. Its alternatives come from the validation `rows`."""
        fit = CandidateFit(model=SCORE_COLUMN_MODEL, weight=1, has_probabilities=False)
        candidate = CandidatePredictions(fit, rows.prediction, rows.prediction)
        predictions = ValidationPredictions(rows, np.ones(len(rows), bool), [candidate])
        selection = select_detector(context, predictions, CostSelection())
        threshold = self.record.choice.options["existing"]
        curve = OperatingCurve.from_samples(aggregate_cases(rows))
        point = context.scenario.compute_operating_point(curve, DecisionPolicy(threshold))
        frozen_keys: dict[str, object] = {
            **{"threshold": threshold, "point": point, "cost": point.cost},
            **{"constraints": [], "status": "met", "conflict": False, "blocking_plan": None},
            "options": selection.choice.options | {"chosen": threshold, "existing": threshold},
            "detectors": self.record.choice.detectors,
        }
        return selection.model_copy(update={"choice": selection.choice.model_copy(update=frozen_keys)})


def _copy_fields(samples: ScoredSamples, template: Samples) -> ScoredSamples:
    """Return `samples` with exactly the fields of `template`, and with other cluster and case codes."""
    stored, columns = add_design_fields(samples, template).to_columns(), {}
    for name, template_values in template.to_columns().items():
        if (kind := name.partition("_")[0]) in _UNSHARED_COLUMNS:
            columns[name] = np.full(len(samples), _UNSHARED_COLUMNS[kind])
        else:
            columns[name] = stored[name]
        if name in ("group", "case"):
            columns[name] = columns[name] + int(template_values.max()) + 1
    return Samples.from_columns(columns).with_prediction(samples.prediction)


def _include_current_team(choice: DetectorChoice, context: EvaluationContext) -> list[TeamPlan]:
    """Return the planned teams, with the scenario's own team at the frozen threshold."""
    shift_count = context.scenario.shift_count or (None if choice.teams else 1)
    if shift_count is None:
        return choice.teams
    others = [team for team in choice.teams if team.shifts != shift_count]
    teams = [*others, TeamPlan(shifts=shift_count, threshold=choice.threshold)]
    return sorted(teams, key=lambda team: team.shifts)
