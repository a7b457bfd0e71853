"""Feature importances of a detector, computed without test rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.models.detector import EnsembleDetector
from reportgen.models.matrix import FeatureMatrix, compute_rank_covariances, replace_columns
from reportgen.models.registry import Estimator
from reportgen.schema.model import FeatureImportance
lazy from reportgen.models.table_detector import TableDetector

MAX_REPORTED_COLUMNS = 10
MAX_PERMUTED_ROWS = 200
MAX_PERMUTED_COLUMNS = 100


def get_native_importances(
    estimator: Estimator, source_indices: np.ndarray, feature_count: int
) -> np.ndarray | None:
    """Return split gains or squared coefficients per encoder column, or None if `estimator` has neither.

    `source_indices` maps each input of `estimator` to one of the encoder's `feature_count` columns.
    """
    importances = getattr(estimator, "feature_importances_", None)
    if importances is None and hasattr(estimator, "coef_"):
        importances = np.square(np.atleast_2d(estimator.coef_)).sum(axis=0)
    if importances is None or np.shape(importances) != source_indices.shape:
        return None
    return np.bincount(source_indices, weights=np.nan_to_num(importances), minlength=feature_count)


def compute_feature_importances(
    detector: EnsembleDetector,
    native_importances: Sequence[np.ndarray | None],
    matrix: FeatureMatrix,
    target: np.ndarray,
    seed: int,
) -> list[FeatureImportance]:
    """Return the most important input columns, in descending order.

    Sums the models' `native_importances`. If one is None, uses permutation importance on the validation
    rows `matrix` and `target`.
    """
    if any(importances is None for importances in native_importances):
        totals = _compute_permutation_importances(detector, matrix, target, seed)
    else:
        by_feature = pd.Series(np.array(native_importances).sum(axis=0), detector.encoder.source_columns)
        totals = by_feature.groupby(level=0, sort=False).sum()
    return _rank_columns(totals)


def compute_table_importances(
    detector: TableDetector, table: pd.DataFrame, target: np.ndarray, seed: int
) -> list[FeatureImportance]:
    """Like `compute_feature_importances`, by permutation of the validation rows `table`."""
    model, class_count = detector.models[0], detector.decision_rule.class_count
    columns = list(model.table_input.feature_types)
    if len(columns) > MAX_PERMUTED_COLUMNS:
        return []
    permuted = table.iloc[np.random.default_rng(seed).permutation(len(table))].set_axis(table.index)
    # One call for all the permutations, since a Pipeline has a large overhead per call.
    variants = [table, *(table.drop(columns=name).join(permuted[name]) for name in columns)]
    scores = model.predict_class_scores(pd.concat(variants, ignore_index=True), class_count)
    differences = scores.reshape(len(variants), len(table), -1) - np.eye(class_count)[target]
    errors = np.square(differences).mean(axis=(1, 2))
    return _rank_columns(pd.Series(errors[1:] - errors[0], index=columns))


def _rank_columns(totals: pd.Series) -> list[FeatureImportance]:
    totals = totals[totals > 0]
    fractions = totals.nlargest(MAX_REPORTED_COLUMNS) / totals.sum()
    return [FeatureImportance(column=str(name), importance=value) for name, value in fractions.items()]


def _compute_permutation_importances(
    detector: EnsembleDetector, matrix: FeatureMatrix, target: np.ndarray, seed: int
) -> pd.Series:
    """Return, by input column, the rise in the first model's Brier score when that column is permuted."""
    model, class_count = detector.models[0], detector.decision_rule.class_count
    one_hot_target, columns = np.eye(class_count)[target], np.array(detector.encoder.source_columns)
    permuted = matrix[np.random.default_rng(seed).permutation(matrix.shape[0])]

    def compute_error(permuted_column: str | None) -> float:
        altered = replace_columns(matrix, columns == permuted_column, permuted)
        return float(np.square(model.predict_class_scores(altered, class_count) - one_hot_target).mean())

    # On a wide table, only the columns most associated with the target are permuted.
    association = np.abs(compute_rank_covariances(matrix, one_hot_target)).sum(axis=1)
    selected = pd.unique(columns[np.argsort(-association, kind="stable")])[:MAX_PERMUTED_COLUMNS]
    errors = pd.Series([compute_error(column) for column in selected], index=selected, dtype=float)
    return errors - compute_error(None)
