"""Runs the training and evaluation stages on synthetic tables, without writing a run directory."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from benchmarks.populations import generate_table
from reportgen.config.validation import validate_against_data
from reportgen.dataset.container import Dataset
from reportgen.dataset.loader import load_dataset
from reportgen.evaluation.predict import evaluate_detector
from reportgen.metrics.context import EvaluationContext
from reportgen.protocols import get_protocol
from reportgen.schema.job import Job
from reportgen.store.score_table import build_score_table
from reportgen.training.trainer import TrainingResult, train_detector

NOW = datetime(2027, 1, 2, tzinfo=UTC)


def make_mixed_table(row_count=700, seed=0, *, is_multiclass=False):
    """Return four numeric columns (`b` has missing values), a category, a text column and `label`."""
    rng = np.random.default_rng(seed)
    table = generate_table(rng, row_count, 0.35)[["a", "b", "c", "d", "label"]]
    is_smb = rng.random(row_count) < 0.3 + 0.4 * table["label"]
    table["port"] = np.where(is_smb, "smb", rng.choice(["web", "dns", "ntp"], row_count))
    words = ["opened", "a", "file", "sent", "mail", "ran", "macro"]
    table["note"] = [" ".join(rng.choice(words, 9)) for _ in range(row_count)]
    if is_multiclass:
        attack_classes = np.where(table["a"] > table["c"], "worm", "spy")
        table["label"] = np.where(table["label"] == 0, "normal", attack_classes)
    table.loc[rng.random(row_count) < 0.1, "b"] = np.nan
    return table


class TrainedJob(NamedTuple):
    job: Job
    dataset: Dataset
    training: TrainingResult

    def evaluate_detector(self):
        """Return (evaluation, score table)."""
        job, dataset, training = self
        context = EvaluationContext.from_job(job, job.get_assumed_keys(), dataset.summary)
        predictions = training.validation_predictions
        output = evaluate_detector(
            context,
            dataset,
            training.detector,
            training.decision,
            predictions,
            now=NOW,
            executor=training.executor,
        )
        return output.result, build_score_table(
            predictions, training.selected_index, output.test_samples, None
        )


def train_job(table, classifiers=None, data=None, test_table=None, **sections):
    job = Job.model_validate({"data": {"label": "label", **(data or {})}, **sections})
    protocol = get_protocol(job)
    dataset = load_dataset(job, protocol.preparation, table, test_table)
    validate_against_data(job, dataset.summary)
    training = train_detector(
        job,
        dataset,
        training_strategy=protocol.training,
        selection_strategy=protocol.selection,
        classifiers=classifiers,
    )
    return TrainedJob(job, dataset, training)


def compute_choice_and_scores(table, **options):
    trained = train_job(table, **options)
    return trained.training.decision.choice, trained.evaluate_detector()[1]
