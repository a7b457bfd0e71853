"""k-nearest neighbours."""

from typing import override

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from reportgen.models.isolation import limit_native_threads, log_warnings
from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.base import Predictor
from reportgen.models.validation import State, get_array, get_indices, get_value, require_condition


class NeighborsPredictor(Predictor):
    """Stores the training rows, and builds scikit-learn's search index from them on construction."""

    def __init__(self, state: State, feature_count: int, class_count: int) -> None:
        super().__init__(state, feature_count, class_count)
        points = get_array(state, "points", (None, feature_count))
        labels = get_indices(state, "labels", class_count, len(points))
        require_condition(len(np.unique(labels)) == class_count, "labels must include every class")
        neighbor_count = get_value(state, "neighbor_count", int)
        require_condition(
            0 < neighbor_count <= len(points),
            f"n_neighbors must be from 1 to the {len(points)} training rows; got {neighbor_count}",
        )
        vector, square = (feature_count,), (feature_count, feature_count)
        shapes = {
            "p": (),
            "w": vector,
            "V": square if state["metric"] == "mahalanobis" else vector,
            "VI": square,
        }
        metric_parameters = {
            key: get_array(state["metric_parameters"], key, shapes[key])[()]
            for key in state["metric_parameters"]
        }
        self._index = KNeighborsClassifier(
            neighbor_count,
            weights=state["weights"],
            algorithm=get_value(state, "algorithm", str),
            leaf_size=get_value(state, "leaf_size", int),
            metric=get_value(state, "metric", str),
            p=float(metric_parameters.pop("p")),
            metric_params=metric_parameters or None,
        )
        with log_warnings():
            self._index.fit(points, labels)

    @override
    def predict_scores(self, matrix: FeatureMatrix, thread_count: int = 1) -> np.ndarray:
        with log_warnings(), limit_native_threads():  # The thread count would decide ties in distance.
            return self._index.predict_proba(matrix)
