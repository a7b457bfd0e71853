"""Format 1 to format 2: standard key names, codes in place of English reasons, and no directory names.

The strings here are what version 0.1 wrote. They are stored data and must never be reworded.
"""

import re
from collections import Counter
from pathlib import PurePosixPath

from reportgen.schema.documents import Document, rename_keys, select_values, update_values
from reportgen.schema.migration_1_results import derive_results
from reportgen.schema.redaction import redact_absolute_paths, redact_record

CHOICE_KEYS = {
    "risk": "alpha",
    "floor": "recall_floor",
    "floor_shifts": "recall_floor_shifts",
    "ladder": "threshold_grid",
    "constraints.*.more_rows": "additional_validation_rows",
    "constraints.*.more_labelled": "additional_labelled_rows",
    "constraints.*.more_of": "additional_class",
}
COMPARISON_PATHS = ("incumbent", "baseline.comparison")
COMPARISON_KEYS = {"ours": "candidate", "theirs": "reference"}
FORECAST_PATHS = (
    *("daily.chosen", "daily.default", "daily.teams.*.daily", "options.*.daily", "options.*.staffed"),
    *(f"{path}.{detector}.daily" for path in COMPARISON_PATHS for detector in COMPARISON_KEYS),
)
FORECAST_KEYS = {"real_share": "precision", "overflow_chance": "mean_overflow_probability"}
# Children precede their parents, so every path is a format 1 path.
RECORD_KEYS = {
    **{f"{path}.{old}": new for path in FORECAST_PATHS for old, new in FORECAST_KEYS.items()},
    **{f"{path}.{old}": new for path in COMPARISON_PATHS for old, new in COMPARISON_KEYS.items()},
    "baseline.earlier.right": "correct_rows",
    "baseline.earlier.problem": "error",
    "baseline.earlier": "reference_run",
    "daily.break_even.detector_pays": "detector_miss_cost",
    "daily.break_even.larger_team_pays": "larger_team_miss_cost",
    "daily.false_alarm_step": "alerts_per_false_positive",
    "daily.teams.*.next_misses_saved": "marginal_misses_saved",
    "daily.teams.*.next_saving": "marginal_saving",
    "daily.ways_out": "conflict_resolutions",
    "data.drifted": "drifted_columns",
    "data.existing.empty": "missing_count",
    "data.existing.verdicts": "is_binary",
    "data.existing": "existing_detector",
    "data.kinds": "feature_types",
    "data.ordered": "holdout_only",
    "data.slices.*.unseen": "unseen_codes",
    "data.suspected": "suspected_columns",
    "model.members": "ensemble_size",
    "model.reliance.*.share": "importance",
    "model.reliance": "feature_importances",
    "model.rules.*.outcome": "predicted_class",
    "model.rules.*.rows": "row_count",
    "model.rules.*.share": "precision",
    "previous.changes.*.beyond_noise": "significant",
    "row_names": "row_ids",
    "sensitivity.attack_share_span": "attack_share_range",
    "sensitivity.cells.*.changes": "changes_recommendation",
    "sensitivity.cells.*.miss": "miss_cost",
    "sensitivity.miss_span": "miss_cost_range",
    "sensitivity.misses": "miss_costs",
    "validation.baseline_cost": "majority_class_cost",
    "validation.candidates.*.probabilities": "has_probabilities",
    "validation.won_by": "selection_reason",
}

COLUMN_EXCLUSION_CODES = {
    "listed in data.drop": "dropped",
    "empty in every row": "empty",
    "names the row's source": "source_column",
    "not needed: nothing is trained": "not_trained",
    "gives the rows' dates (data.time)": "role_time",
    "groups the rows (data.group)": "role_group",
    "gives the cost of a miss (data.damage)": "role_damage",
    "the existing detector's score (data.score)": "role_score",
    "names the rows (data.id)": "role_id",
    "breaks the results down (data.slices)": "role_slice",
    "a row counter or serial number": "counter",
    "a date or time": "timestamp",
    "a network address": "network_address",
    "a flow id": "flow_id",
    "a hash": "hash",
    "a file name": "file_name",
    "an id: most rows have a value of their own": "unique_id",
    "gives the label away": "leak_predicts_label",
    "gives the label away: it is a coarser form of it": "leak_coarser_label",
    "gives the label away: it is filled only for attacks": "leak_attacks_only",
    "gives the label away: rows that share a value share a class (it may suit data.group)": (
        "leak_one_class_per_value"
    ),
}
ROW_EXCLUSION_CODES = {
    "no label": "missing_label",
    "a label that is in neither data.positive nor data.negative": "unlisted_label",
    "no date in data.time": "missing_date",
    "a copy of another row": "duplicate",
    "its group is on the other side of a cut in time": "group_spans_time_split",
}
BASELINE_ERROR_CODES = {
    "its model cannot be loaded safely by this version": "model_unloadable",
    "today's table lacks columns that it needs": "missing_columns",
    "today's job does not name the same score column": "score_column_mismatch",
    "only one of the two jobs tells attacks from harmless rows": "benign_class_mismatch",
    "the rows that it saw cannot be recognised, since data.id is used differently today": (
        "id_column_mismatch"
    ),
}
UNSHARED_COLUMN_REASON = re.compile(r"missing from (.+?)(?: and ([\d,]+) other files?)?", re.DOTALL)
CANDIDATE_SAMPLE_NOTE = re.compile(r"about ([\d,]+) of ([\d,]+) rows")
MODEL_SAMPLE_NOTE = re.compile(r"of the ([\d,]+) training rows")
PATH_DIFFERENCE = re.compile(r"(signing\.key|report\.logo|gate\.no_worse_than) went from ")
INPUT_DIFFERENCE = re.compile(r"(New input|Input no longer read|Changed input): .*/", re.DOTALL)


def migrate_choice(choice: Document) -> None:
    rename_keys(choice, CHOICE_KEYS)


def migrate_record(record: Document) -> None:
    migrate_choice(record["choice"])
    rename_keys(record, RECORD_KEYS)
    _convert_exclusion_reasons(record["data"])
    _convert_sample_notes(record)
    derive_results(record)
    update_values(record, "baseline.reference_run.error", lambda reason: BASELINE_ERROR_CODES[reason])
    record["data"]["coerce_numeric"] = record["job"]["selection"]["protocol"] == "textbook"
    for role, key in (("data", "files"), ("test", "test")):
        sources = [s for s in record["data"]["sources"] if s["role"] == role and s["path"] is not None]
        _add_file_options(sources, record["job"]["data"][key])
    update_values(record, "previous.differences", lambda texts: list(map(_redact_difference, texts)))
    redact_record(record)


def _convert_exclusion_reasons(data: Document) -> None:
    data["unshared_columns"] = {}
    for column, reason in data["excluded"].items():
        if match := UNSHARED_COLUMN_REASON.fullmatch(reason):
            other_file_count = _parse_integer(match[2] or "0")
            data["unshared_columns"][column] = {"first_file": match[1], "other_file_count": other_file_count}
        data["excluded"][column] = "missing_in_some_files" if match else COLUMN_EXCLUSION_CODES[reason]
    row_counts = data["rows_set_aside"]
    data["rows_set_aside"] = {ROW_EXCLUSION_CODES[reason]: count for reason, count in row_counts.items()}


def _convert_sample_notes(record: Document) -> None:
    for candidate in select_values(record, "validation.candidates.*"):
        if match := CANDIDATE_SAMPLE_NOTE.search(candidate.pop("note") or ""):
            candidate["sampled_rows"], candidate["sampled_from_rows"] = map(_parse_integer, match.groups())
    if match := MODEL_SAMPLE_NOTE.search(" ".join(record["model"].pop("notes"))):
        record["model"]["sampled_from_rows"] = _parse_integer(match[1])


def _add_file_options(sources: list[Document], entries: list[Document]) -> None:
    """Copy to each source the label, member and sheet of the job's entry whose path or pattern named it.

    A file with several sheets or members is one source per entry, in the order of the entries.
    """
    source_paths = {source["path"] for source in sources}
    patterns = {entry["path"] for entry in entries} - source_paths
    occurrences: Counter[str] = Counter()
    for source in sources:
        path = source["path"]
        options = dict.fromkeys(
            (entry["label"], entry["member"], entry["sheet"])
            for entry in entries
            if entry["path"] == path or (entry["path"] in patterns and _matches_pattern(path, entry["path"]))
        )
        if occurrences[path] < len(options):
            source["label"], source["member"], source["sheet"] = list(options)[occurrences[path]]
        occurrences[path] += 1


def _matches_pattern(path: str, pattern: str) -> bool:
    """Match a glob whose leading directories are literal, even if their names contain brackets."""
    path_parts, pattern_parts = PurePosixPath(path).parts, PurePosixPath(pattern).parts
    while path_parts and path_parts[:1] == pattern_parts[:1]:
        path_parts, pattern_parts = path_parts[1:], pattern_parts[1:]
    return PurePosixPath(*path_parts).full_match(PurePosixPath(*pattern_parts))


def _redact_difference(sentence: str) -> str:
    """These sentences truncate long paths, so one that names a path is replaced entirely."""
    if match := PATH_DIFFERENCE.match(sentence):
        return f"{match[1]} changed."
    if match := INPUT_DIFFERENCE.match(sentence):
        return f"{match[1]}: files that share a name."
    return str(redact_absolute_paths(sentence)) if sentence.startswith("models.params") else sentence


def _parse_integer(text: str) -> int:
    return int(text.replace(",", ""))
