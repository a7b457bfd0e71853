import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import reportgen
from reportgen.exceptions import InputError
from reportgen.inference import Scorer
from reportgen.models.detector import EnsembleDetector
from reportgen.models.persistence import deserialize_model, serialize_model
from tests.factories import write_csv
from tests.helpers import invoke_verify, patch_renderer
from tests.training.factories import make_mixed_table, train_job

NUMBERS = ["d", "a", "c"]


def make_table(seed=0, **options):
    """Return a table with two columns that the reader changes: "yes" to 1, and "-" to a missing value."""
    table, rng = make_mixed_table(seed=seed, **options), np.random.default_rng(seed + 100)
    is_typical = rng.random((2, len(table))) < np.where(table["label"].isin([0, "normal"]), 0.2, 0.8)
    return table.assign(
        a=table["a"] * 1000 + 50,
        signed=np.where(is_typical[0], "no", "yes"),
        service=np.where(is_typical[1], "-", rng.choice(["ftp", "ssh"], len(table))),
    )


def make_named_pipeline(classifier=None):
    categories = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["a", "b", "c", "d"]),
        (categories, ["port", "service"]),
        (OneHotEncoder(), ["signed"]),
        (TfidfVectorizer(), "note"),
    )
    return make_pipeline(columns, classifier or LogisticRegression())


def train_classifier(classifier, table=None, **options):
    table = make_table() if table is None else table
    return train_job(table, {"mine": classifier}, **({"models": {"candidates": ["mine"]}} | options))


def reload_scores(trained):
    detector = deserialize_model(serialize_model(trained.training.detector, trained.dataset.schema)).detector
    return detector.predict(trained.dataset.features).score


def fit_earlier(classifier, columns=None, labels=None, **options):
    earlier = make_table(seed=1, **options)
    target = earlier["label"] if labels is None else earlier["label"].map(labels)
    return classifier.fit(earlier.drop(columns="label") if columns is None else earlier[columns], target)


@pytest.mark.parametrize("classifier", [LogisticRegression(), KNeighborsClassifier()])
def test_train_detector_pipeline_gets_named_unscaled_columns_and_reloads(classifier):
    models = {"candidates": ["mine"], "weights": [2]}
    trained = train_classifier(make_named_pipeline(classifier), models=models)
    detector = trained.training.detector
    scaler = detector.models[0].predictor.estimator[0].transformers_[0][1][-1]
    assert scaler.scale_[0] == pytest.approx(make_table()["a"].std(), rel=0.25)
    assert (len(detector.models), trained.training.summary.is_pretrained) == (5, False)
    assert trained.training.summary.feature_importances
    assert reload_scores(trained).tolist() == detector.predict(trained.dataset.features).score.tolist()


def test_train_detector_pipeline_without_encoder_falls_back_to_scaled_matrix():
    trained = train_classifier(make_pipeline(StandardScaler(), LogisticRegression()))
    assert isinstance(trained.training.detector, EnsembleDetector)
    assert not any(candidate.error for candidate in trained.training.decision.validation.candidates)


@pytest.mark.parametrize(
    ("labels", "attack_index"),
    [(None, 1), ({0: "benign", 1: "attack"}, 0), ({0: False, 1: True}, 1), ({0: "ham", 1: "spam"}, 1)],
)
def test_train_detector_frozen_pipeline_gives_its_own_scores_once(labels, attack_index):
    pipeline = fit_earlier(make_named_pipeline(), labels=labels)
    trained = train_classifier(FrozenEstimator(pipeline))
    summary, expected = trained.training.summary, pipeline.predict_proba(make_table())[:, attack_index]
    assert reload_scores(trained) == pytest.approx(expected, abs=1e-12)
    assert len(trained.training.decision.validation.candidates) == 1
    assert (summary.is_pretrained, summary.ensemble_size, summary.training_rows) == (True, 1, 0)


def test_train_detector_fitted_classifier_follows_positive_label():
    classifier = fit_earlier(RandomForestClassifier(5), NUMBERS)
    trained = train_classifier(classifier, data={"positive": [0]})
    assert reload_scores(trained).tolist() == classifier.predict_proba(make_table()[NUMBERS])[:, 0].tolist()


def test_train_detector_fitted_multiclass_classifier_is_mapped_by_name():
    classifier = fit_earlier(RandomForestClassifier(5), NUMBERS, is_multiclass=True)
    table = make_table(is_multiclass=True)
    expected = 1 - classifier.predict_proba(table[NUMBERS])[:, list(classifier.classes_).index("normal")]
    for data, rows in [
        ({"benign": "normal"}, table),
        ({"negative": ["normal"]}, table),
        ({"negative": ["normal"]}, table[table["label"] != "spy"]),
    ]:
        assert reload_scores(train_classifier(classifier, rows, data=data)) == pytest.approx(
            expected[rows.index]
        )


def test_train_detector_fitted_on_array_text_or_categories_gets_that_input():
    table, earlier = make_table(), make_table(seed=1)
    for classifier, columns, convert in [
        (Perceptron(), NUMBERS, pd.DataFrame.to_numpy),
        (LGBMClassifier(n_estimators=5, verbose=-1), NUMBERS, pd.DataFrame.to_numpy),
        (make_pipeline(TfidfVectorizer(), LogisticRegression()), ["note", "a"], lambda rows: rows["note"]),
        (
            LGBMClassifier(n_estimators=5, verbose=-1),
            ["port", "a"],
            lambda rows: rows.astype({"port": "category"}),
        ),
    ]:
        classifier.fit(convert(earlier[columns]), earlier["label"])
        scores = reload_scores(train_classifier(classifier, table[[*columns, "label"]]))
        is_margin, inputs = isinstance(classifier, Perceptron), convert(table[columns])
        if is_margin:
            assert (scores > 0.5).tolist() == (classifier.predict(inputs) == 1).tolist()
        else:
            assert scores == pytest.approx(classifier.predict_proba(inputs)[:, 1])


def test_train_detector_calibrated_frozen_classifier_is_not_fed_scaled_input():
    classifier = fit_earlier(make_pipeline(StandardScaler(), LogisticRegression()), NUMBERS)
    table = make_table()[[*NUMBERS, "label"]]
    trained = train_classifier(CalibratedClassifierCV(FrozenEstimator(classifier)), table)
    expected = roc_auc_score(table["label"], classifier.decision_function(table[NUMBERS]))
    assert roc_auc_score(table["label"], reload_scores(trained)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("make_classifier", "options", "cause"),
    [
        (make_named_pipeline, {"data": {"drop": ["port"]}}, '"port", which is not a feature'),
        (lambda: fit_earlier(make_named_pipeline()), {"table": make_table().drop(columns="b")}, '"b"'),
        (lambda: Perceptron().fit([[0], [1]], [0, 1]), {}, "1 unnamed columns"),
        (lambda: fit_earlier(Perceptron(), NUMBERS, {0: "x", 1: "y"}), {}, "do not match the table's labels"),
        (lambda: fit_earlier(Perceptron(), NUMBERS, {0: 1, 1: 2}), {}, "do not match the table's labels"),
        (lambda: FrozenEstimator(Perceptron()), {}, "Fit it before"),
        (
            lambda: fit_earlier(Perceptron(), NUMBERS),
            {"models": {"candidates": ["mine"], "params": {"mine": {"tol": 1}}}},
            "already fitted",
        ),
    ],
)
def test_train_detector_mismatched_classifier_raises(make_classifier, options, cause):
    with pytest.raises(InputError, match=cause):
        train_classifier(make_classifier(), **options)


def test_deserialize_model_pipeline_with_own_function_names_it():
    columns = make_column_transformer((FunctionTransformer(lambda rows: rows / 2), NUMBERS))
    with pytest.raises(InputError, match=r"untrusted types: .*lambda.* your own copy"):
        reload_scores(train_classifier(fit_earlier(make_pipeline(columns, Perceptron()))))


def test_run_frozen_pipeline_is_reported_at_its_roc_area_verified_and_loaded(tmp_path):
    columns = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")), (OneHotEncoder(), ["port"])
    )
    pipeline, table = fit_earlier(make_pipeline(columns, RandomForestClassifier(20))), make_table()
    with patch_renderer():
        run = reportgen.run(
            write_csv(table, tmp_path / "t.csv"),
            label="label",
            settings={"models.candidates": []},
            classifiers={"mine": FrozenEstimator(pipeline)},
            output=tmp_path,
        )
    expected = pipeline.predict_proba(table)[:, 1]
    rows = pd.read_csv(run.path / "scores.csv.gz").query("split == 'test'")["row"]
    assert run.record.test.roc_auc == pytest.approx(roc_auc_score(table["label"][rows], expected[rows]))
    assert invoke_verify(run.path, "--data").exit_code == 0
    scorer = Scorer.from_path(run.path)
    assert scorer.predict(table)["score"].tolist() == expected.tolist()
    with pytest.raises(InputError, match="Your classifier cannot score these rows"):
        scorer.predict(table.assign(port="new"))
