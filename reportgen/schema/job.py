"""The job file schema: every key with its type, default and bounds."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, StringConstraints, field_validator, model_validator
from pydantic_core import PydanticCustomError

from reportgen.schema.base import FrozenModel
from reportgen.schema.job_types import (
    CoercedString,
    DetectedColumn,
    Fraction,
    HoursPerDay,
    NonNegativeFloat,
    NounString,
    OpenFraction,
    PositiveFloat,
    ScoreColumns,
    ScoreDirection,
    ScoreThreshold,
    ShortString,
    StringList,
    coerce_to_list,
    parse_duration,
)

DEFAULT_MODELS = ("tree", "logistic", "lightgbm")
ALL_MODELS = (
    *DEFAULT_MODELS,
    *("knn", "linear_svm", "kernel_svm", "naive_bayes", "random_forest", "extra_trees", "xgboost"),
)

# Keys whose values are file system paths.
TABLE_KEYS = (("data", "files"), ("data", "test"), ("data", "production"))
BASELINE_KEY = ("gate", "no_worse_than")
PATH_KEYS = (("report", "logo"), ("signing", "key"), BASELINE_KEY)
# Values of BASELINE_KEY that name a symlink in the job directory instead of a path.
BASELINE_LINK_NAMES = ("latest", "latest-passed", "champion")
# Keys of [data] that describe the file format.
READER_KEYS = ("header", "member", "sheet", "separator", "decimal", "encoding", "date_format")
FONT_KEY = ("report", "font")  # A path or a family name.

# Closer to 1, the complement of a bound's tail probability rounds to 1 in double precision.
MAX_CONFIDENCE = 0.999999999


def _coerce_to_table_file(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


def _expand_candidates(value: Any) -> Any:
    names = coerce_to_list(value)
    expanded = [model for name in names for model in (ALL_MODELS if name == "all" else [name])]
    return list(dict.fromkeys(expanded)) if all(isinstance(name, str) for name in names) else names


class TableFile(FrozenModel):
    path: str
    label: CoercedString | None = None  # Constant label for every row of the file.
    weight: PositiveFloat | None = None  # Constant weight for every row of the file.
    member: str | None = None  # Zip archive member.
    sheet: CoercedString | None = None  # Workbook sheet.


TableFileList = Annotated[
    list[Annotated[TableFile, BeforeValidator(_coerce_to_table_file)]], BeforeValidator(coerce_to_list)
]


class DataConfig(FrozenModel):
    files: TableFileList = []
    test: TableFileList = []
    production: TableFileList = []
    label: CoercedString | None = None
    positive: StringList = []
    negative: StringList = []
    benign: CoercedString | None = None
    header: bool | list[CoercedString] = True
    drop: StringList = []
    keep: StringList = []
    time: DetectedColumn = None
    group: DetectedColumn = None
    weight: DetectedColumn = None
    case: StringList = []
    case_window: str | PositiveFloat | None = None  # A duration such as "1h", or a number in `time`'s unit.
    slices: StringList = []
    damage: CoercedString | None = None
    score: ScoreColumns = None  # Read it through `score_columns`.
    score_threshold: ScoreThreshold | dict[str, ScoreThreshold] | None = None
    score_direction: ScoreDirection | dict[str, ScoreDirection] | None = None
    id: CoercedString | None = None
    # Reader options; detected from the file when None.
    member: str | None = None
    sheet: CoercedString | None = None
    separator: Annotated[str, StringConstraints(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    date_format: str | None = None

    @property
    def case_window_size(self) -> float | None:
        """`case_window` in seconds or, if it is a number, in the unit of `time`."""
        return parse_duration(self.case_window) if isinstance(self.case_window, str) else self.case_window

    @property
    def score_columns(self) -> list[str]:
        return [self.score] if isinstance(self.score, str) else self.score or []

    def list_by_score_column[T](self, setting: T | dict[str, T] | None) -> list[T | None]:
        """Return the value of `setting`, a table by column or one value for all, for each score column."""
        return [setting.get(name) if isinstance(setting, dict) else setting for name in self.score_columns]

    @field_validator("case_window")
    @classmethod
    def _validate_case_window(cls, value: str | float | None) -> str | float | None:
        if isinstance(value, str) and parse_duration(value) is None:
            raise PydanticCustomError("string_pattern_mismatch", "String should be a duration")
        return value

    @model_validator(mode="after")
    def _validate_key_combinations(self) -> Self:
        if self.benign is not None and (self.positive or self.negative):
            raise ValueError("data.benign replaces data.positive and data.negative; set only one of them")
        if self.score is None and self.score_threshold is not None:
            raise ValueError("data.score_threshold requires data.score, the detector's score column")
        if conflicting_columns := sorted(set(self.drop) & set(self.keep)):
            column = conflicting_columns[0]
            raise ValueError(f'"{column}" is in both data.drop and data.keep; remove it from one')
        return self


class OperationsConfig(FrozenModel):
    items_per_day: PositiveFloat = 10000
    attack_share: OpenFraction = 0.005
    minutes_per_alert: PositiveFloat = 15
    hours_per_analyst: HoursPerDay = 6
    analysts: PositiveFloat | None = None
    shift_hours: HoursPerDay = 8  # Paid hours per shift; hours_per_analyst is used if it is larger.
    shifts_per_person: Annotated[float, Field(gt=0, le=366, strict=True)] = 215  # Per year.
    busy_day: Annotated[float, Field(ge=1, le=1000, strict=True)] = 1.5  # Peak volume multiplier.


class CostsConfig(FrozenModel):
    currency: Annotated[str, StringConstraints(min_length=1, max_length=12)] = "USD"
    miss: NonNegativeFloat = 5000
    analyst_hour: NonNegativeFloat = 60
    false_alarm: NonNegativeFloat = 0
    false_block: NonNegativeFloat | None = None  # Setting it turns automatic blocking on.
    license: NonNegativeFloat | dict[str, NonNegativeFloat] = {}  # Per year, by column of data.score.
    retraining: NonNegativeFloat = 500  # One retraining.
    matrix: dict[str, dict[str, NonNegativeFloat]] = {}
    other_error: NonNegativeFloat = 1  # Cost of a misclassification that has no entry in matrix.


class ModelsConfig(FrozenModel):
    candidates: Annotated[list[str], BeforeValidator(_expand_candidates)] = list(DEFAULT_MODELS)
    weights: Annotated[
        list[Annotated[float, Field(ge=0.001, le=1e6, strict=True)]],
        Field(min_length=1, max_length=20),
        BeforeValidator(coerce_to_list),
    ] = [1, 2, 4]
    params: dict[str, dict[str, JsonValue]] = {}
    backtest: Annotated[bool, Field(strict=True)] = True


class SelectionConfig(FrozenModel):
    protocol: Literal["cost", "textbook"] = "cost"
    min_recall: Fraction | None = None
    max_fpr: Fraction | None = None
    max_false_blocks_per_day: NonNegativeFloat | None = None
    confidence: Annotated[float, Field(ge=0.5, le=MAX_CONFIDENCE, strict=True)] = 0.95


class GateConfig(FrozenModel):
    min_recall: Fraction | None = None
    max_fpr: Fraction | None = None
    min_accuracy: Fraction | None = None
    max_alerts_per_day: NonNegativeFloat | None = None
    max_misses_per_day: NonNegativeFloat | None = None
    max_cost_per_day: NonNegativeFloat | None = None
    max_data_age_days: NonNegativeFloat | None = None
    no_worse_than: str | None = None
    margin: NonNegativeFloat = 0.1  # The relative rise in cost that no_worse_than tolerates.


class ReportConfig(FrozenModel):
    title: ShortString = "Detector evaluation"
    logo: str | None = None
    font: str | None = None  # A font file or family for the characters that the built-in font lacks.
    classification: Annotated[str, StringConstraints(max_length=80)] | None = None
    label_source: ShortString | None = None
    paper: Literal["A4", "Letter"] = "A4"
    workload: bool = True
    # Each noun is "singular", or "singular/plural" for an irregular plural.
    row_noun: NounString = "item"
    attack_noun: NounString = "attack"
    benign_noun: NounString = "benign item"


class SigningConfig(FrozenModel):
    key: str | None = None  # Path of a PEM-encoded Ed25519 private key.


class ComputeConfig(FrozenModel):
    cores: Annotated[int, Field(ge=1, le=4096, strict=True)] | None = None
    scheduler: str | None = None  # Dask scheduler address.


class Job(FrozenModel):
    name: ShortString = "job"
    seed: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = 42
    data: DataConfig = Field(default_factory=DataConfig)
    operations: OperationsConfig = Field(default_factory=OperationsConfig)
    costs: CostsConfig = Field(default_factory=CostsConfig)
    models: ModelsConfig = Field(default_factory=ModelsConfig)
    selection: SelectionConfig = Field(default_factory=SelectionConfig)
    gate: GateConfig = Field(default_factory=GateConfig)
    report: ReportConfig = Field(default_factory=ReportConfig)
    signing: SigningConfig = Field(default_factory=SigningConfig)
    compute: ComputeConfig = Field(default_factory=ComputeConfig)

    @property
    def directory_name(self) -> str:
        """`name` sanitized to a single path component of at most 200 bytes."""
        sanitized = re.sub(r"[^\w.+ -]+", "-", self.name).strip(".- ")
        return sanitized.encode()[:200].decode(errors="ignore") or "job"

    def get_assumed_keys(self) -> list[str]:
        """Return the dotted `operations` and `costs` keys that use a non-empty default value."""
        return [
            f"{section}.{key}"
            for section, values in (("operations", self.operations), ("costs", self.costs))
            for key in type(values).model_fields
            if key not in values.model_fields_set and getattr(values, key) not in (None, {})
        ]
