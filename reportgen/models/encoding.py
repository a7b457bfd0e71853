"""Encodes typed columns as a numeric matrix. The categories are fitted on training rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from reportgen.models.matrix import FeatureMatrix
from reportgen.models.text.characters import STATISTIC_NAMES, compute_statistics
from reportgen.models.text.ngrams import ANALYZERS
from reportgen.models.validation import State, get_strings, get_value, require_condition
from reportgen.schema.dataset import FeatureType

MAX_CATEGORIES = 250
MIN_VALUE_COUNT = 2  # A value that occurs in one row cannot generalize.
MAX_MAGNITUDE = 1e30  # Leaves headroom for sums in float32.
WORD_PATTERN = re.compile(r"\b\w\w+\b")  # Matched against lowercased text. Stored vocabularies depend on it.


class TextInput(NamedTuple):
    """One text column under one analyzer: the input of an `NgramScorer`."""

    column: str
    analyzer: str  # A key of ANALYZERS.


@dataclass(frozen=True)
class FeatureEncoder:
    """Builds a matrix of category codes, numbers, word indicators and text statistics, in that order.

    A model's input is that matrix followed by `margin_count` margins for each of `text_inputs`. The margins
    depend on labels, so each model has its own scorers.
    """

    categories: dict[str, list[str]]  # By column, in descending frequency. "" is a missing cell.
    numeric_columns: list[str]
    vocabularies: dict[str, list[str]]  # By text column. Only a model of record format 1 has any.
    dtype: str = "float32"
    text_inputs: list[TextInput] = field(default_factory=list)
    margin_count: int = 1

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        feature_types: Mapping[str, FeatureType],
        *,
        margin_count: int = 1,
        dtype: str = "float32",
        drop_near_constant: bool = True,
    ) -> Self:
        """Learn the categories of `table`.

        With `drop_near_constant`, a table with more numeric columns than rows loses those that exceed their
        minimum in at most MIN_VALUE_COUNT rows.
        """

        def select_columns(feature_type: FeatureType) -> list[str]:
            return [name for name in feature_types if feature_types[name] == feature_type]

        categories = {name: _find_frequent_values(table[name]) for name in select_columns("category")}
        text_inputs = [TextInput(name, analyzer) for name in select_columns("text") for analyzer in ANALYZERS]
        numeric_columns = select_columns("number")
        if drop_near_constant and len(numeric_columns) > len(table):
            values = table[numeric_columns].to_numpy(dtype=np.float32, na_value=np.nan)
            varies = np.count_nonzero(values != np.fmin.reduce(values, axis=0), axis=0) > MIN_VALUE_COUNT
            numeric_columns = list(compress(numeric_columns, varies)) or numeric_columns
        return cls(categories, numeric_columns, {}, dtype, text_inputs, margin_count)

    @cached_property
    def text_columns(self) -> list[str]:
        return list(dict.fromkeys(text_input.column for text_input in self.text_inputs))

    @cached_property
    def source_columns(self) -> list[str]:
        """The table column of each column of a model's input."""
        return [
            *self.categories,
            *self.numeric_columns,
            *(name for name, words in self.vocabularies.items() for _ in words),
            *(name for name in self.text_columns for _ in STATISTIC_NAMES),
            *(name for name, _ in self.text_inputs for _ in range(self.margin_count)),
        ]

    @property
    def margin_offset(self) -> int:
        """The index of the first margin in a model's input."""
        return self.feature_count - len(self.text_inputs) * self.margin_count

    @property
    def feature_count(self) -> int:
        return len(self.source_columns)

    @property
    def category_counts(self) -> list[int]:
        return [len(values) for values in self.categories.values()]

    @property
    def feature_types(self) -> dict[str, FeatureType]:
        """The type of each input column that `transform` reads."""
        groups: dict[FeatureType, list[str]] = {
            "category": list(self.categories),
            "number": self.numeric_columns,
            "text": [*self.vocabularies, *self.text_columns],
        }
        return {name: feature_type for feature_type, names in groups.items() for name in names}

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {
            name: {value: code for code, value in enumerate(values)}
            for name, values in (self.categories | self.vocabularies).items()
        }

    def transform(self, table: pd.DataFrame) -> FeatureMatrix:
        """Return shape (len(table), margin_offset). A rare or unseen category becomes NaN."""
        matrix = np.empty((len(table), self.margin_offset), dtype=self.dtype)
        for column_index, name in enumerate(self.categories):
            value_indices, values = _factorize_column(table[name])
            codes = np.array([self._codes[name].get(value, np.nan) for value in values])
            matrix[:, column_index] = codes[value_indices]
        offset = len(self.categories) + len(self.numeric_columns)
        with np.errstate(over="ignore"):
            numbers = table[self.numeric_columns].to_numpy(dtype=self.dtype, na_value=np.nan)
        np.clip(numbers, -MAX_MAGNITUDE, MAX_MAGNITUDE, out=matrix[:, len(self.categories) : offset])
        for name, words in self.vocabularies.items():
            if words:
                matrix[:, offset : offset + len(words)] = _encode_words(table[name], self._codes[name])
                offset += len(words)
        for name in self.text_columns:
            matrix[:, offset : offset + len(STATISTIC_NAMES)] = compute_statistics(table[name])
            offset += len(STATISTIC_NAMES)
        return matrix

    def to_state(self) -> State:
        return {
            "categories": [{"column": name, "values": values} for name, values in self.categories.items()],
            "numeric_columns": self.numeric_columns,
            "vocabularies": [{"column": name, "values": words} for name, words in self.vocabularies.items()],
            "dtype": self.dtype,
            "text_inputs": [{"column": name, "analyzer": analyzer} for name, analyzer in self.text_inputs],
        }

    @classmethod
    def from_state(cls, state: State, margin_count: int) -> Self:
        categories, vocabularies = (
            {get_value(entry, "column", str): get_strings(entry, "values") for entry in state[key]}
            for key in ("categories", "vocabularies")
        )
        require_condition(state["dtype"] in ("float32", "float64"), "dtype must be float32 or float64")
        for name, values in [*categories.items(), *vocabularies.items()]:
            require_condition(len(set(values)) == len(values), f"the values of {name!r} are not unique")
        text_inputs = [
            TextInput(get_value(entry, "column", str), get_value(entry, "analyzer", str))
            for entry in state["text_inputs"]
        ]
        for _, analyzer in text_inputs:
            require_condition(analyzer in ANALYZERS, f"unknown analyzer {analyzer!r}")
        numeric_columns = get_strings(state, "numeric_columns")
        return cls(categories, numeric_columns, vocabularies, state["dtype"], text_inputs, margin_count)


def append_margins(matrix: FeatureMatrix, margins: Sequence[np.ndarray]) -> FeatureMatrix:
    """Return a model's input, from the encoder's `matrix` and the margins of each text input."""
    return np.hstack([matrix, *margins], dtype=matrix.dtype) if margins else matrix


def _factorize_column(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each row's index into the distinct values, and those values as strings."""
    value_indices, values = pd.factorize(column.array, use_na_sentinel=False)
    return value_indices, ["" if pd.isna(value) else str(value) for value in values]


def _find_frequent_values(column: pd.Series) -> list[str]:
    value_indices, values = _factorize_column(column)
    counts = pd.Series(np.bincount(value_indices), index=values).groupby(level=0).sum()  # Ties sort by value.
    frequent = counts[counts >= MIN_VALUE_COUNT].sort_values(ascending=False, kind="stable")
    return frequent.index[:MAX_CATEGORIES].tolist()


def _encode_words(column: pd.Series, codes: Mapping[str, int]) -> np.ndarray:
    """Return a boolean array of shape (len(column), len(codes)): whether each row contains each word."""
    value_indices, texts = _factorize_column(column)
    has_word = np.zeros((len(texts), len(codes)), dtype=bool)
    for text_index, text in enumerate(texts):
        has_word[text_index, [codes[word] for word in codes.keys() & WORD_PATTERN.findall(text.lower())]] = 1
    return has_word[value_indices]
