"""Checks of stored model parameters. Each raises ValueError, naming the parameter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

type State = Mapping[str, Any]  # JSON values, NumPy arrays and bytes, under the keys of `manifest.json`.
type Shape = tuple[int | None, ...]  # None matches any length.


def require_condition(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def get_value[Value](state: State, key: str, value_type: type[Value]) -> Value:
    """Return `state[key]`, which must be an instance of `value_type`."""
    value = state[key]
    if not isinstance(value, value_type):
        raise ValueError(f"{key} must be {value_type.__name__}; got {type(value).__name__}")
    return value


def get_strings(state: State, key: str) -> list[str]:
    values = get_value(state, key, list)
    require_condition(all(isinstance(value, str) for value in values), f"{key} must be a list of strings")
    return values


def get_array(state: State, key: str, shape: Shape, dtype_kinds: str = "f") -> np.ndarray:
    """Return the array `state[key]`, which must match `shape` and have one of NumPy's `dtype_kinds`."""
    array = get_value(state, key, np.ndarray)
    require_condition(array.dtype.kind in dtype_kinds, f"{key} has the unexpected dtype {array.dtype}")
    has_shape = array.ndim == len(shape) and all(
        expected in (None, actual) for expected, actual in zip(shape, array.shape, strict=True)
    )
    require_condition(has_shape, f"{key} must have shape {shape}; got {array.shape}")
    return array


def get_indices(state: State, key: str, stop: int, length: int | None = None) -> np.ndarray:
    """Return the integer vector `state[key]`, whose values must be in `range(stop)`."""
    indices = get_array(state, key, (length,), "iu")
    check_indices(key, indices, stop)
    return indices


def check_indices(name: str, indices: np.ndarray, stop: int | np.ndarray) -> None:
    require_condition(((indices >= 0) & (indices < stop)).all(), f"{name} has an index out of range")


def check_tree_edges(children: np.ndarray, roots: np.ndarray, node_count: int) -> None:
    """Check that traversal from each of `roots` stays in bounds and terminates.

    `children` holds the target of every edge. A cycle that is reachable from a root would give some node
    a second incoming edge, or the root a first.
    """
    targets = np.concatenate([roots, children]).astype(np.int64)
    check_indices("a tree's node list", targets, node_count)
    require_condition(np.bincount(targets).max(initial=0) <= 1, "a tree has a cycle or a shared node")
