"""The public tables without leaking columns or duplicates, prepared independently of reportgen."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.paths import TABLES_DIRECTORY

HELD_OUT_TABLES = ("cicids_web", "drebin")  # No default was tuned on these.


def _assign_label(table: pd.DataFrame, is_attack: pd.Series, dropped_columns: list) -> pd.DataFrame:
    return table.drop(columns=dropped_columns).copy().assign(label=is_attack.astype(int))


def load_clamp(data_directory: Path) -> pd.DataFrame:
    table = pd.read_csv(data_directory / "clamp/ClaMP_Integrated-5184.csv")
    return _assign_label(table, table["class"] == 1, ["class"])


def load_nsl_kdd(data_directory: Path, name: str = "KDDTrain+_20Percent.txt.gz") -> pd.DataFrame:
    table = pd.read_csv(data_directory / "nsl_kdd" / name, header=None)
    return _assign_label(table, table[41] != "normal", [41, 42])


def load_nsl_kdd_full(data_directory: Path) -> pd.DataFrame:
    return load_nsl_kdd(data_directory, "KDDTrain.zip")


def load_kddcup99(data_directory: Path) -> pd.DataFrame:
    table = pd.read_csv(data_directory / "kddcup99/kddcup.data_10_percent.gz", header=None)
    return _assign_label(table, table[41] != "normal.", [41])


def load_cicids_web(data_directory: Path) -> pd.DataFrame:
    table = pd.read_csv(data_directory / "cicids2017/web_attacks_balanced.zip")
    id_columns = ["Flow ID", "Source IP", "Source Port", "Destination IP", "Destination Port", "Timestamp"]
    return _assign_label(table, table["Label"] != "BENIGN", ["Label", *id_columns])


def load_drebin(data_directory: Path) -> pd.DataFrame:
    with zipfile.ZipFile(data_directory / "drebin215/drebin215.zip") as archive:
        member = max(archive.infolist(), key=lambda info: info.file_size)
        table = pd.read_csv(archive.open(member), na_values="?")
    return _assign_label(table, table["class"] == "S", ["class"])


def load_phishing(data_directory: Path) -> pd.DataFrame:
    table = pd.read_csv(data_directory / "phishing/phishing_websites.arff", comment="@", header=None)
    return _assign_label(table, table[30] == -1, [30])


def load_iot23(data_directory: Path) -> pd.DataFrame:
    table = pd.read_csv(
        data_directory / "iot23/conn.log.labeled", sep=r"\s+", comment="#", header=None, na_values="-"
    )
    return _assign_label(table, table[21] == "Malicious", [0, 1, 2, 4, 21, 22])


def load_malmem(data_directory: Path) -> pd.DataFrame:
    table = pd.read_csv(data_directory / "malmem2022/malmem2022_slice.csv.gz")
    return _assign_label(table, table["label_L1"] != "Benign", ["label_L1", "label_L2", "label_L3"])


def load_kronodroid(data_directory: Path) -> pd.DataFrame:
    table = pd.concat(
        map(pd.read_csv, sorted((data_directory / "kronodroid").glob("*.gz"))), ignore_index=True
    )
    text_columns = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    scan_columns = [name for name in ("Detection_Ratio", "Scanners", "TimesSubmitted") if name in table]
    return _assign_label(table, table["Malware"] == 1, ["Malware", *text_columns, *scan_columns])


TABLE_LOADERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "clamp": load_clamp,
    "nsl_kdd": load_nsl_kdd,
    "kddcup99": load_kddcup99,
    "cicids_web": load_cicids_web,
    "drebin": load_drebin,
    "phishing": load_phishing,
    "iot23": load_iot23,
    "malmem": load_malmem,
    "kronodroid": load_kronodroid,
}


def deduplicate_table(table: pd.DataFrame) -> pd.DataFrame:
    """Drop empty columns and duplicate rows, replace infinities with NaN, and rename features x0, x1, ..."""
    features = table.drop(columns="label").replace([np.inf, -np.inf], np.nan).dropna(axis=1, how="all")
    features.columns = [f"x{index}" for index in range(features.shape[1])]
    return features.copy().assign(label=table["label"]).drop_duplicates().reset_index(drop=True)


def write_split_files(name: str, seed: int, data_directory: Path) -> tuple[Path, Path]:
    """Write a stratified 80/20 split of table `name`, unless it exists. Return the train and test paths."""
    paths = TABLES_DIRECTORY / f"{name}-{seed}-train.csv", TABLES_DIRECTORY / f"{name}-{seed}-test.csv"
    if not paths[1].exists():
        TABLES_DIRECTORY.mkdir(parents=True, exist_ok=True)
        table = deduplicate_table((TABLE_LOADERS | {"nsl_kdd_full": load_nsl_kdd_full})[name](data_directory))
        splits = train_test_split(table, test_size=0.2, stratify=table["label"], random_state=seed)
        for split, path in zip(splits, paths, strict=True):
            split.to_csv(path, index=False)
    return paths
