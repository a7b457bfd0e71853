"""Converts a fitted estimator to the state of a predictor.

A live estimator and one in a skops archive expose the same pickled attributes, so the same functions serve
training and the migration of `model.skops`.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from reportgen.models.predictors.trees import LEAF
from reportgen.models.storage.skops_archive import ArchivedObject
from reportgen.models.storage.ubjson import parse_ubjson
from reportgen.models.validation import State, check_indices

TREE_CLASS = "sklearn.DecisionTreeClassifier"
NEIGHBOR_METRIC_PARAMETERS = {"p", "w", "V", "VI"}


class UnsupportedEstimatorError(ValueError):
    """The estimator's class or one of its parameters has no built-in predictor."""


def convert_estimator(estimator: Any) -> State:
    """Return the predictor state of `estimator`: a fitted object or an ArchivedObject."""
    class_name = _get_class_name(estimator)
    _require_support(class_name in CONVERTERS, class_name)
    return CONVERTERS[class_name](_get_attributes(estimator))


def _require_support(condition: object, feature: str) -> None:
    if not condition:
        raise UnsupportedEstimatorError(f"{feature} cannot be stored as a built-in model")


def _get_class_name(value: Any) -> str:
    """Return "package.Class", without the private modules between them. A subclass has another name."""
    live_path = f"{type(value).__module__}.{type(value).__qualname__}"
    parts = (value.class_path if isinstance(value, ArchivedObject) else live_path).split(".")
    return f"{parts[0]}.{parts[-1]}"


def _get_attributes(value: Any) -> State:
    return value.read_state() if isinstance(value, ArchivedObject) else value.__getstate__()


def _convert_linear(attributes: State, *, has_probabilities: bool) -> State:
    coefficients = attributes["coef_"]
    return {
        "type": "linear",
        "coefficients": coefficients,
        "intercepts": np.full(len(coefficients), attributes["intercept_"], dtype=np.float64),
        "has_probabilities": has_probabilities,
    }


def _convert_naive_bayes(attributes: State) -> State:
    return {
        "type": "naive_bayes",
        "priors": attributes["class_prior_"],
        "means": attributes["theta_"],
        "variances": attributes["var_"],
    }


def _convert_trees(estimators: Sequence[State]) -> dict[str, Any]:
    _require_support(all(tree.get("is_categorical_") is None for tree in estimators), "categorical_features")
    trees = [_get_attributes(estimator["tree_"]) for estimator in estimators]
    node_counts = np.array([len(tree["nodes"]) for tree in trees])
    roots = node_counts.cumsum() - node_counts

    def concatenate_field(name: str) -> np.ndarray:
        return np.concatenate([tree["nodes"][name] for tree in trees])

    children = np.column_stack([concatenate_field("left_child"), concatenate_field("right_child")])
    is_split = children[:, :1] != LEAF
    check_indices("a tree's node list", children * is_split, np.repeat(node_counts, node_counts)[:, None])
    return {
        "type": "trees",
        "roots": roots,
        "children": np.where(is_split, children + np.repeat(roots, node_counts)[:, None], LEAF),
        "features": concatenate_field("feature"),
        "thresholds": concatenate_field("threshold"),
        "missing_goes_left": concatenate_field("missing_go_to_left").astype(bool),
        "probabilities": np.concatenate([tree["values"][:, 0] for tree in trees]) * ~is_split,
    }


def _convert_forest(attributes: State) -> State:
    _require_support(attributes.get("categorical_features") is None, "categorical_features")
    return _convert_trees([_get_attributes(tree) for tree in attributes["estimators_"]])


def _convert_imputed_tree(attributes: State) -> State:
    """Merge the textbook pipeline's imputer into its tree, as each split's branch for missing values."""
    steps = [step for _, step in attributes["steps"]]
    step_names = [_get_class_name(step) for step in steps]
    _require_support(step_names == ["sklearn.SimpleImputer", TREE_CLASS], "this Pipeline")
    imputer, tree = _get_attributes(steps[0]), _convert_trees([_get_attributes(steps[1])])
    marker = imputer["missing_values"]
    is_textbook_imputer = imputer["add_indicator"] and isinstance(marker, float) and np.isnan(marker)
    _require_support(is_textbook_imputer and imputer["strategy"] == "median", "this SimpleImputer")

    # The imputer outputs the columns that have a median, then the missing-value indicators.
    medians = imputer["statistics_"]
    imputed_columns = np.flatnonzero(~np.isnan(medians))
    sources = np.concatenate([imputed_columns, _get_attributes(imputer["indicator_"])["features_"]])
    outputs = np.where(tree["children"][:, 0] == LEAF, 0, tree["features"])
    check_indices("features", outputs, len(sources))
    is_indicator, features = outputs >= len(imputed_columns), sources[outputs]
    return tree | {
        "features": features,
        "thresholds": np.where(is_indicator, np.inf, tree["thresholds"]),
        "missing_goes_left": ~is_indicator & (medians[features].astype(np.float32) <= tree["thresholds"]),
    }


def _convert_neighbors(attributes: State) -> State:
    parameters = {"p": attributes["p"] or 2} | (attributes["metric_params"] or {})
    _require_support(parameters.keys() <= NEIGHBOR_METRIC_PARAMETERS, "this metric_params")
    _require_support(isinstance(attributes["metric"], str), "a metric function")
    _require_support(attributes["weights"] in (None, "uniform", "distance"), "a weights function")
    return {
        "type": "neighbors",
        "points": attributes["_fit_X"],
        "labels": attributes["_y"],
        "neighbor_count": int(attributes["n_neighbors"]),
        "weights": attributes["weights"],
        "algorithm": attributes["_fit_method"],  # Resolved, since ties in distance depend on it.
        "leaf_size": int(attributes["leaf_size"]),
        "metric": attributes["metric"],
        "metric_parameters": {
            key: np.array(value, dtype=np.float64) for key, value in parameters.items() if value is not None
        },
    }


def _convert_kernel_svm(attributes: State) -> State:
    _require_support(isinstance(attributes["kernel"], str), "a kernel function")
    platt_parameters = np.array([attributes["_probA"], attributes["_probB"]])
    return {
        "type": "kernel_svm",
        "kernel": attributes["kernel"],
        "gamma": float(attributes["_gamma"]),
        "coef0": float(attributes["coef0"]),
        "degree": int(attributes["degree"]),
        "support_vectors": attributes["support_vectors_"],
        "support_counts": attributes["_n_support"],
        "dual_coefficients": attributes["_dual_coef_"],
        "intercepts": attributes["_intercept_"],
        "platt_parameters": platt_parameters if platt_parameters.size else None,
        "is_one_vs_rest": attributes["decision_function_shape"] == "ovr",
    }


def _convert_lightgbm(attributes: State) -> State:
    _require_support(isinstance(attributes["_objective"], str), "an objective function")
    text = _get_attributes(attributes["_Booster"])["_handle"]
    _require_support("\nis_linear=1\n" not in text, "linear_tree")
    return {"type": "lightgbm", "model.txt": text.encode()}


def _convert_xgboost(attributes: State) -> State:
    _require_support(isinstance(attributes["objective"], str), "an objective function")
    _require_support(attributes["feature_types"] is None, "feature_types")
    booster = attributes["_Booster"]
    if isinstance(booster, ArchivedObject):
        content = json.dumps(parse_ubjson(booster.read_state()["handle"])["Model"]).encode()
    else:
        content = bytes(booster.save_raw("json"))
    missing_value = np.array(attributes["missing"], dtype=np.float64)
    return {"type": "xgboost", "model.json": content, "missing_value": missing_value}


CONVERTERS: dict[str, Callable[[State], State]] = {
    TREE_CLASS: lambda attributes: _convert_trees([attributes]),
    "sklearn.RandomForestClassifier": _convert_forest,
    "sklearn.ExtraTreesClassifier": _convert_forest,
    "sklearn.Pipeline": _convert_imputed_tree,
    "sklearn.LogisticRegression": partial(_convert_linear, has_probabilities=True),
    "sklearn.LinearSVC": partial(_convert_linear, has_probabilities=False),
    "sklearn.GaussianNB": _convert_naive_bayes,
    "sklearn.KNeighborsClassifier": _convert_neighbors,
    "sklearn.SVC": _convert_kernel_svm,
    "lightgbm.LGBMClassifier": _convert_lightgbm,
    "xgboost.XGBClassifier": _convert_xgboost,
}
