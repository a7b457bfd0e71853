"""Writes the output of `reportgen score` as CSV, one batch at a time."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from reportgen.dataset.io.sample_file import FORMULA_PREFIX_PATTERN
from reportgen.dataset.io.stream import TableStream
from reportgen.exceptions import InputError
from reportgen.formatting import escape_non_printing
from reportgen.inference.scorer import Scorer
from reportgen.schema.job import TableFile
from reportgen.store.layout import open_atomically

NUMBER_PATTERN = r"[+-]?\d+(?:\.\d+)?"
USER_TEXT_COLUMNS = ("id", "predicted")


def write_scores(scorer: Scorer, tables: Sequence[Path], output_path: Path | None) -> None:
    """Score `tables`, and write CSV to `output_path` (None: stdout). The file appears only when complete."""
    stream = scorer.open_stream(list_table_files(tables))
    reject_input_file(output_path, stream)
    if len(stream.paths) > 1:  # Output that is already on stdout cannot be withdrawn.
        scorer.validate_stream(stream)
    with open_atomically(output_path) if output_path else nullcontext(sys.stdout.buffer) as file:
        for index, frame in enumerate(scorer.score_stream(stream)):
            escaped = {name: escape_csv_text(frame[name]) for name in USER_TEXT_COLUMNS if name in frame}
            file.write(serialize_csv(frame.assign(**escaped), has_header=index == 0))


def list_table_files(tables: Sequence[Path]) -> list[TableFile]:
    return [TableFile(path=str(path.absolute())) for path in tables]


def reject_input_file(output_path: Path | None, stream: TableStream) -> None:
    if output_path and output_path.resolve() in {Path(path).resolve() for path in stream.paths}:
        raise InputError(f"{output_path} is an input table. Choose another --output.")


def escape_csv_text(values: pd.Series) -> pd.Series:
    """Escape non-printing characters, and prefix with "'" each value that a spreadsheet would evaluate."""
    text = values.astype("str")
    if (is_unusual := text.str.contains("[^ -~]")).any():  # Printable ASCII needs no call per value.
        text = text.mask(is_unusual, text[is_unusual].map(escape_non_printing))
    is_formula = text.str.match(FORMULA_PREFIX_PATTERN) & ~text.str.fullmatch(NUMBER_PATTERN)
    return text.mask(is_formula, "'" + text) if is_formula.any() else text


def serialize_csv(frame: pd.DataFrame, *, has_header: bool) -> pa.Buffer:
    """Return UTF-8 CSV with an unquoted header. NaN is an empty cell."""
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=has_header, quoting_header="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), sink, options)
    return sink.getvalue()
