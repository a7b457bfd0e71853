"""record.json: every number in the report and its provenance, with the loader for all formats."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AwareDatetime,
    BaseModel,
    Field,
    PrivateAttr,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from reportgen.schema.backtest import Backtest
from reportgen.schema.base import FrozenModel
from reportgen.schema.dataset import CheckResult, DataSummary, Source
from reportgen.schema.documents import Document
from reportgen.schema.evaluation import EvaluationResult
from reportgen.schema.job import Job
from reportgen.schema.migrations import (
    CURRENT_FORMAT,
    InvalidDocumentError,
    migrate_choice,
    migrate_record,
    parse_document,
)
from reportgen.schema.model import ModelSummary
from reportgen.schema.monitoring import MonitoringResult
from reportgen.schema.selection import DetectorChoice, SelectionResult

# Pydantic error types that mean a value has the right type but violates a limit or a cross-key rule.
LIMIT_ERROR_TYPES = frozenset(
    {"greater_than", "greater_than_equal", "less_than", "less_than_equal", "multiple_of", "value_error"}
    | {"too_short", "too_long", "string_too_short", "string_too_long", "string_pattern_mismatch"}
)


def _validate_stored_job(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    """Check types but not limits: a job was validated when it ran, and limits may have tightened since."""
    try:
        return handler(value)
    except ValidationError as error:
        if any(detail["type"] not in LIMIT_ERROR_TYPES for detail in error.errors()):
            raise
    return _construct_model(Job, value)


def _construct_model(annotation: Any, value: Any) -> Any:
    """Convert the dicts in `value` to the models that `annotation` names, without validation."""
    if isinstance(value, list):
        return [_construct_model(annotation, item) for item in value]
    model = _find_model_type(annotation)
    if model is None or not isinstance(value, dict):
        return value
    fields = model.model_fields
    return model.model_construct(**{k: _construct_model(fields[k].annotation, v) for k, v in value.items()})


def _find_model_type(annotation: Any) -> type[BaseModel] | None:
    annotation = getattr(annotation, "__value__", annotation)  # Unwraps a `type` alias.
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_find_model_type, get_args(annotation))), None)


class RowReuse(FrozenModel):
    """Earlier uses of this run's test rows, according to the job's ledger."""

    other_choices: int  # Distinct other choices tested on overlapping rows, unpublished runs included.
    overlap: float  # The largest fraction of these test rows that one of them used.
    since: datetime  # The time of the ledger's first entry.


class MetricChange(FrozenModel):
    """One key metric in two runs."""

    key: str  # "recall", "fpr", "accuracy", "misses", "alerts", "analysts", "cost" and so on.
    before: float
    after: float
    significant: bool
    same_assumptions: bool = True  # False if the runs differ in the volume, prices or unit behind it.


class PreviousRunComparison(FrozenModel):
    run: str
    created: datetime
    differences: list[str]  # Short sentences about the data, job, versions and choice.
    changes: list[MetricChange]


class Record(SelectionResult, EvaluationResult):
    """The complete result of one run. Paths are reduced to file names."""

    format: Literal[2] = 2
    run: str  # The name of the run directory.
    created: AwareDatetime  # UTC.
    job: Annotated[Job, WrapValidator(_validate_stored_job)]
    assumed: list[str]  # Scenario keys that have their default values.
    logo: str | None = None  # A data URI.
    data: DataSummary
    production_sources: list[Source] = []  # The inputs of data.production.
    checks: list[CheckResult]
    model: ModelSummary
    row_ids: dict[int, str] = Field(default={})  # data.id by row index, for the rows that the report lists.
    backtest: Backtest = Field(default_factory=Backtest)
    monitoring: MonitoringResult | None = None  # Only in a run of `reportgen evaluate`.
    reuse: RowReuse
    previous: PreviousRunComparison | None = None
    hashes: dict[str, str]  # SHA-256 by file name.
    signed_by: str | None = None  # The SHA-256 fingerprint of the public key.
    versions: dict[str, str]

    _stored_format: int = PrivateAttr(default=CURRENT_FORMAT)

    @property
    def all_sources(self) -> list[Source]:
        """The labelled inputs, followed by those of data.production."""
        return [*self.data.sources, *self.production_sources]

    @property
    def is_weighted(self) -> bool:
        """Whether the rows have weights, from a column, from their files, or from ARFF instances."""
        data = self.data
        return bool(data.weight or data.weighted_attack_share or any(s.weight for s in data.sources))

    @property
    def stored_format(self) -> int:
        """The format of the file from which this record was loaded, before migration."""
        return self._stored_format


def load_record(content: bytes) -> Record:
    """Parse, migrate and validate record.json of any format.

    Raises InvalidDocumentError if `content` is malformed, and UnsupportedFormatError for a newer format.
    """
    document = parse_document(content)
    stored_format = migrate_record(document)
    record = _validate_document(Record, document)
    record._stored_format = stored_format
    return record


def load_choice(content: bytes, stored_format: int) -> DetectorChoice:
    """Parse, migrate and validate the choice.json of a run whose record has `stored_format`."""
    document = parse_document(content)
    migrate_choice(document, stored_format)
    return _validate_document(DetectorChoice, document)


def _validate_document[ModelT: BaseModel](model: type[ModelT], document: Document) -> ModelT:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        detail = error.errors()[0]
        raise InvalidDocumentError(".".join(map(str, detail["loc"])), detail["msg"]) from None


def build_json_schema() -> Document:
    """Return the content of docs/record.schema.json."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | Record.model_json_schema(mode="serialization")


if __name__ == "__main__":
    print(json.dumps(build_json_schema(), indent=1))
