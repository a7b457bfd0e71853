"""`reportgen evaluate`: applies a stored run's detector to new labelled rows, and publishes the result."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.config.validation import validate_against_data, validate_settings
from reportgen.console import ProgressReporter
from reportgen.dataset.container import Dataset
from reportgen.dataset.evaluation_set.loader import load_evaluation_set
from reportgen.evaluation.monitoring import evaluate_frozen_scores
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.samples import ScoredSamples
from reportgen.models.detector import Detector
from reportgen.models.parallel import TaskExecutor
from reportgen.pipeline.evaluation_job import inherit_attack_share
from reportgen.pipeline.experiment import ExperimentHooks, InputFrames, include_production_frame
from reportgen.pipeline.runner import PublishingHooks, Run, publish_record
from reportgen.pipeline.source_run import FrozenRun
from reportgen.protocols import get_protocol
from reportgen.report.pdf.client import ReportRenderer
from reportgen.schema.dataset import CheckResult
from reportgen.schema.evaluation import EvaluationResult
from reportgen.schema.job import Job
from reportgen.schema.monitoring import MonitoringResult
from reportgen.schema.selection import SelectionResult
from reportgen.store.production import ProductionResult
from reportgen.store.record_builder import build_record, load_run_assets, write_artifacts
from reportgen.store.score_table import build_evaluation_score_table
from reportgen.store.writer import RunWriter
lazy from reportgen.production.scoring import count_production_scores
lazy from reportgen.production.table import ProductionTable

# They concern the detector's columns, so they hold for any rows.
INHERITED_CHECKS = ("leaks", "near-leaks")
MAX_FLAGGED_FRACTION = 0.98  # Of the benign rows of a table that is more than the detector's own alerts.


@dataclass(frozen=True)
class Evaluation:
    """The results of `evaluate_frozen_run`, in memory."""

    job: Job
    dataset: Dataset
    detector: Detector
    selection: SelectionResult
    result: EvaluationResult
    monitoring: MonitoringResult
    score_table: pd.DataFrame
    production: ProductionResult | None


def evaluate_frozen_run(
    source: FrozenRun,
    job: Job,
    frames: InputFrames,
    *,
    now: datetime | None = None,
    progress: ProgressReporter | None = None,
    hooks: ExperimentHooks | None = None,
) -> Evaluation:
    """Score and evaluate the tables of `job`, from `load_evaluation_job`, or `frames`. No file is written."""
    progress, hooks = progress or ProgressReporter(), hooks or ExperimentHooks()
    validate_settings(include_production_frame(job, frames))
    detector, executor = source.load_detector(), TaskExecutor.from_config(job.compute)

    progress.start_stage("Reading the data")
    job, dataset, seen_count = load_evaluation_set(
        job, get_protocol(job).preparation, source.record.data, source.read_seen_hashes(), frames.files
    )
    if dataset.summary.weighted_attack_share is None:
        job = inherit_attack_share(job, source)
    validate_against_data(include_production_frame(job, frames), dataset.summary)
    production_inputs = job.data.production if frames.production is None else [frames.production]
    production_table = ProductionTable(production_inputs, job, dataset.summary) if production_inputs else None
    context = EvaluationContext.from_job(job, job.get_assumed_keys(), dataset.summary)
    samples = dataset.select_samples(np.arange(len(dataset)), context.default_damage)
    validation, original, samples = source.align_samples(samples)
    selection = source.freeze_selection(context, validation)
    choice = selection.choice
    hooks.prepare_training()
    hooks.freeze_choice(dataset, choice)

    progress.start_stage("Testing")
    test = samples.with_prediction(
        detector.predict(dataset.features, samples.existing_score, executor=executor)
    )
    production = None
    if production_table:
        progress.start_stage("Scoring the production rows")
        counts = count_production_scores(
            production_table, detector, validation, choice, executor, progress.update_progress
        )
        halves = (counts.summarize_half(choice, context.confidence, is_test=half) for half in (False, True))
        production = ProductionResult(production_table.sources, *halves)
    result, comparison = evaluate_frozen_scores(
        context,
        selection,
        validation,
        original,
        test,
        now or datetime.now(UTC),
        production and production.test,
    )
    inherited = [
        check for check in source.record.checks if check.code in INHERITED_CHECKS and dataset.summary.features
    ]
    checks = [*_check_alert_selection(original, test, DecisionPolicy.from_choice(choice)), *dataset.checks]
    return Evaluation(
        job=job,
        dataset=replace(dataset, checks=[*checks, *inherited]),
        detector=detector,
        selection=selection,
        result=result,
        monitoring=MonitoringResult(
            source=source.summarize_run(), seen_rows=seen_count, comparison=comparison
        ),
        score_table=build_evaluation_score_table(validation, original, test),
        production=production,
    )


def _check_alert_selection(
    original: ScoredSamples, test: ScoredSamples, policy: DecisionPolicy
) -> list[CheckResult]:
    """Warn about a table of triaged alerts, the labels that a team has without sampling."""
    if test.is_attack.all():
        return []
    before, after = (policy.apply(rows.score[~rows.is_attack]).mean() for rows in (original, test))
    if after <= MAX_FLAGGED_FRACTION or before > 0.5 or not policy.apply(test.score[test.is_attack]).all():
        return []
    return [
        CheckResult(
            code="only-alerts",
            result="warned",
            title="The table seems to hold only the detector's own alerts, so it cannot show what it misses",
            detail="The detector flags every attack and nearly every benign row of this table.",
            advice="Choose the rows to label with `reportgen sample`.",
            serious=True,
        )
    ]


def run_evaluation(
    source: FrozenRun,
    job: Job,
    output_directory: Path | None,
    renderer: ReportRenderer,
    progress: ProgressReporter,
    frames: InputFrames | None = None,
) -> Run:
    """Evaluate `source`, and publish under `output_directory / job.directory_name`, or else beside it."""
    job_directory = source.run.path.parent
    if output_directory is not None or job.name != source.record.job.name:
        job_directory = (output_directory or job_directory.parent).absolute() / job.directory_name
    with RunWriter(job_directory, evaluated_run=source.record.run) as writer:
        assets, hooks = load_run_assets(job), PublishingHooks(writer, renderer, job)
        assets = replace(assets, logo=assets.logo or source.record.logo)
        evaluation = evaluate_frozen_run(
            source, job, frames or InputFrames(), now=writer.created, progress=progress, hooks=hooks
        )
        dataset, score_table = evaluation.dataset, evaluation.score_table
        build_files = partial(source.build_detector_files, evaluation.detector, dataset.schema)
        write_artifacts(writer, dataset, build_files, score_table, evaluation.production)
        record = build_record(
            writer,
            evaluation.job,
            assets,
            dataset,
            evaluation.selection,
            source.model_summary,
            evaluation.result,
            hooks.reuse,
            evaluation.production,
            monitoring=evaluation.monitoring,
        )
        return publish_record(writer, record, score_table, assets, renderer, progress)
