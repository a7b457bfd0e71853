"""Describes the differences between two runs' data, jobs, software and choices in short sentences."""

import json
from collections.abc import Iterator
from typing import Any

from reportgen.formatting import flatten_mapping, format_exact, format_integer, format_list, truncate_text
from reportgen.schema.dataset import DataSummary
from reportgen.schema.job import Job
from reportgen.schema.model import MODEL_DISPLAY_NAMES
from reportgen.schema.record import Record

MAX_LISTED_NAMES = 4
MAX_SETTING_LENGTH = 80
INPUT_KEYS = ("data.files", "data.test", "data.production")  # Reported as data differences, by hash.
RECOMMENDATION_PHRASES = {
    "candidate": "this run's detector",
    "existing": "the existing detector",
    "baseline": "an earlier run's detector",
    "none": "no detector",
}
VERDICT_PHRASES = {
    "better": "better than tested",
    "same": "as tested",
    "worse": "worse than tested",
    "inconclusive": "inconclusive",
}
SPLIT_PHRASES = {
    "hash": "drawn at random",
    "group": "drawn by group",
    "time": "the latest rows",
    "given": "a separate table",
    "textbook": "drawn by the textbook protocol",
}


def describe_differences(before: Record, after: Record) -> dict[str, list[str]]:
    """Return sentences by topic: "data", "job", "versions" and "choice"."""
    has_new_key = before.signed_by and after.signed_by and before.signed_by != after.signed_by
    return {
        "data": list(_describe_data(before, after)),
        "job": [
            *_describe_job(before.job, after.job),
            *_describe_price(before, after),
            *(["signing.key changed."] if has_new_key else []),
        ],
        "versions": list(_describe_versions(before.versions, after.versions)),
        "choice": list(_describe_choice(before, after)),
    }


def has_same_inputs(before: DataSummary, after: DataSummary) -> bool:
    old, new = ([(s.sha256, s.role, s.rows) for s in data.sources] for data in (before, after))
    return old == new


def _describe_data(old_record: Record, new_record: Record) -> Iterator[str]:
    before, after = old_record.data, new_record.data
    old, new = ({s.name: s.sha256 for s in record.all_sources} for record in (old_record, new_record))
    names_by_heading = {
        "New input": [name for name in new if name not in old],
        "Input no longer read": [name for name in old if name not in new],
        "Changed input": [name for name in new if old.get(name, new[name]) != new[name]],
        "New feature column": sorted(set(after.features) - set(before.features)),
        "Feature column no longer used": sorted(set(before.features) - set(after.features)),
        "New class": sorted(set(after.classes or []) - set(before.classes or [])),
        "Class no longer present": sorted(set(before.classes or []) - set(after.classes or [])),
    }
    for heading, names in names_by_heading.items():
        if names:
            yield f"{heading}: {format_list(map(truncate_text, names), MAX_LISTED_NAMES)}."
    if old == new and not has_same_inputs(before, after):
        yield "The inputs, or their order or roles, changed."
    row_counts = {
        "Rows read": (before.rows_read, after.rows_read),
        "Test rows": (before.test.rows, after.test.rows),
    }
    for subject, (old_count, new_count) in row_counts.items():
        if old_count != new_count:
            yield f"{subject} went from {format_integer(old_count)} to {format_integer(new_count)}."
    if before.split != after.split and not (old_record.monitoring or new_record.monitoring):
        yield f"The test rows were {SPLIT_PHRASES[before.split]}, and are now {SPLIT_PHRASES[after.split]}."


def _describe_price(before: Record, after: Record) -> Iterator[str]:
    if before.daily and after.daily:
        old, new = (
            f"{format_exact(round(daily.alert_cost, 4))} {record.job.costs.currency}"
            for record, daily in ((before, before.daily), (after, after.daily))
        )
        if old != new:
            yield f"The cost of reviewing one alert went from {old} to {new}."


def _describe_job(before: Job, after: Job) -> Iterator[str]:
    old, new = (
        {".".join(path): value for path, value in flatten_mapping(job.model_dump()) if value != {}}
        for job in (before, after)
    )
    for key in old | new:
        if key not in INPUT_KEYS and old.get(key) != new.get(key):
            yield f"{key} went from {_format_setting(old.get(key))} to {_format_setting(new.get(key))}."


def _describe_versions(before: dict[str, str], after: dict[str, str]) -> Iterator[str]:
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name} went from {before.get(name, 'absent')} to {after.get(name, 'absent')}."


def _describe_choice(before: Record, after: Record) -> Iterator[str]:
    for record in (before, after) if bool(before.monitoring) != bool(after.monitoring) else ():
        if record.monitoring:
            yield f"Run {record.run} is an evaluation of run {record.monitoring.source.run} on other rows."
    old, new = _format_choice(before), _format_choice(after)
    yield from (f"The {name} went from {old[name]} to {new[name]}." for name in old if old[name] != new[name])


def _format_choice(record: Record) -> dict[str, str]:
    choice = record.choice
    return {
        "model": MODEL_DISPLAY_NAMES.get(choice.model, choice.model),
        "attack weight": format_exact(choice.weight),
        "threshold": "none" if choice.threshold is None else format_exact(choice.threshold),
        "block threshold": "none" if choice.block_threshold is None else format_exact(choice.block_threshold),
        "status of the constraints": choice.status,
        "recommendation": RECOMMENDATION_PHRASES[record.recommendation.detector],
    }


def _format_setting(value: Any) -> str:
    if value is None:
        return "unset"
    if isinstance(value, list):
        return truncate_text(f"[{', '.join(map(_format_setting, value))}]", MAX_SETTING_LENGTH)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return format_exact(value)
    return truncate_text(json.dumps(value, ensure_ascii=False), MAX_SETTING_LENGTH)
