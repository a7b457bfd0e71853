"""The encoded feature matrix: its type, and the operations that depend on its representation.

Only `FeatureEncoder`, `FeatureTransformer` and the predictors read its cells. Other code uses `shape`, row
indexing and the functions below.
"""

import numpy as np
import pandas as pd

type FeatureMatrix = np.ndarray  # Shape (rows, features); NaN marks a missing value.


def replace_columns(matrix: FeatureMatrix, mask: np.ndarray, replacement: FeatureMatrix) -> FeatureMatrix:
    """Return a copy of `matrix` in which the columns selected by `mask` come from `replacement`."""
    return np.where(mask, replacement, matrix)


def compute_rank_covariances(matrix: FeatureMatrix, targets: np.ndarray) -> np.ndarray:
    """Return the unnormalized covariance of each column's ranks with each column of `targets`."""
    ranks = pd.DataFrame(matrix).rank().fillna(0).to_numpy()
    return (ranks - ranks.mean(axis=0)).T @ targets
