"""Record models for the dataset summary and the data checks. They hold no raw feature values."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Literal

from pydantic import JsonValue

from reportgen.schema.base import FrozenModel
from reportgen.schema.metrics import ConfidenceInterval

type FeatureType = Literal["number", "category", "text"]  # "text" is tokenized into words.
type SplitMethod = Literal["hash", "group", "time", "given", "textbook"]


class ColumnExclusion(StrEnum):
    """Reason code for a column that is not a feature. Records store the lowercase member name."""

    DROPPED = auto()
    MISSING_IN_SOME_FILES = auto()
    EMPTY = auto()
    SOURCE_COLUMN = auto()
    NOT_TRAINED = auto()
    ROLE_TIME = auto()
    ROLE_GROUP = auto()
    ROLE_DAMAGE = auto()
    ROLE_SCORE = auto()
    ROLE_ID = auto()
    ROLE_SLICE = auto()
    ROLE_WEIGHT = auto()
    ROLE_CASE = auto()
    COUNTER = auto()
    TIMESTAMP = auto()
    NETWORK_ADDRESS = auto()
    FLOW_ID = auto()
    HASH = auto()
    FILE_NAME = auto()
    UNIQUE_ID = auto()
    LEAK_PREDICTS_LABEL = auto()
    LEAK_COARSER_LABEL = auto()
    LEAK_ATTACKS_ONLY = auto()
    LEAK_ONE_CLASS_PER_VALUE = auto()
    LEAK_POST_TRIAGE = auto()


class RowExclusion(StrEnum):
    """Reason code for a row that is not in the dataset. Records store the lowercase member name."""

    MISSING_LABEL = auto()
    UNLISTED_LABEL = auto()
    MISSING_DATE = auto()
    DUPLICATE = auto()
    GROUP_SPANS_TIME_SPLIT = auto()
    ZERO_WEIGHT = auto()


class SplitObstacle(StrEnum):
    """Reason code for a detected time or group column that does not decide the split."""

    TOO_FEW_ROWS = auto()  # A part of the split would have too few rows, cases or groups of a class.
    CLASSES_IN_DIFFERENT_PERIODS = auto()
    MISSING_TIMES = auto()  # Too many rows have no time.
    COPIED_ROWS = auto()  # A class consists of copies that are spread over time.
    GROUP_IS_GIVEN = auto()  # The job splits by data.group.
    PINNED = auto()  # An earlier run of the job fixed another split.
    DETECTION_IS_OFF = auto()  # By `time = false`, the textbook protocol, or ambiguous date columns.


class Source(FrozenModel):
    """One input table."""

    name: str  # File name, with its archive member or sheet.
    origin: Literal["file", "dataframe", "demo"]
    path: str | None = None  # Absolute during a run; the record holds the file name only.
    sha256: str
    bytes: int | None
    role: Literal["data", "test", "production"]
    first_row: int  # Index of its first row across all inputs.
    rows: int
    # Copied from the job's `TableFile`, so that the input can be read again from another location.
    label: str | None = None
    weight: float | None = None
    member: str | None = None
    sheet: str | None = None
    partition: dict[str, str | None] = {}  # Constant columns, from directory names such as "site=east".
    encoding: str | None = None  # Of a text file.


class UnsharedColumn(FrozenModel):
    """The input files that lack a column."""

    first_file: str  # `Source.name` of the first one.
    other_file_count: int = 0


class SplitSize(FrozenModel):
    rows: int
    attacks: int
    benign: int
    groups: int | None = None
    cases: int | None = None  # With data.case.
    attack_cases: int | None = None
    first_date: datetime | None = None
    last_date: datetime | None = None

    @property
    def attack_fraction(self) -> float:
        """The unweighted fraction of attacks among the cases or, without cases, the rows."""
        return (self.attack_cases or 0) / self.cases if self.cases else self.attacks / self.rows


class RoleColumn(FrozenModel):
    """The column that gives the rows' groups, times or weights."""

    column: str
    is_detected: bool = False  # False if the job names it.
    obstacle: SplitObstacle | None = None  # Why this detected column does not decide the split.


class BetterSplit(FrozenModel):
    """A split of the same table whose test is large enough, where the job's is not."""

    method: Literal["hash", "group", "time"]
    column: str | None = None  # The column for data.group or data.time.
    test_attacks: int  # Rows, or cases.
    test_groups: int | None = None


class SplitPins(FrozenModel):
    """What decided the split. Later runs of the job reuse it, so that a growing table moves no test row."""

    job_keys: dict[str, JsonValue]  # The job's values under which the pins hold.
    hashed_columns: dict[str, FeatureType]
    is_coarse: bool = False
    time: str | None = None  # Detected columns that decide the split.
    group: str | None = None


class SamplingJump(FrozenModel):
    """Evidence that an unweighted table holds the existing detector's alerts and a sample of the rest."""

    density_ratio: float  # Rows per unit of score just above data.score_threshold, divided by just below.


class SliceNames(FrozenModel):
    """The value names of one slice column, indexed by code."""

    column: str
    values: list[str]
    unseen_codes: list[int] = []  # Values that occur in test rows only.


class ExistingDetector(FrozenModel):
    """One column of `data.score` or, with `members`, all of them together.

    Together, their score is the number of members that alert, `threshold` is 1, and `column` joins the names.
    """

    column: str
    direction: Literal["higher", "lower"]  # With "lower", stored scores and thresholds are inverted.
    is_binary: bool  # Yes/no verdicts, stored as 1/0.
    threshold: float | None  # The deployed threshold, on the stored scale.
    missing_count: int  # Rows without a score.
    is_threshold_selected: bool = False  # Of a member: the job gives none. A null threshold never alerts.
    members: list[ExistingDetector] = []  # Empty for one column.

    @property
    def column_detectors(self) -> list[ExistingDetector]:
        """One detector per column of `data.score`, in its order."""
        return self.members or [self]

    @property
    def has_given_thresholds(self) -> bool:
        """Whether no labelled row influenced a threshold."""
        return all(
            one.threshold is not None and not one.is_threshold_selected for one in self.column_detectors
        )


class YearLoss(FrozenModel):
    year: int
    attacks: int
    loss: float


class CheckResult(FrozenModel):
    """The outcome of one data check."""

    code: str  # Stable: scripts may rely on it.
    result: Literal["passed", "warned", "not run"]
    title: str  # The check's name or, for a warning, a summary of the finding.
    detail: str
    advice: str
    serious: bool = False  # The warning is shown on page one.


class DataSummary(FrozenModel):
    sources: list[Source]
    synthetic: bool = False
    label: str | None  # None if labels are assigned per file.
    attack_values: list[str]
    benign_values: list[str]
    classes: list[str] | None = None  # Multiclass only: names, indexed by class code.
    benign_class: int | None = None
    pooled_classes: list[str] = []  # Too rare to split; merged into the last class.
    rows_read: int
    rows_set_aside: dict[RowExclusion, int]
    coarse: bool = False  # Identical feature rows are distinct events, not duplicates.
    features: list[str]
    feature_types: dict[str, FeatureType]
    coerce_numeric: bool = False  # A number feature that holds only text is missing, not an error.
    excluded: dict[str, ColumnExclusion]
    unshared_columns: dict[str, UnsharedColumn] = {}  # Details of MISSING_IN_SOME_FILES.
    suspected_columns: list[str] = []  # Excluded as identifiers or leaks; `data.keep` restores them.
    missing_cells: int = 0
    unseen_category_rows: int = 0
    split: SplitMethod  # How the test rows were selected.
    holdout_only: bool = False  # Only fold 0 may validate; cross-validation is not possible.
    development: SplitSize  # Training and validation rows.
    test: SplitSize
    shared_test_rows: int = 0  # Test rows whose feature values also occur in a development row.
    clustered_duplicate_rows: int = 0  # Rows that repeat an earlier row's features, and share its cluster.
    recurring_rows: int = 0  # Rows of patterns so frequent that each occurrence is an independent event.
    group: RoleColumn | None = None
    time: RoleColumn | None = None  # It decides the split only if `is_split_by_time`.
    weight: RoleColumn | None = None  # None if there are no weights, or only per-file or ARFF weights.
    is_split_by_time: bool = False  # With an external test set, this describes the validation rows.
    is_time_numeric: bool = False  # The time column holds plain numbers, so durations are in its own unit.
    case_columns: list[str] = []
    case_window: float | None = None  # In seconds, or the unit of a numeric time column.
    better_split: BetterSplit | None = None
    pins: SplitPins | None = None
    date_column: str | None = None  # The name in `time`, if that column holds dates.
    newest_date: datetime | None = None
    periods: list[str] = []  # Names, indexed by period code.
    slices: list[SliceNames] = []
    drifted_columns: list[str] = []  # In descending order of shift between development and test rows.
    existing_detector: ExistingDetector | None = None
    weighted_attack_share: ConfidenceInterval | None = None  # With weights: of the development rows or cases.
    sampling_jump: SamplingJump | None = None  # If set, the table cannot give daily figures.
    yearly_losses: list[YearLoss] = []  # With `data.damage` and dates: over all retained attack rows.

    @property
    def has_attacks(self) -> bool:
        """False for a multiclass job without a benign class, which predicts classes but raises no alerts."""
        return self.classes is None or self.benign_class is not None
