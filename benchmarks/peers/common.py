"""Steps shared by the peers: loading, splitting, threshold selection and output."""

import json
import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve
from sklearn.model_selection import train_test_split

# reportgen's default scenario.
ATTACKS_PER_DAY, BENIGN_PER_DAY, MISS_COST, ALERT_COST = 50, 9950, 5000, 20


class Split(NamedTuple):
    features: pd.DataFrame
    labels: pd.Series


def load_splits(train_path, test_path, seed, *, encode_text=True):
    """Return the training, validation and test Split. Text becomes codes if `encode_text`, else NaN."""
    train, test = pd.read_csv(train_path), pd.read_csv(test_path)
    for name in train:
        if not pd.api.types.is_numeric_dtype(train[name]):
            categories = train[name].dropna().unique() if encode_text else []
            codes = {value: code for code, value in enumerate(categories)}
            train[name], test[name] = train[name].map(codes), test[name].map(codes)
    train, validation = train_test_split(train, test_size=0.25, stratify=train["label"], random_state=seed)
    return [Split(table.drop(columns="label"), table["label"]) for table in (train, validation, test)]


def select_threshold(labels, scores):
    """Return the minimum daily cost on these rows and the threshold that attains it."""
    fpr, recall, thresholds = roc_curve(labels, scores, drop_intermediate=False)
    alerts = ATTACKS_PER_DAY * recall + BENIGN_PER_DAY * fpr
    cost = ATTACKS_PER_DAY * (1 - recall) * MISS_COST + alerts * ALERT_COST
    return cost.min(), thresholds[cost.argmin()]


def print_counts(labels, alerts):
    tn, fp, fn, tp = np.bincount(2 * np.asarray(labels) + alerts, minlength=4).tolist()
    print(json.dumps({"tp": tp, "fp": fp, "fn": fn, "tn": tn, "cpu_seconds": time.process_time()}))
