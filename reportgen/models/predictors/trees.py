"""A decision tree, or the average of a forest, evaluated with NumPy."""

from typing import override

import numpy as np

from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.base import Predictor
from reportgen.models.validation import State, check_indices, check_tree_edges, get_array, require_condition

LEAF = -1  # The child index of a leaf.
MAX_BLOCK_PATHS = 2**15  # (tree, row) pairs traversed together: amortizes NumPy calls and fits in the cache.
LEVELS_PER_COMPACTION = 4


class TreeEnsemblePredictor(Predictor):
    """The nodes of all trees in shared arrays. A row goes left if its float32 value is <= the threshold."""

    def __init__(self, state: State, feature_count: int, class_count: int) -> None:
        super().__init__(state, feature_count, class_count)
        self.children = get_array(state, "children", (None, 2), "i")
        node_count = len(self.children)
        self.roots = get_array(state, "roots", (None,), "i")
        self.features = get_array(state, "features", (node_count,), "i")
        self.thresholds = get_array(state, "thresholds", (node_count,))
        self.missing_goes_left = get_array(state, "missing_goes_left", (node_count,), "b")
        self._probabilities = get_array(state, "probabilities", (node_count, class_count))
        self._is_split = self.children[:, 0] != LEAF
        require_condition(len(self.roots), "roots must not be empty")
        check_tree_edges(self.children[self._is_split].ravel(), self.roots, node_count)
        check_indices("features", self.features[self._is_split], feature_count)
        require_condition(np.isfinite(self._probabilities).all(), "probabilities must be finite")
        # A leaf is its own successor, so finished paths need not be removed at every level.
        successors = np.where(self._is_split[:, None], self.children, np.arange(node_count)[:, None])
        self._successors = successors.astype(np.intp).ravel()
        self._split_features = np.where(self._is_split, self.features, 0).astype(np.intp)
        self._float32_thresholds = _round_down_to_float32(self.thresholds)

    def select_branches(self, nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return whether each of `values` selects the right child of its entry in `nodes`."""
        goes_right = values.astype(np.float32, copy=False) > self._float32_thresholds.take(nodes)
        if (is_missing := np.isnan(values)).any():
            goes_right |= is_missing & ~self.missing_goes_left.take(nodes)
        return goes_right

    @override
    def predict_scores(self, matrix: FeatureMatrix, thread_count: int = 1) -> np.ndarray:
        matrix = np.ascontiguousarray(matrix, dtype=np.float32)
        totals = np.zeros((len(matrix), self._probabilities.shape[1]))
        block_size = max(MAX_BLOCK_PATHS // len(matrix), 1)
        for start in range(0, len(self.roots), block_size):
            leaves = self._find_leaves(matrix, self.roots[start : start + block_size])
            probabilities = self._probabilities.take(leaves, axis=0)
            # Trees are added strictly in order, so that rounding does not depend on the block size.
            probabilities[0] += totals
            totals = probabilities.sum(axis=0)
        return totals / len(self.roots)

    def _find_leaves(self, matrix: np.ndarray, roots: np.ndarray) -> np.ndarray:
        """Return leaf indices of shape (len(roots), rows), descending all paths one level at a time."""
        row_count, feature_count = matrix.shape
        leaves = nodes = np.repeat(roots.astype(np.intp), row_count)
        paths = np.arange(len(nodes))
        row_offsets = np.tile(np.arange(row_count) * feature_count, len(roots))
        while len(paths):
            for _ in range(LEVELS_PER_COMPACTION):
                values = matrix.take(row_offsets + self._split_features.take(nodes))
                nodes = self._successors.take(2 * nodes + self.select_branches(nodes, values))
            leaves[paths] = nodes
            active = np.flatnonzero(self._is_split.take(nodes))
            paths, nodes, row_offsets = paths.take(active), nodes.take(active), row_offsets.take(active)
        return leaves.reshape(len(roots), row_count)


def _round_down_to_float32(thresholds: np.ndarray) -> np.ndarray:
    """Return float32 thresholds that split float32 values exactly as `thresholds` do."""
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(np.float32)
        return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
