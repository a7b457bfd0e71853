"""Fits a caller's Pipeline on the named columns, or adapts a fitted classifier to the columns and classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.dataset.columns.label_vocabulary import normalize_label, parse_label_meaning
from reportgen.dataset.parsing.column_names import match_names
from reportgen.exceptions import InputError
from reportgen.formatting import format_names, quote_name
from reportgen.models.estimator_structure import list_required_names, list_selected_names, reads_documents
from reportgen.models.isolation import limit_native_threads, log_warnings
from reportgen.models.predictors.estimator import EstimatorPredictor
from reportgen.models.registry import Estimator, ModelSpec
from reportgen.models.table_model import TableInput, TableModel
from reportgen.schema.dataset import DataSummary, FeatureType
from reportgen.schema.reasons import COLUMN_EXCLUSION_PHRASES
from reportgen.training.estimators import fit_estimator


def fit_table_model(
    spec: ModelSpec,
    feature_types: dict[str, FeatureType],
    table: pd.DataFrame,
    target: np.ndarray,
    weights: np.ndarray,
    seed: int,
) -> tuple[TableModel, None]:
    """Like `fit_model`, for a clone of the Pipeline of `spec` and the typed `table`."""
    class_indices, target = np.unique(target, return_inverse=True)
    estimator = spec.build_estimator(len(class_indices), seed, 1)
    table_input = _describe_input(estimator, feature_types, None)
    with log_warnings(), limit_native_threads():
        fit_estimator(estimator, table_input.convert_table(table, {}), target, weights)
    return TableModel(table_input, EstimatorPredictor(estimator, len(class_indices)), class_indices), None


def validate_selected_columns(spec: ModelSpec, summary: DataSummary) -> None:
    """Raise InputError if the Pipeline of `spec` names a column that is not a feature."""
    _require_features(spec, list_selected_names(spec.estimator_factory()), summary)


def adapt_pretrained_model(spec: ModelSpec, summary: DataSummary, table: pd.DataFrame) -> TableModel:
    """Return the fitted estimator of `spec` as a model. `table` has typed development rows to try it on.

    Raises InputError if its columns or classes do not match those of `summary`.
    """
    estimator = spec.estimator_factory()
    names, feature_count = list_required_names(estimator), len(summary.features)
    if names and not match_names(names, [*summary.features, *summary.excluded]):
        is_generated = names == [f"Column_{index}" for index in range(len(names))]  # LightGBM's, for arrays.
        names = None if is_generated else names
    _require_features(spec, names or [], summary)
    table_input = _describe_input(estimator, summary.feature_types, names)
    if names is None and table_input.container != "series":
        if (expected_count := getattr(estimator, "n_features_in_", feature_count)) != feature_count:
            raise InputError(
                f'The classifier "{spec.name}" was fitted on {expected_count} unnamed columns, and the table '
                f"has {feature_count} features: {format_names(summary.features)}. Fit it on a DataFrame, or "
                "match its columns with data.drop and data.keep."
            )
        table_input = replace(table_input, container="array")
    class_indices = _map_classes(spec.name, list(estimator.classes_), summary)
    model = TableModel(table_input, EstimatorPredictor(estimator, len(class_indices)), class_indices, True)
    if table_input.container == "frame" and "category" in table_input.feature_types.values():
        try:
            model.predict_class_scores(table, class_indices.max() + 1)
        except ValueError:  # LightGBM and XGBoost reject the dtype "str".
            return replace(model, table_input=replace(table_input, container="categorical_frame"))
    return model


def _describe_input(
    estimator: Estimator, feature_types: dict[str, FeatureType], names: list[str] | None
) -> TableInput:
    """Return the input of `estimator`: the features that `names` match or, if it is None, all of them."""
    strings = {name: value for name, value in feature_types.items() if value != "number"}
    if reads_documents(estimator):
        texts = {name: value for name, value in strings.items() if value == "text"} or strings
        if len(texts) == 1:
            return TableInput(texts, list(texts), "series")
    if names is None:
        spellings = {
            own: name for name, own in match_names(list_selected_names(estimator), feature_types).items()
        }
        return TableInput(feature_types, [spellings.get(name, name) for name in feature_types])
    matches = match_names(names, feature_types)
    return TableInput({matches[name]: feature_types[matches[name]] for name in names}, names)


def _require_features(spec: ModelSpec, names: list[str], summary: DataSummary) -> None:
    matches = match_names(names, summary.features)
    if not (missing := [name for name in names if name not in matches]):
        return
    subject = f'The classifier "{spec.name}" reads the column'
    for column in match_names(missing, summary.excluded).values():
        raise InputError(
            f"{subject} {quote_name(column)}, which is not a feature: "
            f"{COLUMN_EXCLUSION_PHRASES[summary.excluded[column]]}. If it is known before the verdict, list "
            "it in data.keep; if it has a role, unset that key or set it to false."
        )
    raise InputError(
        f"{subject} {quote_name(missing[0])}, which is not among the table's features: "
        f"{format_names(summary.features)}. Add it to the table."
    )


def _map_classes(name: str, classes: list[Any], summary: DataSummary) -> np.ndarray:
    """Return the job's class index for each of the fitted `classes`: by label value, or else by meaning."""
    if summary.classes is None:
        labels = dict.fromkeys(summary.benign_values, 0) | dict.fromkeys(summary.attack_values, 1)
    else:
        labels = dict.fromkeys(summary.pooled_classes, len(summary.classes) - 1)
        labels |= {label: index for index, label in enumerate(summary.classes)}
    index_by_key = {normalize_label(label): index for label, index in labels.items()}
    keys = [normalize_label(value) for value in classes]
    indices = [index_by_key.get(key) for key in keys]
    if summary.classes is None and len(keys) == 2 and None in indices and not set(indices) - {None}:
        meanings = [parse_label_meaning(key) for key in keys]
        indices = [None if is_attack is None else int(is_attack) for is_attack in meanings]
    elif summary.classes is None and 0 in indices and any(key not in index_by_key for key in keys):
        # A model may know attack types that this table lacks. Numbers may be codes of another scheme.
        is_named = [key not in index_by_key and parse_label_meaning(key) is not False for key in keys]
        indices = [
            1 if is_attack and not key.lstrip("-").isdecimal() else index
            for key, index, is_attack in zip(keys, indices, is_named, strict=True)
        ]
    if None in indices or len(set(indices)) < 2:
        hint = ", or on 0 for benign and 1 for an attack" if summary.classes is None else ""
        raise InputError(
            f'The classes of the classifier "{name}" ({format_names(map(str, classes))}) do not match the '
            f"table's labels ({format_names(labels)}). Fit it on those labels{hint}, or recode the table."
        )
    return np.array(indices)
