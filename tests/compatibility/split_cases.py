"""Synthetic tables and jobs whose split membership and row fingerprints are pinned in golden_splits.json."""

import hashlib

import numpy as np
import pandas as pd

ROW_COUNT = 300
WORDS = ["the", "process", "opened", "a", "file", "on", "server", "after", "user", "request", "was"]
FEATURES = ["Bytes Sent", "duration", "entropy", "protocol", "is_signed", "message"]
COLUMNS = [*FEATURES, "label"]


def generate_table(seed=0, row_count=ROW_COUNT):
    """Return events with numbers, missing values, a category, a boolean, prose and metadata columns."""
    rng = np.random.RandomState(seed)  # The legacy generator's stream is the same in every NumPy version.
    is_attack = rng.rand(row_count) < 0.45
    first_seen = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.permutation(row_count) * 7, unit="h")
    table = pd.DataFrame(
        {
            "Bytes Sent": rng.randint(0, 90_000, row_count) + 20_000 * is_attack,
            "duration": np.where(rng.rand(row_count) < 0.1, np.nan, rng.randint(-40, 4000, row_count) / 8),
            "entropy": (rng.randint(0, 6000, row_count) + 1500 * is_attack) / 1000,
            "protocol": rng.choice(["tcp", "udp", "ICMP", "grü"], row_count),
            "is_signed": rng.rand(row_count) < 0.5,
            "message": [" ".join(rng.choice(WORDS, 8)) for _ in range(row_count)],
            "label": np.where(is_attack, "attack", "benign"),
            "family": np.where(is_attack, rng.choice(["worm", "trojan"], row_count), "benign"),
            "event_id": [f"event-{seed}-{index:04}" for index in range(row_count)],
            "host": [f"Host-{index:03}" for index in rng.randint(row_count // 2, size=row_count)],
            "first_seen": first_seen,
            "vendor": rng.randint(0, 60, row_count) + 30 * is_attack,
            "flag_a": (rng.rand(row_count) < 0.3 + 0.4 * is_attack).astype(int),
            "flag_b": rng.randint(3, size=row_count),
        }
    )
    table["protocol"] = table["protocol"].mask(rng.rand(row_count) < 0.1)
    return table


def write_csv(table, path, **options):
    table.to_csv(path, index=False, **options)


def write_zeek(table, path):
    rows = table.to_csv(index=False, sep="\t", na_rep="-")
    path.write_text(f"#separator \\x09\n#unset_field\t-\n#fields\t{rows}", encoding="utf-8")


def write_arff(table, path):
    attributes = "".join(
        f"@attribute '{name}' {'numeric' if dtype.kind in 'if' else 'string'}\n"
        for name, dtype in table.dtypes.items()
    )
    quoted = table.assign(message="'" + table["message"] + "'")
    rows = quoted.to_csv(index=False, header=False, na_rep="?")
    path.write_text(f"@relation events\n{attributes}@data\n{rows}", encoding="utf-8")


WRITERS = {
    "csv": write_csv,
    "csv.gz": write_csv,
    "tsv": lambda table, path: write_csv(table, path, sep="\t"),
    "semicolon.csv": lambda table, path: write_csv(table, path, sep=";", decimal=","),
    "utf16.csv": lambda table, path: write_csv(table, path, encoding="utf-16"),
    "exponent.csv": lambda table, path: write_csv(table, path, float_format="%.6e"),
    "null.csv": lambda table, path: write_csv(table, path, na_rep="NULL"),
    "headerless.csv": lambda table, path: write_csv(table, path, header=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso"),
    "json": lambda table, path: table.to_json(path, orient="records", date_format="iso"),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "log": write_zeek,
    "arff": write_arff,
}


def build_cases():
    """Return {name: (table, file suffix, job keys)}. A table under "data.test" is an external test set."""
    events = generate_table()
    table = events[COLUMNS]
    grouped, timed = events[[*COLUMNS, "host"]], events[[*COLUMNS, "first_seen"]]
    test_table = pd.concat([generate_table(seed=1, row_count=100)[COLUMNS], table[:10]])
    relabelled = table[:8].assign(label=np.where(table["label"][:8] == "attack", "benign", "attack"))
    duplicated = pd.concat([table, table[20:50], relabelled])
    by_group, by_time = {"data.group": "host"}, {"data.time": "first_seen"}
    by_score = {"data.score": "vendor", "models.candidates": []}
    textbook = {"selection.protocol": "textbook"}
    cells = {
        "thousands": {"Bytes Sent": table["Bytes Sent"].map("{:,}".format)},
        "hexadecimal": {"Bytes Sent": table["Bytes Sent"].map(hex)},
        "percent": {"entropy": table["entropy"].map("{}%".format)},
        "infinity": {"duration": table["duration"].fillna(np.inf)},
        "negative-zero": {"duration": table["duration"].fillna(-0.0)},
        "yes-no": {"is_signed": np.where(table["is_signed"], "yes", "no")},
        "padding": {"protocol": " " + table["protocol"] + " "},
        "upper-case": {"protocol": table["protocol"].str.upper()},
        "mixed-types": {"protocol": table["protocol"].replace({"tcp": "6", "udp": "17.0"})},
    }
    dates = {
        "epoch": (events["first_seen"] - pd.Timestamp(0)) // pd.Timedelta(seconds=1),
        "day-first": events["first_seen"].dt.strftime("%d/%m/%Y %H:%M"),
        "offset": events["first_seen"].dt.strftime("%Y-%m-%dT%H:%M:%S+02:00"),
        "missing": events["first_seen"].mask(events.index % 25 == 0),
    }
    return {
        **{f"hash-{suffix}": (table, suffix, {}) for suffix in WRITERS},
        "hash-headerless.csv": (table, "headerless.csv", {"data.header": False, "data.label": "7"}),
        **{f"hash-{name}": (table.assign(**columns), "csv", {}) for name, columns in cells.items()},
        "hash-seed": (table, "csv", {"seed": 7}),
        "hash-column-order": (table[COLUMNS[::-1]].rename(columns={"Bytes Sent": "BYTES SENT"}), "csv", {}),
        "hash-duplicates": (duplicated, "csv", {}),
        "hash-leak": (events[[*COLUMNS, "family"]], "csv", {}),
        "hash-identifier": (events[[*COLUMNS, "event_id", "first_seen"]], "csv", {"data.time": False}),
        "hash-multiclass": (
            events[[*FEATURES, "family"]],
            "csv",
            {"data.label": "family", "data.benign": "benign"},
        ),
        "coarse": (events[["flag_a", "flag_b", "label"]], "csv", {}),
        "coarse-id": (events[["flag_a", "flag_b", "label", "event_id"]], "csv", {"data.id": "event_id"}),
        "score": (events[["vendor", "label"]], "csv", by_score),
        "score-id": (events[["vendor", "label", "event_id"]], "csv", by_score | {"data.id": "event_id"}),
        **{f"group-{suffix}": (grouped, suffix, by_group) for suffix in ("csv", "parquet")},
        "group-numeric": (grouped.assign(host=events["host"].str[5:].astype(float)), "csv", by_group),
        "group-missing": (grouped.assign(host=events["host"].mask(events.index % 9 == 0)), "csv", by_group),
        **{f"time-{suffix}": (timed, suffix, by_time) for suffix in ("csv", "parquet", "jsonl", "xlsx")},
        **{
            f"time-{name}": (timed.assign(first_seen=column), "csv", by_time)
            for name, column in dates.items()
        },
        "time-group": (
            generate_table(row_count=600)[[*COLUMNS, "host", "first_seen"]],
            "csv",
            by_time | by_group,
        ),
        "given": (table, "csv", {"data.test": test_table}),
        "given-time": (timed, "csv", by_time | {"data.test": generate_table(1, 100)[timed.columns]}),
        "textbook": (duplicated, "csv", textbook),
        "textbook-given": (table, "csv", textbook | {"data.test": test_table}),
    }


def write_case(table, suffix, settings, directory):
    """Write a case's tables to `directory` and return its job as a nested dict."""
    job = {}
    for key, value in ({"data.label": "label", "data.files": table} | settings).items():
        if isinstance(value, pd.DataFrame):
            WRITERS[suffix](value, path := directory / f"{key.removeprefix('data.')}.{suffix}")
            value = [str(path)]
        section, _, name = key.rpartition(".")
        (job.setdefault(section, {}) if section else job)[name] = value
    return job


def encode_split(row_count, row_indices, folds, fingerprints, group_fingerprints):
    """Return the JSON form of a split.

    "folds" has one character per input row: "T" for test, the fold index, or "." for a dropped row. The
    fingerprints are summarised by a SHA-256 prefix of their little-endian bytes, in input order.
    """
    characters = np.full(row_count, ".")
    characters[row_indices] = ["T" if fold < 0 else str(fold) for fold in folds]
    order = np.argsort(row_indices)
    digests = {
        name: hashlib.sha256(values[order].astype("<u8").tobytes()).hexdigest()[:16]
        for name, values in (("fingerprints", fingerprints), ("group_fingerprints", group_fingerprints))
        if values is not None
    }
    return {"folds": "".join(characters), **digests}
