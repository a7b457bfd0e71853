"""Generate the stored runs of one record format, from synthetic tables.

Run this script once per released format, with that release installed, in each environment:

    python generate_runs.py /srv/reportgen
    tar -C /srv/reportgen --sort=name --owner=0 --group=0 --numeric-owner -c . | xz -9e > format-N.tar.xz

It uses only the documented Python API. Format 1 records contain absolute paths, so the root directory must
not identify a user or a machine. Never regenerate an archive: it is the evidence of what a release wrote.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier

import reportgen

ENVIRONMENT = f"py{sys.version_info.major}{sys.version_info.minor}"
ROW_COUNT = 400
CLASSES = ["benign", "trojan", "worm", "ransomware"]
FEATURES = ["bytes_sent", "duration", "entropy", "protocol", "message"]
COMMON_WORDS = ["the", "process", "opened", "a", "file", "on", "server", "after", "user", "request", "was"]
CLASS_WORDS = ["backup", "injected", "scanned", "encrypted"]
MODEL_PARAMETERS = {
    "tree": {},
    "logistic": {},
    "lightgbm": {"n_estimators": 8, "num_leaves": 6},
    "knn": {},
    "linear_svm": {},
    "kernel_svm": {},
    "naive_bayes": {},
    "random_forest": {"n_estimators": 4, "max_depth": 4},
    "extra_trees": {"n_estimators": 4, "max_depth": 5},
    "xgboost": {"n_estimators": 6, "max_depth": 3},
}
CLASSIFIERS = {"discriminant": LinearDiscriminantAnalysis(), "adaboost": AdaBoostClassifier(n_estimators=4)}


def generate_table(seed, row_count=ROW_COUNT):
    """Return synthetic events with every feature type and every metadata column."""
    rng = np.random.RandomState(seed)  # The legacy generator's stream is the same in every NumPy version.
    class_index = rng.choice(len(CLASSES), row_count, p=[0.52, 0.18, 0.16, 0.14])
    is_attack = class_index > 0
    vendor_score = np.clip(rng.normal(35 + 30 * is_attack, 14), 0, 100).round(1)
    protocols = np.array(["tcp", "udp", "icmp", "gre"])
    protocol_index = np.where(rng.rand(row_count) < 0.4, class_index, rng.randint(4, size=row_count))
    word_index = np.where(rng.rand(row_count) < 0.4, class_index, rng.randint(4, size=row_count))
    first_seen = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(row_count) * 29, unit="h")
    table = pd.DataFrame(
        {
            "bytes_sent": rng.lognormal(6 + 0.7 * class_index, 0.8).round().astype(int),
            "duration": rng.normal(10 + 3 * (class_index % 2), 2).round(2),
            "entropy": rng.normal(4 + 1.6 * is_attack, 0.8).round(3),
            "protocol": protocols[protocol_index],
            "message": [" ".join([*rng.choice(COMMON_WORDS, 7), CLASS_WORDS[index]]) for index in word_index],
            "label": np.where(is_attack, "attack", "benign"),
            "family": np.array(CLASSES)[class_index],
            "category": np.array(["adware", *CLASSES[1:]])[class_index],
            "event_id": [f"event-{seed}-{index:04}" for index in range(row_count)],
            "host": [f"host-{seed}-{index:03}" for index in rng.randint(row_count // 3, size=row_count)],
            "first_seen": first_seen.strftime("%Y-%m-%d %H:%M:%S"),
            "sensor": rng.choice(["north", "south", "cloud"], row_count),
            "loss": np.where(is_attack, rng.lognormal(8, 1, row_count).round(), np.nan),
            "vendor_score": vendor_score,
            "vendor_trust": (100 - vendor_score).round(1),
            "vendor_verdict": np.where(vendor_score > 50, "yes", "no"),
        }
    )
    for column in ("duration", "protocol", "message", "loss"):
        table[column] = table[column].mask(rng.rand(row_count) < 0.08)
    return table


def write_inputs(directory):
    """Write the input tables. Existing files are kept, so that every environment reads the same bytes."""
    table = generate_table(seed=1)
    tables = {
        "binary": table[[*FEATURES, "label"]],
        "binary-test": generate_table(seed=2, row_count=150)[[*FEATURES, "label"]],
        "binary-later": generate_table(seed=3)[[*FEATURES, "label"]],
        "families": table[[*FEATURES, "family"]],
        "categories": table[[*FEATURES, "category"]],
        "groups": table[[*FEATURES, "label", "event_id", "host", "loss"]],
        "time": table[[*FEATURES, "label", "first_seen", "sensor", "vendor_score"]],
        "scores": table[["event_id", "vendor_score", "vendor_trust", "vendor_verdict", "label"]],
    }
    directory.mkdir(parents=True, exist_ok=True)
    for name, frame in tables.items():
        if not (directory / f"{name}.csv").exists():
            frame.to_csv(directory / f"{name}.csv", index=False)


def build_settings(models, table="binary", label="label", **data):
    """Return dotted job keys that train `models` on `table`, with `data` added to the [data] section."""
    parameters = {
        f"models.params.{model}.{key}": value
        for model in models
        for key, value in MODEL_PARAMETERS[model].items()
    }
    return {
        "data.files": [f"../inputs/{table}.csv"],
        "data.label": label,
        **{f"data.{key}": value for key, value in data.items()},
        "operations.attack_share": 0.05,
        "operations.items_per_day": 1000,
        "costs.miss": 500,
        "models.candidates": models,
        "models.weights": [2],
        **parameters,
    }


def build_jobs():
    """Return {job name: settings} for this environment. Rarer job types are made in one environment only."""
    jobs = {model: build_settings([model]) for model in MODEL_PARAMETERS}
    jobs["textbook"] = {
        "data.files": ["../inputs/binary.csv"],
        "data.label": "label",
        "selection.protocol": "textbook",
    }
    is_oldest = ENVIRONMENT == "py311"
    for model in ["random_forest", "kernel_svm", "xgboost"] if is_oldest else ["lightgbm", "logistic"]:
        jobs[f"multiclass-{model}"] = build_settings([model], "families", "family", benign="benign")
    for model in ["tree", "linear_svm"] if is_oldest else ["knn", "naive_bayes"]:
        jobs[f"no-benign-{model}"] = build_settings([model], "categories", "category")
    jobs["discriminant"] = build_settings([])
    if is_oldest:
        return jobs
    return jobs | {
        "adaboost": build_settings([]),
        "score": build_settings([], "scores", score="vendor_score", score_threshold=60, id="event_id"),
        "score-lower": build_settings(
            [], "scores", score="vendor_trust", score_threshold=40, score_direction="lower"
        ),
        "score-verdict": build_settings([], "scores", score="vendor_verdict"),
        "groups": build_settings(["logistic"], "groups", group="host", damage="loss", id="event_id")
        | {"selection.min_recall": 0.8},
        "time": build_settings(
            ["tree", "logistic", "lightgbm"],
            "time",
            time="first_seen",
            slices=["sensor"],
            score="vendor_score",
            score_threshold=60,
        )
        | {"models.weights": [1, 4], "operations.analysts": 4},
        "test-set": build_settings(["lightgbm"], test=["../inputs/binary-test.csv"]),
        "signed": build_settings(["tree"]),
        "nightly": build_settings(["logistic"]) | {"gate.min_recall": 0.5},
    }


def generate_signing_key(private_key, public_key):
    subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", private_key], check=True)
    subprocess.run(["openssl", "pkey", "-in", private_key, "-pubout", "-out", public_key], check=True)


def generate_runs(root):
    write_inputs(root / "inputs")
    (root / "jobs").mkdir(exist_ok=True)
    for name, settings in build_jobs().items():
        job_file = root / "jobs" / f"{name}-{ENVIRONMENT}.toml"
        job_file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        classifiers = {name: CLASSIFIERS[name]} if name in CLASSIFIERS else None
        with tempfile.TemporaryDirectory(prefix="keys-", dir=root) as key_directory:
            overrides = {}
            if name == "signed":
                overrides["signing.key"] = f"{key_directory}/private.pem"
                generate_signing_key(overrides["signing.key"], root / "public.pem")
            run = reportgen.run(job_file, settings=overrides, output=root / "output", classifiers=classifiers)
        if name == "nightly":
            overrides = {
                "data.files": [str(root / "inputs" / f"{table}.csv") for table in ("binary", "binary-later")],
                "gate.no_worse_than": "latest-passed",
            }
            run = reportgen.run(job_file, settings=overrides, output=root / "output")
        print(job_file.stem, run.record.choice.model, run.record.choice.threshold, run.exit_code, flush=True)


if __name__ == "__main__":
    generate_runs(Path(sys.argv[1]).absolute())
