"""XGBoost, from its JSON model. The library trusts the indices in the model, so they are checked first."""

import json
import threading
from typing import override

import numpy as np
lazy from scipy.special import softmax
lazy from xgboost import Booster, DMatrix

from reportgen.models.isolation import log_warnings
from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.base import Predictor, expand_binary_scores
from reportgen.models.validation import (
    State,
    check_indices,
    check_tree_edges,
    get_array,
    get_value,
    require_condition,
)

LEAF = -1  # The left child of a leaf.
NODE_KEYS = (
    *("left_children", "right_children", "parents", "split_indices", "split_conditions", "split_type"),
    *("default_left", "loss_changes", "sum_hessian"),
)
CATEGORY_KEYS = ("categories", "categories_nodes", "categories_segments", "categories_sizes")

_LINEAR_PREDICTION_LOCK = threading.Lock()  # XGBoost's prediction is thread-safe only for tree boosters.


class XgboostPredictor(Predictor):
    """Scores with the library's booster: `gbtree`, `dart` or `gblinear`."""

    def __init__(self, state: State, feature_count: int, class_count: int) -> None:
        super().__init__(state, feature_count, class_count)
        model = json.loads(get_value(state, "model.json", bytes))
        learner = model["learner"]
        _check_learner(learner, feature_count, class_count)
        self._missing_value = float(get_array(state, "missing_value", ()))
        self._is_linear = learner["gradient_booster"]["name"] == "gblinear"
        self._predicts_labels = learner["objective"]["name"] == "multi:softmax"
        with log_warnings():
            # Serialized again, so that XGBoost parses exactly the values that were checked.
            self._booster = Booster({"nthread": 1}, model_file=bytearray(json.dumps(model).encode()))

    @override
    def predict_scores(self, matrix: FeatureMatrix, thread_count: int = 1) -> np.ndarray:
        if self._is_linear:  # gblinear has no in-place prediction.
            rows = DMatrix(matrix, missing=self._missing_value, nthread=1)
            with _LINEAR_PREDICTION_LOCK, log_warnings():
                scores = self._booster.predict(rows, output_margin=self._predicts_labels)
        else:
            output = "margin" if self._predicts_labels else "value"
            scores = self._booster.inplace_predict(matrix, predict_type=output, missing=self._missing_value)
        return softmax(scores, axis=1) if self._predicts_labels else expand_binary_scores(scores)


def _check_learner(learner: State, feature_count: int, class_count: int) -> None:
    parameters = learner["learner_model_param"]
    output_count = max(int(parameters["num_class"]), 1)
    require_condition(int(parameters["num_feature"]) == feature_count, f"num_feature must be {feature_count}")
    require_condition(
        int(parameters["num_target"]) == 1 and max(output_count, 2) == class_count,
        f"num_class and num_target do not match the {class_count} classes",
    )
    require_condition(
        np.size(json.loads(parameters["base_score"])) in (1, output_count), "base_score has the wrong length"
    )
    if multiclass := learner["objective"].get("softmax_multiclass_param"):
        require_condition(int(multiclass["num_class"]) == output_count, "the objective has another num_class")
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        weight_count = (feature_count + 1) * output_count
        require_condition(len(booster["model"]["weights"]) == weight_count, "weights has the wrong length")
        return
    model = (booster["gbtree"] if booster["name"] == "dart" else booster)["model"]
    trees = model["trees"]
    require_condition(
        int(model["gbtree_model_param"]["num_trees"]) == len(trees) == len(model["tree_info"])
        and all(len(owner.get("weight_drop", trees)) == len(trees) for owner in (booster, model))
        and [tree["id"] for tree in trees] == list(range(len(trees))),
        "num_trees, tree_info, weight_drop or a tree id does not match the trees",
    )
    check_indices("tree_info", np.array(model["tree_info"]), output_count)
    offsets = model["iteration_indptr"]
    is_sorted = offsets[0] == 0 and offsets[-1] == len(trees) and offsets == sorted(offsets)
    require_condition(is_sorted, "iteration_indptr must ascend from 0 to num_trees")
    require_condition(not any(model.get("cats", {}).values()), "categorical features are not supported")
    for tree in trees:
        _check_tree(tree, feature_count, output_count)


def _check_tree(tree: State, feature_count: int, output_count: int) -> None:
    parameters = tree["tree_param"]
    node_count, leaf_size = int(parameters["num_nodes"]), max(int(parameters["size_leaf_vector"]), 1)
    require_condition(leaf_size in (1, output_count), f"size_leaf_vector must be 1 or {output_count}")
    require_condition(
        all(len(tree[key]) == node_count for key in NODE_KEYS)
        and len(tree["base_weights"]) == node_count * leaf_size,
        f"a tree's arrays must describe {node_count} nodes",
    )
    require_condition(
        not any(tree["split_type"]) and not any(tree[key] for key in CATEGORY_KEYS),
        "categorical splits are not supported",
    )
    left, right, parents, features = (np.array(tree[key], dtype=np.int64) for key in NODE_KEYS[:4])
    splits = np.flatnonzero(left != LEAF)
    check_tree_edges(np.concatenate([left[splits], right[splits]]), np.array([0]), node_count)
    # The CPU predictor takes the right child to be the node after the left one.
    require_condition((right[splits] == left[splits] + 1).all(), "a tree's sibling nodes are not adjacent")
    check_indices("split_indices", features[splits], feature_count)
    check_indices("parents", parents[1:], node_count)
    require_condition(
        parents[0] in (-1, 2**31 - 1) and (parents[[left[splits], right[splits]]] == splits).all(),
        "parents does not match the children",
    )
    if leaf_size > 1:  # The right child of a vector leaf is its row in `leaf_weights`.
        check_indices("right_children", right[left == LEAF], len(tree["leaf_weights"]) // leaf_size)
