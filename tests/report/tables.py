"""Synthetic tables for the report's scenarios."""

import numpy as np
import pandas as pd


def make_table(row_count=6000, separation=5.0, prevalence=0.4, seed=0):
    """Return a table whose class means are `separation` standard deviations apart along a + b."""
    rng = np.random.default_rng(seed)
    is_attack = rng.random(row_count) < prevalence
    a, b, c = rng.normal(size=(3, row_count)) + np.outer([1, 1, 0], is_attack) * separation / np.sqrt(2)
    return pd.DataFrame({"a": a, "b": b, "c": c, "label": is_attack.astype(int)})


def add_vendor_score(frame, noise_scale=1.0, score_scale=10):
    noise = np.random.default_rng(1).normal(size=len(frame)) * noise_scale
    return frame.assign(vendor=((frame.a + frame.b + noise) * score_scale + 30).round())


def add_dates_and_losses(frame):
    return frame.assign(
        seen=pd.date_range("2023-01-01", "2025-12-31", periods=len(frame)),
        loss=np.random.default_rng(5).lognormal(8, 1, len(frame)).round(),
    )


def make_multiclass_table(class_names, rows_per_class):
    rng = np.random.default_rng(2)
    codes = np.repeat(np.arange(len(class_names)), rows_per_class)
    values = rng.normal(size=(len(class_names), 6))[codes] * 1.8 + rng.normal(size=(len(codes), 6))
    return pd.DataFrame(values, columns=list("abcdef")).assign(label=np.array(class_names)[codes])


def make_drifting_table(row_count=9000):
    """Benign rows move towards the attacks as time passes, so false alarms rise."""
    frame = make_table(row_count, separation=4)
    shift = np.linspace(0, 1.3, row_count) * (frame.label == 0)
    timestamps = pd.date_range("2025-01-01", "2025-12-31", periods=row_count)
    return frame.assign(a=frame.a + shift, b=frame.b + shift, timestamp=timestamps)


def make_case_table(case_count=4000, rows_per_case=4):
    """Each incident has `rows_per_case` rows of one class, ten minutes apart."""
    rng = np.random.default_rng(6)
    incident = np.repeat(np.arange(case_count), rows_per_case)
    is_attack = (rng.random(case_count) < 0.3)[incident]
    a, b = rng.normal(size=(2, len(incident))) + 2.1 * is_attack
    minutes = 120 * incident + 10 * np.tile(np.arange(rows_per_case), case_count)
    seen = pd.Timestamp("2025-01-01") + pd.to_timedelta(minutes, unit="min")
    return pd.DataFrame({"a": a, "b": b, "incident": incident, "seen": seen, "label": is_attack.astype(int)})


def make_host_table(host_count=2000, rows_per_host=6):
    """The rows of a host are alike, and `triage_minutes` is filled in mostly for attacks."""
    rng = np.random.default_rng(7)
    frame = make_table(host_count, separation=3.5).loc[np.repeat(np.arange(host_count), rows_per_host)]
    frame[["a", "b", "c"]] += rng.normal(scale=0.3, size=(len(frame), 3))
    is_triaged = rng.random(len(frame)) < np.where(frame.label == 1, 0.85, 0.01)
    return frame.assign(
        src_ip=[f"10.0.{host // 250}.{host % 250}" for host in frame.index],
        triage_minutes=np.where(is_triaged, rng.integers(1, 90, len(frame)), np.nan),
    ).reset_index(drop=True)


def make_sampled_table(threshold=60, sampling_weight=10):
    """Keep every row that `vendor` flags at `threshold`, and one in `sampling_weight` of the others."""
    frame = add_vendor_score(make_table(120_000, separation=4, prevalence=0.02))
    frame["vendor"] += np.random.default_rng(8).random(len(frame))
    weights = np.where(frame.vendor >= threshold, 1, sampling_weight)
    return frame.assign(sample_weight=weights)[np.random.default_rng(9).random(len(frame)) < 1 / weights]


def make_recurring_table():
    """One easily detected pattern is half of the attacks."""
    frame = make_table(separation=3)
    frame.loc[(frame.label == 1) & (frame.index % 2 == 0), ["a", "b", "c"]] = (5, 5, 0)
    return frame


def make_production_table(benign_shift=0.0):
    """Return unlabelled rows of the population of `make_table`, with `a` raised by `benign_shift`."""
    frame = make_table(60_000, prevalence=0.005, seed=10)
    return frame.assign(a=frame.a + benign_shift * (frame.label == 0)).drop(columns="label")


def make_detector_table(row_count=12000):
    """`endpoint` and `gateway` catch different attacks. `sandbox` is a noisy copy of `endpoint`."""
    rng = np.random.default_rng(11)
    family = rng.choice(4, row_count, p=[0.7, 0.08, 0.07, 0.15])
    endpoint, gateway = (rng.normal(size=row_count) + 4.2 * np.isin(family, (code, 3)) for code in (1, 2))
    scores = {
        "endpoint": endpoint,
        "gateway": gateway,
        "sandbox": 0.8 * endpoint + rng.normal(size=row_count) / 2,
    }
    frame = pd.DataFrame({name: (20 + 10 * score).round(1) for name, score in scores.items()})
    return frame.assign(size=rng.normal(size=row_count) + 4.8 * (family > 0), label=(family > 0).astype(int))


def make_ageing_table(rotation, row_count=20000):
    """The direction that separates the classes turns by `rotation` radians in two years."""
    rng, angles = np.random.default_rng(12), np.linspace(0, rotation, row_count)
    is_attack = rng.random(row_count) < 0.4
    a, b = rng.normal(size=(2, row_count)) + 4.5 * is_attack * np.array([np.cos(angles), np.sin(angles)])
    seen = pd.date_range("2024-01-01", "2025-12-31", periods=row_count)
    return pd.DataFrame({"a": a, "b": b, "seen": seen, "label": is_attack.astype(int)})
