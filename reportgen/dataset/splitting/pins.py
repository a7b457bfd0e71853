"""Split pins: what decided a job's first split, reused so that a growing table moves no test row."""

from pydantic import JsonValue

from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.parsing.column_names import match_names
from reportgen.schema.dataset import SplitPins
from reportgen.schema.job import Job

# The [data] keys that decide which columns are hashed, or which rows stay together.
_PINNED_DATA_KEYS = (
    *("label", "header", "drop", "keep", "slices"),
    *("time", "group", "weight", "case", "case_window", "damage", "score", "id"),
)


def get_pinned_job_keys(job: Job) -> dict[str, JsonValue]:
    """Return the job values under which pins hold. Keys at their default are omitted."""
    data_values = job.data.model_dump(mode="json", include=set(_PINNED_DATA_KEYS), exclude_defaults=True)
    return {
        **data_values,
        "seed": job.seed,
        "protocol": job.selection.protocol,
        "is_trained": bool(job.models.candidates),
    }


def resolve_pins(pins: SplitPins | None, job: Job, table: RawTable) -> SplitPins | None:
    """Return `pins` in the column spelling of `table`; None if `job` changed or a pinned column is gone."""
    if pins is None or pins.job_keys != get_pinned_job_keys(job):
        return None
    names = {*pins.hashed_columns, *filter(None, [pins.time, pins.group])}
    columns = match_names(names, table.frame.columns)
    if len(columns) < len(names):
        return None
    return pins.model_copy(
        update={
            "hashed_columns": {columns[name]: value for name, value in pins.hashed_columns.items()},
            "time": pins.time and columns[pins.time],
            "group": pins.group and columns[pins.group],
        }
    )
