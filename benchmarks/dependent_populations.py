"""Synthetic populations whose rows are not independent, equally likely events.

Each generator draws its own parameters from `rng`, so that a suite of trials covers a wide family.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

FEATURES = [f"f{index}" for index in range(5)]
REFERENCE_ATTACKS, REFERENCE_BENIGN = 6000, 14_000
LOGISTIC_ONLY = {"models": {"candidates": ["logistic"], "weights": [1]}}  # Where the model plays no part.
FIRST_DAY = pd.Timestamp("2026-01-01")


class Population(NamedTuple):
    table: pd.DataFrame  # What the job is given.
    reference: pd.DataFrame  # Fresh production rows with their labels, from which the truth is counted.
    settings: dict[str, dict[str, Any]] = {}  # Sections of the job file.
    production: pd.DataFrame | None = None  # Unlabelled rows for data.production.


def _draw_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _draw_attack_mean(rng: np.random.Generator, low: float = 2.5, high: float = 4) -> np.ndarray:
    direction = np.abs(rng.normal(size=len(FEATURES)))
    return direction / np.linalg.norm(direction) * rng.uniform(low, high)


def _draw_labels(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.random(count) < rng.uniform(0.15, 0.4)


def _get_reference_labels() -> np.ndarray:
    return np.arange(REFERENCE_ATTACKS + REFERENCE_BENIGN) < REFERENCE_ATTACKS


def _draw_rows(rng: np.random.Generator, is_attack: np.ndarray, attack_mean: np.ndarray) -> pd.DataFrame:
    """`attack_mean` has shape (n_features,) or (n_rows, n_features)."""
    values = rng.normal(size=(len(is_attack), len(FEATURES))) + is_attack[:, None] * attack_mean
    return pd.DataFrame(values, columns=FEATURES).assign(label=is_attack.astype(int))


def _draw_both(rng: np.random.Generator, row_count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    mean = _draw_attack_mean(rng)
    return _draw_rows(rng, _draw_labels(rng, row_count), mean), _draw_rows(rng, _get_reference_labels(), mean)


def _name_hosts(rng: np.random.Generator, count: int) -> tuple[str, np.ndarray]:
    """Return a column name and `count` distinct values: addresses, names, hashes or integers."""
    codes = rng.choice(2**24, count, replace=False)
    styles = {
        "src_ip": [f"10.{code >> 16}.{code >> 8 & 255}.{code & 255}" for code in codes],
        "hostname": [f"ws-{code:08d}" for code in codes],
        "user": [f"u{code:x}@example.org" for code in codes],
        "device": [f"{code * 2654435761 % 2**64:016x}" for code in codes.tolist()],
        "account_id": codes,
    }
    column = str(rng.choice(list(styles)))
    return column, np.asarray(styles[column])


def _draw_clusters(
    rng: np.random.Generator, is_attack: np.ndarray, sizes: np.ndarray, mean: np.ndarray, correlation: float
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return rows whose marginal distribution is that of `_draw_rows`, and each row's cluster."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    rows = _draw_rows(rng, is_attack[cluster], np.zeros(len(FEATURES)))
    shared = rng.normal(size=(len(sizes), len(FEATURES)))[cluster] * correlation**0.5
    rows[FEATURES] = rows[FEATURES] * (1 - correlation) ** 0.5 + shared + is_attack[cluster, None] * mean
    return rows, cluster


def generate_independent(rng: np.random.Generator) -> Population:
    """Independent rows with a vendor's score, and an uninformative address, category and sparse column."""
    table, reference = _draw_both(rng, 3000)
    column, hosts = _name_hosts(rng, int(_draw_log_uniform(rng, 60, 1000)))
    gap_rate = rng.uniform(0, 0.9)
    for rows in (table, reference):
        rows[column] = rng.choice(hosts, len(rows))
        rows["protocol"] = rng.choice(["tcp", "udp", "icmp"], len(rows))
        rows["delay"] = np.where(rng.random(len(rows)) < gap_rate, np.nan, rng.exponential(size=len(rows)))
        rows["vendor"] = rows[FEATURES[:2]].sum(axis=1)
    return Population(table, reference, {"data": {"score": "vendor", "score_threshold": rng.uniform(1, 3.5)}})


def generate_clustered(rng: np.random.Generator) -> Population:
    """Hosts of 3 to 25 rows on average, equal or heavy-tailed, with a correlation of 0.3 to 0.99."""
    mean, mean_size, sigma = _draw_attack_mean(rng), _draw_log_uniform(rng, 3, 25), rng.choice([0, 0.5, 1.2])
    host_count = int(5000 / mean_size)
    sizes = np.ceil(rng.lognormal(np.log(mean_size) - sigma**2 / 2, sigma, host_count)).astype(int)
    table, cluster = _draw_clusters(rng, _draw_labels(rng, host_count), sizes, mean, rng.uniform(0.3, 0.99))
    column, hosts = _name_hosts(rng, host_count)
    reference = _draw_rows(rng, _get_reference_labels(), mean)
    reference[column] = hosts[0] + 2**24 if hosts.dtype.kind == "i" else "new"
    return Population(table.assign(**{column: hosts[cluster]}).sample(frac=1, random_state=rng), reference)


def generate_recurring(rng: np.random.Generator) -> Population:
    """One to four exact patterns, each 1% to 25% of its class, between the two classes' means."""
    mean = _draw_attack_mean(rng)
    table = _draw_rows(rng, _draw_labels(rng, 4000), mean)
    reference = _draw_rows(rng, _get_reference_labels(), mean)
    for _ in range(rng.integers(1, 5)):
        label, fraction = rng.integers(2), _draw_log_uniform(rng, 0.01, 0.25)
        pattern = mean * rng.random() + rng.normal(0, 0.3, len(FEATURES))
        for rows in (table, reference):
            rows.loc[(rows["label"] == label) & (rng.random(len(rows)) < fraction), FEATURES] = pattern
    return Population(table, reference)


def generate_sampled(rng: np.random.Generator) -> Population:
    """Two to four strata of a vendor's score, with weights up to 200 in the lowest."""
    max_weight = _draw_log_uniform(rng, 5, 200)
    table, reference = _draw_both(rng, int(min(1500 * max_weight, 60_000)))
    stratum_count, top_fraction = rng.integers(2, 5), 1500 / len(table)
    rank = table[FEATURES].sum(axis=1).rank(pct=True, ascending=False).to_numpy()
    edges = np.geomspace(top_fraction, 1, stratum_count)[:-1]
    weights = np.geomspace(1, max_weight, stratum_count)[np.searchsorted(edges, rank)]
    table = table.assign(sample_weight=weights)[rng.random(len(table)) < 1 / weights]
    return Population(table, reference, {"operations": {"attack_share": 0.005}})


def generate_post_triage(rng: np.random.Generator) -> Population:
    """A number or category that is filled for 50% to 98% of attacks and up to 3% of benign rows."""
    table, reference = _draw_both(rng, 3000)
    is_filled = rng.random(len(table)) < np.where(
        table["label"], rng.uniform(0.5, 0.98), rng.uniform(0, 0.03)
    )
    values = rng.integers(3, 60, len(table)) if rng.random() < 0.5 else rng.choice(list("ABCDE"), len(table))
    table["triage"] = pd.Series(values).where(is_filled)
    return Population(table, reference.assign(triage=np.nan))


def _generate_drifting(
    rng: np.random.Generator, get_shifts: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
) -> Population:
    """The table spans the times 0 to 1 and the reference 1 to 1.2. `get_shifts` moves the two classes."""
    mean = _draw_attack_mean(rng, 3, 4.5)

    def draw_period(is_attack: np.ndarray, start: float, end: float) -> pd.DataFrame:
        time = rng.uniform(start, end, len(is_attack))
        rows = _draw_rows(rng, is_attack, mean)
        rows[FEATURES] += np.where(is_attack, *get_shifts(time))[:, None] * mean / np.linalg.norm(mean)
        return rows.assign(timestamp=(FIRST_DAY + pd.to_timedelta(time * 365, "D")).floor("s"))

    return Population(
        draw_period(_draw_labels(rng, 8000), 0, 1), draw_period(_get_reference_labels(), 1, 1.2)
    )


def generate_steady_drift(rng: np.random.Generator) -> Population:
    """Attacks, benign rows or both approach the other class, by 0.2 to 1.5 standard deviations a year."""
    attack_slope, benign_slope = rng.uniform(0.2, 1.5, 2) * [(1, 0), (0, 1), (0.6, 0.6)][rng.integers(3)]
    return _generate_drifting(rng, lambda time: (-attack_slope * time, benign_slope * time))


def generate_stepwise_drift(rng: np.random.Generator) -> Population:
    """One class moves every one to three months, to a random level or by a step towards the other class."""
    length, phase, is_attack = rng.uniform(1 / 12, 1 / 4), rng.random(), rng.random() < 0.6
    levels = rng.normal(0, rng.uniform(0.15, 0.7), 20)
    if rng.random() < 0.5:
        levels = np.cumsum(rng.uniform(0, 3 * length, 20))

    def get_shifts(time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shifts = levels[(time / length + phase).astype(int)]
        return -shifts * is_attack, shifts * (not is_attack)

    return _generate_drifting(rng, get_shifts)


def generate_cases(rng: np.random.Generator) -> Population:
    """Incidents of 1 to 6 correlated rows."""
    mean, correlation, max_size = _draw_attack_mean(rng), rng.uniform(0, 0.9), rng.integers(2, 7)

    def draw_incidents(is_attack: np.ndarray) -> pd.DataFrame:
        sizes = rng.integers(1, max_size + 1, len(is_attack))
        rows, cluster = _draw_clusters(rng, is_attack, sizes, mean, correlation)
        return rows.assign(incident=cluster)

    reference = draw_incidents(_get_reference_labels()[::2])
    return Population(
        draw_incidents(_draw_labels(rng, 1500)), reference, {"data": {"case": "incident"}} | LOGISTIC_ONLY
    )


def generate_blocking(rng: np.random.Generator) -> Population:
    """A false block costs 10 to 100, and 25 to 100 a day are allowed."""
    mean = _draw_attack_mean(rng, 3.5, 5)
    settings = {
        "costs": {"false_block": _draw_log_uniform(rng, 10, 100)},
        "selection": {"max_false_blocks_per_day": _draw_log_uniform(rng, 25, 100)},
        "operations": {"analysts": 4},
        "models": {"weights": [1]},
    }
    reference = _draw_rows(rng, np.arange(40_000) < REFERENCE_ATTACKS, mean)
    return Population(_draw_rows(rng, _draw_labels(rng, 4000), mean), reference, settings)


def generate_production(rng: np.random.Generator) -> Population:
    """10,000 to 30,000 unlabelled rows at the production attack share, and a team of 3 to 12 shifts."""
    mean = _draw_attack_mean(rng, 3.5, 5)
    production = _draw_rows(rng, rng.random(rng.integers(10_000, 30_000)) < 0.005, mean).drop(columns="label")
    reference = _draw_rows(rng, np.arange(100_000) < REFERENCE_ATTACKS, mean)
    settings = {"operations": {"analysts": int(rng.integers(3, 13))}} | LOGISTIC_ONLY
    return Population(_draw_rows(rng, _draw_labels(rng, 3000), mean), reference, settings, production)
