"""Each predictor must reproduce the scores of the library that fitted it."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import AdaBoostClassifier

from reportgen.models.encoding import FeatureEncoder
from reportgen.models.isolation import log_warnings
from reportgen.models.predictors.factory import create_predictor
from reportgen.models.preprocessing import FeatureTransformer
from reportgen.schema.job import ALL_MODELS
from tests.models.factories import FEATURE_TYPES, get_model_spec, make_features

PARAMETER_CASES = [
    ("tree", {"max_depth": None, "class_weight": "balanced", "criterion": "entropy"}),
    ("tree", {"min_samples_leaf": 1000}),
    ("tree", {"ccp_alpha": 0.01, "splitter": "random"}),
    ("logistic", {"fit_intercept": False, "C": 2}),
    ("logistic", {"l1_ratio": 1, "solver": "saga"}),
    ("linear_svm", {"fit_intercept": False}),
    ("linear_svm", {"multi_class": "crammer_singer"}),
    ("kernel_svm", {"kernel": "poly", "degree": 3, "coef0": 1}),
    ("kernel_svm", {"kernel": "sigmoid", "gamma": 0.01}),
    ("kernel_svm", {"kernel": "linear", "break_ties": True}),
    ("kernel_svm", {"probability": True}),
    ("knn", {"weights": "uniform", "p": 1, "algorithm": "ball_tree"}),
    ("knn", {"metric": "cosine"}),
    ("knn", {"metric": "chebyshev", "n_jobs": 2}),
    ("knn", {"metric_params": {"p": 3}}),
    ("naive_bayes", {"var_smoothing": 1e-3}),
    ("random_forest", {"class_weight": "balanced_subsample", "max_depth": 3}),
    ("extra_trees", {"bootstrap": True, "max_leaf_nodes": 8}),
    ("lightgbm", {"boosting_type": "dart"}),
    ("lightgbm", {"boosting_type": "rf"}),
    ("lightgbm", {"min_child_samples": 1000}),
    ("lightgbm", {"min_data_per_group": 2, "cat_smooth": 1, "max_cat_to_onehot": 1, "colsample_bytree": 1}),
    ("xgboost", {"booster": "dart"}),
    ("xgboost", {"booster": "gblinear"}),
    ("xgboost", {"tree_method": "exact", "gamma": 2}),
    ("xgboost", {"grow_policy": "lossguide", "num_parallel_tree": 2, "missing": 0}),
    ("xgboost", {"multi_strategy": "multi_output_tree"}),
]
OBJECTIVE_CASES = [
    ("lightgbm", {"objective": "cross_entropy"}, 2),
    ("lightgbm", {"objective": "multiclassova"}, 3),
    ("xgboost", {"objective": "multi:softmax"}, 3),
    ("xgboost", {"objective": "binary:hinge"}, 2),
]


def predict_with_library(estimator, matrix):
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(matrix)
    margins = estimator.decision_function(matrix)
    return (
        np.column_stack([expit(-margins), expit(margins)]) if margins.ndim == 1 else softmax(margins, axis=1)
    )


@pytest.mark.parametrize(
    ("name", "parameters", "class_count"),
    [
        *((name, {}, count) for name in (*ALL_MODELS, "textbook") for count in (2, 4)),
        *((name, parameters, count) for name, parameters in PARAMETER_CASES for count in (2, 4)),
        *OBJECTIVE_CASES,
    ],
    ids=str,
)
def test_create_predictor_builtin_model_matches_library_scores(name, parameters, class_count):
    spec = get_model_spec(name, parameters)
    features, target = make_features(class_count=class_count)
    encoder = FeatureEncoder.fit(
        features, FEATURE_TYPES, dtype="float64" if name == "textbook" else "float32"
    )
    transformer = FeatureTransformer.fit(
        encoder.transform(features), encoder.category_counts, spec.input_format
    )
    unseen_features, _ = make_features(100, class_count, seed=1)
    unseen_features.loc[:9, ["a", "port"]] = None  # No training row lacks these.
    matrix, unseen = (
        transformer.transform(encoder.transform(table)) for table in (features, unseen_features)
    )
    fit_parameters = {spec.categorical_parameter: [0]} if spec.categorical_parameter else {}
    with log_warnings():
        estimator = spec.build_estimator(class_count, 0, 1).fit(matrix, target, **fit_parameters)
        expected = predict_with_library(estimator, unseen)

    predictor = create_predictor(estimator, matrix.shape[1], class_count)

    assert predictor.to_state()["type"] != "estimator"
    assert predictor.has_probabilities == hasattr(estimator, "predict_proba")
    # The library evaluates a linear model in float32, and the predictor in float64.
    tolerance = 1e-5 if name == "logistic" else 1e-12
    np.testing.assert_allclose(predictor.predict_scores(unseen), expected, rtol=0, atol=tolerance)


def test_create_predictor_unknown_estimator_is_wrapped_only_if_allowed():
    matrix = np.arange(8.0)[:, None]
    estimator = AdaBoostClassifier(n_estimators=2).fit(matrix, matrix[:, 0] > 3)
    with pytest.raises(ValueError, match="AdaBoostClassifier cannot be stored"):
        create_predictor(estimator, 1, 2)
    predictor = create_predictor(estimator, 1, 2, allow_estimator=True)
    np.testing.assert_array_equal(predictor.predict_scores(matrix), estimator.predict_proba(matrix))
