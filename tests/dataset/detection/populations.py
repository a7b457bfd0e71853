"""Random synthetic tables with a known structure, and the rate at which each detector fires on them.

`python -m tests.dataset.detection.populations TRIALS` prints the rates.
"""

import sys
import uuid
from functools import partial

import numpy as np
import pandas as pd

from reportgen.dataset.columns.features import FeatureSelection
from reportgen.dataset.detection.groups import detect_group_column
from reportgen.dataset.detection.sampling import detect_sampling_jump
from reportgen.dataset.splitting.leakage import find_leaks
from reportgen.schema.dataset import ColumnExclusion


def make_word(index):
    return "".join(chr(97 + (index + 7) * 2654435761 // 26**position % 26) for position in range(7))


ENTITIES = {  # Column name: the value of the entity with a given index.
    "src_ip": lambda index: f"10.{index // 65536}.{index // 256 % 256}.{index % 256}",
    "peer": lambda index: f"2001:db8::{index:x}",
    "nic": lambda index: f"00:1b:44:11:{index // 256 % 256:02x}:{index % 256:02x}",
    "hostname": lambda index: f"ws-{index:04}.corp.example",
    "user": make_word,
    "from": lambda index: f"{make_word(index)}@example.org",
    "sha256": lambda index: f"{(index + 1) * 0x9E3779B97F4A7C15:064x}",
    "tenant": lambda index: str(uuid.UUID(int=(index + 1) * 0x9E3779B97F4A7C15)),
    "device_id": lambda index: 1000 + index,
    "origin": lambda index: f"K{index}",
}
PROTOCOLS = ("tcp", "udp", "icmp", "http", "dns", "ssh")
PORTS = (80, 443, 22, 53, 25, 445)
CATEGORIES = {
    "protocol": lambda index: (*PROTOCOLS, make_word(index))[min(index, len(PROTOCOLS))],
    "dst_port": lambda index: (*PORTS, 1000 + 37 * index)[min(index, len(PORTS))],
    "country": lambda index: chr(65 + index // 26 % 26) + chr(65 + index % 26),
    "rule": lambda index: f"rule_{index}",
    "signature_id": lambda index: 2_000_000 + index,
    "alert": lambda index: f"ET SCAN {make_word(index)} probe",
}


def make_column(make_value, codes):
    return pd.Series([make_value(index) for index in range(codes.max() + 1)]).iloc[codes].to_numpy()


def draw_skewed_codes(rng, row_count, value_count):
    weights = np.arange(1, value_count + 1) ** -rng.choice([0, 0.7, 1.2])
    return rng.permutation(value_count)[rng.choice(value_count, row_count, p=weights / weights.sum())]


def draw_features(rng, latent):
    """Return a column per column of `latent`: normal, skewed, a rounded measurement, a count or a flag."""
    transforms = (
        np.array,
        np.exp,
        lambda x: (20 * x).round(),
        lambda x: np.exp(x).round(),
        lambda x: 1.0 * (x > 1),
    )
    return pd.DataFrame(
        {f"f{index}": transforms[rng.integers(5) if index else 0](x) for index, x in enumerate(latent.T)}
    )


def add_decoys(rng, frame):
    """Add a row id, and addresses and ids whose values repeat independently of the rows."""
    decoys = {"event_uid": rng.permutation(len(frame))}
    for name in rng.choice(list(ENTITIES), 3, replace=False):
        value_count = max(12, len(frame) // rng.choice([2, 5, 30, 200]))
        decoys[f"dst_{name}"] = make_column(ENTITIES[name], draw_skewed_codes(rng, len(frame), value_count))
    return frame.assign(**decoys)


def draw_independent_table(rng):
    """Return independent rows with decoys, and categories that shift the attack rate and the features."""
    row_count, attack_fraction = rng.choice([300, 1000, 4000]), rng.choice([0.03, 0.1, 0.3, 0.5])
    logits = np.full(row_count, np.log(attack_fraction / (1 - attack_fraction)))
    latent, categories = rng.normal(size=(row_count, rng.integers(2, 12))), {}
    for name in rng.choice(list(CATEGORIES), 2, replace=False):
        codes = draw_skewed_codes(rng, row_count, value_count := rng.choice([4, 30, 150]))
        logits += rng.normal(size=value_count)[codes]
        latent[:, -1] += rng.choice([0, 1]) * rng.normal(size=value_count)[codes]
        categories[name] = make_column(CATEGORIES[name], codes)
    label = rng.logistic(size=row_count) < logits
    latent += rng.uniform(0, 1.5) * label[:, None] + rng.choice([0, 1]) * rng.normal(size=(row_count, 1))
    return add_decoys(rng, draw_features(rng, latent).assign(**categories)), label


def draw_clustered_table(rng, entity, *, correlation, is_pure):
    """Return rows in clusters that the first column names. `correlation` holds in one feature or in all."""
    mean_size = rng.choice([2, 5, 20, 100])
    cluster_count = rng.choice([400, 1000]) if mean_size <= 5 else rng.choice([120, 250])
    sizes = np.full(cluster_count, mean_size)
    if rng.random() < 0.5:
        sizes = np.clip(mean_size * rng.lognormal(-0.5, 1.2, cluster_count), 1, 3000).round().astype(int)
    codes = rng.permutation(np.repeat(np.arange(cluster_count), sizes))
    label = rng.random(cluster_count)[codes] < 0.3 if is_pure else rng.random(len(codes)) < 0.3
    correlations = np.where(np.arange(6) < rng.choice([1, 6]), correlation, 0)
    latent = np.sqrt(correlations) * rng.normal(size=(cluster_count, 6))[codes] + label[:, None]
    latent += np.sqrt(1 - correlations) * rng.normal(size=latent.shape)
    frame = add_decoys(rng, draw_features(rng, latent))
    frame.insert(0, entity, make_column(ENTITIES[entity], codes))
    return frame, label


def remove_header(frame):
    return frame.set_axis([str(number) for number in range(1, frame.shape[1] + 1)], axis=1)


def convert_table(frame, label):
    """Return the typed features, and the row metadata that the detectors read."""
    features = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    indices = np.arange(len(frame))
    rows = {"row": indices, "attack": label, "target": label.astype(np.int8)}
    return features, pd.DataFrame({**rows, "fingerprint": indices.astype(np.uint64)})


def detect_group(frame, label, kept_columns=(), text_columns=()):
    features, rows = convert_table(frame, label)
    types = {name: "number" if dtype.kind in "fi" else "category" for name, dtype in features.dtypes.items()}
    selection = FeatureSelection(types | dict.fromkeys(text_columns, "text"), {}, types, list(kept_columns))
    return detect_group_column(frame, features, selection, rows)


def detect_leaks(frame, label, text_columns=()):
    features, rows = convert_table(frame, label)
    return find_leaks(features.astype(dict.fromkeys(text_columns, "str")), rows, None).leaks


def draw_scores(rng, row_count):
    """Return scores of a random shape and resolution, their labels, and a threshold that 3% to 40% reach."""
    label = rng.random(row_count) < rng.choice([0.02, 0.1, 0.3, 0.5])
    latent = rng.normal(rng.uniform(1, 6) * label, np.where(label, rng.uniform(0.4, 1.5), 1))
    shapes = (
        lambda: latent,
        lambda: 1 / (1 + np.exp(-rng.uniform(1, 3) * (latent - 1.5))),
        lambda: np.exp(latent / 2),
        lambda: latent.clip(-0.5, 4.5),
        lambda: np.where(label, rng.beta(3, 0.7, row_count), rng.beta(0.6, 4, row_count)),
        lambda: rng.binomial(60, 1 / (1 + np.exp(3 - latent))).astype(float),
    )
    scores = shapes[rng.integers(len(shapes))]()
    if level_count := rng.choice([0, 0, 20, 100]):
        scores = (level_count * scores / np.ptp(np.quantile(scores, [0.01, 0.99]))).round()
    return scores, label, np.quantile(scores, rng.uniform(0.6, 0.97), method="lower")


def run_independent_group_trial(rng, *, has_header):
    frame, label = draw_independent_table(rng)
    return detect_group(frame if has_header else remove_header(frame), label) is not None


def run_clustered_trial(rng, *, has_header, **structure):
    frame, label = draw_clustered_table(rng, str(rng.choice(list(ENTITIES))), **structure)
    frame = frame if has_header else remove_header(frame)
    return detect_group(frame, label) == frame.columns[0]


def run_independent_leak_trial(rng):
    """Add strong but legitimate sparse flags and counts, and moderately informative missing cells."""
    frame, label = draw_independent_table(rng)
    missing_rate = rng.uniform(0.02, 0.6)
    frame["flag"] = 1.0 * (rng.random(len(label)) < np.where(label, 0.85, 0.01))
    frame["x"] = rng.poisson(np.where(label, rng.uniform(0.5, 3), 0.02))
    frame["f0"] = frame["f0"].mask(
        rng.random(len(label)) < missing_rate * np.where(label, 1, rng.uniform(0.3, 1))
    )
    return bool(detect_leaks(frame, label))


def run_post_triage_trial(rng):
    frame, label = draw_independent_table(rng)
    label = label | (rng.random(len(label)) < 0.05)
    is_filled = rng.random(len(label)) < np.where(label ^ (rng.random() < 0.3), rng.uniform(0.6, 0.95), 0.01)
    is_filled ^= rng.random() < 0.3
    if rng.random() < 0.6:
        values, stand_in = rng.integers(3, 60, len(label)), rng.choice([np.nan, 0, -1, -999])
    else:
        values, stand_in = rng.choice(["tier 1", "tier 2", "tier 3"], len(label)), rng.choice([None, "none"])
    reason = detect_leaks(frame.assign(x=np.where(is_filled, values, stand_in)), label).get("x")
    return reason in (ColumnExclusion.LEAK_POST_TRIAGE, ColumnExclusion.LEAK_ATTACKS_ONLY)


def run_sampling_trial(rng, *, sampling_rate, row_counts=(5_000, 30_000)):
    scores, label, threshold = draw_scores(rng, rng.choice(row_counts))
    is_exported = (scores >= threshold) | (rng.random(len(scores)) < sampling_rate)
    return detect_sampling_jump(scores[is_exported], threshold, label[is_exported]) is not None


TRIALS = {
    "false group": partial(run_independent_group_trial, has_header=True),
    "false group, no header": partial(run_independent_group_trial, has_header=False),
    "false leak": run_independent_leak_trial,
    "false jump": partial(run_sampling_trial, sampling_rate=1, row_counts=(300, 2_000, 20_000, 100_000)),
    "tight clusters": partial(run_clustered_trial, has_header=True, correlation=0.9, is_pure=True),
    "loose, mixed clusters": partial(run_clustered_trial, has_header=True, correlation=0.3, is_pure=False),
    "labels only": partial(run_clustered_trial, has_header=True, correlation=0, is_pure=True),
    "tight clusters, no header": partial(
        run_clustered_trial, has_header=False, correlation=0.9, is_pure=True
    ),
    "post-triage column": run_post_triage_trial,
    **{f"sampled 1 in {n}": partial(run_sampling_trial, sampling_rate=1 / n) for n in (3, 10, 200)},
}


def count_detections(name, trial_count):
    return sum(TRIALS[name](np.random.default_rng([seed, len(name)])) for seed in range(trial_count))


if __name__ == "__main__":
    for trial_name in sys.argv[2:] or TRIALS:
        print(f"{trial_name}: {count_detections(trial_name, int(sys.argv[1]))} of {sys.argv[1]}", flush=True)
