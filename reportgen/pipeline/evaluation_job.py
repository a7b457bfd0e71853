"""The job of an evaluation: that of the source run, with new tables and the keys that may change."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reportgen.config.loader import Setting, build_job, read_settings
from reportgen.config.validation import validate_settings
from reportgen.exceptions import InputError
from reportgen.formatting import KeyPath
from reportgen.pipeline.source_run import FrozenRun
from reportgen.schema.job import BASELINE_KEY, BASELINE_LINK_NAMES, READER_KEYS, Job

_OPEN_SECTIONS = ("name", "operations", "costs", "gate", "report", "signing", "compute")
_LABEL_KEYS = ("positive", "negative")
_OPEN_DATA_KEYS = (
    "files",
    "production",
    "label",
    *_LABEL_KEYS,
    "time",
    "group",
    "weight",
    "slices",
    *READER_KEYS,
)
_FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
DEFAULT_LABEL_COLUMN = "label"  # Where the run's labels were given per file.


def load_evaluation_job(
    source: FrozenRun, sources: Sequence[Path], settings: Sequence[Setting], *, has_frame: bool = False
) -> Job:
    """Return the job that evaluates `source` on `sources`, which is a job file or tables.

    Raises InputError if `settings` has a key that would train or select. A job file may repeat the run's
    value of such a key, so that it can be a copy of the training job.
    """
    file_settings, overrides = read_settings(sources, []), read_settings([], settings)
    given = dict([*file_settings, *overrides])
    job = build_job([*_list_inherited_settings(source, given), *given.items()])
    stored, requested = source.record.job.model_dump(), job.model_dump()
    frozen_keys = [key for key, _ in overrides if not _is_open(key, source)]
    frozen_keys += [
        key
        for key, _ in file_settings
        if not _is_open(key, source)
        and (key == ("data", "test") or _get_value(requested, key) != _get_value(stored, key))
    ]
    if frozen_keys:
        raise _make_frozen_key_error(frozen_keys[0])
    if has_frame == bool(job.data.files):
        raise InputError(
            "A DataFrame replaces data.files; pass one or the other."
            if has_frame
            else "No table was given. Pass it after the run, or list it in the job file's data.files."
        )
    job = _bind_baseline(job, source, given)
    if job.data.label is None and (has_frame or any(file.label is None for file in job.data.files)):
        job = _update_section(job, "data", label=DEFAULT_LABEL_COLUMN)
    if source.is_existing:  # It has no model, classes or block threshold.
        job = _update_section(job, "models", candidates=[], params={})
        job = _update_section(job, "costs", false_block=None, matrix={})
        job = _update_section(job, "selection", max_false_blocks_per_day=None)
    validate_settings(job)
    return job


def _list_inherited_settings(source: FrozenRun, given: dict[KeyPath, Any]) -> list[Setting]:
    """Return the run's keys, without its paths, which the record does not hold, or its assumed values."""
    record, job = source.record, source.record.job
    document: dict[str, Any] = job.model_dump(exclude_defaults=True, exclude={"signing", "compute"})
    for section in ("operations", "costs"):
        values = getattr(job, section).model_dump(exclude_none=True)
        document[section] = {
            key: value for key, value in values.items() if f"{section}.{key}" not in record.assumed
        }
    omitted_keys = [("data", key) for key in ("files", "test", "production")] + [("report", "logo")]
    if (job.report.font or "").lower().endswith(_FONT_SUFFIXES):
        omitted_keys.append(("report", "font"))
    if any(("data", key) in given for key in _LABEL_KEYS):  # The run's own values keep their meaning.
        omitted_keys += [("data", key) for key in _LABEL_KEYS]
    if not job.data.weight:  # That the run's table had no weights says nothing about this one.
        omitted_keys.append(("data", "weight"))
    for section, key in omitted_keys:
        document.get(section, {}).pop(key, None)
    return [((key,), value) for key, value in document.items()]


def _is_open(key: KeyPath, source: FrozenRun) -> bool:
    if key == ("costs", "false_block"):  # Its price may change, but turning blocking on selects a threshold.
        return source.record.job.costs.false_block is not None
    is_data_key = key[0] == "data" and len(key) > 1 and key[1] in _OPEN_DATA_KEYS
    return is_data_key or (key[0] in _OPEN_SECTIONS and key != ("report", "workload"))


def _get_value(document: Any, key: KeyPath) -> Any:
    for name in key:
        document = document.get(name) if isinstance(document, dict) else None
    return document


def _make_frozen_key_error(key: KeyPath) -> InputError:
    if key == ("data", "test"):
        return InputError(
            "data.test cannot be set: every row of an evaluation is a test row. Use data.files."
        )
    return InputError(
        f"{'.'.join(key)} cannot be changed, because `evaluate` trains and selects nothing. Remove it, or "
        "use `reportgen run`. An evaluation can set [operations], [costs], [gate], [report], [signing], "
        f"[compute] and, in [data], {', '.join(_OPEN_DATA_KEYS)}."
    )


def _bind_baseline(job: Job, source: FrozenRun, given: dict[KeyPath, Any]) -> Job:
    """The baseline of an evaluation is the original test. `gate.margin` turns that condition on too."""
    setting = given.get(BASELINE_KEY)
    if setting not in (None, *BASELINE_LINK_NAMES) and Path(setting).resolve() != source.run.path:
        raise InputError(
            "gate.no_worse_than names another run, but `evaluate` compares a detector with its own original "
            'test. Set it to "champion", or evaluate both runs and use `reportgen compare`.'
        )
    if job.gate.no_worse_than is None and ("gate", "margin") not in given:
        return job
    return _update_section(job, "gate", no_worse_than=source.record.run)


def inherit_attack_share(job: Job, source: FrozenRun) -> Job:
    """Return `job` with the share that the run's weights gave, for rows that have no weights of their own."""
    share = source.record.data.weighted_attack_share
    if share is None or "operations.attack_share" not in job.get_assumed_keys():
        return job
    return _update_section(job, "operations", attack_share=share.value)


def _update_section(job: Job, name: str, **values: Any) -> Job:
    return job.model_copy(update={name: getattr(job, name).model_copy(update=values)})
