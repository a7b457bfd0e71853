"""Runs a job: load, train, select, freeze the choice in the ledger, evaluate, record, render, publish.

An evaluation takes its choice from a stored run, and shares the later stages.
"""

lazy from reportgen.pipeline.evaluation_job import load_evaluation_job
lazy from reportgen.pipeline.evaluation_runner import evaluate_frozen_run, run_evaluation
lazy from reportgen.pipeline.experiment import Experiment, ExperimentHooks, run_experiment, validate_job
lazy from reportgen.pipeline.runner import Run, run_job
lazy from reportgen.pipeline.source_run import FrozenRun

__all__ = [
    "Experiment",
    "ExperimentHooks",
    "FrozenRun",
    "Run",
    "evaluate_frozen_run",
    "load_evaluation_job",
    "run_evaluation",
    "run_experiment",
    "run_job",
    "validate_job",
]
