"""Generates a job file for a set of tables, with each inferred value marked as a guess."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit

from reportgen.config.loader import derive_job_name
from reportgen.dataset.columns.label_vocabulary import parse_attack_word
from reportgen.dataset.columns.labels import (
    LabelColumn,
    fit_label_encoding,
    parse_labels,
    validate_configured_labels,
)
from reportgen.dataset.io.base import AmbiguousNumberError, MissingHeaderError, MultipleTablesError
from reportgen.dataset.io.reader import RawTable, read_tables
from reportgen.dataset.parsing.column_names import find_column
from reportgen.dataset.parsing.column_types import infer_column_types
from reportgen.dataset.parsing.conversion import convert_to_text
from reportgen.exceptions import InputError
from reportgen.formatting import format_list
from reportgen.scaffold.document import (
    TomlEntry,
    format_name,
    make_disabled_setting,
    make_table_array,
    serialize_document,
)
from reportgen.scaffold.role_entries import generate_role_entries, load_data_summary
from reportgen.scaffold.role_inference import LabelGuess, infer_file_labels, infer_label_column
from reportgen.schema.job import CostsConfig, DataConfig, OperationsConfig
from reportgen.store.layout import write_atomically

_SAMPLE_ROW_COUNT = 100_000


def write_job_file(tables: Sequence[Path], output_path: Path | None, **options: Any) -> Path:
    """Write a new job file and return its path. `options` are passed to `generate_job_file`.

    `output_path` is a .toml file, a directory, or None for the working directory.
    """
    default_name = f"{derive_job_name(str(tables[0].absolute()))}.toml"
    path = output_path or Path(default_name)
    path = path if path.suffix.lower() == ".toml" else path / default_name
    if path.exists():
        raise InputError(f"{path} exists and was not overwritten. Choose another --output JOB.toml.")
    write_atomically(path, generate_job_file(tables, path.parent.resolve(), **options).encode())
    return path


def generate_job_file(
    tables: Sequence[Path],
    base_directory: Path,
    *,
    label: str | None = None,
    positive: Sequence[str] = (),
    negative: Sequence[str] = (),
    member: str | None = None,
    sheet: str | None = None,
) -> str:
    """Return the text of a job file with paths relative to `base_directory`.

    The keyword arguments are the `data` keys that the user supplied; the other keys are inferred.
    """
    reader_options = {"member": member, "sheet": sheet}
    label_options = {"label": label, "positive": list(positive), "negative": list(negative)}
    files = [str(path.absolute()) for path in tables]
    table, config, reader_entries = _read_with_fallbacks(
        DataConfig.model_validate({"files": files, **label_options, **reader_options}),
        [(key, value) for key, value in reader_options.items() if value is not None],
    )
    sample = table.frame.iloc[:: max(1, len(table.frame) // _SAMPLE_ROW_COUNT)]
    column_types = infer_column_types(sample)
    if label is None:
        label_column, is_confident = infer_label_column(sample, column_types)
    else:
        label_column, is_confident = LabelGuess(find_column(label, sample, "--label"), True)

    source_paths = [source.path or "" for source in table.sources]
    entries: list[TomlEntry]
    if not is_confident and (file_labels := infer_file_labels(source_paths)):
        label_column = None
        entries = [*_generate_labeled_files(source_paths, file_labels, base_directory), *reader_entries]
    else:
        paths = [_make_relative(file.path, base_directory) for file in config.files]
        entries = [("files", paths), *reader_entries, tomlkit.nl()]
        entries += _generate_label_entries(table, label_column, config)
    other_types = {name: column_type for name, column_type in column_types.items() if name != label_column}
    row_count, column_count = table.frame.shape
    sample = sample.copy()
    del table  # The preview reads the files again.
    labels = None if label_column is None else sample[label_column]
    summary = load_data_summary(_list_preview_configs(entries, config, base_directory, labels))
    entries += generate_role_entries(sample, other_types, summary)

    header = (
        f"A reportgen job for a table of {row_count:,} × {column_count:,} (rows × columns).\n"
        'Check each "Guess" and complete each "FILL IN", then: reportgen run THIS_FILE'
    )
    return serialize_document(header, {"data": entries, **_build_optional_sections()})


def _read_with_fallbacks(
    config: DataConfig, entries: list[TomlEntry]
) -> tuple[RawTable, DataConfig, list[TomlEntry]]:
    """Read `config.files`, retrying with a guessed reader option after each recoverable error.

    Return the table, the final config, and `entries` followed by the entries for the guessed options.
    """
    update: dict[str, Any]
    guesses: list[TomlEntry]
    try:
        return read_tables(config.files, config, "data"), config, entries
    except MissingHeaderError:
        update = {"header": False}
        guesses = [tomlkit.comment("Guess: the first row is data, so columns are named 1, 2, 3...")]
        guesses += update.items()
    except MultipleTablesError as error:
        if error.largest_name is None or len(config.files) > 1:
            raise
        update = {error.key: error.largest_name}
        guesses = [tomlkit.comment("Guess: the largest of several tables in the file."), *update.items()]
    except AmbiguousNumberError:
        update = {"decimal": "."}  # For inference only; the user must choose.
        guesses = [
            tomlkit.comment("FILL IN: numbers such as 1.234 are ambiguous. Uncomment the decimal separator."),
            *(make_disabled_setting("decimal", separator) for separator in ".,"),
        ]
    return _read_with_fallbacks(config.model_copy(update=update), [*entries, *guesses])


def _make_relative(path: str, base_directory: Path) -> str:
    """Return `path` relative to `base_directory`, or unchanged if they share only the root."""
    base_directory = base_directory.resolve()
    if os.path.commonpath([path, base_directory]) == base_directory.anchor:
        return path
    relative_path = os.path.relpath(path, base_directory)
    return f"./{relative_path}" if relative_path.startswith("~") else relative_path


def _generate_labeled_files(paths: list[str], labels: list[str], base_directory: Path) -> Iterator[TomlEntry]:
    files = [
        {"path": _make_relative(path, base_directory), "label": label}
        for path, label in zip(paths, labels, strict=True)
    ]
    yield tomlkit.comment("Guess: no column looks like a label, so each file is labelled by its name.")
    yield "files", make_table_array(files)


def _generate_label_entries(table: RawTable, column: str | None, config: DataConfig) -> Iterator[TomlEntry]:
    configured = [(key, getattr(config, key)) for key in ("positive", "negative") if getattr(config, key)]
    if column is None:
        column_names = format_list([format_name(name) for name in table.frame], 10)
        yield tomlkit.comment(f"FILL IN: the label column, from {column_names}.")
        yield make_disabled_setting("label", "")
        yield from configured
        return
    values = table.frame[column]
    if config.label is None and values.dtype.kind == "f":  # Numeric parsing turned "yes" into 1; reread.
        values = read_tables(config.files, config.model_copy(update={"label": column}), "data").frame[column]
    labels = parse_labels(values, column, table.sources[0].name, config)
    validate_configured_labels(labels, None, config)
    counts = [f"{format_name(labels.names[key])} ({row_count:,})" for key, row_count in labels.counts.items()]
    prefix = "Guess: the" if config.label is None else "The"
    yield tomlkit.comment(f"{prefix} label. It contains {format_list(counts, 6)}.")
    yield "label", column
    yield from configured or _generate_encoding_entries(labels, config)


def _generate_encoding_entries(labels: LabelColumn, config: DataConfig) -> Iterator[TomlEntry]:
    benign_names = [labels.names[key] for key in labels.counts if parse_attack_word(key) is False]
    if len(labels.counts) < 2:
        yield tomlkit.comment("FILL IN: a run needs attack and benign rows. Add the other class to files.")
    elif len(labels.counts) == 2:
        yield from _generate_binary_entries(labels, config)
    elif benign_names:
        yield tomlkit.comment("Guess: every other value is an attack.")
        yield "negative", benign_names
        yield make_disabled_setting("benign", benign_names[0], "Instead of negative: one class per value.")
    else:
        yield tomlkit.comment("Each value is a class. To price missed attacks, name the benign class.")
        yield make_disabled_setting("benign", "")


def _generate_binary_entries(labels: LabelColumn, config: DataConfig) -> Iterator[TomlEntry]:
    try:
        encoding = fit_label_encoding(labels, config)
    except InputError:
        yield tomlkit.comment("FILL IN: the attack value cannot be inferred. Uncomment the correct line.")
        yield from (make_disabled_setting("positive", [labels.names[key]]) for key in labels.counts)
    else:
        yield tomlkit.comment("Guess: this value marks an attack.")
        yield "positive", [labels.names[key] for key in sorted(encoding.positive)]


def _list_preview_configs(
    entries: list[TomlEntry], config: DataConfig, base_directory: Path, labels: pd.Series | None
) -> list[DataConfig]:
    """Return the config that `entries` describe, then one with the rarest of `labels` as the attack."""
    settings = tomllib.loads(serialize_document("", {"data": entries}))["data"]
    preview = DataConfig.model_validate({"decimal": config.decimal, **settings})
    files = [
        file.model_copy(update={"path": os.path.normpath(base_directory.resolve() / file.path)})
        for file in preview.files
    ]
    preview = preview.model_copy(update={"files": files})
    if labels is None or preview.positive or preview.negative or labels.nunique() != 2:
        return [preview]
    rarest_label = convert_to_text(labels).value_counts().index[-1]
    return [preview, preview.model_copy(update={"positive": [rarest_label]})]


def _build_optional_sections() -> dict[str, list[TomlEntry]]:
    operations, costs = OperationsConfig(), CostsConfig()
    return {
        "operations": [
            tomlkit.comment("The report marks these values and the costs as assumed until you set them."),
            make_disabled_setting("items_per_day", operations.items_per_day),
            make_disabled_setting(
                "attack_share", operations.attack_share, "In production, not in the table."
            ),
            make_disabled_setting("minutes_per_alert", operations.minutes_per_alert),
            make_disabled_setting("analysts", 3, "Shifts per day. Unset, the report estimates the number."),
        ],
        "costs": [
            *(
                make_disabled_setting(key, getattr(costs, key))
                for key in ("currency", "miss", "analyst_hour")
            ),
            make_disabled_setting("false_block", 200, "Harm of blocking a benign item; turns blocking on."),
            make_disabled_setting("retraining", costs.retraining, "The cost of one retraining."),
        ],
        "selection": [make_disabled_setting("min_recall", 0.98, "The fraction of attacks to detect.")],
        "gate": [make_disabled_setting("min_recall", 0.95, "A run below this limit exits with code 3.")],
    }
