"""Random tables, and a writer for each format and dialect that follows its specification."""

import csv
import re
from functools import partial

import numpy as np
import pandas as pd

from tests.dataset.io.helpers import SERIALIZERS, join_lines, list_rows

TOKENS = [*'aZ7 é攻,;|\'""\\#%{}?\t\n', "\\x41", '\\"', "@data"]


def make_random_table(seed, row_count, dialect):
    rng = np.random.default_rng(seed)
    tokens = [token for token in TOKENS if dialect != "unquoted tsv" or token not in "\t\n"]
    # A letter on each side keeps a cell from being padded, numeric or a missing-value marker.
    texts = ["a" + "".join(rng.choice(tokens, rng.integers(0, 6))) + "z" for _ in range(row_count)]
    if dialect == "unquoted tsv":
        texts[1], texts[-2] = '"' + texts[1], texts[-2] + '"'
    if dialect == "spark":
        texts[0] = 'a"z'
    sizes = np.where(
        rng.random(row_count) < 0.2, np.nan, rng.normal(size=row_count) * 10.0 ** rng.integers(-3, 6)
    )
    table = pd.DataFrame({"text": texts, "size": sizes.round(7), "y": rng.choice(["good", "bad"], row_count)})
    return table[list(rng.permutation(list(table)))]


def format_rows(table, format_text, null):
    return [
        [null if cell is None else format_text(cell) if isinstance(cell, str) else repr(cell) for cell in row]
        for row in list_rows(table)[1:]
    ]


def write_delimited(table, delimiter, format_text):
    return join_lines(map(delimiter.join, [list(table), *format_rows(table, format_text, "")])).encode()


def quote_for_spark(text):
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"' if re.search('[",\n]', text) else text


def write_zeek(table, separator):
    def escape_text(text):
        special_bytes = rb"[^ -~]|[#%b]" % re.escape(separator.encode())
        return re.sub(
            special_bytes, lambda match: rb"\x%02x" % match[0][0], text.replace("\\", "\\\\").encode()
        ).decode()

    types = ["double" if name == "size" else "string" for name in table]
    rows = [
        ["#unset_field", "NULL"],
        ["#fields", *table],
        ["#types", *types],
        *format_rows(table, escape_text, "NULL"),
    ]
    return join_lines(f"#separator \\x{ord(separator):02x}", map(separator.join, rows), "#close").encode()


def write_arff(table, separator, is_sparse):
    def quote_text(text):
        return "'" + re.sub(r"""(['"\\%])""", r"\\\1", text).replace("\n", "\\n").replace("\t", "\\t") + "'"

    types = {"text": "string", "size": "real", "y": "{good, bad}"}
    rows = format_rows(table, quote_text, "?")
    if is_sparse:
        rows = [[f"{index} {cell}" for index, cell in enumerate(row) if cell != "'good'"] for row in rows]
    template = "{{{}}}, {{2}} % it's sparse" if is_sparse else "{}"
    attributes = [f"@attribute {name} {types[name]}" for name in table]
    return join_lines(
        "@relation r", attributes, "@data", [template.format(separator.join(row)) for row in rows]
    ).encode()


def write_csv(table, **options):
    return table.to_csv(index=False, **options).encode()


DELIMITED_WRITERS = {
    "csv": write_csv,
    "fully quoted": partial(write_csv, quoting=csv.QUOTE_ALL, lineterminator="\r\n"),
    "decimal comma": partial(write_csv, sep=";", decimal=","),
    "quoted tsv": partial(write_csv, sep="\t"),
    "pipes": partial(write_csv, sep="|"),
    "unquoted tsv": partial(write_delimited, delimiter="\t", format_text=str),
    "spark": partial(write_delimited, delimiter=",", format_text=quote_for_spark),
}
WRITERS = {
    **DELIMITED_WRITERS,
    "utf-16": lambda table: table.to_csv(index=False).encode("utf-16"),
    "zeek": partial(write_zeek, separator="\t"),
    "zeek with pipes": partial(write_zeek, separator="|"),
    "arff": partial(write_arff, separator=",", is_sparse=False),
    "arff with tabs": partial(write_arff, separator="\t", is_sparse=False),
    "sparse arff": partial(write_arff, separator=", ", is_sparse=True),
    **{name: SERIALIZERS[name] for name in ("json lines", "json array", "parquet", "xlsx", "zstd", "zip")},
}
