"""LightGBM, from its model text. The library trusts every index in the text, so they are checked first."""

import re
from typing import override

import numpy as np
lazy from lightgbm import Booster

from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.base import Predictor, expand_binary_scores
from reportgen.models.registry import check_native_libraries
from reportgen.models.validation import State, check_indices, check_tree_edges, get_value, require_condition

END_OF_TREES = "end of trees"
CATEGORICAL_FLAG = 1  # A bit of `decision_type`.
OBJECTIVE_PATTERN = re.compile(r"[a-z0-9_]+(?: sqrt| num_class:(\d+))?(?: sigmoid:[0-9.e+-]+)?", re.ASCII)
INTEGERS_PATTERN, FLOATS_PATTERN = re.compile(r"[0-9 -]*"), re.compile(r"[0-9 .einf+-]*")
SPLIT_KEYS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
CATEGORY_KEYS = ("cat_boundaries", "cat_threshold")

type Section = dict[str, str]  # The `key=value` lines of the header or of one tree.


class LightGbmPredictor(Predictor):
    """Scores with the library's booster, loaded from the checked fields only.

    `is_fresh` states that this process's library has just written the text, so its trees need no check.
    """

    def __init__(self, state: State, feature_count: int, class_count: int, *, is_fresh: bool = False) -> None:
        text = get_value(state, "model.txt", bytes).decode()
        text = normalize_model_text(text, feature_count, class_count, is_fresh=is_fresh)
        super().__init__({**state, "model.txt": text.encode()}, feature_count, class_count)
        check_native_libraries()
        self._booster = Booster(model_str=text)

    @override
    def predict_scores(self, matrix: FeatureMatrix, thread_count: int = 1) -> np.ndarray:
        scores = self._booster.predict(matrix, num_threads=thread_count, verbose=-1)
        return expand_binary_scores(np.asarray(scores))


def normalize_model_text(text: str, feature_count: int, class_count: int, *, is_fresh: bool = False) -> str:
    """Check `text`, and return it with only the fields that prediction reads.

    That omits the training parameters, whose thread count would make the bytes depend on the machine.
    """
    body, terminator, _ = text.partition(END_OF_TREES)
    require_condition(terminator, "the LightGBM model is truncated")
    header, *trees = (
        dict(line.partition("=")[::2] for line in section.split("\n"))
        for section in re.split(r"\nTree=\d+\n", body)
    )
    output_count = 1 if class_count <= 2 else class_count
    require_condition(trees and len(trees) % output_count == 0, "the LightGBM model lacks trees")
    header = _normalize_header(header, feature_count, output_count)
    if not is_fresh:
        _check_trees(trees, feature_count)
    lines = ["tree", *(f"{key}={value}" if value else key for key, value in header.items()), ""]
    for index, tree in enumerate(trees):
        keys = (
            "num_leaves",
            "num_cat",
            *SPLIT_KEYS,
            "leaf_value",
            *(CATEGORY_KEYS if int(tree["num_cat"]) else ()),
        )
        lines += [f"Tree={index}", *(f"{key}={tree[key]}" for key in keys), "is_linear=0", ""]
    return "\n".join([*lines, END_OF_TREES, ""])


def _normalize_header(header: Section, feature_count: int, output_count: int) -> Section:
    required = {
        "num_class": str(output_count),
        "num_tree_per_iteration": str(output_count),
        "max_feature_idx": str(feature_count - 1),
    }
    for key, expected in required.items():
        require_condition(header[key] == expected, f"{key} must be {expected}; got {header[key]}")
    objective = OBJECTIVE_PATTERN.fullmatch(header["objective"])
    require_condition(
        objective and int(objective[1] or 1) == output_count, f"invalid objective {header['objective']!r}"
    )
    require_condition(re.fullmatch(r"v[0-9]+", header["version"]), f"invalid version {header['version']!r}")
    return {
        "version": header["version"],
        **required,
        "label_index": "0",
        "objective": header["objective"],
        **({"average_output": ""} if "average_output" in header else {}),
        "feature_names": " ".join(f"Column_{index}" for index in range(feature_count)),
        "feature_infos": " ".join(["none"] * feature_count),
    }


def _parse_field(trees: list[Section], key: str, lengths: np.ndarray, dtype: type = np.int32) -> np.ndarray:
    """Return the values of `key` in all `trees`, concatenated. Tree i must have `lengths[i]` values."""
    texts = [tree.get(key, "") for tree in trees]
    actual_lengths = [text.count(" ") + 1 if text else 0 for text in texts]
    require_condition(np.array_equal(actual_lengths, lengths), f"{key} has the wrong length")
    joined = " ".join(filter(None, texts))
    pattern = FLOATS_PATTERN if dtype is float else INTEGERS_PATTERN
    require_condition(pattern.fullmatch(joined), f"{key} must hold numbers")
    return np.array(joined.split(" ") if joined else [], dtype=dtype)


def _check_trees(trees: list[Section], feature_count: int) -> None:
    """Check all trees together; a loop over them would take longer than fitting a small model."""
    ones = np.ones(len(trees), dtype=int)
    require_condition(not _parse_field(trees, "is_linear", ones).any(), "linear trees are not supported")
    leaf_counts = _parse_field(trees, "num_leaves", ones).astype(np.int64)
    split_counts = leaf_counts - 1
    require_condition(
        np.isfinite(_parse_field(trees, "leaf_value", leaf_counts, float)).all(), "invalid leaf_value"
    )
    check_indices("split_feature", _parse_field(trees, "split_feature", split_counts), feature_count)

    # Number each tree's splits, then its leaves. LightGBM writes a child that is leaf i as ~i.
    tree_indices = np.repeat(np.arange(len(trees)), split_counts)
    node_counts = split_counts + leaf_counts
    roots = node_counts.cumsum() - node_counts
    children = np.array([_parse_field(trees, key, split_counts) for key in ("left_child", "right_child")])
    is_leaf = children < 0
    indices = np.where(is_leaf, ~children, children)
    check_indices("a tree's node list", indices, split_counts[tree_indices] + is_leaf)
    nodes = roots[tree_indices] + indices + is_leaf * split_counts[tree_indices]
    check_tree_edges(nodes.ravel(), roots, int(node_counts.sum()))

    # The threshold of a categorical split is the index of a bitset, a slice of `cat_threshold`.
    bitset_counts = _parse_field(trees, "num_cat", ones).astype(np.int64)
    is_categorical = _parse_field(trees, "decision_type", split_counts) & CATEGORICAL_FLAG != 0
    thresholds = _parse_field(trees, "threshold", split_counts, float)
    check_indices("threshold", thresholds[is_categorical], bitset_counts[tree_indices[is_categorical]])
    for tree, bitset_count in zip(trees, bitset_counts, strict=True):
        if bitset_count:
            boundaries = _parse_field([tree], "cat_boundaries", np.array([bitset_count + 1]))
            is_sorted = bitset_count > 0 and boundaries[0] == 0 and (boundaries[1:] >= boundaries[:-1]).all()
            require_condition(is_sorted, "cat_boundaries must ascend from 0")
            _parse_field([tree], "cat_threshold", boundaries[-1:], np.uint32)
