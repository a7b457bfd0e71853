"""The definition, input and outcomes of a data check."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.dataset.columns.features import FeatureSelection
from reportgen.dataset.container import Dataset
from reportgen.dataset.splitting.leakage import LeakageResult
from reportgen.schema.dataset import CheckResult, DataSummary
from reportgen.schema.job import Job


@dataclass(frozen=True)
class CheckContext:
    """The dataset, and the intermediate results of its preparation that the record does not store."""

    job: Job
    dataset: Dataset
    selection: FeatureSelection
    leakage: LeakageResult
    drift: dict[str, float] | None  # See `find_drifted_columns`.
    non_numeric_counts: dict[str, int]  # Number feature: its cells that hold text.
    ignored_row_count: int  # Repeated headers, and rows of units or totals.
    undecided_counts: dict[str, int]  # Label value that was read as no label, such as "Unknown": its rows.
    retained_duplicate_count: int
    unseen_class_counts: dict[str, int]  # Multiclass label that only test rows have: its row count.
    is_recurring: np.ndarray  # bool, per row: its pattern is a recurring event.
    has_disjoint_periods: bool | None  # The classes come from different periods. None without times.

    @property
    def summary(self) -> DataSummary:
        return self.dataset.summary

    @property
    def is_trained(self) -> bool:
        return bool(self.job.models.candidates)


@dataclass(frozen=True)
class CheckPassed:
    detail: str


@dataclass(frozen=True)
class CheckSkipped:
    detail: str  # Why the check does not apply.


@dataclass(frozen=True)
class CheckWarning:
    title: str  # A summary of the finding.
    detail: str
    is_serious: bool = False  # The warning is shown on page one.


type CheckOutcome = CheckPassed | CheckSkipped | CheckWarning
type CheckFunction = Callable[[CheckContext], CheckOutcome]

NOT_TRAINED = CheckSkipped("No model was trained.")
NO_BENIGN_CLASS = CheckSkipped("The job names no class as benign.")


@dataclass(frozen=True)
class DataCheck:
    code: str  # Stable: scripts may rely on it.
    title: str  # Shown unless the check warns.
    advice: str
    evaluate: CheckFunction

    def compute_result(self, context: CheckContext) -> CheckResult:
        """Evaluate the check, and return its entry of the record."""
        outcome = self.evaluate(context)
        make_result = partial(CheckResult, code=self.code, detail=outcome.detail, advice=self.advice)
        match outcome:
            case CheckWarning():
                return make_result(result="warned", title=outcome.title, serious=outcome.is_serious)
            case CheckSkipped():
                return make_result(result="not run", title=self.title)
            case CheckPassed():
                return make_result(result="passed", title=self.title)


def define_check(code: str, *, title: str, advice: str) -> Callable[[CheckFunction], DataCheck]:
    """Return a decorator that turns a check's function into its `DataCheck`."""
    return partial(DataCheck, code, title, advice)
