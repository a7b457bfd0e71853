"""Merges a job file, table paths and overrides into one validated Job with absolute paths."""

import os
import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, time
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reportgen.exceptions import InputError
from reportgen.formatting import KeyPath, flatten_mapping, suggest_name
from reportgen.schema.job import (
    ALL_MODELS,
    BASELINE_KEY,
    BASELINE_LINK_NAMES,
    FONT_KEY,
    PATH_KEYS,
    READER_KEYS,
    TABLE_KEYS,
    DataConfig,
    Job,
)
lazy from reportgen.config.error_messages import format_validation_error
lazy from reportgen.dataset.demo import get_demo_settings

type Setting = tuple[KeyPath, Any]

MAX_JOB_FILE_BYTES = 16 * 2**20
# Keys that cannot change a score, and may therefore be set when a stored detector is applied.
SCORING_KEYS = (*(("data", name) for name in READER_KEYS), ("compute", "cores"), ("compute", "scheduler"))
_FONT_PATH_PATTERN = re.compile(r"/|\.[ot]t[fc]$", re.IGNORECASE)  # Else it is a family name.


def load_job(
    sources: Sequence[Path],
    settings: Sequence[Setting] = (),
    *,
    has_frame: bool = False,
    classifiers: Collection[str] = (),
) -> Job:
    """Return the validated job, or raise InputError.

    `sources` is one job file, one or more tables, or empty. `settings` override the job file, and later
    ones override earlier ones. Without `data.files` or a DataFrame (`has_frame`), the job is the demo.
    `classifiers` are the names of the caller's estimators, which are appended to `models.candidates`.
    """
    job_file, file_settings, overrides = _collect_settings(sources, settings)

    def get_error_prefix(key: KeyPath) -> str:
        is_overridden = any(key[: len(override)] == override[: len(key)] for override, _ in overrides)
        return f"{job_file}: " if job_file and not is_overridden else ""

    job = _build_job([*file_settings, *overrides], get_error_prefix)
    if not (job.data.files or has_frame):
        _require_demo_request(job, job_file)
        job = _build_job([*_flatten_settings(get_demo_settings()), *overrides], get_error_prefix)
    job = _add_classifiers(job, classifiers)
    _validate_model_names(job, classifiers, get_error_prefix(("models",)))
    return _apply_default_name(job, job_file)


def read_settings(sources: Sequence[Path], settings: Sequence[Setting]) -> list[Setting]:
    """Return the leaf keys that `load_job` would apply, in order and with absolute paths."""
    _, file_settings, overrides = _collect_settings(sources, settings)
    return [*file_settings, *overrides]


def build_job(settings: Sequence[Setting]) -> Job:
    """Return the job of exactly `settings`, or raise InputError. Later ones override earlier ones."""
    return _build_job(settings, lambda _: "")


def apply_scoring_settings(config: DataConfig, settings: Sequence[Setting]) -> Job:
    """Return a job of `config` and `settings`. Raise InputError for a key that is not in SCORING_KEYS."""
    for key, _ in settings:
        if key not in SCORING_KEYS:
            allowed_keys = ", ".join(map(".".join, SCORING_KEYS))
            raise InputError(f'"{".".join(key)}" cannot be set here. Allowed keys: {allowed_keys}.')
    return build_job([(("data",), config.model_dump()), *settings])


def parse_setting(text: str) -> Setting:
    """Parse the KEY=VALUE argument of `--set`."""
    key, separator, value = text.partition("=")
    if not (separator and key.strip()):
        raise InputError(f'--set expects KEY=VALUE, such as costs.miss=9000; got "{text}".')
    return parse_key(key), _parse_value(value.strip())


def parse_key(text: str) -> KeyPath:
    """Parse a dotted TOML key. If `text` is not valid TOML, split it at each dot."""
    try:
        [(key, _)] = _flatten_settings(tomllib.loads(f"{text} = 0"))
    except ValueError:  # For example, an unquoted class name that contains a space.
        return tuple(part.strip() for part in text.split("."))
    return key


def derive_job_name(table_path: str) -> str:
    """Return the default job name: "flows" for flows.csv.gz, flows-*.csv and flows/*.csv."""
    path = Path(table_path.removesuffix(".gz"))
    return re.sub(r"[*?]", "", path.stem).strip("-_. ") or path.parent.name.strip("*?") or "job"


def _collect_settings(
    sources: Sequence[Path], settings: Sequence[Setting]
) -> tuple[Path | None, list[Setting], list[Setting]]:
    """Return the job file if there is one, its settings, and those that override them."""
    job_file = _find_job_file(sources)
    file_settings = _resolve_paths(_read_job_file(job_file), job_file.parent) if job_file else []
    table_paths = [] if job_file else [str(path) for path in sources]
    table_settings = [(("data", "files"), table_paths)] if table_paths else []
    return job_file, file_settings, _resolve_paths([*table_settings, *settings], Path())


def _flatten_settings(mapping: Mapping[str, Any], prefix: KeyPath = ()) -> list[Setting]:
    return list(flatten_mapping(mapping, prefix, leaf_paths=TABLE_KEYS))


def _parse_value(text: str) -> Any:
    """Parse a TOML value, falling back to a string. Dates and text with "#" stay strings."""
    try:
        [value] = tomllib.loads(f"value = {text}").values()
    except ValueError:
        if text.startswith("[") and text.endswith("]"):  # The shell removed the quotes around the items.
            return [_parse_value(item.strip()) for item in text[1:-1].split(",") if item.strip()]
        return float(text) if re.fullmatch(r"\.\d+", text) else text  # ".5" is not valid TOML.
    has_comment = "#" in text and text[0] not in "\"'[{"
    return text if has_comment or isinstance(value, date | time) else value


def _find_job_file(sources: Sequence[Path]) -> Path | None:
    job_files = [path for path in sources if path.suffix.lower() == ".toml"]
    if job_files and len(sources) > 1:
        raise InputError(f"{job_files[0]}: pass one job file or tables, not both. List tables in data.files.")
    return job_files[0] if job_files else None


def _read_job_file(path: Path) -> list[Setting]:
    try:
        if path.stat().st_size > MAX_JOB_FILE_BYTES:
            raise InputError(f"{path}: exceeds the job file size limit of {MAX_JOB_FILE_BYTES >> 20} MiB.")
        return _flatten_settings(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: cannot read the job file: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the job file is not valid UTF-8. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path}: invalid TOML: {error}. Define each key once, and enclose strings in straight quotes: "
            "\"like this\", or 'like this' if they contain backslashes."
        ) from None


def _resolve_paths(settings: Sequence[Setting], base_directory: Path) -> list[Setting]:
    """Flatten `settings` to leaf keys, and resolve relative paths against `base_directory`."""
    leaves = [leaf for key, value in settings for leaf in _flatten_settings({key[-1]: value}, key[:-1])]
    return [(key, _resolve_path(key, value, base_directory.resolve())) for key, value in leaves]


def _resolve_path(key: KeyPath, value: Any, base_directory: Path) -> Any:
    if key in TABLE_KEYS and isinstance(value, list | tuple):
        return [_resolve_path(key, item, base_directory) for item in value]
    if key in TABLE_KEYS and isinstance(value, Mapping) and "path" in value:
        return {**value, "path": _resolve_path(key, value["path"], base_directory)}
    if not _is_path(key, value):
        return value
    # Path.expanduser raises RuntimeError for a file name such as "~$book.xlsx".
    return os.path.normpath(base_directory / os.path.expanduser(value))  # noqa: PTH111


def _is_path(key: KeyPath, value: Any) -> bool:
    if not isinstance(value, str | os.PathLike):
        return False
    if key == FONT_KEY:
        return not isinstance(value, str) or bool(_FONT_PATH_PATTERN.search(value))
    return key in TABLE_KEYS + PATH_KEYS and not (key == BASELINE_KEY and value in BASELINE_LINK_NAMES)


def _build_job(settings: Sequence[Setting], get_error_prefix: Callable[[KeyPath], str]) -> Job:
    document: dict[str, Any] = {}
    for (*sections, name), value in settings:
        table = document
        for section in sections:
            if not isinstance(table.get(section), dict):
                table[section] = {}
            table = table[section]
        # An empty mapping is copied, because a later setting may insert keys into it.
        table[name] = {} if isinstance(value, Mapping) and not value else value
    try:
        return Job.model_validate(document)
    except ValidationError as error:
        raise InputError(format_validation_error(error, get_error_prefix)) from None


def _require_demo_request(job: Job, job_file: Path | None) -> None:
    """Raise InputError if a job without `data.files` was evidently meant for the user's own data."""
    if job_file:
        raise InputError(f'{job_file}: data.files is empty. Under [data], add files = ["table.csv"].')
    if job.data.test or job.data.label is not None or "files" in job.data.model_fields_set:
        raise InputError("No table was given. Pass it first: reportgen run TABLE --label COLUMN")


def _add_classifiers(job: Job, classifiers: Collection[str]) -> Job:
    if not classifiers:
        return job
    candidates = list(dict.fromkeys([*job.models.candidates, *classifiers]))
    return job.model_copy(update={"models": job.models.model_copy(update={"candidates": candidates})})


def _validate_model_names(job: Job, classifiers: Collection[str], error_prefix: str) -> None:
    known_names = [*ALL_MODELS, *classifiers]
    for key, names in (("candidates", job.models.candidates), ("params", job.models.params)):
        for name in names:
            if name not in known_names:
                raise InputError(
                    f'{error_prefix}models.{key}: unknown model "{name}".{suggest_name(name, known_names)} '
                    f"Available models: {', '.join(known_names)}."
                )


def _apply_default_name(job: Job, job_file: Path | None) -> Job:
    if "name" in job.model_fields_set or not job.data.files:
        return job
    name = job_file.stem if job_file else derive_job_name(job.data.files[0].path)
    return job.model_copy(update={"name": os.fsencode(name).decode(errors="replace")})  # It may not be UTF-8.
