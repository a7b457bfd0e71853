"""Runs a job's experiment, and publishes it as a run directory with its record and reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, override

import pandas as pd

from reportgen.console import ProgressReporter
from reportgen.dataset.container import Dataset
from reportgen.history.baseline import find_baseline
from reportgen.history.compare import compare_with_previous_run
from reportgen.pipeline.experiment import ExperimentHooks, run_experiment
from reportgen.report.pdf.client import ReportRenderer
from reportgen.schema.job import Job
from reportgen.schema.record import Record, RowReuse
from reportgen.schema.selection import DetectorChoice
from reportgen.store.fingerprints import build_test_row_sets
from reportgen.store.layout import RECORD_FILE, REPORT_HTML, REPORT_PDF
from reportgen.store.record_builder import (
    RunAssets,
    build_detector_files,
    build_record,
    load_run_assets,
    serialize_model,
    write_artifacts,
    write_record,
)
from reportgen.store.writer import RunWriter


@dataclass(frozen=True)
class Run:
    """A published run."""

    path: Path  # The run directory.
    record: Record
    exit_code: int  # 0; 3 if the gate failed; 4 if it is undecided.

    def __repr__(self) -> str:
        return f"Run(path={str(self.path)!r}, exit_code={self.exit_code})"


class PublishingHooks(ExperimentHooks):
    """Waits for the renderer, and freezes the choice in the ledger."""

    reuse: RowReuse  # Set by `freeze_choice`.

    def __init__(self, writer: RunWriter, renderer: ReportRenderer, job: Job) -> None:
        self._writer, self._renderer = writer, renderer
        if job.report.font:
            renderer.select_font(job.report.font)

    @override
    def prepare_training(self) -> None:
        self._renderer.wait_until_ready()

    @override
    def freeze_choice(self, dataset: Dataset, choice: DetectorChoice) -> None:
        test_rows = build_test_row_sets(dataset)
        self.reuse = self._writer.freeze_choice(serialize_model(choice), test_rows, dataset.summary.pins)


def run_job(
    job: Job,
    output_directory: Path,
    renderer: ReportRenderer,
    progress: ProgressReporter,
    *,
    frames: Sequence[pd.DataFrame | None] = (),
    classifiers: Mapping[str, Any],
) -> Run:
    """Run `job` and publish it under `output_directory / job.directory_name`.

    `frames` are in the order of `InputFrames`. Start `renderer` before importing this module, so that
    the imports of the two processes run concurrently.
    """
    job_directory = output_directory.absolute() / job.directory_name
    with RunWriter(job_directory) as writer:
        assets, hooks = load_run_assets(job), PublishingHooks(writer, renderer, job)
        experiment = run_experiment(
            job,
            frames,
            classifiers=classifiers,
            baseline=find_baseline(job, job_directory),
            pins=writer.split_pins,
            now=writer.created,
            progress=progress,
            hooks=hooks,
        )
        dataset, training = experiment.dataset, experiment.training
        score_table = experiment.build_score_table()
        build_files = partial(build_detector_files, training.detector, dataset)
        write_artifacts(writer, dataset, build_files, score_table, experiment.production)
        record = build_record(
            writer,
            job,
            assets,
            dataset,
            training.decision,
            training.summary,
            experiment.evaluation,
            hooks.reuse,
            experiment.production,
            backtest=experiment.backtest,
        )
        return publish_record(writer, record, score_table, assets, renderer, progress)


def publish_record(
    writer: RunWriter,
    record: Record,
    score_table: pd.DataFrame,
    assets: RunAssets,
    renderer: ReportRenderer,
    progress: ProgressReporter,
) -> Run:
    """Add the comparison with the previous run to `record`, write it and its reports, and publish the run."""
    comparison = compare_with_previous_run(writer.job_directory, record, score_table)
    record = record.model_copy(update={"previous": comparison})

    progress.start_stage("Writing the report")
    write_record(writer, record, assets.signing_key)
    reports = renderer.render_reports(writer.read_file(RECORD_FILE), writer.read_attachments())
    writer.write_file(REPORT_HTML, reports.html)
    writer.write_file(REPORT_PDF, reports.pdf)

    progress.start_stage("Publishing")
    exit_code = record.gate.exit_code
    return Run(writer.publish_run(exit_code, assets.signing_key), record, exit_code)
