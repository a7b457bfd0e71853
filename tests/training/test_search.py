import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from reportgen.evaluation.evaluator import evaluate_scores
from reportgen.metrics.context import EvaluationContext
from reportgen.selection.selector import select_detector
from reportgen.selection.strategy import CostSelection
from reportgen.store.score_table import parse_score_table
from reportgen.training import fitting, search, strategy
from tests.training.factories import NOW, compute_choice_and_scores, make_mixed_table, train_job


class MemorizingClassifier(ClassifierMixin, BaseEstimator):
    """Scores 1 for a training row, and 0 for any other."""

    def fit(self, matrix, target, sample_weight=None):
        self.training_values_ = matrix[:, -1].copy()
        return self

    def predict_proba(self, matrix):
        is_training_row = np.isin(matrix[:, -1], self.training_values_)
        return np.column_stack([~is_training_row, is_training_row]).astype(float)


@pytest.fixture(params=["folds", "holdout", "sampled"])
def validation_method(request, monkeypatch):
    """Lower the size limits so that a small table takes each code path; return the record's method."""
    if request.param != "folds":
        monkeypatch.setattr(search, "MAX_IMBALANCED_CROSS_VALIDATION_ROWS", 0)
    if request.param == "sampled":
        monkeypatch.setattr(strategy, "MAX_SCREENING_TRAINING_ROWS", 200)
        monkeypatch.setattr(strategy, "MAX_SCREENING_ROWS", 60)
        monkeypatch.setattr(strategy, "MIN_SCREENING_CLASS_ROWS", 10)
    return "folds" if request.param == "folds" else "holdout"


def test_train_detector_no_fit_scores_its_training_rows(validation_method):
    _, scores = compute_choice_and_scores(
        make_mixed_table()[["a", "d", "label"]],
        classifiers={"memorizing": MemorizingClassifier()},
        models={"candidates": ["memorizing"]},
    )
    assert not scores["score"].any()


def test_train_detector_any_core_count_gives_same_choice_and_scores(validation_method):
    (expected_choice, expected_scores), (choice, scores) = (
        compute_choice_and_scores(make_mixed_table(), compute={"cores": core_count}) for core_count in (1, 4)
    )
    assert choice == expected_choice
    pd.testing.assert_frame_equal(scores, expected_scores, check_exact=True)


@pytest.mark.parametrize("data", [{}, {"benign": "normal"}, None], ids=["no-benign", "multiclass", "binary"])
def test_train_detector_score_table_reproduces_decision_and_evaluation(validation_method, data):
    trained = train_job(
        make_mixed_table(is_multiclass=data is not None), data=data, models={"weights": [1, 3]}
    )
    evaluation, scores = trained.evaluate_detector()
    decision = trained.training.decision
    context = EvaluationContext.from_job(trained.job, trained.job.get_assumed_keys(), trained.dataset.summary)
    predictions, test_samples, _ = parse_score_table(scores, decision.validation.candidates)
    validation_samples = predictions.get_scored_samples(decision.validation.chosen_index)
    assert decision.validation.method == validation_method
    assert select_detector(context, predictions, CostSelection()) == decision
    assert evaluate_scores(context, decision, validation_samples, test_samples, NOW, None, None) == evaluation
    assert (evaluation.daily is None) == (decision.choice.threshold is None) == (data == {})


def test_train_detector_multithreaded_lightgbm_gives_same_scores(monkeypatch):
    monkeypatch.setattr(fitting, "MIN_ROWS_FOR_THREADS", 0)
    monkeypatch.setattr(search, "MAX_IMBALANCED_CROSS_VALIDATION_ROWS", 0)
    models = {"candidates": ["lightgbm"], "weights": [1], "params": {"lightgbm": {"n_estimators": 15}}}
    table = make_mixed_table(6000).drop(columns="note")
    expected, actual = (
        compute_choice_and_scores(table, compute={"cores": core_count}, models=models)[1]
        for core_count in (1, 2)
    )
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


@pytest.mark.parametrize(
    ("model", "min_recall", "expected_method"),
    [
        ("tree", None, "folds"),
        ("tree", 0.8, "holdout"),
        ("logistic", 0.8, "folds"),
        ("logistic", 0.3, "holdout"),
    ],
)
def test_needs_holdout_validation_discrete_scores_or_low_recall_selects_holdout(
    model, min_recall, expected_method
):
    sections = {
        "models": {"candidates": [model]},
        "selection": {"min_recall": min_recall},
        "costs": {"miss": 1},
    }
    training = train_job(make_mixed_table(1500), **sections).training
    assert (training.decision.validation.method, training.decision.choice.status) == (expected_method, "met")
    assert len(training.detector.models) == (5 if expected_method == "folds" else 1)


@pytest.mark.parametrize(
    ("limit", "analysts", "expected"),
    [
        (None, None, ("folds", "on")),
        (500, None, ("folds", "on")),
        (None, 1000, ("holdout", "on")),
        (0.001, None, ("folds", "limit_unprovable")),
    ],
)
def test_needs_holdout_validation_block_threshold_with_team_limit_selects_holdout(limit, analysts, expected):
    decision = train_job(
        make_mixed_table(1500).drop(columns="note"),
        models={"candidates": ["logistic"], "weights": [1]},
        costs={"false_block": 1},
        operations={"analysts": analysts},
        selection={"max_false_blocks_per_day": limit},
    ).training.decision
    assert (decision.validation.method, decision.choice.blocking_status) == expected


def test_train_detector_validation_scores_align_with_rows():
    table = make_mixed_table()
    _, scores = compute_choice_and_scores(table)
    assert (table["label"].to_numpy()[scores["row"]] == scores["label"]).all()
    assert scores.groupby("split")[["label", "score"]].corr().to_numpy().min() > 0.9
