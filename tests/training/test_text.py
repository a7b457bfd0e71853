from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.text_tables import add_numbers, draw_words, generate_messages, generate_unspaced_messages
from reportgen.models.encoding import TextInput
from reportgen.models.parallel import TaskExecutor
from reportgen.models.persistence import deserialize_model, serialize_model
from reportgen.models.text.ngrams import ANALYZERS, extract_ngrams
from reportgen.training import ngram_regression, text
from reportgen.training.ngram_regression import fit_ngram_scorer
from tests.dataset.helpers import load_frame
from tests.training.factories import train_job

LOGISTIC = {"candidates": ["logistic"], "weights": [1]}
WORDS = TextInput("text", "words")


def compute_test_roc_area(trained):
    dataset = trained.dataset
    scores = trained.training.detector.predict(dataset.features[dataset.is_test]).score
    return roc_auc_score(dataset.samples.is_attack[dataset.is_test], scores)


def fit_word_scorer(dataset):
    fitter = text.TextFitter(dataset, 2, TaskExecutor(1), seed=0)
    fitter.fit_scorers(dataset.features, [WORDS], [0])
    return fitter.get_fits(0, [WORDS])[0]


@pytest.mark.parametrize(
    ("generate_table", "row_count"), [(generate_messages, 4000), (generate_unspaced_messages, 500)]
)
def test_train_detector_text_only_table_is_learned_and_not_recorded(generate_table, row_count):
    table = generate_table(np.random.default_rng(0), row_count)
    trained = train_job(table, models={"candidates": ["logistic", "tree"], "weights": [1]})
    summary = trained.training.summary
    assert compute_test_roc_area(trained) > 0.99
    assert [entry.column for entry in summary.feature_importances] == ["text"]
    conditions = [condition for rule in summary.rules for condition in rule.conditions]
    assert conditions and all(" text is " in condition and condition.isascii() for condition in conditions)


def test_train_detector_random_text_does_not_displace_numbers():
    rng = np.random.default_rng(0)
    table = add_numbers(rng, generate_messages(rng, 1000, fidelity=0.5).assign(label=np.arange(1000) % 2))
    # Four independent columns 0.9 standard deviations apart have a ROC area of Phi(1.8 / sqrt(2)) = 0.898.
    assert train_job(table, models=LOGISTIC).training.decision.validation.roc_auc == pytest.approx(
        0.898, abs=0.03
    )


def test_train_detector_many_classes_learns_text_and_reloads():
    rng = np.random.default_rng(0)
    target, vocabulary = np.arange(600) % 3, draw_words(rng, 300).reshape(3, 100)
    texts = [" ".join(rng.choice(vocabulary[label], 5)) for label in target]
    _, dataset, training = train_job(
        pd.DataFrame({"text": texts, "label": np.array(["worm", "spy", "adware"])[target]}), models=LOGISTIC
    )
    detector = deserialize_model(serialize_model(training.detector, dataset.schema)).detector
    predicted = detector.predict(dataset.features[dataset.is_test]).predicted_class
    assert np.mean(predicted == dataset.target[dataset.is_test]) > 0.98


def test_train_detector_stored_model_reproduces_validation_scores():
    _, dataset, training = train_job(generate_messages(np.random.default_rng(0), 400), models=LOGISTIC)
    validation = training.validation_predictions.get_scored_samples(0)
    actual = training.detector.predict_class_scores(dataset.features[dataset.fold == 2])[2, :, 1]
    np.testing.assert_allclose(actual, validation.score[validation.fold == 2], rtol=1e-5)


def test_fit_scorers_cluster_vocabulary_is_not_memorized():
    rng = np.random.default_rng(0)
    cluster, words = np.arange(2000) // 5, draw_words(rng, 2400)
    texts = [f"{words[code]} {word} opened a file" for code, word in zip(cluster, words[400:], strict=True)]
    dataset = load_frame(pd.DataFrame({"text": texts, "host": cluster, "label": cluster % 2}), group="host")
    is_training = dataset.fold > 0
    margins = fit_word_scorer(dataset).margins[is_training, 0]
    assert roc_auc_score(dataset.target[is_training], margins) < 0.6


def test_fit_scorers_validation_and_test_labels_have_no_effect():
    dataset = load_frame(generate_messages(np.random.default_rng(0), 400))
    flipped = replace(dataset.samples, is_attack=dataset.samples.is_attack ^ (dataset.fold <= 0))
    actual = fit_word_scorer(replace(dataset, samples=flipped))
    np.testing.assert_array_equal(actual.margins, fit_word_scorer(dataset).margins)


def test_fit_scorers_size_limits_bound_scorer_and_score_every_row(monkeypatch):
    monkeypatch.setattr(text, "MAX_TRAINING_NGRAMS", 2000)
    monkeypatch.setattr(text, "MAX_SCORING_ROWS", 100)
    monkeypatch.setattr(ngram_regression, "MAX_NGRAMS", 50)
    rng = np.random.default_rng(0)
    table = generate_messages(rng, 600)
    table["text"] += np.where(table["label"], rng.choice([" alpha", " beta", " gamma"], 600), "")
    dataset = load_frame(table)
    fit, is_development = fit_word_scorer(dataset), ~dataset.is_test
    assert len(fit.scorer.hashes) == 50
    assert roc_auc_score(dataset.target[is_development], fit.margins[is_development, 0]) > 0.95


def test_fit_ngram_scorer_matches_closed_form_ridge():
    rng = np.random.default_rng(0)
    texts = pa.array([" ".join(rng.choice(list("abcdef"), 3)) for _ in range(60)])
    target, weights = rng.random(60) < 0.3, rng.integers(3, size=60).astype(float)
    scorer = fit_ngram_scorer(texts, "words", target[:, None], weights[:, None])

    matrix = extract_ngrams(texts, ANALYZERS["words"]).values.toarray()
    prevalence = np.average(target, weights=weights)
    positive = (weights * target) @ (matrix > 0) / prevalence + 2
    negative = (weights * ~target) @ (matrix > 0) / (1 - prevalence) + 2
    scaled = matrix * (np.abs(np.log(positive / negative)) + ngram_regression.MIN_SCALE)
    scaled /= np.sqrt(np.average(np.square(scaled).sum(axis=1), weights=weights))
    hessian = scaled.T * weights @ scaled + ngram_regression.RIDGE_PENALTY * np.eye(matrix.shape[1])
    expected = scaled @ np.linalg.solve(hessian, scaled.T @ (weights * (target - prevalence))) + prevalence
    np.testing.assert_allclose(matrix @ scorer.coefficients[:, 0] + scorer.intercepts, expected, atol=0.01)
