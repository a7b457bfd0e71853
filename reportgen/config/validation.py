"""Rejects settings that conflict with each other or with the dataset, before any training."""

from reportgen.exceptions import InputError
from reportgen.formatting import suggest_name
from reportgen.schema.dataset import DataSummary
from reportgen.schema.job import DataConfig, Job

# Keys that require the workload analysis.
WORKLOAD_KEYS = (
    "gate.max_alerts_per_day",
    "gate.max_misses_per_day",
    "gate.max_cost_per_day",
    "operations.analysts",
    "costs.false_block",
    "costs.license",
    "data.production",
)
# Keys that require a distinction between attack and benign rows.
ALERT_KEYS = (*WORKLOAD_KEYS, "selection.min_recall", "selection.max_fpr", "gate.max_fpr", "data.score")
# Keys that the textbook protocol's fixed split and selection rule cannot apply.
COST_PROTOCOL_KEYS = ("data.weight", "data.case", "costs.false_block", "data.production")
# Key: the key that it requires, and what that key provides.
REQUIRED_KEYS = {
    "data.case_window": ("data.case", "the columns whose rows form a case"),
    "selection.max_false_blocks_per_day": ("costs.false_block", "which turns blocking on"),
    "costs.license": ("data.score", "the columns of the licensed detectors"),
    "gate.margin": ("gate.no_worse_than", "the run whose cost the margin applies to"),
}


def validate_settings(job: Job) -> None:
    """Raise InputError if keys in different sections of `job` conflict."""
    if not job.models.candidates and job.data.score is None:
        raise InputError("models.candidates is empty, so data.score must name an existing detector's column.")
    for name in job.models.params:
        if name not in job.models.candidates:
            hint = suggest_name(name, job.models.candidates)
            raise InputError(f'models.params.{name}: "{name}" is not in models.candidates.{hint}')
    if not job.report.workload:
        _validate_without_workload(job)
    for key, (required_key, meaning) in REQUIRED_KEYS.items():
        if _is_configured(job, key) and not _is_configured(job, required_key):
            raise InputError(f"{key} requires {required_key}, {meaning}. Set it, or remove {key}.")
    if job.data.case_window is not None and job.data.time is False:
        raise InputError("data.case_window requires a time column, but data.time = false. Remove either key.")
    _validate_table_entries(job.data)
    _validate_score_settings(job)


def reject_cost_protocol_keys(job: Job) -> None:
    """Raise InputError if `job` sets weights, cases, blocking or production rows."""
    if key := _find_configured_key(job, COST_PROTOCOL_KEYS) or _find_file_weight_key(job.data):
        raise InputError(
            f'{key} cannot be combined with selection.protocol = "{job.selection.protocol}", whose split and '
            "selection rule are fixed. Remove either key."
        )


def validate_against_data(job: Job, data_summary: DataSummary) -> None:
    """Raise InputError if a key of `job` does not apply to the dataset's classes or columns."""
    if job.costs.matrix and data_summary.classes is None:
        raise InputError(
            "costs.matrix requires more than two classes; with two, use costs.miss and costs.false_alarm."
        )
    if not data_summary.has_attacks and (key := _find_configured_key(job, ALERT_KEYS)):
        raise InputError(f"{key} requires a benign class, but the label is multiclass. Set data.benign.")
    if data_summary.classes is not None and job.data.case:
        raise InputError(
            "data.case requires two classes, because a case has one label, but data.label has "
            f"{len(data_summary.classes)}. Binarize it with data.positive or data.negative"
            f"{' in place of data.benign' if job.data.benign else ''}, or remove data.case."
        )
    if data_summary.classes is not None and not job.models.candidates:
        raise InputError(
            "data.score cannot predict more than two classes. "
            "Binarize the label with data.positive or data.negative."
        )
    if job.gate.max_data_age_days is not None and data_summary.newest_date is None:
        raise InputError("gate.max_data_age_days requires a date column. Set data.time.")


def _validate_without_workload(job: Job) -> None:
    if key := _find_configured_key(job, WORKLOAD_KEYS):
        raise InputError(f"{key} requires the workload analysis. Remove it or report.workload = false.")
    has_miss_cost = "miss" in job.costs.model_fields_set or job.data.damage is not None
    if has_miss_cost != ("false_alarm" in job.costs.model_fields_set):
        raise InputError(
            "With report.workload = false, a false alarm has no analyst cost. Set costs.false_alarm "
            "together with costs.miss or data.damage, or none of them to weight all errors equally."
        )


def _validate_score_settings(job: Job) -> None:
    columns = job.data.score_columns
    settings = {
        "data.score_threshold": job.data.score_threshold,
        "data.score_direction": job.data.score_direction,
        "costs.license": job.costs.license,
    }
    for key, setting in settings.items():
        if isinstance(setting, float) and len(columns) > 1:
            raise InputError(
                f"{key} is one number, but data.score lists {len(columns)} columns. "
                f'Give it by column, such as {{ "{columns[0]}" = {setting:.15g} }}.'
            )
        for name in setting if isinstance(setting, dict) else ():
            if name not in columns:
                raise InputError(
                    f'{key} names "{name}", which is not in data.score.{suggest_name(name, columns)} '
                    "Spell it as data.score does, or remove it."
                )


def _validate_table_entries(config: DataConfig) -> None:
    if config.weight and (key := _find_file_weight_key(config)):
        raise InputError(
            f"data.weight and {key} both give the weight of a row. Remove one of them: "
            "use a weight column for every file, or one weight per file."
        )
    for name in ("label", "weight"):
        if any(getattr(file, name) is not None for file in config.production):
            raise InputError(
                f"data.production.{name} cannot be set: data.production is an unlabelled, unweighted sample. "
                "Remove it, or move the table to data.files."
            )


def _find_file_weight_key(config: DataConfig) -> str | None:
    names = [name for name in ("files", "test") if any(file.weight for file in getattr(config, name))]
    return f"data.{names[0]}.weight" if names else None


def _is_configured(job: Job, dotted_key: str) -> bool:
    """Return whether the user gave `dotted_key` a value other than None, false or an empty list or table."""
    section_name, name = dotted_key.split(".")
    section = getattr(job, section_name)
    value = getattr(section, name)
    return name in section.model_fields_set and value is not False and value not in (None, [], {})


def _find_configured_key(job: Job, dotted_keys: tuple[str, ...]) -> str | None:
    return next((key for key in dotted_keys if _is_configured(job, key)), None)
