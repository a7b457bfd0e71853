"""Per-row data and predictions: the only view of a table that selection and evaluation have.

To add a per-row value, declare a field of `Samples`. Subsetting, the score table and its verification
iterate over the declared fields.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from reportgen.metrics.production import ProductionPredictions
from reportgen.schema.selection import CandidateFit


class ColumnSpec(NamedTuple):
    """How a field of `Samples` is stored in the score table."""

    name: str
    dtype: type[np.generic]  # The type in which the column is read back.
    is_list: bool = False  # The field is a list of arrays, stored as `{name}_0`, `{name}_1` and so on.
    after: str | None = None  # The field that precedes it in the table; by default, declaration order.


class ColumnSource(Protocol):
    """Columns by name: a dict of arrays or a DataFrame."""

    def __contains__(self, name: str, /) -> bool: ...
    def __getitem__(self, name: str, /) -> Any: ...


def _declare_column(
    name: str, dtype: type[np.generic], *, is_list: bool = False, after: str | None = None
) -> dict[str, ColumnSpec]:
    return {"column": ColumnSpec(name, dtype, is_list, after)}


class Prediction(NamedTuple):
    """A detector's output. Each array has shape (n_samples,)."""

    score: np.ndarray  # Higher means attack; NaN never alerts.
    predicted_class: np.ndarray | None = None  # Class indices, with more than two classes.


@dataclass(frozen=True, kw_only=True)
class Samples:
    """Labels and metadata of a set of rows. Each array has shape (n_samples,); None means not in the job."""

    # 0-based, across the inputs in order.
    row_index: np.ndarray = field(metadata=_declare_column("row", np.int64))
    # All true where no class is benign.
    is_attack: np.ndarray = field(metadata=_declare_column("label", np.bool_))
    # The validation fold, or -1 for a test row.
    fold: np.ndarray | None = field(default=None, metadata=_declare_column("fold", np.int64))
    # Indices into `DataSummary.classes`.
    class_index: np.ndarray | None = field(default=None, metadata=_declare_column("class", np.int64))
    # The production rows that the row stands for; positive. None means 1.
    weight: np.ndarray | None = field(default=None, metadata=_declare_column("weight", np.float64))
    # Non-negative codes of the sampling units: groups, or sets of duplicates. None means independent rows.
    cluster: np.ndarray | None = field(default=None, metadata=_declare_column("group", np.int64))
    # Non-negative codes. The rows of one case share a fold and a cluster, and are evaluated as one.
    case: np.ndarray | None = field(default=None, metadata=_declare_column("case", np.int64))
    # Seconds since 1970, or the column's own numbers; NaN where the cell is empty.
    time: np.ndarray | None = field(default=None, metadata=_declare_column("time", np.float64))
    # Indices into `DataSummary.periods`; negative where the row has no period.
    period: np.ndarray | None = field(default=None, metadata=_declare_column("period", np.int64))
    # Only with `damage`; 0 where the row has no date.
    year: np.ndarray | None = field(default=None, metadata=_declare_column("year", np.int64))
    # The loss if the row is a missed attack, in the job's currency; `costs.miss` for an empty cell.
    damage: np.ndarray | None = field(default=None, metadata=_declare_column("damage", np.float64))
    # The score of `data.score`; with several columns, the number that alert. NaN never alerts.
    existing_score: np.ndarray | None = field(default=None, metadata=_declare_column("existing", np.float64))
    # With several columns in `data.score`, the score of each. Higher means attack.
    member_scores: list[np.ndarray] = field(
        default_factory=list, metadata=_declare_column("existing", np.float64, is_list=True)
    )
    # True for a test row whose feature values also occur in a development row.
    is_shared: np.ndarray | None = field(default=None, metadata=_declare_column("shared", np.bool_))
    # One array of value indices for each entry of `DataSummary.slices`.
    slices: list[np.ndarray] = field(
        default_factory=list, metadata=_declare_column("slice", np.int64, is_list=True)
    )

    def __len__(self) -> int:
        return len(self.row_index)

    @property
    def target(self) -> np.ndarray:
        """The class index of each row; with two classes, whether it is an attack."""
        return self.is_attack if self.class_index is None else self.class_index

    @property
    def column_scores(self) -> list[np.ndarray]:
        """The scores of each column of `data.score`."""
        return self.member_scores or ([] if self.existing_score is None else [self.existing_score])

    def get_weights(self) -> np.ndarray:
        """Return the weight of each row; read-only, shape (n_samples,)."""
        return np.broadcast_to(1.0, len(self)) if self.weight is None else self.weight

    def sum_by_cluster(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of `values`, shape (n_samples,), for each cluster code."""
        return values if self.cluster is None else np.bincount(self.cluster, weights=values)

    def concatenate(self, other: Self) -> Self:
        """Return these rows followed by those of `other`, which has the same fields."""
        other_columns = other.to_columns()
        columns = {
            name: np.concatenate([values, other_columns[name]]) for name, values in self.to_columns().items()
        }
        return self.from_columns(columns)

    def select(self, indexer: np.ndarray) -> Self:
        """Return the rows that `indexer`, a boolean mask or an index array, selects."""
        selected: dict[str, Any] = {}
        for name, spec in self.get_column_specs().items():
            if (values := getattr(self, name)) is not None:
                selected[name] = [array[indexer] for array in values] if spec.is_list else values[indexer]
        return replace(self, **selected)

    def with_prediction(self, prediction: Prediction) -> ScoredSamples:
        """Return these rows with `prediction` in place of any previous one. No array is copied."""
        values = {name: getattr(self, name) for name in Samples.get_column_specs()}
        return ScoredSamples(**values, score=prediction.score, predicted_class=prediction.predicted_class)

    def with_existing_scores(self) -> ScoredSamples:
        """Return these rows scored by the existing detector."""
        assert self.existing_score is not None
        return self.with_prediction(Prediction(self.existing_score))

    @classmethod
    def get_column_specs(cls) -> dict[str, ColumnSpec]:
        """Return the storage of each field by field name, in the column order of the score table."""
        specs: dict[str, ColumnSpec] = {entry.name: entry.metadata["column"] for entry in fields(cls)}
        names: list[str] = []
        for name, spec in specs.items():
            names.insert(names.index(spec.after) + 1 if spec.after else len(names), name)
        return {name: specs[name] for name in names}

    def to_columns(self) -> dict[str, np.ndarray]:
        """Return the fields that are not None by score-table column name. Booleans become int8."""
        columns: dict[str, np.ndarray] = {}
        for name, spec in self.get_column_specs().items():
            values = getattr(self, name)
            if spec.is_list:
                columns |= {f"{spec.name}_{index}": array for index, array in enumerate(values)}
            elif values is not None:
                columns[spec.name] = values.astype(np.int8) if spec.dtype is np.bool_ else values
        return columns

    @classmethod
    def from_columns(cls, columns: ColumnSource) -> Self:
        """Invert `to_columns`. Columns that no field declares are ignored."""
        values: dict[str, Any] = {}
        for name, spec in cls.get_column_specs().items():
            if spec.is_list:
                values[name] = list(_read_numbered_columns(columns, spec))
            elif spec.name in columns:
                values[name] = _convert_column(columns[spec.name], spec)
        return cls(**values)


def _convert_column(column: Any, spec: ColumnSpec) -> np.ndarray:
    if spec.dtype is np.bool_:
        return np.asarray(np.asarray(column, dtype=np.int64) == 1)
    return np.asarray(column, dtype=spec.dtype)


def _read_numbered_columns(columns: ColumnSource, spec: ColumnSpec) -> Iterator[np.ndarray]:
    index = 0
    while (name := f"{spec.name}_{index}") in columns:
        yield _convert_column(columns[name], spec)
        index += 1


@dataclass(frozen=True, kw_only=True)
class ScoredSamples(Samples):
    """Samples with one detector's `Prediction`."""

    score: np.ndarray = field(metadata=_declare_column("score", np.float64, after="is_attack"))
    predicted_class: np.ndarray | None = field(
        default=None, metadata=_declare_column("predicted", np.int64, after="class_index")
    )

    @property
    def prediction(self) -> Prediction:
        return Prediction(self.score, self.predicted_class)

    @property
    def is_correct(self) -> np.ndarray:
        """Whether the predicted class is the actual class; bool, shape (n_samples,)."""
        return np.asarray(self.class_index == self.predicted_class)


@dataclass(frozen=True)
class CandidatePredictions:
    """One candidate's out-of-sample predictions."""

    fit: CandidateFit
    screening: Prediction | None = None  # On the screening rows; None if the fit failed.
    final: Prediction | None = None  # On all validation rows; finalists only.


@dataclass(frozen=True)
class ValidationPredictions:
    """The validation rows and every candidate's predictions on them."""

    samples: Samples
    is_screened: np.ndarray  # bool, shape (n_samples,): the rows that every candidate scored.
    candidates: list[CandidatePredictions]
    production: ProductionPredictions | None = None  # The half of data.production that serves selection.

    @property
    def has_folds(self) -> bool:
        return self.samples.fold is not None and bool(self.samples.fold.any())

    def get_scored_samples(self, candidate_index: int) -> ScoredSamples:
        """Return all validation rows with the predictions of the finalist at `candidate_index`."""
        prediction = self.candidates[candidate_index].final
        assert prediction is not None
        return self.samples.with_prediction(prediction)


@dataclass(frozen=True)
class BaselinePredictions:
    """The baseline run's predictions on the test rows that it was not trained or selected on."""

    is_unseen: np.ndarray  # bool, shape (n_test_samples,).
    prediction: Prediction  # One entry per unseen row.
