import csv
import io

import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.parsing.conversion import convert_to_text
from reportgen.exceptions import InputError
from tests.dataset.io.helpers import (
    join_lines,
    list_cells,
    make_clean_table,
    read_inputs,
    read_typed_frame,
    write_file,
)

TABLE = make_clean_table()
CSV = TABLE.to_csv(index=False)
HEADER, *LINES = CSV.splitlines()


def format_with_separators(thousands, decimal, separator):
    translation = str.maketrans({",": thousands, ".": decimal})
    numbers = {
        name: TABLE[name].map(lambda value: f"{value:,}".translate(translation), na_action="ignore")
        for name in ("size", "entropy", "loss")
    }
    return TABLE.assign(**numbers).to_csv(index=False, sep=separator)


VARIANTS = {
    "semicolons": TABLE.to_csv(index=False, sep=";"),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "pipes": TABLE.to_csv(index=False, sep="|"),
    "spaces": TABLE.fillna({"entropy": np.inf}).to_csv(index=False, sep=" "),
    "sep line": "sep=;\r\n" + TABLE.to_csv(index=False, sep=";"),
    "all quoted": TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "space after separator": join_lines(
        ", ".join(f'"{cell}"' if "," in cell else cell for cell in row)
        for row in csv.reader(io.StringIO(CSV))
    ),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "thousands commas": format_with_separators(",", ".", ","),
    "thousands points": format_with_separators(".", ",", ";"),
    "thousands spaces": format_with_separators("\u202f", ",", ";"),
    "thousands apostrophes": format_with_separators("'", ".", ";"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CSV).encode("utf-16-be"),
    "utf-16 without bom": CSV.encode("utf-16-le"),
    "cp1252": CSV.encode("cp1252"),
    "decomposed accents": CSV.replace("é", "e\u0301"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no final newline": CSV.rstrip(),
    "title": join_lines("Detections; March, 2025", "", HEADER, LINES),
    "padded title": join_lines("Detections,,,,,,,", ",,,,,,,", HEADER, LINES),
    "notes that name the label": join_lines("Label,verdict", "Rows,60", HEADER, LINES),
    "group names": join_lines("When,File,,,,,,Outcome", HEADER, LINES),
    "units": join_lines(HEADER, ",bytes,bits,USD,,,,", LINES),
    "dashes": join_lines(HEADER, ",-,-,-,,,,", LINES),
    "types": join_lines(HEADER, "date,int,float,float,text,bool,text,text", LINES),
    "totals": join_lines(HEADER, LINES, "Total,123456,,9000.5,,,,"),
    "blank rows": join_lines("", HEADER, "", LINES[:9], "   ", ",,,,,,,", LINES[9:], "", ""),
    "trailing separators": join_lines([f"{line}," for line in [HEADER, *LINES]]),
    "trailing separators below the header": join_lines(HEADER, [f"{line}," for line in LINES]),
    "trailing separator in the header": join_lines(HEADER + ",", LINES),
    "repeated header": join_lines(HEADER, LINES[:30], HEADER, LINES[30:]),
    "repeated header with bom": join_lines(HEADER, LINES[:30], "\ufeff" + HEADER, LINES[30:]),
    "padded names": join_lines(" " + HEADER.replace(",", " , "), LINES),
    "comments": join_lines("# exported today", HEADER, LINES, "# 60 rows"),
    "sqlcmd footer": join_lines(HEADER, LINES, "", "(60 rows affected)", "", "Completion time: 2026-01-31"),
    "psql footer": join_lines(HEADER, LINES, "(60 rows)"),
    "padded footer": join_lines(HEADER, LINES, "60 rows selected.,,,,,,,"),
    "day first": TABLE.to_csv(index=False, date_format="%d/%m/%Y"),
}


def test_read_delimited_clean_file_round_trips(tmp_path):
    table = read_typed_frame(write_file(tmp_path, CSV), label="verdict")
    for name in ("size", "entropy", "loss", "signed"):
        np.testing.assert_array_equal(table[name], TABLE[name].astype(float))
    for name in ("packer", "note", "verdict"):
        assert list(table[name]) == list(TABLE[name])
    assert list(table["seen"]) == list(TABLE["seen"].dt.tz_localize("UTC"))


@pytest.mark.parametrize("label", ["verdict", None])
@pytest.mark.parametrize("variant", VARIANTS)
def test_read_delimited_dialect_variant_matches_clean_file(tmp_path, variant, label):
    table = read_typed_frame(write_file(tmp_path, VARIANTS[variant]), label=label)
    pd.testing.assert_frame_equal(table, read_typed_frame(TABLE, label=label), check_exact=True)


def test_read_delimited_non_data_rows_counts_all_but_blank_rows(tmp_path):
    content = join_lines(HEADER, ",bytes,bits,USD,,,,", LINES[:9], "", HEADER, LINES[9:], "Total,1,,2,,,,")
    table = read_inputs(write_file(tmp_path, content), label="verdict")
    assert (len(table.frame), table.sources[0].rows, table.ignored_row_count) == (60, 60, 3)


def test_read_delimited_category_named_total_keeps_row(tmp_path):
    path = write_file(tmp_path, "kind,size\ntotal,1\npart,2\npart,3\npart,4\ntotal,5\n")
    assert list(read_inputs(path).frame["size"]) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            join_lines(HEADER, LINES[:4], "2025-01-01,12,3", LINES[4:]),
            "line 6 has 3 cells, but the table has 8",
        ),
        (
            join_lines("Title", "", HEADER, LINES[:4], LINES[4] + ",x", LINES[5:]),
            "line 8 has 9 cells.*in quotes",
        ),
        (join_lines(HEADER, LINES[:4], "2025-01-01,1,2,5,3,UPX,True,x,", LINES[5:]), "line 6 has 9 cells"),
        (CSV + "2025-01-01,12", "line 62 has 2 cells.*truncated"),
        ('verdict,size,note\n1,2,x\n0,3,"open\n1,4,y\n0,5,z\n', "line 3: a cell has an unclosed quote"),
        ('verdict,size,note\n1,2,x\n0,3,"open\n1,4,y\n0,5,"z"\n', "line 3: a cell has an unclosed quote"),
        ('verdict,size,note\n1,2,x\n0,3,y\n1,4,"cut sho', "line 4: a cell has an unclosed quote"),
        ("a,b,verdict\n1,2,0\n3,4,1\nb,a,verdict\n5,6,1\n", "row 3 .* a second header"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        (HEADER + "\n", "no rows"),
        (CSV.replace("verdict", "verdicts"), 'table.csv has no column "verdict". Did you mean "verdicts"'),
        (CSV.replace("packer", "verdict"), '2 columns named "verdict"'),
        (join_lines(LINES), "no header row.*data.header = false.*1 to 8"),
        (b"\x81\x8d\x8f\x90\x9d" * 41, "data.encoding"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "bytes",
)
def test_read_delimited_malformed_file_names_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_inputs(write_file(tmp_path, content), label="verdict")


def test_read_delimited_no_header_uses_numbers_or_configured_names(tmp_path):
    path = write_file(tmp_path, join_lines(LINES))
    assert list(read_inputs(path, header=False, label=8).frame) == list("12345678")
    pd.testing.assert_frame_equal(read_typed_frame(path, header=list(TABLE)), read_typed_frame(TABLE))
    with pytest.raises(InputError, match=r"lists 2 names, but table\.csv has 8 columns"):
        read_inputs(path, header=["a", "b"])


def test_read_delimited_configured_names_replace_file_header(tmp_path):
    table = read_inputs(write_file(tmp_path, CSV), header=list("abcdefgh"))
    assert (len(table.frame), table.ignored_row_count) == (60, 1)


def test_read_delimited_single_column_succeeds(tmp_path):
    assert list(read_inputs(write_file(tmp_path, "vendor score\n0.5\n0.25\n")).frame["vendor score"]) == [
        0.5,
        0.25,
    ]


@pytest.mark.parametrize("seed", range(30))
def test_read_delimited_random_text_round_trips(tmp_path, seed):
    rng = np.random.default_rng(seed)
    tokens = ["a", "Z", ",", ";", '"', "\n", "\t", " ", "é", "#", "'", "\\", "=1+1", "<script>", "{{ 7*7 }}"]
    texts = ["".join(rng.choice(tokens, rng.integers(0, 6))) for _ in range(40)]
    table = pd.DataFrame({"id": texts, "size": rng.normal(size=40), "y": rng.integers(0, 2, 40)})
    table = table[list(rng.permutation(list(table)))]
    path = write_file(tmp_path, table.to_csv(index=False, sep=",;\t"[seed % 3]))
    frame = read_inputs(path, label="y", id="id").frame
    assert list_cells(convert_to_text(frame["id"])) == [text.strip() or None for text in texts]
    assert list(frame["size"]) == list(table["size"])
