"""A caller's own classifier, which has no plain-array form and is stored with skops."""

import logging
from typing import Self, override

import numpy as np
lazy import skops.io

from reportgen.exceptions import InputError
from reportgen.models.isolation import limit_native_threads, log_warnings
from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.base import Predictor, normalize_margins
from reportgen.models.predictors.trees import LEAF
from reportgen.models.registry import Estimator
from reportgen.models.storage.archive import read_archive
from reportgen.models.storage.skops_archive import SkopsArchive, iterate_nodes
from reportgen.models.validation import State, check_indices, check_tree_edges, get_value, require_condition

logger = logging.getLogger(__name__)

_FIX = (
    "Score with your own copy of it and choice.threshold in record.json, or replace those parts and run "
    "the job again."
)
# Trusted in addition to skops's defaults. None of them executes code from the file.
TRUSTED_TYPES = (
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
)


class EstimatorPredictor(Predictor):
    """Calls `predict_proba`, `decision_function` or `predict`: the first that `estimator` has."""

    def __init__(self, estimator: Estimator, class_count: int) -> None:
        self.estimator, self._class_count = estimator, class_count
        self.has_probabilities = hasattr(estimator, "predict_proba")

    @classmethod
    def from_state(cls, state: State, feature_count: int, class_count: int) -> Self:
        if error := state.get("error"):
            raise InputError(f"The run holds no classifier, since skops could not store it: {error}. {_FIX}")
        content = get_value(state, "model.skops", bytes)
        with log_warnings():
            if untrusted := sorted(set(skops.io.get_untrusted_types(data=content)) - set(TRUSTED_TYPES)):
                raise InputError(
                    f"The stored classifier is not loaded, since it holds untrusted types: "
                    f"{', '.join(untrusted)}. {_FIX}"
                )
            _check_archived_trees(SkopsArchive(read_archive(content)))
            return cls(skops.io.loads(content, trusted=list(TRUSTED_TYPES)), class_count)

    @override
    def to_state(self) -> State:
        try:
            with log_warnings():
                archive = SkopsArchive(read_archive(skops.io.dumps(self.estimator)))
        except Exception as error:  # A caller's object may raise anything. The report does not need it.
            logger.warning("The classifier cannot be stored: %s", error)
            return {"type": "estimator", "error": type(error).__name__}
        return {"type": "estimator", "model.skops": archive.export_node(archive.root)}

    @override
    def predict_scores(self, matrix: FeatureMatrix, thread_count: int = 1) -> np.ndarray:
        with log_warnings(), limit_native_threads():
            if self.has_probabilities:
                return np.asarray(self.estimator.predict_proba(matrix))
            if hasattr(self.estimator, "decision_function"):
                margins = np.asarray(self.estimator.decision_function(matrix))
                return normalize_margins(margins.reshape(matrix.shape[0], -1))
            classes = getattr(self.estimator, "classes_", np.arange(self._class_count))
            return np.equal.outer(self.estimator.predict(matrix), classes).astype(np.float64)


def _check_archived_trees(archive: SkopsArchive) -> None:
    """Check the scikit-learn trees nested in a classifier, which compiled code traverses unchecked."""
    for node in iterate_nodes(archive.root):
        if node["__loader__"] == "TreeNode":
            tree = archive.decode_node(node["content"])
            feature_count = archive.decode_node(node["__reduce__"]["args"])[0]
            nodes = tree["nodes"]
            require_condition(tree["node_count"] == len(nodes), "node_count does not match a tree's nodes")
            splits = nodes[nodes["left_child"] != LEAF]
            children = np.concatenate([splits["left_child"], splits["right_child"]])
            check_tree_edges(children, np.array([0]), len(nodes))
            check_indices("feature", splits["feature"], feature_count)
