import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from reportgen.exceptions import InputError
from reportgen.models.persistence import deserialize_model, serialize_model
from reportgen.pipeline import validate_job
from reportgen.schema.job import ALL_MODELS, Job
from tests.training.factories import make_mixed_table, train_job


@pytest.mark.parametrize("is_multiclass", [False, True])
@pytest.mark.parametrize("name", ALL_MODELS)
def test_train_detector_builtin_model_learns_and_reloads_with_same_scores(name, is_multiclass):
    models = {"candidates": [name], "weights": [1]}
    if name in ("random_forest", "extra_trees", "xgboost"):
        models["params"] = {name: {"n_estimators": 15}}
    data = {"benign": "normal"} if is_multiclass else {}
    _, dataset, training = train_job(make_mixed_table(is_multiclass=is_multiclass), data=data, models=models)
    assert training.decision.validation.roc_auc > 0.9
    assert {"a", "c"} <= {entry.column for entry in training.summary.feature_importances[:5]}

    expected = training.detector.predict(dataset.features)
    content = serialize_model(training.detector, dataset.schema)
    actual = deserialize_model(content).detector.predict(dataset.features.iloc[3:40, ::-1])
    assert actual.score.tolist() == expected.score[3:40].tolist()
    assert not is_multiclass or actual.predicted_class.tolist() == expected.predicted_class[3:40].tolist()


@pytest.mark.parametrize(
    "classifier",
    [
        AdaBoostClassifier(n_estimators=5),
        RidgeClassifier(),
        NearestCentroid(),
        make_pipeline(MinMaxScaler(), LogisticRegression()),
    ],
)
def test_train_detector_custom_classifier_is_cloned_and_selected(classifier):
    training = train_job(
        make_mixed_table(), {"custom": classifier}, models={"candidates": ["custom"]}
    ).training
    assert training.decision.choice.model == "custom"
    assert training.decision.validation.roc_auc > 0.9
    assert not hasattr(classifier, "classes_")


def test_train_detector_one_failed_candidate_is_recorded():
    models = {"candidates": ["tree", "logistic"], "weights": [1], "params": {"logistic": {"C": -1}}}
    tree, logistic = train_job(make_mixed_table(), models=models).training.decision.validation.candidates
    assert tree.chosen
    assert logistic.cost is None and "'C' parameter" in logistic.error


def test_train_detector_all_candidates_failed_raises_input_error():
    with pytest.raises(InputError, match=r"Every candidate failed: logistic.*'C' parameter"):
        train_job(make_mixed_table(), models={"candidates": ["logistic"], "params": {"logistic": {"C": -1}}})


def test_train_detector_class_only_in_test_table_leaves_choice_unchanged():
    class_names = {"normal", "worm", "spy"}
    costs = {"matrix": {name: dict.fromkeys(class_names - {name}, 500) for name in class_names}}
    table, test_table = (
        make_mixed_table(is_multiclass=True),
        make_mixed_table(200, seed=1, is_multiclass=True),
    )
    expected, actual = (
        train_job(table, data={"benign": "normal"}, test_table=variant, costs=costs).training.decision.choice
        for variant in (test_table, test_table.assign(label=test_table["label"].replace("spy", "new")))
    )
    assert actual == expected


@pytest.mark.parametrize("protocol", ["cost", "textbook"])
def test_train_detector_tree_rules_cover_every_training_row(protocol):
    table = make_mixed_table()[["a", "b", "label"]]
    summary = train_job(
        table, models={"candidates": ["tree"]}, selection={"protocol": protocol}
    ).training.summary
    assert sum(rule.row_count for rule in summary.rules) == summary.training_rows


@pytest.mark.parametrize(
    ("row_count", "expected"), [(60, 'port is "smb"'), (22, "one particular rare value")]
)
def test_train_detector_tree_rules_name_only_frequent_category_values(row_count, expected):
    table = make_mixed_table()[["d", "label"]].assign(port=["web", "dns"] * 350)
    table.loc[table.index[table["label"] == 1][:row_count], "port"] = "smb"
    models = {"candidates": ["tree"], "params": {"tree": {"min_samples_leaf": 5}}}
    summary = train_job(table, models=models).training.summary
    assert sum(rule.row_count for rule in summary.rules) == summary.training_rows
    assert any(expected in condition for rule in summary.rules for condition in rule.conditions)
    assert ("smb" in summary.model_dump_json()) == ("smb" in expected)


def test_train_detector_textbook_protocol_refits_on_all_development_rows():
    table = make_mixed_table()[["a", "b", "label"]]
    _, dataset, training = train_job(table, selection={"protocol": "textbook"})
    assert (training.summary.ensemble_size, training.summary.training_rows) == (1, (~dataset.is_test).sum())


def test_train_detector_existing_detector_is_evaluated_as_incumbent():
    table = make_mixed_table(1500).assign(vendor=lambda rows: rows["a"] * 10)
    trained = train_job(table, data={"score": "vendor", "score_threshold": 20})
    evaluation, scores = trained.evaluate_detector()
    test_rows = table.iloc[scores.query("split == 'test'")["row"]]
    expected_misses = ((test_rows["vendor"] < 20) & (test_rows["label"] == 1)).sum()
    assert evaluation.incumbent.reference.metrics.fn == expected_misses
    assert (evaluation.incumbent.verdict, trained.training.decision.choice.incumbent_cheaper) == (
        "better",
        False,
    )


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"models": {"candidates": []}}, "data.score"),
        ({"models": {"params": {"knn": {}}}}, "models.params.knn"),
        ({"models": {"params": {"lightgbm": {"num_leafs": 5}}}}, 'Did you mean "num_leaves"'),
        ({"report": {"workload": False}, "operations": {"analysts": 2}}, "operations.analysts"),
        ({"report": {"workload": False}, "costs": {"miss": 2}}, "costs.false_alarm"),
    ],
)
def test_validate_job_invalid_settings_raise_input_error(sections, message):
    with pytest.raises(InputError, match=message):
        validate_job(Job.model_validate(sections), {})


@pytest.mark.parametrize(
    ("is_multiclass", "sections", "message"),
    [
        (False, {"costs": {"matrix": {"1": {"0": 5}}}}, "costs.matrix"),
        (False, {"gate": {"max_data_age_days": 3}}, "data.time"),
        (True, {"selection": {"min_recall": 0.9}}, "data.benign"),
    ],
)
def test_validate_against_data_inapplicable_settings_raise_input_error(is_multiclass, sections, message):
    with pytest.raises(InputError, match=message):
        train_job(make_mixed_table(is_multiclass=is_multiclass), **sections)
