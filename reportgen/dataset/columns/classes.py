"""Class codes for multiclass jobs. Classes that are too rare to split share one pooled class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.dataset.columns.labels import LabelColumn, LabelEncoding
from reportgen.exceptions import InputError

POOLED_CLASS_NAME = "(rare classes)"
_MIN_CLASS_ROWS = 8  # Development rows: 10 rows in total, less the test fraction.
_MAX_CLASSES = 100


@dataclass(frozen=True)
class ClassEncoding:
    keys: list[str]  # Label keys, indexed by class code.
    benign_code: int | None

    @property
    def pooled_code(self) -> int:
        """The code of every label that is not in `keys`."""
        return len(self.keys)

    def encode_labels(self, label_keys: pd.Series) -> np.ndarray:
        """Return the int16 class code of each row of the categorical `label_keys`."""
        codes = pd.Index(self.keys).get_indexer(label_keys.cat.categories)
        return np.where(codes < 0, self.pooled_code, codes).astype(np.int16)[label_keys.cat.codes]


def fit_class_encoding(label_keys: pd.Series, labels: LabelColumn, encoding: LabelEncoding) -> ClassEncoding:
    """Assign codes from the development rows' `label_keys`. The benign class is never pooled."""
    counts = label_keys.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    frequent_keys = set(counts[counts >= _MIN_CLASS_ROWS].index[: _MAX_CLASSES - 1])
    if len(frequent_keys) < 2:
        raise InputError(
            f"{labels.location} contains {labels.format_counts()}. At least two classes need 10 distinct "
            "rows each. Add rows, or map the values to two classes with data.positive or data.negative."
        )
    keys = sorted(frequent_keys | encoding.negative, key=_get_natural_sort_key)
    return ClassEncoding(
        keys, next((code for code, key in enumerate(keys) if key in encoding.negative), None)
    )


def _get_natural_sort_key(key: str) -> tuple[float, str]:
    return (int(key) if key.removeprefix("-").isdecimal() else np.inf), key
