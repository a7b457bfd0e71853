from dataclasses import replace

import numpy as np
import pytest

from reportgen.models.detector import DecisionRule
from reportgen.models.parallel import TaskExecutor
from reportgen.protocols import get_protocol
from reportgen.schema.job import Job
from reportgen.training import sampling
from reportgen.training.fitting import CandidateFitter
from reportgen.training.strategy import DefaultTrainingStrategy
from reportgen.training.trainer import train_detector
from tests.dataset.helpers import load_frame, make_class_table, make_coarse_table, make_table
from tests.training.factories import train_job

LOGISTIC = {"candidates": ["logistic"], "weights": [1]}


def create_weighted_fitter(table, rule):
    """Rows with a negative `a` have weight 20."""
    dataset = load_frame(table[["a", "label"]])
    samples = replace(dataset.samples, weight=np.where(dataset.features["a"] < 0, 20.0, 1.0))
    return CandidateFitter(
        replace(dataset, samples=samples), rule, DefaultTrainingStrategy(), TaskExecutor(), 0
    )


@pytest.mark.parametrize("max_rows", [10**6, 3000])
def test_build_batch_two_classes_normalizes_weights_within_class(max_rows):
    fitter = create_weighted_fitter(make_table(12_000), DecisionRule())
    batch, rows = fitter.build_batch(0, max_rows), fitter.get_training_indices(0)
    values, weights = fitter.dataset.features["a"].to_numpy(), fitter.dataset.samples.weight
    assert np.average(batch.target, weights=batch.sample_weights) == pytest.approx(0.4, abs=0.03)
    for label in (0, 1):
        members, is_member = rows[fitter.target[rows] == label], batch.target == label
        actual = np.average(batch.matrix[is_member, 0], weights=batch.sample_weights[is_member])
        assert actual == pytest.approx(np.average(values[members], weights=weights[members]), abs=0.05)


def test_build_batch_many_classes_keeps_weighted_class_proportions():
    fitter = create_weighted_fitter(
        make_class_table({"x": 200, "y": 200, "z": 200}), DecisionRule(1 - np.eye(3))
    )
    weights = fitter.dataset.samples.weight[fitter.get_training_indices(0)]
    np.testing.assert_allclose(fitter.build_batch(0, 10**6).sample_weights, weights / weights.mean())


def test_run_fits_merged_duplicates_give_same_logistic_scores(monkeypatch):
    table, scores = make_coarse_table(3000)[["flag0", "flag1", "flag2", "label"]], []
    for min_rows in (10**6, 1):
        monkeypatch.setattr(sampling, "MIN_MERGED_ROWS", min_rows)
        scores.append(
            train_job(table, models=LOGISTIC).training.validation_predictions.candidates[0].final.score
        )
    assert scores[0].tolist() != scores[1].tolist()
    np.testing.assert_allclose(*scores, atol=0.005)


def test_compute_column_ablations_reports_result_with_and_without_each_column():
    rng, job = np.random.default_rng(0), Job.model_validate({"models": LOGISTIC})
    dataset = load_frame(make_table(2000))
    is_filled = rng.random(len(dataset)) < np.where(dataset.target, 0.95, 0.01)
    columns = dataset.features[[]].assign(
        minutes=np.where(is_filled, 5.0, np.nan), queue=rng.choice(["x", "y"], len(dataset))
    )
    dataset, protocol = (
        replace(dataset, post_triage_features=columns.astype({"queue": "category"})),
        get_protocol(job),
    )
    training = train_detector(
        job, dataset, training_strategy=protocol.training, selection_strategy=protocol.selection
    )
    minutes, queue = training.summary.column_ablations
    (candidate,) = training.decision.validation.candidates
    assert (minutes.column, queue.column) == ("minutes", "queue")
    assert (minutes.without_column.cost, minutes.without_column.roc_auc) == (
        candidate.cost,
        candidate.roc_auc,
    )
    assert minutes.with_column.cost < candidate.cost / 2
    assert queue.with_column.roc_auc == pytest.approx(candidate.roc_auc, abs=0.01)
    assert list(training.detector.feature_types) == ["a", "b", "c", "proto"]
