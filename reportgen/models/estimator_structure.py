"""Reads from a caller's scikit-learn estimator whether it is fitted, and what input it expects."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from sklearn.compose import ColumnTransformer
lazy from sklearn.exceptions import NotFittedError
lazy from sklearn.frozen import FrozenEstimator
lazy from sklearn.pipeline import Pipeline
lazy from sklearn.utils import get_tags
lazy from sklearn.utils.validation import check_is_fitted

lazy from reportgen.models.registry import Estimator


def unwrap_frozen(estimator: Estimator) -> Estimator:
    while isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    return estimator


def is_fitted(estimator: Estimator) -> bool:
    """Return whether `estimator` has learned its classes. A stateless one passes `check_is_fitted` too."""
    if not hasattr(estimator, "classes_"):
        return False
    if not hasattr(estimator, "__sklearn_tags__"):
        return True
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def has_pipeline(estimator: Estimator) -> bool:
    return any(isinstance(part, Pipeline) for part in _list_parts(estimator))


def has_frozen_part(estimator: Estimator) -> bool:
    return any(isinstance(part, FrozenEstimator) for part in _list_parts(estimator))


def _list_parts(estimator: Estimator) -> list[Any]:
    return [estimator, *estimator.get_params().values()]


def list_selected_names(estimator: Estimator) -> list[str]:
    """Return the column names that a leading ColumnTransformer of `estimator` selects."""
    step = _get_first_step(estimator)
    selections = step.transformers if isinstance(step, ColumnTransformer) else []
    return [
        name
        for _, transformer, columns in selections
        if not (isinstance(transformer, str) and transformer == "drop")
        for name in np.atleast_1d(np.array(columns, dtype=object))
        if isinstance(name, str)
    ]


def list_required_names(estimator: Estimator) -> list[str] | None:
    """Return the columns that the fitted `estimator` reads, or None if it was fitted without names."""
    step = _get_first_step(estimator)
    if (names := getattr(step, "feature_names_in_", None)) is None:
        return None
    if not isinstance(step, ColumnTransformer):
        return list(map(str, names))
    # It was fitted with all the caller's columns, but needs only those that it does not drop.
    used_names = {name for _, selected in _iter_selections(step) for name in selected}
    return [str(name) for name in names if name in used_names]


def reads_documents(estimator: Estimator) -> bool:
    """Return whether `estimator` takes one string per row, as a text vectorizer does."""
    step = _get_first_step(estimator)
    if not hasattr(step, "__sklearn_tags__"):
        return False
    tags = get_tags(step).input_tags
    return bool(tags.string and not tags.two_d_array)


def find_fitted_categories(estimator: Estimator, names: list[str] | None = None) -> dict[str, list[Any]]:
    """Return the categories that the encoders in the fitted `estimator` know, by input column."""
    estimator = unwrap_frozen(estimator)
    names = names or list(getattr(estimator, "feature_names_in_", []))
    if isinstance(estimator, ColumnTransformer):
        parts = list(_iter_selections(estimator))
    elif isinstance(estimator, Pipeline):  # Only an imputer is known to keep its columns and their values.
        steps = [step for _, step in estimator.steps if not hasattr(step, "statistics_")]
        parts = [(step, names) for step in steps[:1]]
    else:
        categories = getattr(estimator, "categories_", [])
        pairs = zip(names, categories, strict=True) if len(categories) == len(names) else ()
        return {name: list(values) for name, values in pairs}
    return {name: values for part in parts for name, values in find_fitted_categories(*part).items()}


def _iter_selections(transformer: ColumnTransformer) -> Iterator[tuple[Estimator, list[str]]]:
    """Yield each fitted part of `transformer` that is not dropped, with the names of its columns."""
    names = np.array(getattr(transformer, "feature_names_in_", []), dtype=object)
    for _, part, columns in transformer.transformers_ if len(names) else []:
        if isinstance(part, str) and part == "drop":
            continue
        if isinstance(columns, slice):  # It may be by name, so every column is kept.
            yield "passthrough", list(names)
        elif len(selected := np.atleast_1d(columns)):
            yield part, list(names[selected] if selected.dtype.kind in "iub" else selected)


def _get_first_step(estimator: Estimator) -> Estimator:
    estimator = unwrap_frozen(getattr(estimator, "best_estimator_", estimator))
    return _get_first_step(estimator.steps[0][1]) if isinstance(estimator, Pipeline) else estimator
