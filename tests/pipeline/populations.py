"""Synthetic populations with a known dependence between rows. Each function returns a labelled table."""

import numpy as np
import pandas as pd

from reportgen.config.loader import load_job, parse_key
from reportgen.pipeline import run_experiment

FEATURES = [f"f{index}" for index in range(6)]
FAST_SETTINGS = {"data.label": "label", "models.candidates": ["logistic"], "models.weights": [1]}


def run_fast_experiment(table, production=None, **settings):
    """`settings` are job keys with "__" in place of the dot."""
    values = FAST_SETTINGS | {key.replace("__", "."): value for key, value in settings.items()}
    job = load_job([], [(parse_key(key), value) for key, value in values.items()], has_frame=True)
    return run_experiment(job, (table, None, production))


def draw_gaussian(rng, row_count, separation=3.5, attack_share=0.3):
    label = (rng.random(row_count) < attack_share).astype(int)
    values = rng.normal(size=(row_count, 6)) + label[:, None] * separation / np.sqrt(6)
    return pd.DataFrame(values.round(4), columns=FEATURES).assign(label=label)


def draw_hosts(rng, host_count, rows_per_host, **options):
    hosts = draw_gaussian(rng, host_count, **({"separation": 2.5} | options))
    hosts["src_ip"] = [f"10.{index >> 16}.{index >> 8 & 255}.{index & 255}" for index in range(host_count)]
    table = hosts.loc[rng.permutation(hosts.index.repeat(rows_per_host))].reset_index(drop=True)
    table[FEATURES] = (table[FEATURES] + 0.1 * rng.normal(size=(len(table), 6))).round(4)
    return table


def draw_recurring(rng, row_count, label, fraction, pattern):
    table = draw_gaussian(rng, row_count, separation=4)
    table.loc[(table["label"] == label) & (rng.random(row_count) < fraction), FEATURES] = pattern
    return table


def draw_waves(rng, row_count, first_day, last_day):
    """Attacks move to a new centre every 61 days."""
    centres = np.random.default_rng(7).normal(size=(12, 6))
    centres = 3.5 * centres / np.linalg.norm(centres, axis=1, keepdims=True) + 0.6
    days = np.sort(rng.uniform(first_day, last_day, row_count))
    table = draw_gaussian(rng, row_count, separation=0)
    table[FEATURES] += table["label"].to_numpy()[:, None] * centres[(days // 61).astype(int)]
    return table.round(4).assign(timestamp=pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D").floor("s"))


def draw_triaged(rng, row_count):
    table = draw_gaussian(rng, row_count, separation=2)
    is_triaged = rng.random(row_count) < np.where(table["label"], 0.85, 0.01)
    return table.assign(triage_minutes=np.where(is_triaged, rng.integers(3, 60, row_count), np.nan))


def add_vendor_score(table):
    return table.assign(vendor=table[FEATURES[:3]].sum(axis=1).round(3))


def draw_sampled(rng, row_count):
    """Every row that the vendor flags at 3.5, and a tenth of the others."""
    table = add_vendor_score(draw_gaussian(rng, row_count, separation=2.5))[["vendor", "label"]]
    table["sample_weight"] = np.where(table["vendor"] >= 3.5, 1, 10)
    return table[rng.random(row_count) < 1 / table["sample_weight"]].reset_index(drop=True)


def draw_incidents(rng, case_count, attack_share=0.3):
    """Each incident has one to five independent rows of its class. An attack row loses 1,000 on average."""
    labels = (rng.random(case_count) < attack_share).astype(int)
    incidents = rng.permutation(np.repeat(np.arange(case_count), rng.integers(1, 6, case_count)))
    table = draw_gaussian(rng, len(incidents), attack_share=0).assign(label=labels[incidents])
    table[FEATURES] += table["label"].to_numpy()[:, None] * 3.5 / np.sqrt(6)
    return add_vendor_score(table.round(4)).assign(
        incident=[f"INC-{index}" for index in incidents],
        loss=(rng.exponential(1000, len(table)) * table["label"]).round(),
    )
